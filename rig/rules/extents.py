"""How far shapes reach along a direction, which has length 1."""

from collections.abc import Iterable, Sequence

from rig.model.colliders import Collider
from rig.model.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.model.vectors import Vec3, conjugate, dot, length, rotate, scaled


def width(colliders: Sequence[Collider], direction: Vec3) -> float:
    return farthest(colliders, direction) + farthest(colliders, scaled(direction, -1))


def farthest(colliders: Iterable[Collider], direction: Vec3) -> float:
    """From the world's origin."""
    return max(
        dot(each.pose.position, direction)
        + _reach(each.shape, rotate(conjugate(each.pose.rotation), direction))
        for each in colliders
    )


def _reach(shape: Shape, direction: Vec3) -> float:
    x, y, z = map(abs, direction)
    match shape:
        case Sphere():
            return shape.radius
        case Box():
            return dot(shape.half_extents, (x, y, z))
        case Capsule():
            return shape.half_segment * y + shape.radius
        case Cylinder():
            return shape.height / 2 * y + shape.radius * length((x, 0, z))
    return float((shape.mesh.used_vertices @ direction).max())
