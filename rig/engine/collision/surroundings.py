"""The solids near a moving shape, in a small world of their own.

A shape cast against something hundreds of times larger errs by centimetres in 32-bit floats: on a wide
floor, a character would stumble over nothing. So large boxes and triangles are cut down to what is near.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveCollider
from rig.engine.collision.conversions import to_isometry, to_shape
from rig.engine.collision.proximity import part_of_box, queries_on
from rig.engine.collision.world import CollisionWorld
from rig.geometry.bounds import bounding_radius
from rig.geometry.meshes import Mesh, Points
from rig.geometry.shapes import Box, Concave, Convex, Shape
from rig.geometry.vectors import IDENTITY, Pose, Vec3, add, sub

#: Casts are precise against features up to this many times the shape's half thickness.
_LONGEST_FEATURE = 40

Piece = tuple[rp.SharedShape, Pose]  # relative to its collider


class Surroundings:
    def __init__(self, world: CollisionWorld, shape: Shape, blocks: Callable[[LiveCollider], bool]) -> None:
        self._world = world
        self._blocks = blocks
        self._body_reach = bounding_radius(shape) + shape.half_size
        self._longest = _LONGEST_FEATURE * max(shape.half_size, bounding_radius(shape) / 10)
        # No `PhysicsWorld`: each of those has a thread of its own.
        self._bodies, self._colliders = rp.RigidBodySet(), rp.ColliderSet()
        self._queries = queries_on(self._bodies, self._colliders)
        self._centre: Vec3 = (math.inf, 0.0, 0.0)
        self._radius = 0.0
        self._is_stale = True
        self._copies: dict[LiveCollider, tuple[Pose, list[rp.ColliderHandle]]] = {}
        self._one_sided: dict[LiveCollider, _OneSided] = {}
        self._originals: dict[int, LiveCollider] = {}  # by the handle index of a copy

    def expire(self) -> None:
        """Call it when solids may have moved, come or gone."""
        self._is_stale = True

    def original_of(self, handle: rp.ColliderHandle) -> LiveCollider:
        return self._originals[handle.index]

    def queries(self, position: Vec3, distance: float) -> rp.QueryPipeline:
        """Holds whatever the shape can touch within `distance` of `position`."""
        needed = distance + self._body_reach
        has_left = math.dist(position, self._centre) + needed > self._radius
        if has_left:
            self._centre, self._radius = position, needed + self._body_reach
        has_changed = (has_left or self._is_stale) and self._update(keeps_copies=not has_left)
        for collider, triangles in self._one_sided.items():
            pose = self._copies[collider][0]
            if triangles.face(pose.local(position)):
                self._drop(collider)
                self._copy(collider, pose, triangles.pieces())
                has_changed = True
        if has_changed:
            self._queries = queries_on(self._bodies, self._colliders)
        return self._queries

    def _update(self, *, keeps_copies: bool) -> bool:
        """Returns whether anything has changed."""
        self._is_stale = False
        poses = {collider: collider.pose for collider in self._near()}
        old = [c for c, (pose, _) in self._copies.items() if not keeps_copies or poses.get(c) != pose]
        for collider in old:
            self._drop(collider)
            self._one_sided.pop(collider, None)
        new = [collider for collider in poses if collider not in self._copies]
        for collider in new:
            shape, pose = collider.model.shape, poses[collider]
            window = pose.local(self._centre), self._radius, self._longest
            if isinstance(shape, Concave) and shape.one_sided:
                self._one_sided[collider] = _OneSided(shape.mesh, *window)
                self._copy(collider, pose, [])
            else:
                self._copy(collider, pose, _cut(shape, *window))
        return bool(old or new)

    def _copy(self, collider: LiveCollider, pose: Pose, pieces: list[Piece]) -> None:
        placed = (rp.Collider.new(shape).position(to_isometry(pose.compose(at))) for shape, at in pieces)
        handles = [self._colliders.insert(builder.density(0.0)) for builder in placed]
        self._copies[collider] = pose, handles
        self._originals.update((handle.index, collider) for handle in handles)

    def _drop(self, collider: LiveCollider) -> None:
        for handle in self._copies.pop(collider)[1]:
            del self._originals[handle.index]
            self._colliders.remove(handle, rp.IslandManager(), self._bodies)

    def _near(self) -> list[LiveCollider]:
        corner = (self._radius, self._radius, self._radius)
        window = rp.Aabb(sub(self._centre, corner), add(self._centre, corner))
        colliders = (self._world.collider_at.get(index) for index in sorted(self._world.near(window)))
        return [collider for collider in colliders if collider and self._blocks(collider)]


class _OneSided:
    """The triangles of a one-sided mesh near a local point. Only those that face the moving shape count."""

    def __init__(self, mesh: Mesh, centre: Vec3, radius: float, longest: float) -> None:
        corners, lows, highs = _triangles_of(mesh)
        is_near = ((lows <= np.add(centre, radius)) & (highs >= np.subtract(centre, radius))).all(axis=1)
        self._centre = centre
        self._corners = near = _subdivided_near(corners[is_near] - centre, radius, longest)
        self._normals = np.cross(near[:, 1] - near[:, 0], near[:, 2] - near[:, 0])
        self._offsets = np.einsum("ij,ij->i", self._normals, near[:, 0])
        self._facing = np.zeros(len(near), bool)

    def face(self, point: Vec3) -> bool:
        """Picks the triangles that face a local point, and returns whether they differ from before."""
        before, self._facing = self._facing, self._normals @ sub(point, self._centre) > self._offsets
        return not np.array_equal(before, self._facing)

    def pieces(self) -> list[Piece]:
        return _as_pieces(self._corners[self._facing], self._centre)


@lru_cache(maxsize=256)
def _triangles_of(mesh: Mesh) -> tuple[Points, Points, Points]:
    """The corners of each, and its lowest and highest coordinates."""
    corners = mesh.vertices[mesh.triangles]
    return corners, corners.min(axis=1), corners.max(axis=1)


def _as_pieces(corners: Points, centre: Vec3) -> list[Piece]:
    """`corners` are those of triangles, relative to `centre`."""
    if not len(corners):
        return []
    triangles = np.arange(3 * len(corners), dtype=np.uint32).reshape(-1, 3)
    return [(rp.SharedShape.trimesh(corners.reshape(-1, 3).astype(np.float32), triangles), Pose(centre))]


def _cut(shape: Shape, centre: Vec3, radius: float, longest: float) -> list[Piece]:
    """Stands for `shape` within `radius` of a local point."""
    if isinstance(shape, Box) and 2 * bounding_radius(shape) > longest:
        part = part_of_box(shape, centre, 1.1 * radius)
        return [] if part is None else [(part[0], Pose(part[1]))]
    if isinstance(shape, Concave | Convex) and (parts := _by_size(shape.mesh, longest)):
        small, large = parts
        pieces = [(to_shape(small), IDENTITY)] if len(small.mesh.triangles) else []
        return pieces + _as_pieces(_subdivided_near(large - centre, radius, longest), centre)
    return [(to_shape(shape), IDENTITY)]


@lru_cache(maxsize=32)
def _by_size(mesh: Mesh, longest: float) -> tuple[Concave, Points] | None:
    """The small triangles as a shape and the corners of the large ones; None if there are no large ones."""
    corners = mesh.vertices[mesh.triangles]
    is_large = np.ptp(corners, axis=1).max(axis=1) > longest
    if not is_large.any():
        return None
    return Concave(Mesh(mesh.vertices, mesh.triangles[~is_large])), corners[is_large]


def _subdivided_near(corners: Points, radius: float, longest: float) -> Points:
    """Halves the longest edges of (n, 3, 3) triangles, and keeps the parts within `radius` of the origin."""
    done = [corners[:0]]
    while len(corners):
        corners = corners[((corners.min(axis=1) <= radius) & (corners.max(axis=1) >= -radius)).all(axis=1)]
        edges = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
        is_large = edges.max(axis=1) > max(longest, radius)
        done.append(corners[~is_large])
        large, first = corners[is_large], edges[is_large].argmax(axis=1)
        a, b, c = (large[np.arange(len(large)), (first + offset) % 3] for offset in range(3))
        middle = (a + b) / 2
        corners = np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
    return np.concatenate(done)
