"""What a run remembers beyond the format's own fields: written to `x.rigsim.state`, and taken from it."""

from typing import TYPE_CHECKING, Any

from rig.document.entity import Fields
from rig.errors import InvalidActionError
from rig.geometry.vectors import scaled
from rig.model.actions import action_fields
from rig.model.components import STATE
from rig.model.state import VERSION, joint_entry, saved_joints

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


def state_of(stage: "Stage") -> dict[str, Any]:
    metres, world = stage.model.unit.metres, stage.world
    drifts = {id: stage.characters.drift(id) for id, body in stage.bodies.items() if body.type == "character"}
    members = {
        "actionsUpTo": stage.actions.done_up_to and round(stage.actions.done_up_to, 12),
        "actions": [
            {"on": id, "action": action_fields(action, metres)} for id, action in stage.actions.unfinished()
        ],
        "clips": stage.tracks.clip_starts,
        "joints": {
            id: joint_entry(joint, world.joints.state(id).broken) for id, joint in stage.joints.items()
        },
        "servos": {id: drive.plan() for id in stage.actuators if (drive := world.joints.drive(id)).is_servo},
        "spawners": {
            id: {"elapsed": round(spawner.elapsed, 12), "alive": sorted(spawner.alive)}
            for id, spawner in stage.spawners.live.items()
        },
        "clones": stage.spawners.counts,
        "inside": [list(pair) for pair in world.sensors.overlaps()],
        "slowSince": stage.rest.slow_since(),
        "checks": stage.restored_state.get("checks"),  # verdicts stand, unless the caller has newer ones
        "flight": {id: list(drift) for id, drift in drifts.items()},
    }
    return {"version": VERSION, "time": stage.time} | {key: value for key, value in members.items() if value}


def restore(stage: "Stage", state: Fields) -> None:
    """The schema vouches for the state's shape. Entries for entities that are no longer there are skipped."""
    for joint, entry in saved_joints(stage.model, state):
        if entry["broken"]:
            stage.world.joints.break_joint(joint.id)
    for id, plan in state.get("servos", {}).items():
        if id in stage.actuators:
            stage.world.joints.drive(id).resume(plan)
    stage.tracks.resume(state.get("clips", {}))
    stage.spawners.counts |= state.get("clones", {})
    for id, entry in state.get("spawners", {}).items():
        if spawner := stage.spawners.live.get(id):
            spawner.elapsed, spawner.alive = entry["elapsed"], stage.nodes.keys() & entry["alive"]
    for id, time in state.get("slowSince", {}).items():
        if id in stage.rest.last_moved:
            stage.rest.last_moved[id] = min(time, stage.time)
    for id, drift in state.get("flight", {}).items():
        if id in stage.model.characters:
            stage.characters.restore_drift(id, scaled(drift, 1.0))
    _restore_overlaps(stage, {(sensor, other) for sensor, other in state.get("inside", ())})
    _restore_actions(stage, state)


def _restore_overlaps(stage: "Stage", saved: set[tuple[str, str]]) -> None:
    """Only what has changed since the save is news."""
    stage.world.queries()
    stage.world.sensors.look()
    now = set(stage.world.sensors.overlaps())
    for kind, pairs in (("enter", now - saved), ("exit", saved - now)):
        for sensor, other in sorted(pairs):
            if sensor in stage.colliders and other in stage.colliders:
                stage.announce(kind, sensor, other)


def _restore_actions(stage: "Stage", state: Fields) -> None:
    for entry in state.get("actions", ()):
        try:
            stage.act(entry["on"], entry["action"])
        except InvalidActionError as error:
            message = f"an action that was under way at the save does not go on: {error}"
            stage.warn(
                "not-simulated", stage.model.having(STATE)[0], STATE, message, 'take it out of "actions"'
            )
