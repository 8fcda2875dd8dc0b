"""Adds to a model what its spawners will bring, so that rules see hidden prototypes too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rig.document.limits import MAX_ENTITIES
from rig.geometry.frames import ORIGIN
from rig.model.components import SPAWNER
from rig.model.hierarchy import read_spawner
from rig.model.model import Model
from rig.model.nodes import Node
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
    room = MAX_ENTITIES
    for node in model.having(SPAWNER):
        prototype, sizes = read_spawner(node).prototype, model.hierarchy.copy_sizes
        if node.id in model.frames and prototype and prototype in sizes:
            room -= sizes[prototype]
            if room >= 0:
                yield node.id, clone(model, prototype, prototype, model.frames[node.id].pose, node)


def _clones(model: Model) -> list[Model]:
    hierarchy = model.hierarchy
    first_spawners: dict[str, Node] = {}
    spawners = list(model.having(SPAWNER))
    for spawner in spawners:  # grows by the spawners that clones hold
        prototype = read_spawner(spawner).prototype
        if prototype and prototype in hierarchy.dormant and prototype not in first_spawners:
            first_spawners[prototype] = spawner
            spawners += [node for node in hierarchy.members(prototype) if SPAWNER in node.components]
    clones = [
        clone(model, prototype, prototype, model.frames.get(spawner.id, ORIGIN).pose, spawner)
        for prototype, spawner in first_spawners.items()
        if hierarchy.can_copy(prototype)
    ]
    # A prototype may be part of a larger one, whose bodies need their colliders as they have them.
    return sorted(clones, key=lambda added: -len(added.nodes))
