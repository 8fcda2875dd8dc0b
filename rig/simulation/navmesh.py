"""Shortest paths over a walkable mesh, seen from above. Floors may lie over one another."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rig.geometry.meshes import Mesh, Points
from rig.geometry.vectors import Y_AXIS, Vec3, as_vec3, axes_of, rotation_between

#: Vertices closer than this fraction of the mesh's size are one.
_WELD = 1e-5
_GOAL, _START = -1, -2

Corners = tuple[int, int, int]


class Place(NamedTuple):
    point: Vec3
    triangle: int


class Navmesh:
    """Points in plan are complex numbers, and triangles run counter-clockwise in plan."""

    def __init__(self, mesh: Mesh, up: Vec3) -> None:
        east, _, north = axes_of(rotation_between(Y_AXIS, up))
        self._to_plan = np.array(east) + 1j * np.array(north)
        self._up = np.array(up)
        self._tolerance = _WELD * (mesh.size or 1.0)
        kept, welded = mesh.weld(_WELD)
        self._points: Points = mesh.vertices[kept]
        self._plan: list[complex] = (self._points @ self._to_plan).tolist()
        self._triangles = self._stitched(self._upward(welded[mesh.triangles].tolist()))
        self._corners_array = np.array(self._triangles, dtype=np.int64).reshape(-1, 3)
        self._left_of = {edge: number for number, t in enumerate(self._triangles) for edge in _edges(t)}
        self._around: dict[int, list[int]] = defaultdict(list)
        for number, triangle in enumerate(self._triangles):
            for vertex in triangle:
                self._around[vertex].append(number)
        self._bends = {a for a, b in self._left_of if (b, a) not in self._left_of and self._is_reflex(a)}
        self._islands = self._label_islands()

    def nearest(self, point: Vec3, reachable_from: Place | None = None) -> Place | None:
        """The place on the mesh under or nearest to `point`; None if the mesh has no floor at all."""
        numbers = np.arange(len(self._triangles))
        if reachable_from:
            numbers = np.flatnonzero(self._islands == self._islands[reachable_from.triangle])
        if not len(numbers):
            return None
        corners = self._points[self._corners_array[numbers]]
        weights = _nearest_weights(corners @ self._to_plan, complex(np.dot(point, self._to_plan)))
        # A hair inside the triangle, so that no sight line starts or ends exactly on an edge.
        places = np.einsum("tc,tci->ti", weights * (1 - 3e-7) + 1e-7, corners)
        offsets = places - point
        rise = offsets @ self._up
        # Things stand or hover over their floor, so one below counts as nearer than one above.
        best = int((np.abs(offsets @ self._to_plan) + np.where(rise > 0, rise, -rise / 4)).argmin())
        return Place(as_vec3(places[best].tolist()), int(numbers[best]))

    def path(self, start: Place, goal: Place) -> list[Vec3]:
        """The corners of the shortest way, then the goal. The goal must be on the start's island."""
        ends = {_START: start.point, _GOAL: goal.point}

        def point_of(vertex: int) -> Vec3:
            return ends[vertex] if vertex < 0 else as_vec3(self._points[vertex].tolist())

        came_from: dict[int, int] = {}
        queue = [(0.0, 0.0, _START, _START)]
        while queue:
            _, walked, vertex, previous = heapq.heappop(queue)
            if vertex in came_from:
                continue
            came_from[vertex] = previous
            if vertex == _GOAL:
                break
            here = point_of(vertex)
            for seen in set(self._in_sight(vertex, start, goal)) - came_from.keys():
                so_far = walked + math.dist(here, point_of(seen))
                heapq.heappush(queue, (so_far + math.dist(point_of(seen), goal.point), so_far, seen, vertex))
        way = [_GOAL]
        while came_from.get(way[-1], _START) != _START:
            way.append(came_from[way[-1]])
        return [point_of(vertex) for vertex in reversed(way)]

    def _in_sight(self, vertex: int, start: Place, goal: Place) -> Iterator[int]:
        """The bends, and the goal, that a straight walk reaches: a fan of sight narrowed edge by edge."""
        plan = self._plan
        eye = complex(np.dot(start.point, self._to_plan)) if vertex == _START else plan[vertex]
        to_goal = complex(np.dot(goal.point, self._to_plan)) - eye
        fans = []
        triangles = [start.triangle] if vertex == _START else self._around[vertex]
        for number in triangles:
            yield from self._bends.intersection(self._triangles[number])
            if number == goal.triangle:
                yield _GOAL
            edges = (edge for edge in _edges(self._triangles[number]) if vertex not in edge)
            fans += [(a, b, plan[a] - eye, plan[b] - eye) for a, b in edges]
        while fans:
            a, b, right, left = fans.pop()
            beyond = self._left_of.get((b, a))
            if beyond is None or _cross(plan[a] - eye, plan[b] - eye) <= 0:
                continue
            if beyond == goal.triangle and min(_cross(right, to_goal), _cross(to_goal, left)) >= 0:
                yield _GOAL
            far = sum(self._triangles[beyond]) - a - b
            to_far = plan[far] - eye
            past_right, short_of_left = _cross(right, to_far), _cross(to_far, left)
            if far in self._bends and min(past_right, short_of_left) >= -1e-12 * abs(to_far) ** 2:
                yield far
            if past_right > 0:
                fans.append((a, far, right, to_far if short_of_left > 0 else left))
            if short_of_left > 0:
                fans.append((far, b, to_far if past_right > 0 else right, left))

    def _upward(self, triangles: list[list[int]]) -> list[Corners]:
        """Each triangle once, counter-clockwise; without walls and slivers, which have no width in plan."""
        kept = {}
        for a, b, c in triangles:
            area = _cross(self._plan[b] - self._plan[a], self._plan[c] - self._plan[a])
            longest = max(abs(self._plan[i] - self._plan[j]) for i, j in _edges((a, b, c)))
            if abs(area) > self._tolerance * longest:
                kept[frozenset((a, b, c))] = (a, b, c) if area > 0 else (a, c, b)
        return list(kept.values())

    def _stitched(self, triangles: list[Corners]) -> list[Corners]:
        """Splits open edges at the vertices that lie on them, so that patches of different sizes connect."""
        edges = {edge for triangle in triangles for edge in _edges(triangle)}
        open_edges = {(a, b) for a, b in edges if (b, a) not in edges}
        rim = np.array(sorted({a for a, _ in open_edges}), dtype=np.int64)
        rim = rim[np.argsort(self._points[rim, 0], kind="stable")]
        xs = self._points[rim, 0]
        done: list[Corners] = []
        while triangles:
            triangle = triangles.pop()
            for a, b in open_edges.intersection(_edges(triangle)):
                low, high = sorted(self._points[[a, b], 0])
                near = rim[xs.searchsorted(low - self._tolerance) : xs.searchsorted(high + self._tolerance)]
                open_edges.remove((a, b))
                if between := self._lying_between(a, b, near):
                    chain, apex = [a, *between, b], sum(triangle) - a - b
                    triangles += [(chain[i], chain[i + 1], apex) for i in range(len(chain) - 1)]
                    break
            else:
                done.append(triangle)
        return done

    def _lying_between(self, a: int, b: int, candidates: np.ndarray) -> list[int]:
        edge, offsets = self._points[b] - self._points[a], self._points[candidates] - self._points[a]
        fractions = offsets @ edge / (edge @ edge)
        on_line = np.linalg.norm(offsets - fractions[:, None] * edge, axis=1) < self._tolerance
        inside = np.flatnonzero(on_line & (fractions > 1e-6) & (fractions < 1 - 1e-6))
        return list(candidates[inside[np.argsort(fractions[inside])]].tolist())

    def _is_reflex(self, vertex: int) -> bool:
        """Whether over 180° of floor surrounds this boundary vertex: only there can a path bend."""
        total = 0.0
        for number in self._around[vertex]:
            a, b = (self._plan[v] - self._plan[vertex] for v in self._triangles[number] if v != vertex)
            total += abs(math.atan2(_cross(a, b), (a.conjugate() * b).real))
        return total > math.pi + 1e-9

    def _label_islands(self) -> np.ndarray:
        labels = [-1] * len(self._triangles)
        for seed in range(len(labels)):
            stack = [seed]
            while stack:
                number = stack.pop()
                if labels[number] < 0:
                    labels[number] = seed
                    beyond = (self._left_of.get((b, a)) for a, b in _edges(self._triangles[number]))
                    stack += [other for other in beyond if other is not None]
        return np.array(labels)


def _edges(triangle: Corners) -> tuple[tuple[int, int], ...]:
    a, b, c = triangle
    return ((a, b), (b, c), (c, a))


def _cross(a: complex, b: complex) -> float:
    """Above zero when `b` lies counter-clockwise of `a`."""
    return a.real * b.imag - a.imag * b.real


def _nearest_weights(corners: np.ndarray, point: complex) -> np.ndarray:
    """For (n, 3) triangles in plan, the corner weights of each one's nearest point to `point`."""
    starts, ends = corners - point, np.roll(corners, -1, axis=1) - point
    areas = np.roll((starts.conj() * ends).imag, -1, axis=1)  # of the part opposite each corner
    edges = ends - starts
    fractions = np.clip(-(starts.conj() * edges).real / np.abs(edges) ** 2, 0, 1)
    rows, edge = np.arange(len(corners)), np.abs(starts + fractions * edges).argmin(axis=1)
    weights = np.zeros(corners.shape)
    weights[rows, edge], weights[rows, (edge + 1) % 3] = 1 - fractions[rows, edge], fractions[rows, edge]
    inside = (areas >= 0).all(axis=1)
    weights[inside] = areas[inside] / areas[inside].sum(axis=1, keepdims=True)
    return weights
