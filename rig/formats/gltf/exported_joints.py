"""A joint and its actuators as glTF's limits and drives, and the extras for what those cannot say."""

from collections.abc import Mapping, Sequence
from typing import Any

from rig.model.joints import Actuator, Joint

_Object = dict[str, Any]

_ALL_AXES, _OFF_AXIS = [0, 1, 2], [1, 2]  # a joint's frame has X along its axis


def joint_settings(joint: Joint, actuators: Sequence[Actuator]) -> _Object:
    drives = [drive for actuator in actuators if (drive := _drive(joint, actuator))]
    return {"limits": _limits(joint)} | ({"drives": drives} if drives else {})


def _limits(joint: Joint) -> list[_Object]:
    def locked(key: str, axes: list[int]) -> _Object:
        return {key: axes, "min": 0, "max": 0}

    def ranged(key: str, axes: list[int]) -> list[_Object]:
        return [{key: axes, **span}] if (span := _span(joint)) else []

    no_translation, no_rotation = locked("linearAxes", _ALL_AXES), locked("angularAxes", _ALL_AXES)
    match joint.kind:
        case "fixed":
            return [no_translation, no_rotation]
        case "hinge":
            return [no_translation, locked("angularAxes", _OFF_AXIS), *ranged("angularAxes", [0])]
        case "slider":
            return [locked("linearAxes", _OFF_AXIS), no_rotation, *ranged("linearAxes", [0])]
        case "ball":
            if joint.swing is None:
                return [no_translation]
            # An angle is never below 0, but Blender and Godot apply the limit to each axis.
            return [no_translation, {"angularAxes": _OFF_AXIS, "min": -joint.swing, "max": joint.swing}]
    rod = {"linearAxes": _ALL_AXES, "min": joint.rest_length, "max": joint.rest_length}
    if joint.kind == "spring":
        return [rod | _stated({"stiffness": joint.stiffness, "damping": joint.damping})]
    return ranged("linearAxes", _ALL_AXES) or [rod]


def _span(joint: Joint) -> _Object:
    """The limits as glTF measures them, which is without the joint's `zero`."""
    return {key: end - joint.zero for key, end in _stated({"min": joint.min, "max": joint.max}).items()}


def _drive(joint: Joint, actuator: Actuator) -> _Object | None:
    """None unless a spring and a damper along one axis describe the actuator."""
    gain = {"position": actuator.stiffness, "velocity": actuator.damping}.get(actuator.mode)
    if not gain or joint.kind not in ("hinge", "slider"):
        return None
    drive: _Object = {"type": "angular" if joint.kind == "hinge" else "linear", "mode": "force", "axis": 0}
    if actuator.mode == "position":
        target = joint.position if actuator.target is None else actuator.target
        drive |= {"positionTarget": target - joint.zero, "stiffness": actuator.stiffness}
    velocity = actuator.target if actuator.mode == "velocity" else None
    damper = {"velocityTarget": velocity or 0, "damping": actuator.damping or 0}  # KHR wants both or neither
    return drive | damper | _stated({"maxForce": actuator.effort})


def joint_extras(joint: Joint, actuators: Sequence[Actuator]) -> tuple[_Object, list[str]]:
    """What the joint's settings leave out, and the names of those parts that change its motion."""
    extras = _stated({"velocity": joint.velocity, "breakForce": joint.break_impulse})
    if joint.mimic is not None:
        extras["mimic"] = {
            "joint": joint.mimic,
            "multiplier": joint.mimic_multiplier,
            "offset": joint.mimic_offset,
        }
    gains = _stated({"stiffness": joint.stiffness, "damping": joint.damping})
    lost = [f"a joint's {key}" for key in extras | (_span(joint) if joint.kind == "spring" else gains)]
    extras |= gains | ({"zero": joint.zero} if joint.zero else {})
    if joint.kind == "spring" or _looks_like_another_kind(joint):
        extras |= {"kind": joint.kind, **_span(joint), **_stated({"swing": joint.swing})}
    if actuators:
        extras["actuators"] = [_actuator(each) for each in actuators]
    if any(not _drive(joint, each) or each.max_speed or each.damping is None for each in actuators):
        lost.append("an actuator's maxSpeed, effort mode or unstated gains")
    return extras, lost


def _looks_like_another_kind(joint: Joint) -> bool:
    """Limits that leave no room cannot say which freedom they have closed."""
    if joint.kind == "distance":
        return _span(joint).get("max", joint.rest_length) < 1e-6 or _span(joint) == {"min": 0}
    if joint.kind == "ball":
        return joint.swing is not None and joint.swing < 1e-6
    return joint.min is not None and joint.max is not None and joint.max - joint.min < 1e-6


def _actuator(actuator: Actuator) -> _Object:
    caps = {"target": actuator.target, "effort": actuator.effort, "maxSpeed": actuator.max_speed}
    gains = {"stiffness": actuator.stiffness, "damping": actuator.damping}
    return {"name": actuator.id, "mode": actuator.mode, **_stated(caps | gains)}


def _stated(fields: Mapping[str, float | None]) -> _Object:
    return {key: value for key, value in fields.items() if value is not None}
