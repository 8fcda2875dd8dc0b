# mypy: ignore-errors
# TRANSITION
"""Ray, overlap and contact queries on a live world."""

from collections.abc import Callable
from typing import NamedTuple

import rapier3d as rp

from rig.engine.conversions import collecting, guarded, to_isometry, to_shape
from rig.engine.rapier.colliders import LiveCollider
from rig.engine.rapier.world import World
from rig.geometry.shapes import Shape
from rig.geometry.vectors import Pose, Vec3, add, dot, scaled

Accept = Callable[[LiveCollider], bool]

_FAR = 1e30


class RayHit(NamedTuple):
    collider: str
    distance: float
    point: Vec3
    normal: Vec3  # faces the ray's origin


def cast_ray(
    world: World, origin: Vec3, direction: Vec3, accept: Accept, reach: float = _FAR
) -> RayHit | None:
    """The nearest accepted surface along a unit `direction`; from inside a shape, where the ray leaves."""
    with guarded():
        ray = rp.Ray(origin, direction)
        hit = world.queries().cast_ray_and_get_normal(ray, min(reach, _FAR), False, _filter_by(world, accept))
    if hit is None:
        return None
    distance, normal = hit[1].time_of_impact, hit[1].normal.to_tuple()
    facing = scaled(normal, -1.0) if dot(normal, direction) > 0 else normal
    return RayHit(
        world.collider_at[hit[0].index].id, distance, add(origin, scaled(direction, distance)), facing
    )


def overlapping(world: World, shape: Shape, pose: Pose, accept: Accept) -> list[str]:
    """The accepted colliders that `shape` overlaps at `pose`, in the order in which they were added."""
    found: list[int] = []
    with guarded():
        world.queries().intersect_shape(
            to_isometry(pose), to_shape(shape), collecting(found), _filter_by(world, accept)
        )
    return [world.collider_at[index].id for index in sorted(found)]


def _filter_by(world: World, accept: Accept) -> rp.QueryFilter:
    def accepts(handle: rp.ColliderHandle, _: rp.Collider) -> bool:
        collider = world.collider_at.get(handle.index)
        return collider is not None and accept(collider)

    return rp.QueryFilter(predicate=accepts)
