"""Writes a run as a scene that continues it."""

import os
from collections.abc import Iterator, Mapping

from rig.document.document import Document
from rig.document.editing import edited_bytes, edited_text
from rig.document.entity import Fields
from rig.document.values import numbers_beyond
from rig.document.writing import write_file
from rig.errors import RigError
from rig.findings import REMOVE, Edit, pointer_to
from rig.model.components import EXPECT, INSTANCE, NAMED, RELATIONSHIP, SPAWNER, STATE, TRANSFORM, WORLD
from rig.model.nodes import Node
from rig.model.shape_reading import LARGEST_SIZE
from rig.simulation.saves.continuing import state_of
from rig.simulation.saves.parking import Entities, drop_loose_ends, free_id, keep_templates, park, without
from rig.simulation.saves.snapshot import components_now
from rig.simulation.stage import Stage

_STATE_ID, _GROUP_ID = "rigsim-state", "rigsim-removed"
#: How a component that the save adds to a prototype is undone.
_UNSTATED: dict[str, Fields] = {TRANSFORM: {}, RELATIONSHIP: {"parent": None}}


def save(
    stage: Stage, document: Document, path: str | os.PathLike[str], extra_state: Fields | None = None
) -> None:
    """Writes a package if the name ends in `.rigz`, and plain JSON otherwise."""
    edits = _edits(stage, document, extra_state or {})
    wants_package, is_package = os.fspath(path).lower().endswith(".rigz"), document.source.package is not None
    if wants_package == is_package and not document.overlays:
        data = edited_bytes(document, edits)
    elif wants_package:
        from rig.document.package import build_package

        data = build_package(edited_text(document, edits), document.read_assets())
    else:
        data = edited_text(document, edits).encode()
    write_file(path, data)


def _edits(stage: Stage, document: Document, extra_state: Fields) -> list[Edit]:
    if stage.exploded:
        raise RigError(f'cannot save: the state of "{stage.exploded[0]}" is no longer finite')
    stage.world.joints.carry_along()
    entities = _entities(stage, extra_state)
    edits = []
    for number, entry in enumerate(document.value["entities"]):
        components = entities.pop(entry["id"], None)
        if components is None:
            edits.append(Edit(pointer_to("entities", number), REMOVE))
        else:
            edits += _differences(
                entry["components"], components, pointer_to("entities", number, "components")
            )
    edits += [Edit("/entities/-", {"id": id, "components": parts}) for id, parts in entities.items()]
    return edits


def _differences(old: Mapping[str, Fields], new: Mapping[str, Fields], pointer: str) -> Iterator[Edit]:
    for component in {**old, **new}:
        before, after, place = old.get(component), new.get(component), pointer + pointer_to(component)
        if before is after or before == after:
            continue
        if before is None or after is None or component == STATE:
            yield Edit(place, REMOVE if after is None else after)
        else:
            fields = (key for key in {**before, **after} if before.get(key, REMOVE) != after.get(key, REMOVE))
            yield from (Edit(place + pointer_to(key), after.get(key, REMOVE)) for key in fields)


def _entities(stage: Stage, extra_state: Fields) -> Entities:
    hierarchy = stage.model.context.hierarchy
    now: Entities = {id: components_now(stage, id) for id in stage.nodes}
    for id in stage.bodies:
        if numbers_beyond(now[id].get(TRANSFORM), LARGEST_SIZE / stage.model.unit.metres):
            raise RigError(f'cannot save: "{id}" has gone too far from the origin')
    entities: Entities = {id: now.get(id, node.components) for id, node in hierarchy.nodes.items()}
    folded = _unfold_instances(stage, now, entities)
    for id, node in {**stage.nodes, **stage.gone}.items():
        if id not in entities and id not in folded:
            entities[id] = _standalone(now.get(id, node.components))
    still_copied = {stage.nodes[id].entity.id for id in folded}
    for id in hierarchy.dormant - still_copied - stage.gone.keys():
        entities[id] = without(entities[id], EXPECT)  # the copies have taken these checks along
    if stage.gone:
        drop_loose_ends(entities)
    prototypes = _prototype_members(stage)
    removed = {id: None for id in stage.gone if id not in hierarchy.dormant}
    group = stage.restored_state.get("removed")
    if group not in hierarchy.templates:
        group = free_id(_GROUP_ID, entities, stage.nodes)
    park(entities, removed, prototypes.keys() | _named_by(prototypes), group)
    keep_templates(entities, hierarchy.templates, group)
    state = state_of(stage) | ({"removed": group} if group in entities else {})
    if authored := _authored(prototypes, entities):
        state["authored"] = authored
    _put_state(stage, entities, {**state, **extra_state})
    return entities


