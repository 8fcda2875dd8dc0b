"""For a check on a number or a vector: how to read it, what it accepts, and how to say both."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from rig.geometry.vectors import (
    Y_AXIS,
    ZERO,
    Quat,
    Vec3,
    angle_between,
    conjugate,
    from_rotation_vector,
    multiply,
    rotate,
    scaled,
    sub,
    to_rotation_vector,
    turn_between,
    unit_quat,
)
from rig.model.checks import POSE_PROPERTIES, Check
from rig.simulation.checks.regions import Between, Region, Shell, Value
from rig.simulation.readings import joint_state
from rig.simulation.stage import Stage
from rig.text import number_text

_DEGREES = 180 / math.pi
_TOLERANCE_METRES, _TOLERANCE_DEGREES = 0.01, 1.0
_TOLERANCE_EFFORT = 0.01  # N or N·m


class Gauge(NamedTuple):
    """Values are in the scene's units.

    A place passes through all values between two readings. A rate may jump, and a turn wraps at 180°.
    """

    name: str
    kind: Literal["place", "rate", "turn"]
    read: Callable[[], Value]
    region: Region
    wanted: str
    text: Callable[[Value], str]


def gauge_for(check: Check, stage: Stage, start_up: Vec3) -> Gauge:
    """`start_up` is where the entity's +Y pointed at the start."""
    id, unit, fields = check.node.id, stage.model.unit, check.fields
    if "distanceTo" in fields:
        other = fields["distanceTo"]

        def offset() -> Value:
            return unit.vector(sub(stage.pose_of(id).position, stage.pose_of(other).position))

        return _magnitude(check, "distance", "place", offset, f" {unit.name}", 0.0)
    if check.is_about_joint:
        return _joint_gauge(check, stage)
    name = fields["property"]
    if name == "rotation":
        return _rotation_gauge(check, stage)
    whole, _, axis = name.partition(".")
    reads: dict[str, Callable[[], Vec3]] = {
        "position": lambda: unit.vector(stage.pose_of(id).position),
        "velocity": lambda: unit.vector(stage.velocities_of(id)[0]),
        "angularVelocityDegrees": lambda: scaled(stage.velocities_of(id)[1], _DEGREES),
        "tiltDegrees": lambda: _tilt(start_up, stage.pose_of(id).rotation),
    }
    read, measure = reads["velocity" if name == "speed" else whole], POSE_PROPERTIES[name][1]
    suffix = {"length": f" {unit.name}", "speed": f" {unit.name}/s", "angle": "°", "spin": "°/s"}[
        str(measure)
    ]
    tolerance = _TOLERANCE_DEGREES if "°" in suffix else _TOLERANCE_METRES / unit.metres
    if name in ("speed", "tiltDegrees"):
        return _magnitude(check, name, "rate" if name == "speed" else "turn", read, suffix, tolerance)
    kind: Any = "place" if whole == "position" else "rate"
    if axis:
        index = "xyz".index(axis)
        return _numbers(check, name, kind, lambda: (read()[index],), suffix, tolerance)
    return _numbers(check, name, kind, read, suffix, tolerance)


def _joint_gauge(check: Check, stage: Stage) -> Gauge:
    id, name, unit = check.node.id, check.fields["property"], stage.model.unit
    joint = stage.joints.get(id)  # a removed joint is never read
    turns = joint is not None and joint.kind in ("hinge", "ball")
    suffix = ("°" if turns else f" {unit.name}") + "/s" * (name == "velocity")
    tolerance = _TOLERANCE_DEGREES if turns else _TOLERANCE_METRES / unit.metres
    if name == "effort":
        in_metres, in_units = (" N·m", f" kg·{unit.name}²/s²") if turns else (" N", f" kg·{unit.name}/s²")
        suffix = in_metres if unit.metres == 1 else in_units
        tolerance = _TOLERANCE_EFFORT / (joint.effort_unit if joint else 1.0)
    kind: Any = "place" if name == "position" else "rate"
    return _numbers(check, name, kind, lambda: (getattr(joint_state(stage, id), name),), suffix, tolerance)


