"""Lets bodies slide and roll from one tile of a floor onto the next, and off the rim of a mesh."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveCollider
from rig.engine.collision.proximity import Probe
from rig.engine.collision.world import CollisionWorld
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Capsule, Concave, MeshShape, Sphere
from rig.geometry.vectors import Vec3, conjugate, rotate
from rig.model.colliders import heeds

#: Surfaces this close in height (m) are level with each other.
_FLUSH = 2e-4
#: How far past an edge the floor is looked for (m), and how deep in it a body may be.
_AHEAD = 0.002
#: A normal that leans less than this (rad) is upright.
_UPRIGHT = 0.01
#: A contact whose normal points this much upwards may be all that carries its body.
_CARRYING = 0.9
#: A ball that sinks faster than this (m/s) is not rolling on the floor, but landing on it.
_FALLING = 0.5


class _Vertical:
    """The world's axis that points most nearly against gravity; without gravity, +Y."""

    def __init__(self, gravity: Vec3) -> None:
        self._axis = max((1, 2, 0), key=lambda axis: abs(gravity[axis]))
        self._sign = -1 if gravity[self._axis] > 0 else 1
        self.up = rp.Vec3(*(self._sign * (axis == self._axis) for axis in range(3)))

    def split(self, vector: rp.Vec3 | rp.Point3) -> Vec3:
        """As (x, y, z), where y is the height."""
        parts = vector.to_tuple()
        return parts[self._axis - 1], self._sign * parts[self._axis], parts[self._axis - 2]


class _Tile:
    def __init__(self, collider: LiveCollider, vertical: _Vertical) -> None:
        self.model = collider.model
        self.bounds = collider.raw.compute_aabb()
        corners = vertical.split(self.bounds.mins), vertical.split(self.bounds.maxs)
        self.low, self.high = tuple(map(min, *corners)), tuple(map(max, *corners))
        self.level = round(self.high[1] / _FLUSH)
        self._shape, self._pose = collider.raw.shape, collider.raw.position

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._shape)

    def adjoins(self, other: "_Tile") -> bool:
        gaps = (max(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]) for axis in (0, 2))
        return abs(self.level - other.level) <= 1 and max(gaps) <= _AHEAD

    def way_from(self, point: rp.Vec3) -> rp.Vec3:
        """To the tile's nearest point."""
        local = self._pose.inverse().transform_point(point).coords
        return self._pose.transform_vector(self._probe.nearest(local) - local)


