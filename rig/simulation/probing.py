"""Rays and overlaps on a stage, in the scene's unit and from values that are not trusted."""

import math
from dataclasses import dataclass
from typing import Any

from rig.engine.collision.world import Accept
from rig.geometry.shapes import Box, Sphere
from rig.geometry.vectors import ZERO, Pose, Vec3, normalized
from rig.model.actions import ActionError, read_number, read_rotation, read_vector
from rig.simulation.stage import Stage


@dataclass(frozen=True, slots=True)
class Hit:
    entity: str  # the collider
    body: str | None  # None for a static collider on no body
    distance: float
    point: Vec3
    normal: Vec3  # faces the ray's origin


def ray_hit(stage: Stage, origin: Any, direction: Any, max_distance: Any, accept: Accept) -> Hit | None:
    unit = stage.model.unit
    start = read_vector("origin", origin, unit.metres)
    way = normalized(read_vector("direction", direction, 1.0))
    reach = read_number("max_distance", max_distance, math.inf) * unit.metres
    if way == ZERO or reach < 0:
        raise ActionError("the ray leads nowhere", "give it a direction, and a distance of 0 or more")
    hit = stage.collision.cast_ray(start, way, accept, reach)
    if hit is None:
        return None
    body = stage.owners[hit.collider]
    return Hit(hit.collider, body, hit.distance / unit.metres, unit.vector(hit.point), hit.normal)


def in_sphere(stage: Stage, center: Any, radius: Any, accept: Accept) -> list[str]:
    metres = stage.model.unit.metres
    size = read_number("radius", radius) * metres
    if size < 0:
        raise ActionError('"radius" is negative', "use 0 or more")
    pose = Pose(read_vector("center", center, metres))
    return sorted(stage.collision.overlapping(Sphere(size), pose, accept))


def in_box(stage: Stage, center: Any, half_extents: Any, rotation: Any, accept: Accept) -> list[str]:
    metres = stage.model.unit.metres
    sizes = read_vector("half_extents", half_extents, metres)
    if min(sizes) < 0:
        raise ActionError('"half_extents" holds a negative size', "use 0 or more")
    pose = Pose(read_vector("center", center, metres), read_rotation(rotation))
    return sorted(stage.collision.overlapping(Box(sizes), pose, accept))