def _rotation_gauge(check: Check, stage: Stage) -> Gauge:
    """Reads the turn that is left to the wanted rotation."""
    wanted = unit_quat(check.fields["equals"])
    tolerance = check.fields.get("tolerance", _TOLERANCE_DEGREES)

    def read() -> Value:
        left = multiply(stage.pose_of(check.node.id).rotation, conjugate(wanted))
        return scaled(to_rotation_vector(left), _DEGREES)

    def text(value: Value) -> str:
        rotation = multiply(from_rotation_vector(scaled(value, 1 / _DEGREES)), wanted)
        return f"{_text(rotation)}, {_text((math.hypot(*value),))}° away"

    region = Shell(ZERO, -math.inf, tolerance)
    return Gauge("rotation", "turn", read, region, _wanted(check, "°", tolerance), text)


def _magnitude(
    check: Check, name: str, kind: Any, read: Callable[[], Value], suffix: str, tolerance: float
) -> Gauge:
    """Reads the vector, whose length can dip between two readings."""
    tolerance = check.fields.get("tolerance", tolerance)
    (low,), (high,) = _bounds(check, 1, tolerance)
    region, wanted = Shell(ZERO, low, high), _wanted(check, suffix, tolerance)
    return Gauge(
        name, kind, read, region, wanted, lambda value: _near((math.hypot(*value),), low, high) + suffix
    )


def _numbers(
    check: Check, name: str, kind: Any, read: Callable[[], Value], suffix: str, tolerance: float
) -> Gauge:
    tolerance = check.fields.get("tolerance", tolerance)
    wanted = _wanted(check, suffix, tolerance)
    if isinstance(centre := check.fields.get("equals"), list):

        def text(value: Value) -> str:
            return f"{_text(value)}{suffix}, {_text((math.dist(value, centre),))}{suffix} away"

        return Gauge(name, kind, read, Shell(tuple(centre), -math.inf, tolerance), wanted, text)
    lows, highs = _bounds(check, 1 if check.is_about_joint else POSE_PROPERTIES[name][0], tolerance)
    return Gauge(name, kind, read, Between(lows, highs), wanted, lambda v: _near(v, *lows, *highs) + suffix)


def _bounds(check: Check, width: int, tolerance: float) -> tuple[Value, Value]:
    fields = check.fields
    if "equals" in fields:
        return (fields["equals"] - tolerance,), (fields["equals"] + tolerance,)
    return _as_value(fields.get("min", [-math.inf] * width)), _as_value(fields.get("max", [math.inf] * width))


def _wanted(check: Check, suffix: str, tolerance: float) -> str:
    def stated(key: str) -> str:
        numbers = ", ".join(f"{number:.10g}" for number in _as_value(check.fields[key]))
        return f"[{numbers}]" if isinstance(check.fields[key], list) else numbers

    if "equals" in check.fields:
        return f"within {number_text(tolerance)}{suffix} of {stated('equals')}"
    if "min" in check.fields and "max" in check.fields:
        return f"between {stated('min')} and {stated('max')}{suffix}"
    return (
        f"at least {stated('min')}{suffix}" if "min" in check.fields else f"at most {stated('max')}{suffix}"
    )


def _as_value(stated: float | list[float]) -> Value:
    return tuple(stated) if isinstance(stated, list) else (stated,)


def _tilt(start_up: Vec3, rotation: Quat) -> Vec3:
    up = rotate(rotation, Y_AXIS)
    if angle_between(start_up, up) < 1e-6:
        return ZERO
    return scaled(to_rotation_vector(turn_between(start_up, up)), _DEGREES)


def _near(value: Value, *bounds: float) -> str:
    """With more digits where a few would make it look like one of the bounds."""
    looks_alike = any(
        0 < abs(number - bound) < 1e-3 * abs(bound) < math.inf for number in value for bound in bounds
    )
    return _text(value, lambda number: f"{number:.7g}") if looks_alike else _text(value)


def _text(value: Value, write: Callable[[float], str] = number_text) -> str:
    numbers = ", ".join(write(round(number, 6) + 0.0) for number in value)
    return numbers if len(value) == 1 else f"[{numbers}]"
