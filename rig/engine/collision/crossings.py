"""Finds bodies whose centre goes into a solid on one side and out of it on the other."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.conversions import guarded, is_from_behind, query_groups, to_shape
from rig.engine.collision.proximity import Probe
from rig.engine.collision.travel import Numbers, as_numbers, moves_and_turns
from rig.engine.collision.world import CollisionWorld
from rig.geometry.shapes import Convex, Decomposed, Shape
from rig.geometry.vectors import ZERO, Vec3, length, sub
from rig.model.colliders import Collider, heeds

#: The cosine below which a way out is on the far side from the way in.
_OPPOSITE = -0.5
#: A body that takes over this long (s) to move by its half size is seen to be deep before its centre is in.
_SLOW = 0.14


class Crossing(NamedTuple):
    mover: Collider
    solid: Collider
    speed: float  # with which it went in, m/s


class _Core(NamedTuple):
    """A point deep inside a body's thickest solid."""

    collider: LiveCollider
    point: Vec3
    in_body: Vec3  # the same point
    slow: float  # m in one step
    filter: rp.QueryFilter


class _Entry(NamedTuple):
    point: rp.Vec3  # in the solid's frame, as is the normal
    normal: rp.Vec3
    speed: float


class _Poses(NamedTuple):
    """Of the bodies that were followed at one look."""

    rows: Mapping[LiveBody, int]
    numbers: Numbers

    def of(self, body: LiveBody) -> rp.Isometry3 | None:
        if body not in self.rows:
            return None
        i, j, k, w, x, y, z = self.numbers[self.rows[body]].tolist()
        return rp.Isometry3((x, y, z), (i, j, k, w))


