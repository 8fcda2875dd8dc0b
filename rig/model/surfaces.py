"""Friction and restitution: of one collider, and of two that touch."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rig.document.entity import Fields
from rig.materials.material import DEFAULT_MIN_EVENT_SPEED, Material
from rig.model.hosts import Combine, Host

#: When two surfaces differ, the later mode wins.
COMBINE: dict[Combine, Callable[[float, float], float]] = {
    "average": lambda a, b: (a + b) / 2,
    "minimum": min,
    "multiply": lambda a, b: a * b,
    "maximum": max,
    "geometric mean": lambda a, b: math.sqrt(a * b),
    "clamped sum": lambda a, b: min(a + b, 1.0),
}
_RANK = {mode: rank for rank, mode in enumerate(COMBINE)}


class Surface(NamedTuple):
    """The modes are those in force: a host with a fixed rule has put it here."""

    friction: float
    restitution: float
    friction_combine: Combine
    restitution_combine: Combine
    bounce_threshold: float | None  # m/s; None leaves it to the other surface or the host
    material: Material | None

    @property
    def min_event_speed(self) -> float:
        return self.material.min_event_speed if self.material else DEFAULT_MIN_EVENT_SPEED


class Contact(NamedTuple):
    """What two surfaces really get."""

    friction: float
    restitution: float
    friction_combine: Combine
    restitution_combine: Combine
    bounce_threshold: float  # m/s


def read_surface(fields: Fields, material: Material | None, host: Host, metres: float) -> Surface:
    threshold = fields.get("restitutionThreshold")
    return Surface(
        fields.get("friction", material.friction if material else host.friction),
        fields.get("restitution", material.restitution if material else 0.0),
        host.friction_combine or fields.get("frictionCombine", "minimum" if material else "average"),
        host.restitution_combine or fields.get("restitutionCombine", "maximum" if material else "average"),
        None if threshold is None else threshold * metres,
        material,
    )


def winning_mode(a: Combine, b: Combine) -> Combine:
    return a if _RANK[a] >= _RANK[b] else b


def contact_between(a: Surface, b: Surface, host: Host) -> Contact:
    friction_mode = winning_mode(a.friction_combine, b.friction_combine)
    restitution_mode = winning_mode(a.restitution_combine, b.restitution_combine)
    stated = [speed for speed in (a.bounce_threshold, b.bounce_threshold) if speed is not None]
    return Contact(
        COMBINE[friction_mode](a.friction, b.friction),
        COMBINE[restitution_mode](a.restitution, b.restitution),
        friction_mode,
        restitution_mode,
        max(stated, default=host.bounce_threshold),
    )
