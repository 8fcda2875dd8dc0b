"""The values that a check accepts, and where a straight path between two values meets them."""

import math
from itertools import pairwise
from typing import NamedTuple

Value = tuple[float, ...]

#: A bound gives way by this fraction of itself, since the solver has only 32-bit numbers.
_ROUNDING = 1e-6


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
        least = math.dist(blend(start, end, nearest), self.centre)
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
    if not math.isfinite(number):
        return math.inf
    return max(low - number, number - high) - _ROUNDING * max(abs(number), 1e-3)
