"""Carries out a client's action, unless the client has no authority or it would spoil the run for all."""

from rig.document.entity import Fields
from rig.errors import InvalidActionError
from rig.geometry.inertia import principal_axes
from rig.geometry.vectors import cross, length, sub
from rig.model.actions import Action, check_target, read_action
from rig.model.nodes import Node, replica_of
from rig.simulation.loop import StepLoop
from rig.simulation.stage import Stage

#: What one action may give a body: at once, or in each second of a force or torque.
_MOST_SPEED = 1e4  # m/s
_MOST_SPIN = 1e5  # rad/s
_MOST_DISTANCE = 1e6  # m
#: On one entity: actions that wait for their time, and forces and torques that still act.
MOST_UNFINISHED = 100


def apply_action(loop: StepLoop, player: int | None, id: str, fields: Fields) -> None:
    """Raises `InvalidActionError`, and then changes nothing."""
    stage = loop.stage
    if id not in stage.nodes:  # the stage would search a whole scene for a likely spelling
        raise InvalidActionError(f'there is no entity "{id:.60}" in the run')
    action, node = read_action(fields, stage.model.unit.metres), stage.nodes[id]
    _check_authority(stage, player, id, action.verb)
    owner = id if id in stage.links else stage.owners[id]
    check_target(action.verb, node, None if owner is None else stage.nodes[owner])
    _check_size(stage, id, action)
    is_kept = action.verb in ("force", "torque") or action.at > stage.time
    if is_kept and loop.actions.count(id) >= MOST_UNFINISHED:
        raise InvalidActionError(f'"{id}" has {MOST_UNFINISHED} unfinished actions: wait for one to end')
    loop.actions.act(id, fields)


def _check_size(stage: Stage, id: str, action: Action) -> None:
    size = length(action.vector)
    speed = spin = distance = 0.0
    match action.verb:
        case "force" | "impulse":
            speed = size / stage.collision.bodies[stage.owners[id] or id].mass
            if action.point is not None:
                distance = length(action.point)
                lever = sub(action.point, stage.collision.center_of_mass(stage.owners[id] or id))
                spin = length(cross(lever, action.vector)) / _least_moment(stage, id)
        case "torque" | "angularImpulse":
            spin = size / _least_moment(stage, id)
        case "velocity" | "walk":
            speed = size
        case "angularVelocityDegrees":
            spin = size
        case "teleport" | "moveAndCollide":
            distance = size
    for value, most, unit in [
        (speed, _MOST_SPEED, "m/s"),
        (spin, _MOST_SPIN, "rad/s"),
        (distance, _MOST_DISTANCE, "m"),
    ]:
        if value > most:
            raise InvalidActionError(
                f'"{action.verb}" is too large for "{id}": it comes to {value:.3g} {unit},'
                f" and a server allows {most:,.0f}"
            )


def _least_moment(stage: Stage, id: str) -> float:
    """The smallest moment of inertia. The solver does not rotate a body about an axis that has none."""
    moments = principal_axes(stage.collision.bodies[stage.owners[id] or id].inertia)[0]
    return min((moment for moment in moments if moment > 0), default=float("inf"))


def _check_authority(stage: Stage, player: int | None, id: str, verb: str) -> None:
    """Raises `InvalidActionError` unless `player` commands the entity, and all that goes with it."""
    if objection := _objection(_authority_holder(stage, id), player):
        raise InvalidActionError(f'"{id}" {objection}')
    for other in _taken_along(stage, id, verb):
        if objection := _objection(stage.nodes[other], player):
            raise InvalidActionError(f'"{verb}" on "{id}" would take "{other}" along, which {objection}')


def _authority_holder(stage: Stage, id: str) -> Node:
    """A body has an authority of its own. Any other entity is a part of its parent."""
    node = stage.nodes[id]
    while replica_of(node) is None and node.id not in stage.bodies and node.parent is not None:
        node = stage.nodes[node.parent]
    return node


def _taken_along(stage: Stage, id: str, verb: str) -> list[str]:
    def goes_along(child: str) -> bool:
        is_free = child in stage.bodies and stage.bodies[child].type in ("dynamic", "character")
        return verb == "remove" or not is_free

    return list(stage.tree.depth_first(id, goes_along))[1:] if verb in ("remove", "teleport") else []


def _objection(node: Node, player: int | None) -> str | None:
    replica = replica_of(node)
    if replica is None:
        return None
    if replica.player is None:
        return "obeys only the server"
    return None if replica.player == player else f"obeys only player {replica.player}"
