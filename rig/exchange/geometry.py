"""Numbers, poses and meshes as a scene's fields, and meshes made fit to collide with."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.exchange.tessellation import frustum_mesh
from rig.model.components import CAD_CYLINDER, MESH
from rig.model.meshes import Mesh, Points
from rig.model.vectors import NO_TURN, ZERO, Pose, axes_of

#: Parts of a vector below this share of its largest are rounding.
_NOISE = 1e-12
#: A hull's vertex that is within this share of an edge's length of that edge adds nothing to it.
_ON_EDGE = 1e-5
#: Some hosts take no more for one hull.
_MOST_HULL_VERTICES = 255


def tidy(value: float) -> float:
    """`value` without the digits that only rounding put there."""
    rounded = float(f"{value:.12g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded


def tidy_vector(values: Iterable[float], size: float = 0.0) -> list[float]:
    """`size` is that of the numbers that the vector was computed from, if they may be larger."""
    parts = list(values)
    noise = _NOISE * max(size, *map(abs, parts))
    return [tidy(part) if abs(part) > noise else 0 for part in parts]


def transform_fields(pose: Pose) -> dict[str, list[float]]:
    """Defaults are left out."""
    position = tidy_vector(pose.position, 1.0)
    rotation = tidy_vector(part if pose.rotation[3] >= 0 else -part for part in pose.rotation)
    parts = (("position", position, ZERO), ("rotation", rotation, NO_TURN))
    return {key: value for key, value, default in parts if tuple(value) != default}


def mesh_fields(mesh: Mesh) -> dict[str, Any]:
    """Each position has the fewest digits that give the same 32-bit float, which is what solvers hold."""
    positions = _stored_vertices(mesh).ravel().astype(str).astype(np.float64)
    return {"mode": "triangles", "positions": positions.tolist(), "indices": mesh.triangles.ravel().tolist()}


def cylinder_components(radius: float, height: float) -> dict[str, Any]:
    """The exact solid, and a mesh of it for hosts that read only meshes."""
    solid = {"radius": radius, "height": height}
    return {CAD_CYLINDER: solid, MESH: mesh_fields(frustum_mesh(radius, radius, height))}


def moved(mesh: Mesh, pose: Pose) -> Mesh:
    return Mesh(mesh.vertices @ np.array(axes_of(pose.rotation)) + pose.position, mesh.triangles)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    if len(meshes) == 1:
        return meshes[0]
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    triangles = [mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(triangles))


def welded(mesh: Mesh) -> Mesh:
    """The triangles that have an area once stored, over one vertex for each place that they use."""
    if len(mesh.triangles):
        mesh = Mesh(_stored_vertices(mesh).astype(np.float64), mesh.triangles)
    triangles = mesh.triangles[mesh.area_normals.any(axis=1)]
    used = np.unique(triangles)
    rows = np.ascontiguousarray(mesh.vertices[used] + 0.0).view("V24").ravel()
    _, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    numbers = np.zeros(len(mesh.vertices), dtype=np.int64)
    numbers[used] = np.argsort(order)[places]
    return Mesh(mesh.vertices[used[firsts[order]]], numbers[triangles])


def hull_of(points: Points) -> Mesh | None:
    """None if the points are flat."""
    hull = Mesh(points, np.repeat(np.arange(len(points)), 3).reshape(-1, 3)).hull
    return hull and without_slivers(hull)


def without_slivers(hull: Mesh) -> Mesh:
    """The same hull without the vertices that only rounding lifted off its edges."""
    corners = hull.vertices[hull.triangles]
    facing = ((corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]]) ** 2).sum(axis=2)
    is_sliver = np.linalg.norm(hull.area_normals, axis=1) <= _ON_EDGE * facing.max(axis=1)
    spare: set[int] = set()
    needed: set[int] = set()
    for triangle, middle in zip(
        hull.triangles[is_sliver].tolist(), facing[is_sliver].argmax(axis=1), strict=True
    ):
        vertex = triangle.pop(middle)
        if vertex not in needed and spare.isdisjoint(triangle):
            spare.add(vertex)
            needed.update(triangle)
    plainer = hull_of(np.delete(hull.vertices, list(spare), axis=0)) if spare else None
    # The rim of a very thin plate is made of slivers too.
    return plainer if plainer and plainer.signed_volume > 0.999 * hull.signed_volume else hull


def coarsened(hull: Mesh) -> Mesh:
    """`hull` with few enough vertices for any host: its outermost ones in evenly spread directions."""
    if len(hull.vertices) <= _MOST_HULL_VERTICES:
        return hull
    count = _MOST_HULL_VERTICES - 6
    heights, turns = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    rings = np.sqrt(1 - heights**2)
    spiral = np.column_stack([rings * np.cos(turns), heights, rings * np.sin(turns)])
    directions = np.concatenate([spiral, np.eye(3), -np.eye(3)]) / np.ptp(hull.vertices, axis=0)
    outermost = {int((hull.vertices @ direction).argmax()) for direction in directions}
    return hull_of(hull.vertices[sorted(outermost)]) or hull


def hulls_of(mesh: Mesh) -> list[Mesh]:
    """A few hulls that together fill `mesh`, which is not flat, and leave its hollows open."""
    from rig.engine.conversions import convex_parts

    hulls = [hull for points in convex_parts(mesh) if (hull := hull_of(points))]
    return [coarsened(hull) for hull in hulls or [mesh.hull or mesh]]


def _stored_vertices(mesh: Mesh) -> NDArray[np.float32]:
    return np.where(np.abs(mesh.vertices) > _NOISE * mesh.size, mesh.vertices, 0).astype(np.float32)