class CrossingTracker:
    """Follows the bodies that it is given, from one look to the next."""

    def __init__(self, world: CollisionWorld, may_pass: Callable[[str, str], bool]) -> None:
        self._world = world
        self._may_pass = may_pass
        self._cores: dict[LiveBody, _Core | None] = {}
        self._list(())
        self._poses = self._before = _Poses({}, as_numbers([]))
        self._entries: dict[tuple[LiveBody, LiveCollider], _Entry] = {}
        self._probes: dict[Shape, Probe] = {}
        self._jumped: Collection[str] = ()

    def forget(self) -> None:
        """To be called when entities have gone, or filters have changed."""
        self._cores.clear()
        self._list(())
        bodies, colliders = self._world.live_bodies, self._world.live_colliders
        self._entries = {k: v for k, v in self._entries.items() if k[0].id in bodies and k[1].id in colliders}

    def look(
        self, ids: Sequence[str], deep: Collection[str], jumped: Collection[str], *, widely: bool
    ) -> list[Crossing]:
        """After each step. A slow body is examined only if it is `deep` in something.

        `widely` also finds what a fast body passes over, at a higher cost.
        """
        if ids != self._ids:
            self._list(ids)
        self._before, self._poses = self._poses, _Poses(self._rows, self._world.poses_of(self._ids))
        self._jumped = jumped
        with guarded():
            for body in self._maybe_fast(deep):
                start, core = self._before.of(body), self._core(body)
                if start and core and body.id not in jumped:
                    for mover, solid in self._suspects(body, core, start, body.id in deep, widely):
                        self._enter(mover, solid)
            return [found for pair in list(self._entries) if (found := self._leave(*pair))]

    def _list(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._bodies = [self._world.live_bodies[id] for id in ids]
        self._rows = {body: row for row, body in enumerate(self._bodies)}
        cores = map(self._core, self._bodies)
        sizes = [(length(core.in_body), core.slow) if core else (0.0, math.inf) for core in cores]
        self._levers, self._slow = np.reshape(sizes, (-1, 2)).T

    def _maybe_fast(self, deep: Collection[str]) -> list[LiveBody]:
        """Those whose core may have moved too far to be slow, and the deep ones."""
        (rows, starts), ends = self._before, self._poses.numbers
        if not (rows and self._rows):
            return []
        if rows is not self._rows:
            starts = starts[[rows.get(body, 0) for body in self._bodies]]
        shifts, turns = moves_and_turns(starts, ends)
        is_fast = shifts + turns * self._levers > self._slow
        if deep:
            is_fast |= [id in deep for id in self._ids]
        return [self._bodies[row] for row in is_fast.nonzero()[0].tolist()]

    def _suspects(
        self, body: LiveBody, core: _Core, start: rp.Isometry3, is_deep: bool, widely: bool
    ) -> Iterator[tuple[LiveBody, LiveCollider]]:
        world = self._world
        origin = start.transform_point(core.in_body).to_tuple()
        move = sub(core.collider.raw.position.transform_point(core.point).to_tuple(), origin)
        travel = length(move)
        if travel <= core.slow and not is_deep:
            return
        if travel and body.model.type == "dynamic":
            yield from ((body, solid) for solid in self._on_ray(rp.Ray(origin, move), core))
        if widely and travel > core.collider.model.shape.half_size:
            for own in body.colliders:
                for other in filter(None, map(world.collider_at.get, world.near(own.bounds(travel)))):
                    if other.body is not body and other.body.model.type != "static":
                        yield from ((other.body, own), (body, other))

    def _on_ray(self, ray: rp.Ray, core: _Core) -> list[LiveCollider]:
        """All the solids, nearest first. The nearest may be one that the body is meant to pass through."""
        hits = []

        def collect(handle: rp.ColliderHandle, hit: rp.RayIntersection) -> bool:
            hits.append((hit.time_of_impact, handle.index))
            return True

        colliders = self._world.collider_at
        self._world.queries().intersect_ray(ray, 1.0, True, collect, core.filter)
        return [colliders[index] for _, index in sorted(hits) if index in colliders]

    def _enter(self, body: LiveBody, solid: LiveCollider) -> None:
        core = self._core(body)
        can_enter = body.model.type == "dynamic" and not solid.model.sensor and not solid.is_proxy
        if core is None or not can_enter or (body, solid) in self._entries:
            return
        if self._world.excludes(core.collider.model, solid.model):  # as the links of a robot often do
            return
        # A body that was not followed may have come at its speed, or have just been knocked to it.
        if (entry := self._entry(core, solid, self._world.step_seconds)) and self._entry(core, solid, 0.0):
            self._entries[body, solid] = entry

    def _entry(self, core: _Core, solid: LiveCollider, rewind: float) -> _Entry | None:
        point = self._earlier(core.collider, rewind).transform_point(core.point)
        start = self._earlier(solid, rewind).inverse().transform_point(point).coords
        move = self._seen_from(solid, core) - start
        if not move.norm():
            return None
        hit = self._probe(solid).queries.cast_ray_and_get_normal(rp.Ray(start, move), 1.0, True)
        if hit is None or not hit[1].time_of_impact:
            return None
        if is_from_behind(solid.model.shape, hit[1]):
            return None
        normal = -hit[1].normal if hit[1].normal.dot(move) > 0 else hit[1].normal
        return _Entry(start + move * hit[1].time_of_impact, normal, move.norm() / self._world.step_seconds)

    def _leave(self, body: LiveBody, solid: LiveCollider) -> Crossing | None:
        entry, core = self._entries[body, solid], self._core(body)
        if core is None or any(id in self._jumped for id in (body.id, solid.id, solid.body.id)):
            del self._entries[body, solid]
            return None
        centre = self._seen_from(solid, core)
        away = centre - self._probe(solid).nearest(centre)
        if away.norm() <= core.collider.model.shape.half_size / 2:
            return None
        del self._entries[body, solid]
        beyond = centre - entry.point
        is_through = beyond.dot(entry.normal) < 0 and (
            away.dot(entry.normal) < _OPPOSITE * away.norm() or self._is_behind(solid, centre, entry.normal)
        )
        should_hit = heeds(core.collider.model, solid.model, self._world.host)
        if is_through and should_hit and not self._may_pass(body.id, solid.body.id):
            return Crossing(core.collider.model, solid.model, entry.speed)
        return None

    def _is_behind(self, solid: LiveCollider, point: rp.Vec3, normal: rp.Vec3) -> bool:
        return self._probe(solid).queries.cast_ray(rp.Ray(point, normal), 1e30, True) is not None

    def _earlier(self, collider: LiveCollider, rewind: float) -> rp.Isometry3:
        """At the last look. A body that was not followed is taken back by `rewind` seconds at its speed."""
        body = collider.body
        if body.model.type == "static" or body.id in self._jumped:
            return collider.raw.position
        pose = self._before.of(body) or body.raw.predict_position_using_velocity(-rewind)
        earlier: rp.Isometry3 = pose * body.raw.position.inverse() * collider.raw.position
        return earlier

    def _seen_from(self, solid: LiveCollider, core: _Core) -> rp.Vec3:
        point = core.collider.raw.position.transform_point(core.point)
        return solid.raw.position.inverse().transform_point(point).coords

    def _probe(self, solid: LiveCollider) -> Probe:
        shape = solid.model.shape
        if shape not in self._probes:
            self._probes[shape] = Probe(to_shape(shape))
        return self._probes[shape]

    def _core(self, body: LiveBody) -> _Core | None:
        """A decomposed mesh has none: its centre may well be in its hollow."""
        if body not in self._cores:
            solids = [each for each in body.solids if not isinstance(each.model.shape, Decomposed)]
            thickest = max(solids, key=lambda each: each.model.shape.half_size, default=None)
            self._cores[body] = self._core_in(thickest) if thickest else None
        return self._cores[body]

    def _core_in(self, collider: LiveCollider) -> _Core:
        model, shape = collider.model, collider.model.shape
        point = shape.solid.centroid if isinstance(shape, Convex) and shape.solid else ZERO
        groups = query_groups(model, self._world.host)
        others = rp.QueryFilter(
            rp.QueryFilterFlags.EXCLUDE_SENSORS, groups, exclude_rigid_body=collider.body.handle
        )
        slow = shape.half_size * min(self._world.step_seconds / _SLOW, 0.75)
        return _Core(collider, point, collider.local.apply(point), slow, others)
