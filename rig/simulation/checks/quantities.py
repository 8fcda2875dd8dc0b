"""For a check on a number or a vector: how to read it, what it accepts, and how to say both."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.geometry.vectors import (
    ZERO,
    Vec3,
    from_rotation_vector,
    multiply,
    rotation_vector_between,
    scaled,
    sub,
    unit_quat,
)
from rig.model.checks import POSE_PROPERTIES, Bound, Check
from rig.model.joints import ANGULAR_KINDS
from rig.simulation.checks.tilt import Upright, upright_of
from rig.simulation.stage import Stage
from rig.text import number_text

_DEGREES = 180 / math.pi
#: A bound gives way by this fraction of itself, since the solver has only 32-bit numbers.
_ROUNDING = 1e-6

Value = tuple[float, ...]
#: A position passes through all values between two readings. A rate may jump, and an angle wraps at 180°.
Continuity = Literal["position", "rate", "angle"]


class Between(NamedTuple):
    """Each number has its own bounds."""

    lows: Value
    highs: Value

    def miss(self, value: Value) -> float:
        """How far outside `value` is; 0 or less inside."""
        return max(map(_outside, value, self.lows, self.highs))

    def crossings(self, start: Value, end: Value) -> list[float]:
        return [
            (bound - a) / (b - a)
            for a, b, low, high in zip(start, end, self.lows, self.highs, strict=True)
            for bound in (low, high)
            if a < bound < b or b < bound < a
        ]


class Shell(NamedTuple):
    """The distance from `centre` has bounds."""

    centre: Value
    low: float
    high: float

    def miss(self, value: Value) -> float:
        return _outside(math.dist(value, self.centre), self.low, self.high)

    def crossings(self, start: Value, end: Value) -> list[float]:
        span = math.dist(start, end) ** 2
        if not span:
            return []
        nearest = sum((c - a) * (b - a) for a, b, c in zip(start, end, self.centre, strict=True)) / span
        # Of the whole line, which may come nearest beyond either end.
        least = math.dist([a + (b - a) * nearest for a, b in zip(start, end, strict=True)], self.centre)
        chords = [math.sqrt((r * r - least * least) / span) for r in (self.low, self.high) if r > least]
        fractions = [nearest, *(nearest + side * chord for chord in chords for side in (-1, 1))]
        return [fraction for fraction in fractions if 0 < fraction < 1]


Region = Between | Shell


def blend(start: Value, end: Value, fraction: float) -> Value:
    return end if fraction >= 1 else tuple(a + (b - a) * fraction for a, b in zip(start, end, strict=True))


def critical_fractions(region: Region, start: Value, end: Value) -> list[float]:
    """Points within the path. If it enters or leaves the region, one of them shows that."""
    points = sorted(region.crossings(start, end))
    return sorted({*points, *((a + b) / 2 for a, b in pairwise(points))})


def _outside(number: float, low: float, high: float) -> float:
    if not math.isfinite(number):  # a beam that meets nothing is beyond any least distance
        return -math.inf if number == high else math.inf
    return max(low - number, number - high) - _ROUNDING * max(abs(number), 1e-3)


def misses_of(
    numbers: NDArray[np.float64], lows: NDArray[np.float64], highs: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`Between.miss` for many finite values, each of which lies along the last axis."""
    outside = np.maximum(lows - numbers, numbers - highs) - _ROUNDING * np.maximum(abs(numbers), 1e-3)
    return np.asarray(outside.max(axis=-1))


class Quantity(NamedTuple):
    """Its values are in the scene's units."""

    name: str
    kind: Continuity
    read: Callable[[], Value]
    region: Region
    wanted: str
    text: Callable[[Value], str]


def quantity_for(check: Check, stage: Stage, upright: Upright | None = None) -> Quantity:
    """A tilt is measured from `upright`, or else from how the entity appeared."""
    id, unit = check.node.id, stage.model.unit
    if isinstance(other := check.target, str):

        def offset() -> Value:
            return unit.vector(sub(stage.position_of(id), stage.position_of(other)))

        return _magnitude(check, "distance", "position", offset, f" {unit.name}", check.tolerance(math.inf))
    if check.is_about_joint:
        return _joint_quantity(check, stage)
    name = str(check.property_name)
    if name == "rotation":
        return _rotation_quantity(check, stage)
    whole, _, axis = name.partition(".")
    reads: dict[str, Callable[[], Vec3]] = {
        "position": lambda: unit.vector(stage.position_of(id)),
        "velocity": lambda: unit.vector(stage.velocities_of(id)[0]),
        "angularVelocityDegrees": lambda: scaled(stage.velocities_of(id)[1], _DEGREES),
        "tiltDegrees": lambda: (upright or upright_of(id, stage)).tilt(stage.pose_of(id).rotation),
    }
    read, measure = reads["velocity" if name == "speed" else whole], POSE_PROPERTIES[name][1]
    suffixes = {"length": f" {unit.name}", "speed": f" {unit.name}/s", "angle": "°", "spin": "°/s"}
    suffix = suffixes[str(measure)]
    tolerance = check.tolerance(None if "°" in suffix else unit.metres)
    if name in ("speed", "tiltDegrees"):
        return _magnitude(check, name, "rate" if name == "speed" else "angle", read, suffix, tolerance)
    kind: Continuity = "position" if whole == "position" else "rate"
    if axis:
        index = "xyz".index(axis)
        if whole == "position":  # the commonest of all, so it is read with the fewest calls
            coordinate, metres = stage.coordinate_of(id, axis), unit.metres
            return _numbers(check, name, kind, lambda: (coordinate() / metres,), suffix, tolerance)
        return _numbers(check, name, kind, lambda: (read()[index],), suffix, tolerance)
    return _numbers(check, name, kind, read, suffix, tolerance)


