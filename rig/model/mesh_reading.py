"""From a `rig.geometry.mesh` component to triangles, or to what is wrong with it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.document.entity import Fields
from rig.geometry.meshes import Mesh, Points, Triangles


class MeshFault(NamedTuple):
    path: tuple[str | int, ...]  # within the component
    problem: str  # reads on from 'mesh "id" '
    remedy: str
    variant: str  # of the finding
    repeats: int = 1


class MeshReader:
    """Reads each mesh of a scene once, however many colliders and rules use it."""

    def __init__(self, metres: float) -> None:
        self._metres = metres
        self._read: dict[int, tuple[Fields, Mesh | list[MeshFault]]] = {}

    def read(self, fields: Fields) -> Mesh | list[MeshFault]:
        """`fields` must be undamaged. The mesh is in metres; one made of lines has no triangles."""
        known = self._read.get(id(fields))
        if known is None or known[0] is not fields:
            known = self._read[id(fields)] = (fields, _read(fields, self._metres))
        return known[1]


def _read(fields: Fields, metres: float) -> Mesh | list[MeshFault]:
    arrays = {key: _array(fields.get(key, []), np.int64) for key in ("indices", "loops", "loopSizes")}
    if faults := list(_faults(fields, arrays)):
        return faults
    vertices: Points = _array(fields["positions"], np.float64).reshape(-1, 3) * metres
    if fields["mode"] != "triangles":
        triangles = np.empty(0, dtype=np.int64)
    elif len(arrays["indices"]):
        triangles = arrays["indices"]
    elif len(arrays["loops"]):
        triangles = triangulate(vertices, arrays["loops"], arrays["loopSizes"])
    else:
        triangles = np.arange(len(vertices))
    return Mesh(vertices, triangles.reshape(-1, 3))


def _array(values: list[float], kind: type[np.generic]) -> NDArray[Any]:
    return np.fromiter(values, kind, len(values))


def _faults(fields: Fields, arrays: dict[str, NDArray[np.int64]]) -> Iterator[MeshFault]:
    numbers = len(fields["positions"])
    if numbers % 3:
        remedy = "give x, y and z for each vertex"
        yield MeshFault(("positions",), f"has {numbers} position numbers", remedy, "positions")
        return
    count = numbers // 3
    for key in ("indices", "loops"):
        beyond = np.flatnonzero(arrays[key] >= count)
        if len(beyond):
            problem = f"uses vertex {arrays[key][beyond[0]]}, but has only {count} vertices"
            remedy = "vertices are numbered from 0"
            yield MeshFault((key, int(beyond[0])), problem, remedy, "missing vertex", len(beyond))
    indices, loops, sizes = arrays.values()
    if sizes.sum() != len(loops):
        problem = f"has {len(loops)} entries in loops, but its loopSizes add up to {sizes.sum()}"
        key = "loopSizes" if "loopSizes" in fields else "loops"
        remedy = "loopSizes gives the number of corners of each polygon in loops"
        yield MeshFault((key,), problem, remedy, "loops")
    if fields["mode"] != "triangles":
        return
    if len(indices) % 3:
        problem = f"has {len(indices)} indices"
        yield MeshFault(("indices",), problem, "give three for each triangle", "indices")
    elif len(short := np.flatnonzero(sizes < 3)):
        problem = f"has a polygon of {sizes[short[0]]} corners"
        remedy = "a polygon needs at least 3"
        yield MeshFault(("loopSizes", int(short[0])), problem, remedy, "corners", len(short))
    elif not len(indices) and not len(loops) and count % 3:
        remedy = "without indices, each three vertices are a triangle: add indices or complete the last one"
        yield MeshFault(("positions",), f"has {count} vertices and no indices", remedy, "vertices")


def triangulate(vertices: Points, loops: NDArray[np.int64], sizes: NDArray[np.int64]) -> Triangles:
    """Fans out each polygon, and clips ears off those that a fan would fold over."""
    starts = np.cumsum(sizes) - sizes
    firsts = np.cumsum(sizes - 2) - (sizes - 2)
    polygon = np.repeat(np.arange(len(sizes)), sizes - 2)
    second = starts[polygon] + np.arange(len(polygon)) - firsts[polygon] + 1
    fans: Triangles = loops[np.stack([starts[polygon], second, second + 1], axis=1)]
    normals = Mesh(vertices, fans).area_normals
    facing = np.add.reduceat(normals, firsts)
    for folded in np.unique(polygon[np.einsum("ij,ij->i", normals, facing[polygon]) < 0]):
        corners = loops[starts[folded] : starts[folded] + sizes[folded]]
        ears = _ears(vertices[corners], facing[folded])
        fans[firsts[folded] : firsts[folded] + len(ears)] = corners[ears]
    return fans


def _ears(points: Points, normal: Points) -> list[list[int]]:
    up = int(np.abs(normal).argmax())
    flat = points[:, (up + 1) % 3] + 1j * np.sign(normal[up]) * points[:, (up + 2) % 3]
    left = list(range(len(points)))
    ears: list[list[int]] = []
    place = misses = 0
    while len(left) > 2:
        corners = [left[(place + step) % len(left)] for step in (-1, 0, 1)]
        a, b, c = flat[corners]
        others = flat[left]
        inside = (others != a) & (others != b) & (others != c)
        for start, end in ((a, b), (b, c), (c, a)):
            inside &= (np.conj(end - start) * (others - start)).imag >= 0
        # A polygon that crosses itself may have no ear; any corner then has to do.
        if misses > len(left) or ((np.conj(b - a) * (c - a)).imag > 0 and not inside.any()):
            ears.append(corners)
            left.remove(corners[1])
            misses = misses if misses > len(left) + 1 else 0
        else:
            place, misses = place + 1, misses + 1
    return ears
