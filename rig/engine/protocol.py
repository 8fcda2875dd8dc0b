"""What can happen during a step."""

from typing import NamedTuple


class EngineEvent(NamedTuple):
    """`kind` is impact, enter or exit (`a` is the sensor), break (`a` is the joint) or exploded."""

    kind: str
    a: str
    b: str | None = None
    speed: float | None = None  # of approach, m/s
