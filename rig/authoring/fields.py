"""The keywords that `Scene` and `Entity` take: each is a component's field in snake case."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from rig.document.values import is_number, shown
from rig.errors import RigError
from rig.text import nearest

Vector = Sequence[float]
CombineMode = Literal["average", "minimum", "multiply", "maximum"]


class ColliderFields(TypedDict, total=False):
    offset: Vector | None
    sensor: bool | None
    friction: float | None
    restitution: float | None
    restitution_threshold: float | None
    friction_combine: CombineMode | None
    restitution_combine: CombineMode | None
    density: float | None
    layer: int | None
    mask: int | None


class BodyFields(TypedDict, total=False):
    mass: float | None
    velocity: Vector | None
    angular_velocity_degrees: Vector | None
    center_of_mass: Vector | None
    inertia: Vector | None
    drag: float | None
    angular_drag: float | None
    gravity: Vector | None
    gravity_scale: float | None
    lock_rotation: bool | None
    can_sleep: bool | None
    continuous: bool | None


class JointFields(TypedDict, total=False):
    anchor_a: Vector | None
    anchor_b: Vector | None
    axis: Vector | None
    min: float | None
    max: float | None
    swing_degrees: float | None
    stiffness: float | None
    damping: float | None
    break_force: float | None
    collide_connected: bool | None
    mimic: str | None
    mimic_multiplier: float | None
    mimic_offset: float | None
    position: float | None
    velocity: float | None


class WorldFields(TypedDict, total=False):
    gravity: Vector | None
    step_seconds: float | None


class CheckFields(TypedDict, total=False):
    property: str
    min: float
    max: float
    equals: float | Vector
    tolerance: float
    distance_to: str
    touches: str | Mapping[str, str]
    overlaps: str | Mapping[str, str]
    resting: bool
    broken: bool
    at: float
    by: float
    always: bool
    never: bool
    after: float
    until: float


def as_fields(keywords: Mapping[str, Any], allowed: type) -> dict[str, Any]:
    """The keywords under their names in a scene. Raises `TypeError` on one that `allowed` lacks."""
    for keyword in keywords:
        if keyword not in allowed.__annotations__:
            close = nearest(keyword, allowed.__annotations__)
            remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(allowed.__annotations__)}"
            raise TypeError(f"unexpected keyword {keyword!r}: {remedy}")
    return {_camel_case(keyword): value for keyword, value in keywords.items()}


def as_json(value: Any) -> Any:
    """A copy of `value` in JSON's own types. Tuples and NumPy values are welcome."""

    def convert(item: Any) -> Any:
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        if isinstance(item, range):
            return list(item)
        raise TypeError(f"JSON cannot hold a Python {type(item).__name__}")

    try:
        return json.loads(json.dumps(value, default=convert, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise RigError(f"a scene cannot hold this value: {error}") from error


def as_vector(value: Any, name: str, *lengths: int) -> list[float]:
    numbers = as_json(value)
    if not isinstance(numbers, list) or len(numbers) not in lengths or not all(map(is_number, numbers)):
        raise RigError(f"{name} takes {' or '.join(map(str, lengths))} numbers, not {shown(numbers)}")
    return numbers


def _camel_case(keyword: str) -> str:
    first, *rest = keyword.split("_")
    return first + "".join(word.capitalize() for word in rest)
