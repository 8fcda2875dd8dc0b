"""Adds to a model what its spawners will bring, so that rules see hidden prototypes too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rig.document.limits import MAX_ENTITIES
from rig.geometry.frames import ORIGIN
from rig.model.components import SPAWNER
from rig.model.model import Model
from rig.model.resolve import clone

_BY_ID = (
    "nodes",
    "frames",
    "owners",
    "colliders",
    "bodies",
    "characters",
    "joints",
    "actuators",
    "articulations",
)


def with_prototypes(model: Model) -> Model:
    """Each hidden prototype stands at its first spawner, under its authored ids."""
    clones = _clones(model)
    if not clones:
        return model
    tables: dict[str, Any] = {name: dict(getattr(model, name)) for name in _BY_ID}
    tables["frames"] = {id: frame for id, frame in model.frames.items() if id in model.nodes}
    by_component = {component: list(nodes) for component, nodes in model.by_component.items()}
    for added in clones:
        new = added.nodes.keys() - tables["nodes"].keys()
        for name, table in tables.items():
            table.update({id: value for id, value in getattr(added, name).items() if id in new})
        for component, nodes in added.by_component.items():
            by_component.setdefault(component, []).extend(node for node in nodes if node.id in new)
    return replace(
        model,
        **tables,
        by_component=by_component,
        unresolved=model.unresolved.union(*(added.unresolved for added in clones)),
        findings=(*model.findings, *(found for added in clones for found in added.findings)),
    )


def spawned(model: Model) -> Iterator[tuple[str, Model]]:
    """Each spawner and its clone, under the prototype's authored ids, for as many as a run could hold."""
    spawners = [node for node in model.having(SPAWNER) if node.id in model.frames]
    sizes, room = model.context.hierarchy.copy_sizes() if spawners else {}, MAX_ENTITIES
    for spawner in spawners:
        prototype = spawner.components[SPAWNER].get("prototype")
        if prototype in sizes and (room := room - sizes[prototype]) >= 0:
            yield spawner.id, clone(model, prototype, prototype, model.frames[spawner.id].pose, prefix="")


def _clones(model: Model) -> list[Model]:
    hierarchy = model.context.hierarchy
    hidden: dict[str, str] = {}
    spawners = list(model.having(SPAWNER))
    for spawner in spawners:  # grows by the spawners that clones hold
        prototype = spawner.components[SPAWNER].get("prototype")
        if prototype in hierarchy.dormant and prototype not in hidden:
            hidden[prototype] = spawner.id
            spawners += [node for node in hierarchy.members(prototype) if SPAWNER in node.components]
    if not hidden or any(found.rule == "limit-exceeded" for found in model.findings):
        return []
    finite = hierarchy.copy_sizes()
    clones = [
        clone(model, prototype, prototype, model.frames.get(spawner, ORIGIN).pose, prefix="")
        for prototype, spawner in hidden.items()
        if prototype in finite
    ]
    # A prototype may be part of a larger one, whose bodies need their colliders as they have them.
    return sorted(clones, key=lambda added: -len(added.nodes))
