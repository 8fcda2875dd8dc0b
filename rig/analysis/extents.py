"""How far shapes reach along a direction, which has length 1."""

from collections.abc import Iterable

from rig.geometry.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.geometry.vectors import Vec3, conjugate, dot, length, rotate, scaled
from rig.model.colliders import Collider


def width(colliders: Iterable[Collider], direction: Vec3) -> float:
    ends = []
    for collider in colliders:
        centre = dot(collider.pose.position, direction)
        local = rotate(conjugate(collider.pose.rotation), direction)
        ends += [centre + _reach(collider.shape, local), centre - _reach(collider.shape, scaled(local, -1))]
    return max(ends) - min(ends)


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
