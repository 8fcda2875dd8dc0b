"""Questions about shapes at their authored poses, answered in worlds that are never stepped."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.collision.conversions import guarded, to_isometry, to_shape
from rig.engine.collision.threads import new_world
from rig.engine.protocol import SolverError
from rig.geometry.bounds import rotation_matrices
from rig.geometry.meshes import Mesh, over_used
from rig.geometry.shapes import Concave, Decomposed
from rig.geometry.vectors import ZERO, Pose, Vec3, rotate, scaled, sub
from rig.model.colliders import Collider

#: Up to this many triangles, a mesh is cheaper to hand over than to crop.
_SMALL_MESH = 500
#: Up to this many places, a mesh is cropped to each; beyond, to one box round them all.
_FEW_PLACES = 8


class Penetration(NamedTuple):
    depth: float  # below 0 for a gap
    normal: Vec3  # the way out for the first shape


class SweepHit(NamedTuple):
    collider: Collider
    fraction: float  # of the move that was made
    point: Vec3
    normal: Vec3  # out of what was hit


class Shapes:
    """The solver's shapes for some colliders. Of a large mesh, only the triangles that matter are built.

    A mesh that a run would decompose keeps its triangles: they are what the hulls approximate.
    """

    def __init__(self, places: Sequence[tuple[Collider, NDArray[np.float64]]]) -> None:
        """`places` are the colliders, each with the (2, 3) world bounds of a place where it is wanted."""
        near: dict[Mesh, list[NDArray[np.float64]]] = defaultdict(list)
        for collider, bounds in places:
            if isinstance(collider.shape, Concave | Decomposed):
                boxes = near[collider.shape.mesh]
                if len(collider.shape.mesh.triangles) > _SMALL_MESH:
                    boxes.append(_local_bounds(collider.pose, bounds))
        self._known: dict[tuple[object, ...], Penetration | None] = {}
        with guarded():
            self._triangles = {mesh: _cropped(mesh, boxes) for mesh, boxes in near.items()}

    def of(self, collider: Collider) -> rp.SharedShape | None:
        """None if none of it is wanted, or for a sliver of a hull that the solver cannot build."""
        if isinstance(collider.shape, Concave | Decomposed):
            return self._triangles[collider.shape.mesh]
        try:
            with guarded():
                return to_shape(collider.shape)
        except SolverError:
            return None

    def penetration(self, a: Collider, b: Collider, reach: float = 0.0) -> Penetration | None:
        """The deepest contact of two colliders, if they are no more than `reach` apart."""
        # Pasted copies and forgotten positions put many pairs in the very same arrangement.
        offset = sub(b.pose.position, a.pose.position)
        key = (a.shape, b.shape, a.pose.rotation, b.pose.rotation, offset, reach)
        if key not in self._known:
            self._known[key] = self._measure(a, b, offset, reach)
        return self._known[key]

    def _measure(self, a: Collider, b: Collider, offset: Vec3, reach: float) -> Penetration | None:
        with guarded():
            shape_a, shape_b = self.of(a), self.of(b)
            if shape_a is None or shape_b is None:
                return None
            world = new_world()
            world.integration_parameters.normalized_prediction_distance = reach
            # Around the first shape, 32-bit floats are at their finest.
            first = _add(world, shape_a, Pose(ZERO, a.pose.rotation))
            _add(world, shape_b, Pose(offset, b.pose.rotation))
            world.step()  # nothing moves; `detect_collisions` would hang in a forked process
            found = [
                Penetration(
                    -point.dist,
                    (manifold.local_n2 if pair.collider1 == first else manifold.local_n1).to_tuple(),
                )
                for pair in world.narrow_phase.contact_pairs()
                for manifold in pair.manifolds
                for point in manifold.points
            ]
        deepest = max(found, default=None)
        if deepest is None or deepest.depth < -reach:
            return None
        return Penetration(deepest.depth, rotate(b.pose.rotation, deepest.normal))


class Obstacles:
    """Colliders to sweep shapes and cast rays against."""

    def __init__(self, colliders: Sequence[Collider], shapes: Shapes) -> None:
        self._colliders, self._shapes = colliders, shapes
        self._world = new_world()
        with guarded():
            for number, collider in enumerate(colliders):
                if (shape := shapes.of(collider)) is not None:
                    builder = rp.Collider.new(shape).position(to_isometry(collider.pose))
                    self._world.add_collider(builder.user_data(number))
            self._world.update_query_pipeline()

    def sweep(
        self, mover: Collider, start: Vec3, move: Vec3, counts: Callable[[Collider], bool]
    ) -> SweepHit | None:
        """The first obstacle that `counts` and that `mover` runs into, from the position `start`."""
        options = rp.ShapeCastOptions(1.0, stop_at_penetration=False)
        pose = to_isometry(Pose(start, mover.pose.rotation))
        with guarded():
            shape = self._shapes.of(mover)
            found = shape and self._world.query_pipeline.cast_shape(
                pose, move, shape, options, self._only(counts)
            )
        if not found:
            return None
        handle, hit = found
        obstacle = self._colliders[self._world.colliders[handle].user_data]
        return SweepHit(obstacle, hit.time_of_impact, hit.witness1.to_tuple(), hit.normal1.to_tuple())

    def way_through(self, hit: SweepHit, most: float) -> float | None:
        """How far behind `hit` the obstacle's next surface is, if that is within `most`."""
        skin = 1e-3 * most
        ray = rp.Ray(sub(hit.point, scaled(hit.normal, skin)), scaled(hit.normal, -1))
        with guarded():
            only = self._only(lambda collider: collider is hit.collider)
            found = self._world.query_pipeline.cast_ray(ray, most, False, only)
        return None if found is None else found[1] + skin

    def _only(self, counts: Callable[[Collider], bool]) -> rp.QueryFilter:
        return rp.QueryFilter().predicate(lambda _, built: counts(self._colliders[built.user_data]))


