"""Which of Rig's joints the limits of an `OMI_physics_joint` amount to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rig.formats.gltf.values import Record

Span = tuple[float, float]

_FREE: Span = (-math.inf, math.inf)
_LOCKED: Span = (0.0, 0.0)
_ROUNDING = 1e-7


class Freedom(NamedTuple):
    """In the model's lengths and in radians."""

    kind: str
    axis: int | None = None
    span: Span = _FREE  # of a hinge's or slider's coordinate, or of the distance
    swing: float | None = None


def freedom_of(limits: Sequence[Record], *, is_draft: bool = False) -> Freedom | None:
    """None if Rig has no such joint.

    A limit on several axes bounds their joint distance or angle. In the extension's draft, it bounds each.
    """
    spans: dict[str, list[Span]] = {"linearAxes": [_FREE] * 3, "angularAxes": [_FREE] * 3}
    coupled: list[tuple[str, set[int], Span]] = []
    for limit in limits:
        span = _span(limit, is_draft)
        for key, by_axis in spans.items():
            axes = set(limit.indices(key, 3))
            if len(axes) == 1 or is_draft or span[1] == 0:
                for axis in axes:
                    by_axis[axis] = span if len(axes) == 1 or is_draft else _LOCKED
            elif axes and (span[0] > 0 or span[1] < math.inf):
                coupled.append((key, axes, span))
    linear, angular = spans.values()
    if any(low > high for low, high in (*linear, *angular, *(span for _, _, span in coupled))):
        return None
    if not coupled:
        return _by_axis(linear, angular)
    if len(coupled) > 1 or angular != [_FREE] * 3:
        return None
    key, axes, (low, high) = coupled[0]
    if key == "linearAxes" and len(axes) == 3 and linear == [_FREE] * 3:
        return Freedom("distance", span=(low if low >= 0 else -math.inf, high))
    if key == "angularAxes" and len(axes) == 2 and linear == [_LOCKED] * 3 and low <= 0 < high:
        return Freedom("ball", 3 - sum(axes), swing=high)
    return None


def _by_axis(linear: list[Span], angular: list[Span]) -> Freedom | None:
    slides, turns = ([axis for axis in range(3) if spans[axis] != _LOCKED] for spans in (linear, angular))
    match slides, turns:
        case [], []:
            return Freedom("fixed")
        case [], [axis]:
            return Freedom("hinge", axis, angular[axis])
        case [axis], []:
            return Freedom("slider", axis, linear[axis])
    return Freedom("ball") if not slides and angular == [_FREE] * 3 else None


def _span(limit: Record, is_draft: bool) -> Span:
    if is_draft:
        low, high = limit.number("lowerLimit", 0.0), limit.number("upperLimit", 0.0)
    else:
        low, high = limit.number("min", -math.inf), limit.number("max", math.inf)
    return (low if abs(low) > _ROUNDING else 0.0, high if abs(high) > _ROUNDING else 0.0)
