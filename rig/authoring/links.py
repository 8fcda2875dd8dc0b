"""How entities refer to each other, and so what removing or copying one involves."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from rig.authoring.draft import Components
from rig.document.editing import edit_value
from rig.document.values import Tokens
from rig.findings import REMOVE, Edit, pointer_to
from rig.model import components as keys
from rig.schema.catalogue import Schemas

Entities = Mapping[str, Components]

_CHECK_TARGETS = ("distanceTo", "touches", "overlaps")
#: References that their component works without.
_OPTIONAL = {(keys.JOINT, "mimic"), (keys.AGENT, "goal")}
_TO_JOINTS = {(keys.JOINT, "mimic"), (keys.ACTUATOR, "joint")}
#: Components that are no reason to keep an entity whose purpose is gone.
_INCIDENTAL = {keys.TRANSFORM, keys.RELATIONSHIP, keys.NAMED, keys.TAGS, keys.IGNORE, keys.EXPECT}


class Link(NamedTuple):
    holder: str
    component: str
    path: Tokens
    target: str


def links(entities: Entities) -> Iterator[Link]:
    for id, components in entities.items():
        for key, fields in components.items():
            if isinstance(fields, dict):
                yield from (Link(id, key, path, target) for path, target in _references(key, fields))


def parent_of(components: Components) -> str | None:
    parent = _field(components, keys.RELATIONSHIP, "parent")
    return parent if isinstance(parent, str) else None


def with_descendants(entities: Entities, root: str) -> list[str]:
    children = defaultdict(list)
    for id, components in entities.items():
        children[parent_of(components)].append(id)
    found = [root]
    for id in found:
        found += [child for child in children[id] if child != root]
    return found


def links_to(entities: Entities, gone: Container[str]) -> list[Link]:
    """The references that removing `gone` would leave dangling, those to its copies included."""

    def is_lost(target: str) -> bool:
        if target in entities:
            return target in gone
        marks = [mark.start() for mark in re.finditer("[/#]", target)]
        return any(target[:mark] in gone or target[mark + 1 :] in gone for mark in marks)

    return [link for link in links(entities) if link.holder not in gone and is_lost(link.target)]


def without(entities: Entities, removed: list[str]) -> dict[str, Components]:
    """What is left once `removed` and all that depends on it are gone."""
    left, gone = dict(entities), set(removed)
    parents = {parent_of(components) for components in entities.values()}
    broken = links_to(left, gone)
    while broken:
        edits = defaultdict(list)
        for link in broken:
            edits[link.holder].append(Edit(_dependent_part(link), REMOVE))
        for id, own in edits.items():
            before, left[id] = left[id], edit_value(left[id], own)
            if _field(left[id], keys.EXPECT, "checks") == []:
                left[id] = {key: fields for key, fields in left[id].items() if key != keys.EXPECT}
            if left[id].keys() <= _INCIDENTAL and not before.keys() <= _INCIDENTAL and id not in parents:
                gone.add(id)
        unjointed = {id for id in edits if keys.JOINT in entities[id] and keys.JOINT not in left[id]}
        broken = links_to(left, gone) + [
            link for link in links_to(left, unjointed) if (link.component, link.path[0]) in _TO_JOINTS
        ]
        broken += [
            Link(id, keys.ACTUATOR, ("joint",), id)
            for id in unjointed
            if _field(left[id], keys.ACTUATOR, "joint") == id
        ]
    return {id: components for id, components in left.items() if id not in gone}


def copied_with(entities: Entities, root: str) -> list[str]:
    """`root`, all below it, and the joints and actuators that reach nothing else."""
    members = dict.fromkeys(with_descendants(entities, root))
    for component, ends in ((keys.JOINT, ("a", "b")), (keys.ACTUATOR, ("joint",))):
        for id, components in entities.items():
            named = [_field(components, component, end) for end in ends]
            targets = {target for target in named if isinstance(target, str)}
            is_apart = components.keys().isdisjoint((keys.BODY, keys.COLLIDER, keys.CHARACTER))
            if targets and targets <= members.keys() and is_apart:
                members[id] = None
    return list(members)


def copy_of(components: Components, names: Mapping[str, str]) -> Components:
    """An entity's components with its references renamed, and without what a scene may have only once."""
    edits = [
        Edit(pointer_to(link.component, *link.path), names[link.target])
        for link in links({"": components})
        if link.target in names
    ]
    edits += [Edit(pointer_to(keys.WORLD), REMOVE), Edit(pointer_to(keys.NAMED, "stableId"), REMOVE)]
    copy: Components = edit_value(components, edits)
    return copy


def _dependent_part(link: Link) -> str:
    """The list element, field or component that makes no sense without the link's target."""
    for length, token in enumerate(link.path, 1):
        if isinstance(token, int):
            return pointer_to(link.component, *link.path[:length])
    is_optional = (link.component, link.path[0]) in _OPTIONAL
    return pointer_to(link.component, *(link.path if is_optional else ()))


def _references(component: str, fields: dict[str, Any]) -> Iterator[tuple[Tokens, str]]:
    if component != keys.EXPECT:
        yield from _schemas().references(component, fields)
    elif isinstance(fields.get("checks"), list):
        for number, check in enumerate(fields["checks"]):
            for key in _CHECK_TARGETS:
                if isinstance(check, dict) and isinstance(check.get(key), str):
                    yield ("checks", number, key), check[key]


def _field(components: Components, component: str, field: str) -> Any:
    fields = components.get(component)
    return fields.get(field) if isinstance(fields, dict) else None


@cache
def _schemas() -> Schemas:
    return Schemas()
