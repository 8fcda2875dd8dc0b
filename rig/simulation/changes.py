"""Gives a property a new value during a run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rig.geometry.frames import ORIGIN
from rig.geometry.vectors import IDENTITY, Vec3, scaled, unit_quat
from rig.model.actuators import read_actuator
from rig.model.components import ACTUATOR, BODY, CHARACTER, COLLIDER, JOINT, TRANSFORM, WORLD
from rig.model.joints import Attachment, read_joint, with_mimic_units
from rig.model.properties import Property, implied_value, with_value
from rig.model.tracks import VELOCITY_FIELDS

if TYPE_CHECKING:
    from rig.simulation.stage import Stage

_NOWHERE = Attachment(None, IDENTITY, ORIGIN)
#: What `Joint` takes from fields that can change; the rest comes from the pose at load.
_JOINT_SETTINGS = (
    *("node", "min", "max", "swing", "stiffness", "damping"),
    *("break_impulse", "collide_connected", "mimic_multiplier", "mimic_offset"),
)


def change(stage: "Stage", id: str, values: Sequence[tuple[Property, Sequence[float]]]) -> bool:
    """Sets playable properties of one component, in the scene's unit. Returns whether that did anything."""
    component = values[0][0].component
    if component == TRANSFORM and stage.placement.is_left_behind(id):
        stage.placement.restate_pose(id, stage.pose_of(id))
    old = fields = stage.nodes[id].components.get(component, {})
    pushed = False
    for property, value in values:
        if property.field in VELOCITY_FIELDS:
            _set_rate(stage, id, property, value)
            pushed = True
        else:
            fields = with_value(fields, property, value, implied_value(stage.model, id, property))
    if component == TRANSFORM and "rotation" in fields and fields["rotation"] is not old.get("rotation"):
        fields = {**fields, "rotation": list(unit_quat(fields["rotation"]))}
    if component == TRANSFORM and id in stage.kinematics.movers:
        stage.restate(id, component, fields)
        stage.kinematics.movers[id].tracked += [property for property, _ in values]
        return False  # whether it moves shows in the step
    if fields == old:
        return pushed
    stage.restate(id, component, fields)
    if component in _FOLLOW:
        _FOLLOW[component](stage, id)
    return component != TRANSFORM


def set_velocity(stage: "Stage", id: str, field: str, value: Vec3) -> None:
    """Sets `velocity` or `angularVelocityDegrees` of a moving body, in SI units."""
    is_linear = field == "velocity"
    if mover := stage.kinematics.movers.get(id):
        mover.velocity = value if is_linear else mover.velocity
        mover.angular_velocity = mover.angular_velocity if is_linear else value
        mover.motion = (mover.velocity, mover.angular_velocity)
    elif id not in stage.pinned:
        body = stage.world.bodies[id]
        (body.set_velocity if is_linear else body.set_angular_velocity)(value)


def _set_rate(stage: "Stage", id: str, property: Property, value: Sequence[float]) -> None:
    is_linear = property.field == "velocity"
    unit = stage.model.unit.metres if is_linear else math.pi / 180
    source = stage.kinematics.movers.get(id) or stage.world.bodies[id]
    now = source.velocity if is_linear else source.angular_velocity
    if property.component == CHARACTER:
        now = stage.characters.pace(id)
    rate = with_value({property.field: scaled(now, 1 / unit)}, property, value)[property.field]
    if property.component == CHARACTER:
        stage.characters.set_pace(id, scaled(rate, unit))
    else:
        set_velocity(stage, id, property.field, scaled(rate, unit))


def _follow_world(stage: "Stage", id: str) -> None:
    if id == next((node.id for node in stage.model.having(WORLD)), None):
        stage.world.set_gravity(scaled(stage.nodes[id].components[WORLD]["gravity"], stage.model.unit.metres))


def _follow_collider(stage: "Stage", id: str) -> None:
    before = stage.world.colliders[id].model
    stage.placement.reread_collider(id)
    after = stage.world.colliders[id].model
    if (before.density, before.pose) != (after.density, after.pose):
        stage.placement.reread_body(after.body)


def _follow_joint(stage: "Stage", id: str) -> None:
    fresh = read_joint(stage.nodes[id], _NOWHERE, _NOWHERE, stage.model.unit.metres)
    if fresh is None or id not in stage.joints:
        return
    fresh = with_mimic_units(fresh, stage.joints)
    if fresh.min is not None and fresh.max is not None and fresh.min > fresh.max:
        message = f'a track takes the "min" of joint "{id}" past its "max"; the last sound limits hold'
        stage.warn("not-simulated", fresh.node, JOINT, message, "keep min at or below max at every moment")
        stage.restate(id, JOINT, stage.joints[id].stated)
        return
    stage.joints[id] = replace(stage.joints[id], **{name: getattr(fresh, name) for name in _JOINT_SETTINGS})
    stage.world.joints.set_joint(stage.joints[id])


def _follow_actuator(stage: "Stage", id: str) -> None:
    if id in stage.actuators:
        stage.actuators[id] = read_actuator(stage.nodes[id], stage.joints[stage.actuators[id].joint])
        stage.world.joints.set_actuator(stage.actuators[id])


#: Characters, agents and spawners read their fields afresh in every step.
_FOLLOW: dict[str, Callable[["Stage", str], None]] = {
    TRANSFORM: lambda stage, id: stage.placement.follow_transform(id),
    BODY: lambda stage, id: stage.placement.reread_body(id),
    WORLD: _follow_world,
    COLLIDER: _follow_collider,
    JOINT: _follow_joint,
    ACTUATOR: _follow_actuator,
}
