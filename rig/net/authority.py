"""Which entities obey which player."""

from collections.abc import Iterator

from rig.errors import InvalidActionError
from rig.model.components import REPLICA
from rig.model.nodes import Node
from rig.simulation.stage import Stage


def check_authority(stage: Stage, player: int | None, id: str, verb: str) -> None:
    """Raises `InvalidActionError` unless `player` commands the entity, and all that goes with it."""
    if objection := _objection(_ruler_of(stage, id), player):
        raise InvalidActionError(f'"{id}" {objection}')
    for other in _taken_along(stage, id, verb):
        if objection := _objection(stage.nodes[other], player):
            raise InvalidActionError(f'"{verb}" on "{id}" would take "{other}" along, which {objection}')


def _ruler_of(stage: Stage, id: str) -> Node:
    """A body answers for itself. Any other entity is a part of what it hangs from."""
    node = stage.nodes[id]
    while REPLICA not in node.components and node.id not in stage.bodies and node.parent is not None:
        node = stage.nodes[node.parent]
    return node


def _taken_along(stage: Stage, id: str, verb: str) -> Iterator[str]:
    waiting = [id] if verb in ("remove", "teleport") else []
    while waiting:
        for child in stage.placement.children.get(waiting.pop(), ()):
            is_free = child in stage.bodies and stage.bodies[child].type in ("dynamic", "character")
            if verb == "remove" or not is_free:
                waiting.append(child)
                yield child


def _objection(node: Node, player: int | None) -> str | None:
    replica = node.components.get(REPLICA)
    if replica is None:
        return None
    if replica.get("authority") == "server" or "owner" not in replica:
        return "obeys only the server"
    return None if replica["owner"] == player else f"obeys only player {replica['owner']}"
