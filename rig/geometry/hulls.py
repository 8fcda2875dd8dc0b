"""Convex hulls that are fit to store and to collide with."""

import numpy as np

from rig.geometry.meshes import Mesh, Points

#: A hull's vertex that is within this fraction of an edge's length of that edge adds nothing to it.
_ON_EDGE = 1e-5
#: Some hosts take no more for one hull.
MAX_HULL_VERTICES = 255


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
    if len(hull.vertices) <= MAX_HULL_VERTICES:
        return hull
    count = MAX_HULL_VERTICES - 6
    heights, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    rings = np.sqrt(1 - heights**2)
    spiral = np.column_stack([rings * np.cos(angles), heights, rings * np.sin(angles)])
    directions = np.concatenate([spiral, np.eye(3), -np.eye(3)]) / np.ptp(hull.vertices, axis=0)
    outermost = {int((hull.vertices @ direction).argmax()) for direction in directions}
    return hull_of(hull.vertices[sorted(outermost)]) or hull