def _unfold_instances(stage: Stage, now: Entities, entities: Entities) -> set[str]:
    """An instance whose copies or source have changed loses its component. Returns the other copies' ids."""
    model, hierarchy = stage.model, stage.model.context.hierarchy
    folded: set[str] = set()

    def has_changed(id: str) -> bool:
        return id in model.nodes and now.get(id) != model.nodes[id].components

    for id, source in hierarchy.sources.items():
        if id in hierarchy.dormant:
            continue
        copies = list(hierarchy.copies(source, f"{id}/{source}", f"{id}/", id))
        if any(has_changed(copy.id) or has_changed(copy.entity.id) for copy in copies):
            entities[id] = without(entities[id], INSTANCE)
        else:
            folded.update(copy.id for copy in copies)
    return folded


def _standalone(components: Mapping[str, Fields]) -> Mapping[str, Fields]:
    """A copy's components, as those of an entity of its own."""
    kept = {key: fields for key, fields in components.items() if fields != _UNSTATED.get(key)}
    if "stableId" in kept.get(NAMED, ()):
        kept[NAMED] = without(kept[NAMED], "stableId")
    return without(kept, INSTANCE, STATE)


def _prototype_members(stage: Stage) -> dict[str, Node]:
    """As authored, each entity that a later clone may be copied from."""
    hierarchy = stage.spawners.authored.context.hierarchy
    roots = [stage.nodes[id].components[SPAWNER]["prototype"] for id in stage.spawners.live]
    roots += [id for id in stage.spawners.counts if id not in stage.spawners.live]
    members: dict[str, Node] = {}
    seen = set()
    for root in roots:
        if root in hierarchy.nodes and root not in seen:
            seen.add(root)
            for node in hierarchy.members(root):
                members[node.id] = hierarchy.nodes[node.id]
                roots += [hierarchy.sources.get(node.id), node.components.get(SPAWNER, {}).get("prototype")]
    return members


def _named_by(prototypes: Mapping[str, Node]) -> set[str]:
    return {node.parent for node in prototypes.values() if node.parent is not None}


def _authored(prototypes: Mapping[str, Node], entities: Entities) -> dict[str, dict[str, Fields]]:
    """The components of prototypes that the save states otherwise."""
    authored = {}
    for id, node in prototypes.items():
        original, saved = (
            {**_UNSTATED, **without(node.components, STATE, EXPECT)},
            {**_UNSTATED, **entities[id]},
        )
        if changed := {key: fields for key, fields in original.items() if fields != saved.get(key)}:
            authored[id] = changed
    return authored


def _put_state(stage: Stage, entities: Entities, state: Fields) -> None:
    holders = (node.id for node in stage.model.having(STATE) if node.id in stage.nodes and not node.is_copy)
    holder = next(holders, None) or free_id(_STATE_ID, entities, stage.nodes)
    components = {**entities.get(holder, {}), STATE: state}
    for node in stage.model.having(WORLD)[:1]:
        if node.id not in stage.nodes:  # removing its entity did not change the world
            components[WORLD] = stage.gone[node.id].components[WORLD]
    entities[holder] = components