def _add(world: rp.PhysicsWorld, shape: rp.SharedShape, pose: Pose) -> rp.ColliderHandle:
    builder = rp.Collider.new(shape).position(to_isometry(pose))
    return world.add_collider(builder.active_collision_types(rp.ActiveCollisionTypes.all()))


def _local_bounds(pose: Pose, bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    matrix = rotation_matrices(np.array([pose.rotation]))[0]
    centre = (bounds.mean(axis=0) - pose.position) @ matrix
    half = (bounds[1] - bounds[0]) / 2 @ np.abs(matrix)
    return np.array([centre - half, centre + half])


def _cropped(mesh: Mesh, boxes: list[NDArray[np.float64]]) -> rp.SharedShape | None:
    """The triangles whose bounds meet one of `boxes`, or all of them if there are no boxes."""
    if len(boxes) > _FEW_PLACES:
        corners = np.concatenate(boxes)
        boxes = [np.array([corners.min(axis=0), corners.max(axis=0)])]
    kept = np.full(len(mesh.triangles), not boxes)
    for low, high in boxes:
        # A triangle is clear of the box if its three vertices are beyond the same side.
        beyond = np.zeros(len(mesh.vertices), np.uint8)
        for axis, values in enumerate(mesh.vertices.T):
            beyond |= (values < low[axis]).view(np.uint8) << axis
            beyond |= (values > high[axis]).view(np.uint8) << 3 + axis
        a, b, c = beyond[mesh.triangles].T
        kept |= (a & b & c) == 0
    kept[kept] = mesh.area_normals[kept].any(axis=1)
    if not kept.any():
        return None
    part = over_used(mesh.vertices, mesh.triangles[kept])
    return rp.SharedShape.trimesh(part.vertices.astype(np.float32), part.triangles.astype(np.uint32))
