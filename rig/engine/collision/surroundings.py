"""The solids near a moving shape, in a small world of their own.

A shape cast against something hundreds of times larger errs by centimetres in 32-bit floats: on a wide
floor, a character would stumble over nothing. So large boxes and triangles are cut down to what is near.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveCollider
from rig.engine.collision.conversions import as_argument, from_isometry, to_isometry, to_shape
from rig.engine.collision.proximity import part_of_box, queries_on
from rig.engine.collision.world import Accept, CollisionWorld
from rig.geometry.bounds import bounding_radius
from rig.geometry.meshes import Mesh, Points
from rig.geometry.shapes import Box, Concave, Convex, Shape
from rig.geometry.vectors import IDENTITY, ZERO, Pose, Quat, Vec3, sub

#: Casts are precise against features up to this many times the shape's half thickness.
_LONGEST_FEATURE = 40
_NOWHERE = (math.inf, 0.0, 0.0)

Piece = tuple[rp.SharedShape, Pose]  # relative to its collider


class _Copy(NamedTuple):
    pose: rp.Isometry3  # of the original
    handles: list[rp.ColliderHandle]
    is_whole: bool


class Surroundings:
    """Of a shape that keeps its `rotation`. It copies the nearest solids, cut to a wider window."""

    def __init__(self, world: CollisionWorld, shape: Shape, rotation: Quat, blocks: Accept) -> None:
        self._world = world
        self._blocks = blocks
        bounds = to_shape(shape).compute_aabb(to_isometry(Pose(ZERO, rotation)))
        self._low, self._high = bounds.mins.to_tuple(), bounds.maxs.to_tuple()
        self._spare = shape.half_size / 3
        self._body_reach = bounding_radius(shape) + shape.half_size
        self._longest = _LONGEST_FEATURE * max(shape.half_size, bounding_radius(shape) / 10)
        # No `PhysicsWorld`: each of those has a thread of its own.
        self._bodies, self._colliders = rp.RigidBodySet(), rp.ColliderSet()
        self._queries = queries_on(self._bodies, self._colliders)
        self._centre, self._radius = _NOWHERE, 0.0  # of the window
        self._copied_at, self._copied_within = _NOWHERE, 0.0
        self._copies: dict[LiveCollider, _Copy] = {}
        self._one_sided: dict[LiveCollider, _OneSided] = {}
        self._originals: dict[int, LiveCollider] = {}  # by the handle index of a copy

    def expire(self) -> None:
        """Call it when solids may have moved, come or gone."""
        self._copied_at = _NOWHERE

    def original_of(self, handle: rp.ColliderHandle) -> LiveCollider:
        return self._originals[handle.index]

    def bounds(self, position: Vec3, distance: float) -> rp.Aabb:
        """Of the shape, anywhere within `distance` of `position`."""
        (x, y, z), low, high = position, self._low, self._high
        return rp.Aabb(
            (x + low[0] - distance, y + low[1] - distance, z + low[2] - distance),
            (x + high[0] + distance, y + high[1] + distance, z + high[2] + distance),
        )

    def solids(self, bounds: rp.Aabb) -> list[LiveCollider]:
        colliders = map(self._world.collider_at.__getitem__, sorted(self._world.near(bounds)))
        return [collider for collider in colliders if self._blocks(collider.model)]

    def queries(self, position: Vec3, distance: float) -> rp.QueryPipeline:
        """Holds whatever the shape can touch within `distance` of `position`.

        It is the same object for as long as it holds the same.
        """
        has_changed = False
        if math.dist(position, self._centre) + distance + self._body_reach > self._radius:
            self._centre, self._radius = position, distance + 2 * self._body_reach
            self._copied_at, self._copied_within, has_changed = _NOWHERE, 0.0, True
            for collider in list(self._copies):
                self._drop(collider)
        if math.dist(position, self._copied_at) + distance + self._spare > self._copied_within:
            self._copied_at = position
            self._copied_within = max(self._copied_within, distance + 2 * self._spare)
            has_changed |= self._update()
        for collider, triangles in self._one_sided.items():
            if triangles.face(position):
                self._copy(collider, triangles.pieces())
                has_changed = True
        if has_changed:
            self._queries = queries_on(self._bodies, self._colliders)
        return self._queries

    def solids_near(self, position: Vec3, distance: float) -> Iterable[LiveCollider]:
        """Those that `queries` holds."""
        self.queries(position, distance)
        return self._copies

    def _update(self) -> bool:
        """Returns whether anything has changed."""
        solids = dict.fromkeys(self.solids(self.bounds(self._copied_at, self._copied_within)))
        gone = [collider for collider in self._copies if collider not in solids]
        for collider in gone:
            self._drop(collider)
        has_changed = bool(gone)
        for collider in solids:
            copy, pose = self._copies.get(collider), collider.raw.position
            if copy and copy.pose.bitwise_equal(pose):
                continue
            has_changed = True
            if copy and copy.is_whole:
                self._colliders[copy.handles[0]].position = as_argument(*from_isometry(pose))
                self._copies[collider] = _Copy(pose, copy.handles, True)
                continue
            shape, window = collider.model.shape, (collider.pose.local(self._centre), self._radius)
            if isinstance(shape, Concave) and shape.one_sided:
                self._one_sided[collider] = _OneSided(shape.mesh, collider.pose, *window, self._longest)
                self._copy(collider, [])
            else:
                self._copy(collider, _cut(shape, *window, self._longest))
        return has_changed

    def _copy(self, collider: LiveCollider, pieces: list[Piece] | None) -> None:
        """Replaces any earlier copy. With no `pieces`, the new one is whole."""
        self._remove_copy(collider)
        if pieces is None:
            placed = [(to_shape(collider.model.shape), collider.raw.position)]
        else:
            placed = [(shape, to_isometry(collider.pose.compose(at))) for shape, at in pieces]
        builders = (rp.Collider.new(shape).position(pose).density(0.0) for shape, pose in placed)
        handles = [self._colliders.insert(builder) for builder in builders]
        self._copies[collider] = _Copy(collider.raw.position, handles, pieces is None)
        self._originals.update((handle.index, collider) for handle in handles)

    def _remove_copy(self, collider: LiveCollider) -> None:
        if copy := self._copies.pop(collider, None):
            for handle in copy.handles:
                del self._originals[handle.index]
                self._colliders.remove(handle, rp.IslandManager(), self._bodies)

    def _drop(self, collider: LiveCollider) -> None:
        self._remove_copy(collider)
        self._one_sided.pop(collider, None)


class _OneSided:
    """The triangles of a one-sided mesh near a local point. Only those that face the moving shape count."""

    def __init__(self, mesh: Mesh, pose: Pose, centre: Vec3, radius: float, longest: float) -> None:
        corners, lows, highs = _triangles_of(mesh)
        is_near = ((lows <= np.add(centre, radius)) & (highs >= np.subtract(centre, radius))).all(axis=1)
        self._pose, self._centre = pose, centre
        self._corners = near = _subdivided_near(corners[is_near] - centre, radius, longest)
        normals = np.cross(near[:, 1] - near[:, 0], near[:, 2] - near[:, 0])
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
        self._offsets = np.einsum("ij,ij->i", self._normals, near[:, 0])
        self._facing = np.zeros(len(near), bool)
        self._faced, self._nearest_plane = _NOWHERE, 0.0

    def face(self, point: Vec3) -> bool:
        """Picks the triangles that face a point of the world, and returns whether they differ from before."""
        if math.dist(point, self._faced) <= self._nearest_plane / 2:
            return False
        heights = self._normals @ sub(self._pose.local(point), self._centre) - self._offsets
        self._faced, self._nearest_plane = point, float(np.abs(heights).min(initial=1e30))
        before, self._facing = self._facing, heights > 0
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


def _cut(shape: Shape, centre: Vec3, radius: float, longest: float) -> list[Piece] | None:
    """Stands for `shape` within `radius` of a local point. None if it needs no cutting."""
    if isinstance(shape, Box) and 2 * bounding_radius(shape) > longest:
        part = part_of_box(shape, centre, 1.1 * radius)
        return [] if part is None else [(part[0], Pose(part[1]))]
    if isinstance(shape, Concave | Convex) and (parts := _by_size(shape.mesh, longest)):
        small, large = parts
        pieces = [(to_shape(small), IDENTITY)] if len(small.mesh.triangles) else []
        return pieces + _as_pieces(_subdivided_near(large - centre, radius, longest), centre)
    return None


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