class Seams:
    """A body sinks a little into a floor, so the solver would run it into each edge that lies level with it.

    Static shapes that can have such edges get a hook, which smooths them over where the floor goes on.
    """

    def __init__(self, collision: CollisionWorld, gravity: Vec3) -> None:
        self._vertical = _Vertical(gravity)
        self._collision = collision
        self._colliders = collision.collider_at
        self._host = collision.host
        self._tiles: dict[int, _Tile] = {}  # by handle index
        self._levels: Counter[int] = Counter()  # how many tops are at each height
        #: For each hooked tile, itself and its neighbours.
        self.floors: dict[int, dict[int, _Tile]] = {}

    def watch(self, colliders: Iterable[LiveCollider]) -> set[int]:
        """Takes in new, changed or moved colliders. Returns the tiles that have gained a neighbour."""
        fresh = {}
        for collider in colliders:
            shape, index = collider.model.shape, collider.handle.index
            is_ground = collider.body.model.type == "static" and not collider.model.sensor
            if is_ground and isinstance(shape, Box | MeshShape):
                self.forget(collider)
                tile = fresh[index] = self._tiles[index] = _Tile(collider, self._vertical)
                self._levels[tile.level] += 1
                if isinstance(shape, Concave) and _has_rims(shape.mesh, self._local_up(collider)):
                    self.floors[index] = {index: tile}
        joined: set[int] = set()
        for index, tile in fresh.items():
            for other in self._neighbours(index, tile):
                self.floors.setdefault(index, {index: tile})[other] = self._tiles[other]
                self.floors.setdefault(other, {other: self._tiles[other]})[index] = tile
                joined.update((index, other))
        for index in joined:
            self._colliders[index].raw.active_hooks |= rp.ActiveHooks.FILTER_CONTACT_PAIRS
        return joined

    def forget(self, collider: LiveCollider) -> None:
        index = collider.handle.index
        if tile := self._tiles.pop(index, None):
            self._levels[tile.level] -= 1
            for other in self.floors.pop(index, {}).keys() - {index}:
                del self.floors[other][index]

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        normal, up = context.normal, self._vertical.up
        x, y, z = self._vertical.split(normal)
        if x * x + z * z < _UPRIGHT**2:
            return
        first, second = context.collider1.index, context.collider2.index
        index, other, sign = (first, second, 1) if first in self._tiles else (second, first, -1)
        if index not in self.floors or sign * y < -_UPRIGHT or not (contacts := context.solver_contacts):
            return
        mover = self._colliders[other]
        floor = self._floor_under(mover, index)
        ahead = (normal - up * y).normalize() * (sign * _AHEAD)
        points = (each.point if sign > 0 else each.point2 for each in contacts)
        if not (floor and all(self._is_on(floor, point.coords + ahead) for point in points)):
            return
        if sign * y <= _CARRYING:
            context.clear_solver_contacts()
            return
        context.normal = up * sign
        if isinstance(mover.model.shape, Sphere | Capsule):
            # A push at the edge would brake the spin, so the point moves round to the bottom of the shape.
            shift = (normal * sign - up) * mover.model.shape.radius
            for number, each in enumerate(contacts):
                edge, own = (each.point, each.point2) if sign > 0 else (each.point2, each.point)
                bottom = own.coords + shift
                gap = up.dot(bottom - edge.coords)
                ends = (bottom - up * gap, bottom) if sign > 0 else (bottom, bottom - up * gap)
                context.set_solver_contact(number, point=ends[0], point2=ends[1], dist=gap)

    def allows(self, context: rp.PairFilterContext) -> bool:
        """Not for a ball and a tile that it has yet to reach: its sweep would stop at the tile's edge."""
        index, other = context.collider1.index, context.collider2.index
        if index not in self.floors:
            index, other = other, index
        mover = self._colliders[other]
        if index not in self.floors or not isinstance(mover.model.shape, Sphere):
            return True
        tile, centre, up = self._tiles[index], context.colliders[mover.handle].translation, self._vertical.up
        x, y, z = self._vertical.split(centre)
        is_above = tile.low[0] <= x <= tile.high[0] and tile.low[2] <= z <= tile.high[2]
        if is_above or abs(y - mover.model.shape.radius - tile.high[1]) > 2 * _AHEAD:
            return True
        is_falling = context.bodies[mover.body.handle].linvel.dot(up) < -_FALLING
        floor = self._floor_under(mover, index)
        return is_falling or not (floor and self._is_on(floor, centre - up * (y - tile.high[1])))

    def _floor_under(self, mover: LiveCollider, index: int) -> list[_Tile]:
        return [each for each in self.floors[index].values() if heeds(mover.model, each.model, self._host)]

    def _neighbours(self, index: int, tile: _Tile) -> list[int]:
        """The tiles that adjoin this one, and are level with it."""
        if sum(self._levels[tile.level + offset] for offset in (-1, 0, 1)) < 2:
            return []
        up, slack = self._vertical.up, rp.Vec3(_AHEAD, _AHEAD, _AHEAD)
        corners = tile.bounds.mins.coords, tile.bounds.maxs.coords
        low, high = (corner + up * (tile.high[1] - corner.dot(up)) for corner in corners)
        rim = rp.Aabb(low - slack, high + slack)
        near = (other for other in self._collision.near(rim) if other != index and other in self._tiles)
        return [other for other in near if tile.adjoins(self._tiles[other])]

    def _is_on(self, floor: list[_Tile], point: rp.Vec3) -> bool:
        """Seen from a little above, a level floor is straight below; a wall at the edge would be nearer."""
        height = 3 * _AHEAD
        above = point + self._vertical.up * height
        x, y, z = self._vertical.split(min((tile.way_from(above) for tile in floor), key=rp.Vec3.norm))
        return x * x + z * z < (_UPRIGHT * height) ** 2 and -_FLUSH <= height + y <= _AHEAD

    def _local_up(self, collider: LiveCollider) -> Vec3:
        return rotate(conjugate(collider.pose.rotation), self._vertical.up.to_tuple())


@lru_cache(maxsize=64)
def _has_rims(mesh: Mesh, up: Vec3) -> bool:
    """Whether it has both level faces and steep ones. Rolling terrain has not, and so pays nothing."""
    upward, sizes = np.abs(mesh.area_normals @ up), np.linalg.norm(mesh.area_normals, axis=1)
    return bool((upward > (1 - _UPRIGHT**2 / 2) * sizes).any() and (upward < sizes / 2).any())