def reading_quantity(check: Check, read: Callable[[], Value], suffix: str, tolerance: float) -> Quantity:
    """`read` gives the whole reading, or nothing."""
    name = check.property_name or check.condition
    part = name.partition(".")[2]

    def read_part() -> Value:
        whole = read()
        return whole and ((math.hypot(*whole),) if part == "magnitude" else (whole["xyz".index(part)],))

    return _numbers(check, name, "rate", read_part if part else read, suffix, tolerance)


def _joint_quantity(check: Check, stage: Stage) -> Quantity:
    id, name, unit = check.node.id, str(check.property_name), stage.model.unit
    joint = stage.joints.get(id)  # a removed joint is never read
    is_angular = joint is not None and joint.kind in ANGULAR_KINDS
    suffix = "°" if is_angular else f" {unit.name}"
    if name == "velocity":
        suffix += "/s"
    tolerance = check.tolerance(None if is_angular else unit.metres)
    if name == "effort":
        suffix = unit.torque_suffix if is_angular else unit.force_suffix
        tolerance = check.tolerance(joint.effort_unit if joint else 1.0)
    kind: Continuity = "position" if name == "position" else "rate"
    return _numbers(check, name, kind, lambda: (getattr(stage.joint_state(id), name),), suffix, tolerance)


def _rotation_quantity(check: Check, stage: Stage) -> Quantity:
    """Reads the rotation that is left to reach the wanted one."""
    wanted = unit_quat(_as_value(check.equals))
    tolerance = check.tolerance(None)

    def read() -> Value:
        return scaled(rotation_vector_between(wanted, stage.pose_of(check.node.id).rotation), _DEGREES)

    def text(value: Value) -> str:
        rotation = multiply(from_rotation_vector(scaled(value, 1 / _DEGREES)), wanted)
        return f"{_text(rotation)}, {_text((math.hypot(*value),))}° away"

    region = Shell(ZERO, -math.inf, tolerance)
    return Quantity("rotation", "angle", read, region, _wanted(check, "°", tolerance), text)


def _magnitude(
    check: Check, name: str, kind: Continuity, read: Callable[[], Value], suffix: str, tolerance: float
) -> Quantity:
    """Reads the vector, whose length can dip between two readings."""
    (low,), (high,) = _bounds(check, 1, tolerance)
    region, wanted = Shell(ZERO, low, high), _wanted(check, suffix, tolerance)
    return Quantity(name, kind, read, region, wanted, lambda v: _near((math.hypot(*v),), low, high) + suffix)


def _numbers(
    check: Check, name: str, kind: Continuity, read: Callable[[], Value], suffix: str, tolerance: float
) -> Quantity:
    wanted = _wanted(check, suffix, tolerance)
    if isinstance(centre := check.equals, tuple):

        def text(value: Value) -> str:
            return f"{_text(value)}{suffix}, {_text((math.dist(value, centre),))}{suffix} away"

        return Quantity(name, kind, read, Shell(centre, -math.inf, tolerance), wanted, text)
    lows, highs = _bounds(check, check.width, tolerance)
    region = Between(lows, highs)
    return Quantity(name, kind, read, region, wanted, lambda v: _near(v, *lows, *highs) + suffix)


def _bounds(check: Check, width: int, tolerance: float) -> tuple[Value, Value]:
    if check.equals is not None:
        (wanted,) = _as_value(check.equals)
        return (wanted - tolerance,), (wanted + tolerance,)
    return _as_value(check.min) or (-math.inf,) * width, _as_value(check.max) or (math.inf,) * width


def _wanted(check: Check, suffix: str, tolerance: float) -> str:
    def text(bound: Bound | None) -> str:
        numbers = ", ".join(f"{number:.10g}" for number in _as_value(bound))
        return f"[{numbers}]" if isinstance(bound, tuple) else numbers

    if check.equals is not None:
        return f"within {number_text(tolerance)}{suffix} of {text(check.equals)}"
    if check.min is None:
        return f"at most {text(check.max)}{suffix}"
    if check.max is None:
        return f"at least {text(check.min)}{suffix}"
    return f"between {text(check.min)} and {text(check.max)}{suffix}"


def _as_value(bound: Bound | None) -> Value:
    if bound is None:
        return ()
    return bound if isinstance(bound, tuple) else (bound,)


def _near(value: Value, *bounds: float) -> str:
    """With more digits where a few would make it look like one of the bounds."""
    looks_alike = any(
        0 < abs(number - bound) < 1e-3 * abs(bound) < math.inf for number in value for bound in bounds
    )
    return _text(value, lambda number: f"{number:.7g}") if looks_alike else _text(value)


def _text(value: Value, write: Callable[[float], str] = number_text) -> str:
    numbers = ", ".join(write(round(number, 6) + 0.0) for number in value)
    return numbers if len(value) == 1 else f"[{numbers}]"
