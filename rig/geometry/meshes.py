"""Triangle meshes: their bounds, mass properties and convex hulls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rig.geometry.frames import Stretch
from rig.geometry.inertia import Inertia, Solid, from_matrix
from rig.geometry.vectors import Pose, Vec3, as_vec3, axes_of

Points = NDArray[np.float64]  # (n, 3)
Triangles = NDArray[np.int64]  # (m, 3), counter-clockwise seen from outside
Indices = NDArray[np.int64]  # (n,)
Scalar = TypeVar("Scalar", bound=np.generic)

#: A mesh thinner than this fraction of its size is flat: 32-bit floats could not tell its sides apart.
_FLATNESS = 1e-6
#: Up to this many vertex and face pairs, testing for convexity is cheaper than importing SciPy.
_CONVEXITY_TEST_SIZE = 1_000_000
#: With more vertices, a mesh and its hull are seldom within that.
_SMALL_MESH = 2000
#: This many triangles at a time stay in the processor's cache.
_BLOCK = 4096
#: A hull's vertex that is within this fraction of an edge's length of that edge adds nothing to it.
_ON_EDGE = 1e-5
#: A triangle lower than this fraction of its longest edge has no normal in 32-bit floats.
_SLIVER = 1e-7
#: Some hosts take no more for one hull.
MAX_HULL_VERTICES = 255


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles over shared vertices. Its arrays are read-only, for many shapes may use one mesh."""

    vertices: Points
    triangles: Triangles

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", read_only(self.vertices))
        object.__setattr__(self, "triangles", read_only(self.triangles))

    def __reduce__(self) -> tuple[Any, ...]:
        return Mesh, (self.vertices, self.triangles)

    def stretched(self, stretch: Stretch) -> "Mesh":
        """This mesh through `stretch`, still facing outwards if that mirrors it."""
        triangles = self.triangles[:, ::-1] if stretch.is_mirrored else self.triangles
        return Mesh(self.vertices @ np.array(stretch.columns), triangles)

    def moved(self, pose: Pose) -> "Mesh":
        return Mesh(self.vertices @ np.array(axes_of(pose.rotation)) + pose.position, self.triangles)

    def weld(self, tolerance: float) -> tuple[Indices, Indices]:
        """The first vertex at each distinct place, and for each vertex the number of its place.

        Vertices are at one place if they round to the same point of a grid, whose spacing is `tolerance`
        times the mesh's size. That may be as little as 1e-6, or 0 to ask for equal coordinates.
        """
        _, firsts, places = np.unique(self._place_keys(tolerance), return_index=True, return_inverse=True)
        return firsts, places

    def compacted(self) -> "Mesh":
        """The triangles that have an area, over one vertex for each place that they use, in its order."""
        mesh = over_used(self.vertices, self.triangles[self.area_normals.any(axis=1)])
        firsts, places = mesh.weld(0)
        order = np.argsort(firsts)
        return Mesh(mesh.vertices[firsts[order]], np.argsort(order)[places][mesh.triangles])

    @cached_property
    def used_vertices(self) -> Points:
        used = np.zeros(len(self.vertices), dtype=bool)
        used[self.triangles] = True
        return self.vertices if used.all() else read_only(self.vertices[used])

    @cached_property
    def extremes(self) -> tuple[Vec3, Vec3]:
        """The lowest and highest corner of the local bounding box."""
        columns = self.used_vertices.T
        return as_vec3(c.min() for c in columns), as_vec3(c.max() for c in columns)

    @cached_property
    def size(self) -> float:
        return max(high - low for low, high in zip(*self.extremes, strict=True))

    @cached_property
    def area_normals(self) -> Points:
        """Each triangle's normal, as long as twice its area."""
        normals = np.empty((len(self.triangles), 3))
        for start in range(0, len(normals), _BLOCK):
            a, b, c = (
                self.vertices.take(corner, axis=0) for corner in self.triangles[start : start + _BLOCK].T
            )
            normals[start : start + _BLOCK] = np.cross(b - a, c - a)
        return read_only(normals)

    @cached_property
    def degenerate(self) -> Indices:
        """The numbers of the triangles that are too thin to have a normal."""
        areas = np.einsum("ij,ij->i", self.area_normals, self.area_normals) ** 0.5
        small = np.flatnonzero(areas <= 3 * _SLIVER * self.size**2)
        corners = self.vertices[self.triangles[small]]
        longest = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(axis=2).max(axis=1, initial=0)
        return read_only(small[areas[small] <= _SLIVER * longest])

    @cached_property
    def is_closed(self) -> bool:
        """Whether every edge is walked as often one way as the other, with coincident vertices as one."""
        # The normals of a closed mesh cancel, which spares a large terrain the exact test.
        if max(abs(column.sum()) for column in self.area_normals.T) > 1e-4 * self.size**2:
            return False
        # An antisymmetric hash of each edge's ends then sums to zero. For an open mesh it does so about
        # once in 2**60, and sorting the edges instead takes three times as long.
        first = _hashed(self._place_keys(_FLATNESS).view(np.uint64))
        g, h = first[self.triangles], _hashed(first)[self.triangles]
        return not (g * (h[:, [1, 2, 0]] - h[:, [2, 0, 1]])).sum()

    @cached_property
    def signed_volume(self) -> float:
        """Of a closed mesh; below zero when it is inside out."""
        corners = self.vertices[self.triangles[:, 0]] - self.extremes[0]
        return float(np.einsum("ij,ij->", corners, self.area_normals)) / 6

    @cached_property
    def solid(self) -> Solid | None:
        """What the mesh encloses, if it is closed and has volume."""
        if not self.is_closed or abs(self.signed_volume) <= (_FLATNESS * self.size) ** 2 * self.size:
            return None
        # A sum over the tetrahedra between each triangle and a point near the mesh.
        apex = np.mean(self.extremes, axis=0)
        corners = self.vertices[self.triangles] - apex
        fractions = np.einsum("ij,ij->i", corners[:, 0], self.area_normals) / (6 * self.signed_volume)
        sums = corners.sum(axis=1)
        centre = fractions @ sums / 4
        spread = np.einsum("t,tci,tcj->ij", fractions, corners, corners) + (sums.T * fractions) @ sums
        spread = spread / 20 - np.outer(centre, centre)
        inertia: Inertia = from_matrix(np.trace(spread) * np.eye(3) - spread)
        return Solid(abs(self.signed_volume), as_vec3(apex + centre), inertia)

    @cached_property
    def thickness(self) -> float:
        """The extent along the direction in which the vertices spread least."""
        points = self.used_vertices - self.used_vertices.mean(axis=0)
        directions = np.linalg.eigh(points.T @ points).eigenvectors
        sides = (high - low for low, high in zip(*self.extremes, strict=True))
        return min(float(np.ptp(points @ directions[:, 0])), *sides)

    @property
    def is_flat(self) -> bool:
        return self.thickness <= _FLATNESS * self.size

    @cached_property
    def hull(self) -> "Mesh | None":
        """The convex hull, with only its own vertices. A flat mesh has none."""
        if self.is_flat:
            return None
        if self._is_plainly_convex(self.vertices, 1e-9 * self.size):
            return self
        return self._checked_hull() or self._qhull()

    def _checked_hull(self) -> "Mesh | None":
        """Manifold spares a small mesh the slow import of SciPy, but can get thin plates and rods wrong."""
        points = self.used_vertices
        if len(points) > _SMALL_MESH:
            return None
        from manifold3d import Manifold

        found = Manifold.hull_points(np.array(points)).to_mesh64()
        hull = Mesh(np.array(found.vert_properties), np.array(found.tri_verts, np.int64))
        return hull if hull._is_plainly_convex(points, _FLATNESS * self.thickness) else None

    def _qhull(self) -> "Mesh | None":
        from scipy.spatial import ConvexHull, QhullError

        try:
            hull = ConvexHull((self.used_vertices - self.extremes[0]) / self.size)
        except QhullError:
            return None
        unwound = over_used(self.used_vertices, hull.simplices)
        inwards = np.einsum("ij,ij->i", unwound.area_normals, hull.equations[:, :3]) < 0
        return Mesh(
            unwound.vertices, np.where(inwards[:, None], unwound.triangles[:, ::-1], unwound.triangles)
        )

    def _place_keys(self, tolerance: float) -> NDArray[Any]:
        """One value for each vertex, the same for those that `weld` joins."""
        if not tolerance:
            return np.ascontiguousarray(self.vertices + 0.0).view("V24").ravel()  # -0.0 becomes 0.0
        last = round(1 / tolerance) + 2  # one cell beyond each end takes vertices that no triangle uses
        cells = np.rint((self.vertices - self.extremes[0]) / (tolerance * (self.size or 1.0)))
        x, y, z = np.clip(cells + 1, 0, last).astype(np.int64).T
        keys: Indices = (x * (last + 1) + y) * (last + 1) + z
        return keys

    def _is_plainly_convex(self, points: Points, tolerance: float) -> bool:
        """Whether this is one closed, outward surface with all the points behind every face."""
        count, faces = len(self.vertices), len(self.triangles)
        if len(points) * faces > _CONVEXITY_TEST_SIZE or faces != 2 * count - 4:
            return False
        normals = self.area_normals
        highest = (normals @ (points - points[0]).T).max(axis=1)
        own = np.einsum("ij,ij->i", normals, self.vertices[self.triangles[:, 0]] - points[0])
        behind = highest - own < tolerance * np.linalg.norm(normals, axis=1)
        return bool(behind.all()) and len(self.used_vertices) == count and self.is_closed


def over_used(vertices: Points, triangles: Triangles) -> Mesh:
    """The triangles over only those vertices that they use, in their order."""
    used, renumbered = np.unique(triangles, return_inverse=True)
    return Mesh(vertices[used], renumbered.reshape(-1, 3).astype(np.int64))


def joined(meshes: Sequence[Mesh]) -> Mesh:
    if len(meshes) == 1:
        return meshes[0]
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    triangles = [mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(triangles))


def _hashed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return values ^ values >> np.uint64(29)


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
