"""The model's poses, shapes and filters as Rapier's, and back."""

from functools import cache
from types import SimpleNamespace
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
import rapier3d as rp

from rig.engine.protocol import SolverError
from rig.geometry.meshes import Mesh, hull_of
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, Shape, Sphere
from rig.geometry.vectors import Pose, Quat, Vec3
from rig.model.colliders import Collider
from rig.model.hosts import Host

#: A cylinder's rims are rounded by this fraction of its size. A sharp one's noisy normals brake rolling.
_CYLINDER_RIM = 0.002
#: A mesh is decomposed at no less than this thickness, as a fraction of its size.
_THINNEST = 1 / 16


class guarded:
    """Turns the solver's failures into `SolverError`. A panic is no `Exception`, and cannot be imported.

    `contextmanager` would take longer than most of the queries that this guards.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        if kind and (isinstance(error, rp.RapierError) or kind.__name__ == "PanicException"):
            raise SolverError(f"the solver gave up: {error}") from error


def to_isometry(pose: Pose) -> rp.Isometry3:
    return rp.Isometry3(*pose)


def as_argument(position: Vec3, rotation: Quat) -> rp.Isometry3:
    """A pose for one call. The bindings read this three times as fast as their own type."""
    return cast(rp.Isometry3, SimpleNamespace(translation=position, rotation=rotation))


def from_isometry(isometry: rp.Isometry3) -> Pose:
    return Pose(isometry.translation.to_tuple(), isometry.rotation.to_tuple())


@cache
def to_groups(layers: int, mask: int, host: Host) -> rp.InteractionGroups:
    mode = rp.InteractionTestMode.OR if host.one_sided_masks else rp.InteractionTestMode.AND
    return rp.InteractionGroups(rp.Group(layers), rp.Group(mask), mode)


def query_groups(own: Collider, host: Host) -> rp.InteractionGroups:
    """For a query that finds what `own` heeds."""
    return to_groups(0 if host.one_sided_masks else own.layers, own.mask, host)


_built: WeakKeyDictionary[Shape, rp.SharedShape] = WeakKeyDictionary()


def to_shape(shape: Shape) -> rp.SharedShape:
    """Built once for as long as the model's shape lives: meshes are costly."""
    if (built := _built.get(shape)) is None:
        built = _built[shape] = _build(shape)
    return built


def is_from_behind(shape: Shape, hit: rp.RayIntersection) -> bool:
    """Whether a ray has met the back of a one-sided mesh. Rapier calls a triangle's back its face 1."""
    return isinstance(shape, Concave) and shape.one_sided and hit.feature.id == 1


def convex_parts(mesh: Mesh) -> list[Mesh]:
    """A few hulls that together fill `mesh` and leave its hollows open.

    Rapier finds none in a thin or tiny mesh, so it gets a stretched one. That leaves convex parts convex.
    """
    centre = mesh.used_vertices.mean(axis=0)
    axes = np.linalg.svd(mesh.used_vertices - centre, full_matrices=False)[2].T
    extents = np.ptp(mesh.used_vertices @ axes, axis=0) / mesh.size
    stretch = (axes * np.maximum(_THINNEST / extents.clip(1e-12), 1.0)) @ axes.T / mesh.size
    stretched = Mesh((mesh.vertices - centre) @ stretch, mesh.triangles)
    with guarded():
        compound = rp.SharedShape.convex_decomposition(*_buffers(stretched)).as_compound()
    parts = [part.as_convex_polyhedron() for _, part in compound.shapes()] if compound else []
    hulls = (hull_of(part.points @ np.linalg.inv(stretch) + centre) for part in parts if part)
    return [hull for hull in hulls if hull]


def _build(shape: Shape) -> rp.SharedShape:
    match shape:
        case Sphere():
            return rp.SharedShape.ball(shape.radius)
        case Box():
            return rp.SharedShape.cuboid(*shape.half_extents)
        case Capsule() if shape.half_segment == 0:
            return rp.SharedShape.ball(shape.radius)
        case Capsule():
            return rp.SharedShape.capsule_y(shape.half_segment, shape.radius)
        case Cylinder():
            rim = _CYLINDER_RIM * shape.half_size
            return rp.SharedShape.round_cylinder(shape.height / 2 - rim, shape.radius - rim, rim)
        case Convex():  # its own hull routine fails on thin needles
            return rp.SharedShape.convex_mesh(*_buffers(shape.mesh))
        case Concave(one_sided=True):
            return rp.SharedShape.trimesh(*_buffers(shape.mesh), rp.TriMeshFlags.FIX_INTERNAL_EDGES)
        case Concave():  # without the flag, a box that slides over a triangle floor trips on the inner edges
            return rp.SharedShape.trimesh(*_buffers(shape.mesh), rp.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED)
    hulls = convex_parts(shape.mesh) or [shape.mesh.hull or shape.mesh]
    return rp.SharedShape.compound([(rp.Isometry3.identity(), _build(Convex(hull))) for hull in hulls])


def _buffers(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    return np.ascontiguousarray(mesh.vertices, np.float32), np.ascontiguousarray(mesh.triangles, np.uint32)
