"""Puts the contacts of a cylinder that lies on its side exactly under its axis."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveCollider
from rig.engine.collision.conversions import to_shape
from rig.engine.collision.proximity import Probe
from rig.engine.rapier.corrections.tuning import PREDICTION
from rig.geometry.meshes import Points
from rig.geometry.shapes import Box, Concave, Convex, Cylinder
from rig.geometry.tessellation import box_mesh

#: A cylinder is on its side while the sine of its tilt is below this.
_MOST_TILT = 0.5
#: A contact is on a face if the cosine between their normals is above this.
_ON_FACE = 0.999
#: A point this far (m) outside a hull is still on it.
_INSIDE = 1e-6
#: Triangles whose normals and heights differ by less than this (rad, m) are one face.
_COPLANAR = 1e-4
#: However far off a contact's normal is, the cosine between it and that of its own triangle is above this.
_SAME_FACE = 0.95
#: Above this rotation in a step (rad), the end that is solved first would steer the cylinder.
_FAST_ROTATION = 0.02

_AXIS = rp.Vec3(0, 1, 0)


class Cylinders:
    """The solver finds such a contact by an iteration that stops short, and then keeps it for a while.

    Its point and its normal are a little off, which drives a wheel like a small motor. A hook mends both.
    """

    def __init__(self, colliders: ColliderIndex, dt: float) -> None:
        self._fast_spin = _FAST_ROTATION / dt
        self._swaps_ends = False
        self._colliders = colliders
        self.hooked: dict[int, Cylinder] = {}  # by handle index

    def watch(self, colliders: Iterable[LiveCollider]) -> None:
        for collider in colliders:
            shape = collider.model.shape
            is_moving_solid = collider.body.model.type == "dynamic" and not collider.model.sensor
            if is_moving_solid and isinstance(shape, Cylinder):
                self.hooked[collider.handle.index] = shape

    def forget(self, collider: LiveCollider) -> None:
        self.hooked.pop(collider.handle.index, None)

    def before_step(self) -> None:
        self._swaps_ends = not self._swaps_ends

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        first, second = context.collider1, context.collider2
        is_first, is_second = first.index in self.hooked, second.index in self.hooked
        if is_first and is_second:  # one may lie on the other's flat end
            axes = (context.colliders[each].position.transform_vector(_AXIS) for each in (second, first))
            is_first, is_second = (abs(axis.dot(context.normal)) > _ON_FACE for axis in axes)
        if is_first == is_second or not (contacts := context.solver_contacts):
            return
        own, other = (first, second) if is_first else (second, first)
        pose, up = context.colliders[own].position, -context.normal if is_first else context.normal
        axis, centre, shape = pose.transform_vector(_AXIS), pose.translation, self.hooked[own.index]
        rims = centre - axis * (shape.height / 2), centre + axis * (shape.height / 2)
        face = _face_under(
            rims, up, shape.radius, self._colliders[other.index], context.colliders[other].position
        )
        up = face.normal if face else up
        if abs(axis.dot(up)) > _MOST_TILT:
            return
        outward = (axis * axis.dot(up) - up).normalize() * shape.radius
        pairs = [(each.point, each.point2) if is_first else (each.point2, each.point) for each in contacts]
        places = [axis.dot(near.coords - centre) for near, _ in pairs]
        # Friction acts amid the points, so a stray one between the two ends would steer the cylinder.
        order = sorted(range(len(places)), key=places.__getitem__)
        ends = {number: centre + axis * places[number] for number in (order[0], order[-1])}
        if face and face.is_under_both and len(ends) == 2 and abs(axis.dot(up)) * shape.height < PREDICTION:
            ends = dict(zip(ends, rims, strict=True))
        if (
            self._swaps_ends
            and context.bodies[self._colliders[own.index].body.handle].angvel.norm() > self._fast_spin
        ):
            ends = dict(zip(ends, reversed(ends.values()), strict=True))
        skin = context.colliders[own].contact_skin
        context.normal = -up if is_first else up
        for number in reversed(range(len(contacts))):
            if number in ends:
                point = ends[number] + outward
                gap = up.dot(point - (face.point if face else pairs[number][1].coords)) - skin
                points = (point, point - up * gap) if is_first else (point - up * gap, point)
                context.set_solver_contact(number, point=points[0], point2=points[1], dist=gap)
            else:
                context.remove_solver_contact(number)


class _Face(NamedTuple):
    normal: rp.Vec3
    point: rp.Vec3
    is_under_both: bool


def _face_under(
    rims: Sequence[rp.Vec3], up: rp.Vec3, radius: float, other: LiveCollider, pose: rp.Isometry3
) -> _Face | None:
    """The flat face that lies under the centres of both rims, or else that looks along `up`."""
    shape = other.model.shape
    if isinstance(shape, Box | Convex):
        return _face_of_hull(rims, up, shape, pose)
    if isinstance(shape, Cylinder):
        return _face_of_cylinder(rims, up, shape, pose)
    return (
        _face_of_mesh(rims, up, shape, pose, radius + 2 * PREDICTION) if isinstance(shape, Concave) else None
    )


def _face_of_cylinder(
    rims: Sequence[rp.Vec3], up: rp.Vec3, shape: Cylinder, pose: rp.Isometry3
) -> _Face | None:
    axis = pose.transform_vector(_AXIS)
    if abs(axis.dot(up)) < _ON_FACE:
        return None
    normal = axis if axis.dot(up) > 0 else -axis
    is_under_both = all((rim - pose.translation).cross(axis).norm() < shape.radius for rim in rims)
    return _Face(normal, pose.translation + normal * (shape.height / 2), is_under_both)


def _face_of_mesh(
    rims: Sequence[rp.Vec3], up: rp.Vec3, shape: Concave, pose: rp.Isometry3, reach: float
) -> _Face | None:
    """A mesh can touch with several faces at once, so only `up` tells which of them this contact is on."""
    inverse, found = pose.inverse(), []
    for rim in rims:
        ray = rp.Ray(inverse.transform_point(rim), inverse.transform_vector(-up))
        hit = _probe(shape).queries.cast_ray_and_get_normal(ray, reach, True)
        if hit is None:
            return None
        found.append((pose.transform_vector(hit[1].normal), rim - up * hit[1].time_of_impact))
    (normal, point), (other_normal, other_point) = found
    is_flat = (normal - other_normal).norm() < _COPLANAR and abs(normal.dot(point - other_point)) < _COPLANAR
    return _Face(normal, point, is_under_both=True) if is_flat and normal.dot(up) > _SAME_FACE else None


def _face_of_hull(
    rims: Sequence[rp.Vec3], up: rp.Vec3, shape: Box | Convex, pose: rp.Isometry3
) -> _Face | None:
    planes, inverse = _planes(shape), pose.inverse()
    ends = np.array([(*inverse.transform_point(rim).to_tuple(), 1.0) for rim in rims])
    heights = ends @ planes.T
    row = heights.sum(axis=0).argmax()
    feet = heights - heights[:, [row]] * (planes[:, :3] @ planes[row, :3])
    is_under_both = bool(feet.max() < _INSIDE)
    x, y, z, offset = planes[row].tolist()
    normal = pose.transform_vector(rp.Vec3(x, y, z))
    if not is_under_both and normal.dot(up) < _ON_FACE:
        return None
    return _Face(normal, pose.translation - normal * offset, is_under_both)


@lru_cache(maxsize=64)
def _probe(shape: Concave) -> Probe:
    return Probe(to_shape(shape))


@lru_cache(maxsize=1024)
def _planes(shape: Box | Convex) -> Points:
    """An (n, 4) array, whose product with (x, y, z, 1) gives a point's height above each face."""
    hull = box_mesh(shape.half_extents) if isinstance(shape, Box) else shape.mesh
    normals = hull.area_normals / np.linalg.norm(hull.area_normals, axis=1, keepdims=True).clip(1e-300)
    return np.column_stack([normals, -(normals * hull.vertices[hull.triangles[:, 0]]).sum(axis=1)])
