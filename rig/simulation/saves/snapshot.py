"""An entity's components as they are now, in the format's own fields."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rig.document.entity import Fields
from rig.geometry.vectors import X_AXIS, ZERO, rotate, scaled
from rig.model.components import ACTUATOR, BODY, CHARACTER, JOINT, TRANSFORM, TWEEN
from rig.model.frames import local_frame
from rig.model.joints import DRIVEN_KINDS
from rig.model.tracks import tween_timeline
from rig.simulation.kinematics import is_same_pose, is_same_turn
from rig.simulation.stage import Stage

_DEGREES = 180 / math.pi
_NOISE = 1e-12


def components_now(stage: Stage, id: str) -> dict[str, Fields]:
    """What tracks and actions have set is in the stage's nodes already; the solver's part is added here."""
    components = dict(stage.nodes[id].components)
    parts = (
        (TRANSFORM, stage.bodies, _transform),
        (BODY, stage.bodies, _velocities),
        (CHARACTER, stage.bodies, _character),
        (JOINT, stage.joints, _joint),
        (ACTUATOR, stage.actuators, _actuator),
        (TWEEN, stage.tracks.tween_starts, _tween),
    )
    for component, holders, read in parts:
        if id in holders and (fields := read(stage, id)):
            components[component] = {**components.get(component, {}), **fields}
    return components


def _transform(stage: Stage, id: str) -> Fields:
    node, unit = stage.nodes[id], stage.model.unit
    mover = stage.kinematics.movers.get(id)
    pose = mover.pose if mover else stage.pose_of(id)
    stated = local_frame(node.components.get(TRANSFORM, {}), unit.metres)
    implied = stage.placement.frame_of(node.parent).compose(stated)
    if is_same_pose(pose, implied.pose) and math.dist(implied.stretch, stage.frames[id].stretch) < 1e-6:
        return {}
    local = stage.placement.local_frame_of(id, pose)
    fields = {"position": _numbers(unit.vector(local.pose.position))}
    if not is_same_turn(local.pose, stated.pose):
        fields["rotation"] = _numbers(local.pose.rotation)
    if math.dist(local.stretch, stated.stretch) > 1e-6 * math.hypot(*stated.stretch):
        # Turning under an unevenly scaled parent would otherwise change its shape.
        shape = {"scale": [1, 1, 1], "shear": [0, 0, 0]} | local.stretch.as_fields()
        fields |= {key: _numbers(value) for key, value in shape.items()}
    return fields


def _velocities(stage: Stage, id: str) -> Fields:
    """A kinematic body keeps its own velocities: its parent and its tracks go on adding the rest."""
    body = stage.bodies[id]
    if body.type not in ("dynamic", "kinematic") or id in stage.pinned:
        return {}
    source = stage.kinematics.movers.get(id) or stage.world.bodies[id]
    rates = {
        "velocity": stage.model.unit.vector(source.velocity),
        "angularVelocityDegrees": scaled(source.angular_velocity, _DEGREES),
    }
    stated = stage.nodes[id].components[BODY]
    return {
        key: _numbers(rate)
        for key, rate in rates.items()
        if body.type == "dynamic" or _numbers(rate) != _numbers(stated.get(key, ZERO))
    }


def _character(stage: Stage, id: str) -> Fields:
    if stage.bodies[id].type != "character":
        return {}
    grounded, velocity = stage.characters.saved(id)
    return {"grounded": grounded, "velocity": _numbers(stage.model.unit.vector(velocity))}


def _joint(stage: Stage, id: str) -> Fields:
    joint, state = stage.joints[id], stage.world.joints.state(id)
    fields: dict[str, Any] = {}
    if joint.kind in DRIVEN_KINDS and not state.broken:
        rates = scaled((state.position, state.velocity, 0), 1 / joint.coordinate_unit)
        fields["position"], fields["velocity"], _ = _numbers(rates)
    # The world end of a copied joint has moved with the copy, which a plain joint's does not.
    for end, frame, key in ((joint.a, joint.frame_a, "anchorA"), (joint.b, joint.frame_b, "anchorB")):
        if (
            end is None
            and joint.node.is_copy
            and (key in joint.stated or joint.kind in ("distance", "spring"))
        ):
            fields[key] = _numbers(stage.model.unit.vector(frame.position))
    axis = rotate(joint.frame_a.rotation, X_AXIS)
    if joint.a is None and joint.node.is_copy:
        fields["axis"] = _numbers(axis)
    return fields


def _actuator(stage: Stage, id: str) -> Fields:
    actuator = stage.actuators[id]
    if actuator.target is not None or actuator.mode != "position":
        return {}
    (target,) = _numbers([stage.world.joints.drive(id).target / actuator.target_unit])
    return {"target": target}


def _tween(stage: Stage, id: str) -> Fields:
    if not stage.steps:
        return {}
    timeline = tween_timeline(stage.nodes[id].components[TWEEN])
    elapsed = stage.time - stage.tracks.tween_starts[id]
    fields = {"elapsed": round(min(timeline.local(elapsed), elapsed), 12)}
    return {**fields, "playing": False} if timeline.is_over(elapsed) else fields


def _numbers(values: Iterable[float]) -> list[float]:
    return [_tidied(float(value)) for value in values]


def _tidied(value: float) -> float:
    """As short as it can be written, while the solver still gets its 32-bit float back."""
    is_single = abs(value) < 1e38 and float(np.float32(value)) == value
    value = 0.0 if abs(value) < _NOISE else float(str(np.float32(value)) if is_single else f"{value:.10g}")
    return int(value) if value.is_integer() and abs(value) < 1e9 else value
