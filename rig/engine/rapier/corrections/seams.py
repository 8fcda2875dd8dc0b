"""Lets bodies slide and roll from one tile of a floor onto the next, and off the rim of a mesh."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveCollider
from rig.engine.collision.proximity import Probe
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Concave, MeshShape
from rig.geometry.vectors import Y_AXIS, Vec3, conjugate, rotate
from rig.model.colliders import heeds
from rig.model.hosts import Host

#: Surfaces this close in height (m) are level with each other.
_FLUSH = 2e-4
#: How far past an edge the floor is looked for (m), and how deep in it a body may be.
_AHEAD = 0.002
#: A normal that leans less than this (rad) is upright.
_UPRIGHT = 0.01
#: A contact whose normal points this much upwards may be all that carries its body.
_CARRYING = 0.9


class _Tile:
    def __init__(self, collider: LiveCollider) -> None:
        self.model = collider.model
        bounds = collider.raw.compute_aabb()
        self.low, self.high = bounds.mins.to_tuple(), bounds.maxs.to_tuple()
        self.level = round(self.high[1] / _FLUSH)
        self._shape, self._pose = collider.raw.shape, collider.raw.position

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._shape)

    def adjoins(self, other: "_Tile") -> bool:
        gaps = (max(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]) for axis in (0, 2))
        return max(gaps) <= _AHEAD

    def way_from(self, point: rp.Vec3) -> rp.Vec3:
        """To the tile's nearest point."""
        local = self._pose.inverse().transform_point(point).coords
        return self._pose.transform_vector(self._probe.nearest(local) - local)


class Seams:
    """A body sinks a little into a floor, so the solver would run it into each edge that lies level with it.

    Static shapes that can have such edges get a hook, which smooths them over where the floor goes on.
    """

    def __init__(self, colliders: ColliderIndex, host: Host) -> None:
        self._colliders = colliders
        self._host = host
        self._tiles: dict[int, _Tile] = {}  # by handle index
        self._levels: dict[int, dict[int, _Tile]] = defaultdict(dict)  # by the height of their tops
        self._floors: dict[_Tile, list[_Tile]] = {}  # each with its neighbours, found when first needed
        self._unhooked: set[int] = set()
        self.is_needed = False

    def watch(self, colliders: Iterable[LiveCollider]) -> None:
        """Takes in new, changed or moved colliders."""
        for collider in colliders:
            shape, index = collider.model.shape, collider.handle.index
            if collider.body.model.type != "static" or collider.model.sensor:
                continue
            if isinstance(shape, Box | MeshShape):
                self.forget(collider)
                tile = self._tiles[index] = _Tile(collider)
                self._levels[tile.level][index] = tile
                self._unhooked.add(index)
                groups = self._level_with(tile)
                if sum(map(len, groups)) > 1:
                    self._hook([other for group in groups for other in self._unhooked & group.keys()])
                elif isinstance(shape, Concave) and _has_rims(shape.mesh, _local_up(collider)):
                    self._hook([index])

    def forget(self, collider: LiveCollider) -> None:
        index = collider.handle.index
        self._floors.clear()
        if tile := self._tiles.pop(index, None):
            self._unhooked.discard(index)
            del self._levels[tile.level][index]
            if not self._levels[tile.level]:
                del self._levels[tile.level]

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        x, y, z = context.normal.to_tuple()
        if x * x + z * z < _UPRIGHT**2:
            return
        first, second = context.collider1.index, context.collider2.index
        index, mover, sign = (first, second, 1) if first in self._tiles else (second, first, -1)
        if index not in self._tiles or index in self._unhooked or sign * y < -_UPRIGHT:
            return
        floor = self._floor_under(self._colliders[mover], self._tiles[index])
        ahead = rp.Vec3(x, 0, z).normalize() * (sign * _AHEAD)
        points = (each.point if sign > 0 else each.point2 for each in context.solver_contacts)
        if floor and all(_is_on(floor, point.coords + ahead) for point in points):
            if sign * y > _CARRYING:
                context.normal = rp.Vec3(0, sign, 0)
            else:
                context.clear_solver_contacts()

    def _floor_under(self, mover: LiveCollider, tile: _Tile) -> list[_Tile]:
        if tile not in self._floors:
            peers = (other for group in self._level_with(tile) for other in group.values())
            self._floors[tile] = list(filter(tile.adjoins, peers))
        return [each for each in self._floors[tile] if heeds(mover.model, each.model, self._host)]

    def _level_with(self, tile: _Tile) -> list[dict[int, _Tile]]:
        levels = range(tile.level - 1, tile.level + 2)
        return [self._levels[level] for level in levels if level in self._levels]

    def _hook(self, indices: list[int]) -> None:
        self._unhooked.difference_update(indices)
        for index in indices:
            self._colliders[index].raw.active_hooks |= rp.ActiveHooks.MODIFY_SOLVER_CONTACTS
        self.is_needed = True


def _is_on(floor: list[_Tile], point: rp.Vec3) -> bool:
    """Seen from a little above, a level floor is straight below; a wall at the edge would be nearer."""
    height = 3 * _AHEAD
    above = point + rp.Vec3(0, height, 0)
    x, y, z = min((tile.way_from(above) for tile in floor), key=rp.Vec3.norm).to_tuple()
    return x * x + z * z < (_UPRIGHT * height) ** 2 and -_FLUSH <= height + y <= _AHEAD


def _local_up(collider: LiveCollider) -> Vec3:
    return rotate(conjugate(collider.pose.rotation), Y_AXIS)


@lru_cache(maxsize=64)
def _has_rims(mesh: Mesh, up: Vec3) -> bool:
    """Whether it has both level faces and steep ones. Rolling terrain has not, and so pays nothing."""
    upward, sizes = np.abs(mesh.area_normals @ up), np.linalg.norm(mesh.area_normals, axis=1)
    return bool((upward > (1 - _UPRIGHT**2 / 2) * sizes).any() and (upward < sizes / 2).any())
