"""Which of Rig's joints a set of glTF's limits describes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rig.formats.gltf.objects import GltfObject
from rig.geometry.vectors import ZERO, Vec3, as_vec3

Interval = tuple[float, float]

FREE: Interval = (-math.inf, math.inf)
_LOCKED: Interval = (0.0, 0.0)
_ZERO_LIMIT = 1e-7


class Freedom(NamedTuple):
    """The motion that a joint's limits leave, in the model's lengths and in radians."""

    kind: str
    axis: int | None = None
    span: Interval = FREE  # of a hinge's or slider's coordinate, or of the distance
    swing: float | None = None
    offset: Vec3 = ZERO  # at which the limits hold the connected node, in the joint's node
    unread: str | None = None  # what the limits ask for beyond this


def freedom_of(limits: Sequence[GltfObject], *, is_khr: bool, is_draft: bool = False) -> Freedom | None:
    """None if Rig has no such joint.

    A limit on several axes bounds their joint distance or angle. In OMI's draft it bounds each, and so it
    does in OMI's files where `min` is below 0, which no distance can be.
    """
    spans: dict[str, list[Interval]] = {"linearAxes": [FREE] * 3, "angularAxes": [FREE] * 3}
    coupled: list[tuple[str, set[int], Interval]] = []
    for limit in limits:
        span = span_of(limit, is_draft)
        for key, by_axis in spans.items():
            axes = set(limit.indices(key, 3))
            bounds_each = len(axes) == 1 or is_draft or (not is_khr and -math.inf < span[0] < 0)
            if bounds_each or span[1] == 0:
                for axis in axes:
                    by_axis[axis] = _both(by_axis[axis], span if bounds_each else _LOCKED)
            elif axes and (span[0] > 0 or span[1] < math.inf):
                coupled.append((key, axes, span))
    linear, angular = spans.values()
    if not coupled and (plain := _by_axis(linear, angular)):
        return plain
    offset = as_vec3(low if low == high else 0.0 for low, high in linear)
    linear = [_LOCKED if low == high else (low, high) for low, high in linear]
    freedom = _coupled(coupled, linear, angular) if coupled else _by_axis(linear, angular)
    return freedom and freedom._replace(offset=offset)


def span_of(limit: GltfObject, is_draft: bool) -> Interval:
    if is_draft:
        low, high = limit.number("lowerLimit", 0.0), limit.number("upperLimit", 0.0)
    else:
        low, high = limit.number("min", -math.inf), limit.number("max", math.inf)
    return (low if abs(low) > _ZERO_LIMIT else 0.0, high if abs(high) > _ZERO_LIMIT else 0.0)


def _both(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


def _by_axis(linear: list[Interval], angular: list[Interval]) -> Freedom | None:
    slides, rotates = ([axis for axis in range(3) if spans[axis] != _LOCKED] for spans in (linear, angular))
    match slides, rotates:
        case [], []:
            return Freedom("fixed")
        case [], [axis]:
            return Freedom("hinge", axis, angular[axis])
        case [axis], []:
            return Freedom("slider", axis, linear[axis])
        case [], _:
            return Freedom("ball") if angular == [FREE] * 3 else _cone(angular)
    return None


def _cone(angular: list[Interval]) -> Freedom | None:
    """A cone-twist joint, as a swing limit about two axes. Where the axes are alike it twists about X."""
    for twist in sorted(range(3), key=lambda axis: (angular[axis] != _LOCKED, angular.count(angular[axis]))):
        swings = [angular[axis] for axis in range(3) if axis != twist]
        if all(-math.inf < low <= 0 <= high < math.inf and low < high for low, high in swings):
            ends = [abs(end) for span in swings for end in span]
            lost = [] if angular[twist] == FREE else ["the twist limit"]
            lost += [] if math.isclose(min(ends), max(ends), rel_tol=1e-5) else ["the uneven swing limits"]
            return Freedom("ball", twist, swing=max(ends), unread=" and ".join(lost) or None)
    return None


def _coupled(
    coupled: list[tuple[str, set[int], Interval]], linear: list[Interval], angular: list[Interval]
) -> Freedom | None:
    if len(coupled) > 1:
        return None
    key, axes, (low, high) = coupled[0]
    if key == "linearAxes":
        is_alone = len(axes) == 3 and linear == angular == [FREE] * 3
        return Freedom("distance", span=(low if low >= 0 else -math.inf, high)) if is_alone else None
    twist = 3 - sum(axes) if len(axes) == 2 else 0
    if linear != [_LOCKED] * 3 or not low <= 0 < high or any(angular[axis] != FREE for axis in axes):
        return None
    is_twist_free = len(axes) == 2 and angular[twist] == FREE
    return Freedom("ball", twist, swing=high, unread=None if is_twist_free else "the twist limit")
