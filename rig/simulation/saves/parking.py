"""Removed entities in a save: left out, or parked in a hidden template if something still names them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from rig.document.entity import AuthoredEntity, Fields
from rig.model.components import (
    ACTUATOR,
    DOMAIN,
    EXPECT,
    GROUP,
    JOINT,
    RELATIONSHIP,
    SPAWNER,
    TRACK,
    TWEEN,
    VISIBILITY,
)
from rig.model.hierarchy import Hierarchy
from rig.model.properties import find_property

#: Components by entity id, in the order of the file.
Entities = dict[str, Mapping[str, Fields]]

_TIES: dict[str, Fields] = {JOINT: {}, ACTUATOR: {}}


def free_id(wanted: str, *taken: Collection[str]) -> str:
    while any(wanted in ids for ids in taken):
        wanted += "+"
    return wanted


def park(entities: Entities, removed: Collection[str], needed: Collection[str], group: str) -> None:
    """Keeps, of `removed`, those that are `needed`, carry checks, or are named by one that is kept."""
    for id in removed:
        if entities[id].get(RELATIONSHIP, {}).get("parent") not in removed:
            entities[id] = {**entities[id], RELATIONSHIP: {"parent": group}}
    unnamed = {id for id in removed if id not in needed and EXPECT not in entities[id]}
    kept = [id for id in entities if id not in unnamed] if unnamed else []
    for id in kept:
        named = unnamed.intersection(_texts(entities[id]))
        unnamed -= named
        kept += named
    for id in unnamed:
        del entities[id]
    if len(unnamed) < len(removed):
        _add_group(entities, group)


def drop_loose_ends(entities: Entities) -> None:
    """A body that stays can lose its joint or actuator. Whatever named that goes too."""
    for id, components in entities.items():
        for component, field in ((ACTUATOR, "joint"), (JOINT, "mimic")):
            named = entities.get(components.get(component, {}).get(field, ""))
            if named is not None and JOINT not in named:
                rest = {JOINT: without(components[JOINT], field)} if component == JOINT else {}
                entities[id] = {**without(entities[id], component), **rest}
    for id, components in entities.items():
        for component in components.keys() & {TRACK, TWEEN, DOMAIN}:
            target, key = entities.get(components[component]["target"]), components[component]["propertyKey"]
            if target is not None and not find_property(target, key) and find_property(_TIES, key):
                entities[id] = without(entities[id], component)


def without(members: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in keys}


def keep_templates(entities: Entities, templates: Collection[str], group: str) -> None:
    """A hidden group that has lost its last instance or spawner would come alive, so it gets an idle one."""
    used = Hierarchy(AuthoredEntity(id, 0, components) for id, components in entities.items()).templates
    for id in sorted(id for id in templates if id in entities and id not in used):
        _add_group(entities, group)
        entities[free_id(f"{group}-{id}", entities)] = {RELATIONSHIP: {"parent": group}, **_idle_spawner(id)}


def _add_group(entities: Entities, group: str) -> None:
    entities.setdefault(group, {GROUP: {}, VISIBILITY: {"visible": False}, **_idle_spawner(group)})


def _idle_spawner(prototype: str) -> dict[str, Fields]:
    return {SPAWNER: {"prototype": prototype, "period": 1, "active": False}}


def _texts(value: Any) -> Iterator[str]:
    """Every string inside: a component of another vendor may name an entity too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from _texts(item)
    elif isinstance(value, list) and not {int, float}.issuperset(map(type, value)):
        for item in value:
            yield from _texts(item)
