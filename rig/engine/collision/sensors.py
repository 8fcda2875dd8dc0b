"""Who is inside which sensor at the end of each step, and who passed through during it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveBody, LiveCollider, found_by
from rig.engine.collision.conversions import query_groups, to_isometry
from rig.engine.collision.proximity import ShapePair
from rig.engine.collision.travel import as_numbers, moves_and_turns
from rig.engine.protocol import EngineEvent
from rig.geometry.bounds import lever_of, rank_by_size
from rig.geometry.vectors import length
from rig.model.hosts import Host

_STILL = rp.Vec3.zeros()
_WHOLE_WAY = rp.ShapeCastOptions(max_time_of_impact=1.0, stop_at_penetration=True)
#: A straight move shorter than this (m) cannot hide a visit worth reporting.
_NEGLIGIBLE_TRAVEL = 1e-3


class _Moves(NamedTuple):
    """Of the bodies that were awake in a step."""

    starts: Mapping[LiveBody, rp.Isometry3]
    swings: Mapping[LiveBody, float]  # how far a turn moved each one that it may have taken past something
    farthest: float

    def shift(self, body: LiveBody) -> rp.Vec3:
        return body.raw.translation - self.starts[body].translation if body in self.starts else _STILL

    def start_of(self, collider: LiveCollider) -> rp.Isometry3:
        start = self.starts.get(collider.body)
        return collider.raw.position if start is None else start * to_isometry(collider.local)


class Sensors:
    """Asks Rapier's queries and not an engine's own sensors, which come a step late or miss fast bodies."""

    def __init__(self, world: rp.PhysicsWorld, colliders: ColliderIndex, host: Host) -> None:
        self._world = world
        self._colliders = colliders
        self._host = host
        self._inside: dict[LiveCollider, set[LiveCollider]] = {}  # by sensor
        self._occupied: set[LiveCollider] = set()
        self._sizes: dict[LiveBody, tuple[float, float]] = {}
        self._follow(())
        self._exits: list[EngineEvent] = []
        self._look_everywhere = False
        self.animated: set[LiveCollider] = set()  # the sensors that a track moves

    def __bool__(self) -> bool:
        return bool(self._inside)

    def watch(self, colliders: list[LiveCollider]) -> None:
        """Takes in new, changed or teleported colliders."""
        for collider in colliders:
            self._sizes.pop(collider.body, None)
            if collider.model.sensor:
                self._inside.setdefault(collider, set())
        self._look_everywhere = self._has_changes = True

    def forget(self, collider: LiveCollider) -> None:
        """Whatever it was in, or was in it, exits."""
        pairs = [(collider, other) for other in self._inside.pop(collider, ())]
        self._occupied.discard(collider)
        self.animated.discard(collider)
        self._sizes.pop(collider.body, None)
        self._has_changes = True
        for sensor in self._occupied:
            if collider in self._inside[sensor]:
                self._inside[sensor].remove(collider)
                pairs.append((sensor, collider))
        self._exits += sorted(EngineEvent("exit", sensor.id, other.id) for sensor, other in pairs)

    def overlaps(self) -> list[tuple[str, str]]:
        """Each (sensor, collider) that overlapped when they were last looked at."""
        return sorted((sensor.id, other.id) for sensor in self._occupied for other in self._inside[sensor])

    def before_step(self, awake: Sequence[LiveBody]) -> None:
        """While the same bodies move and nothing is teleported, they start where they last ended."""
        if self._inside and (awake is not self._moving or self._has_changes):
            self._follow(awake)

    def _follow(self, moving: Sequence[LiveBody]) -> None:
        self._moving, self._has_changes = moving, False
        self._poses = [body.raw.position for body in moving]
        self._numbers = as_numbers(self._poses)
        sizes = [self._sizes.get(body) or self._measure(body) for body in moving]
        self._levers, self._thicknesses = np.reshape(sizes, (-1, 2)).T

    def after_step(self) -> list[EngineEvent]:
        events, self._exits = self._exits, []
        if not self._inside:
            return events
        moving, starts, numbers = self._moving, self._poses, self._numbers
        self._poses = [body.raw.position for body in moving]
        self._numbers = as_numbers(self._poses)
        shifts, turns = moves_and_turns(numbers, self._numbers)
        distances, swings = shifts.tolist(), {}
        reaches = turns * self._levers
        for row in (reaches > self._thicknesses).nonzero()[0].tolist():
            swings[moving[row]] = swing = float(reaches[row])
            distances[row] += swing
        moves = _Moves(dict(zip(moving, starts, strict=True)), swings, max(distances, default=0.0))
        for sensor in self._sensors_to_look_at(distances):
            before, now = self._inside[sensor], self._overlapping(sensor)
            passed = self._passed_through(sensor, moves, before | now)
            for kind, others in (("enter", (now - before) | passed), ("exit", (before - now) | passed)):
                events += sorted(EngineEvent(kind, sensor.id, other.id) for other in others)
            self._inside[sensor] = now
            (self._occupied.add if now else self._occupied.discard)(sensor)
        return events

    def look(self) -> list[EngineEvent]:
        """Brings the overlaps up to date between steps."""
        self._follow(())
        self._look_everywhere = True
        return self.after_step()

    def _measure(self, body: LiveBody) -> tuple[float, float]:
        """How far a turn of one radian can move its colliders, and the thickness of the thinnest."""
        if not body.colliders:
            return 0.0, 0.0
        lever = max(length(each.local.position) + lever_of(each.model.shape) for each in body.colliders)
        thinnest = min(2 * each.model.shape.half_size for each in body.colliders)
        return self._sizes.setdefault(body, (lever, thinnest))

    def _sensors_to_look_at(self, distances: Sequence[float]) -> list[LiveCollider]:
        everywhere, self._look_everywhere = self._look_everywhere, False
        if everywhere or len(self._inside) <= len(distances):
            return list(self._inside)
        near = set(self._occupied) if distances else set()
        only_sensors = rp.QueryFilter().exclude_solids()
        for body, distance in zip(self._moving, distances, strict=True):
            for collider in body.colliders:
                near.update(self._around(collider, distance, only_sensors))
        return sorted(near, key=lambda sensor: sensor.handle.index)

    def _filter(self, sensor: LiveCollider) -> rp.QueryFilter:
        groups = query_groups(sensor.model, self._host)
        flags = rp.QueryFilterFlags.EXCLUDE_SENSORS
        if sensor.body.model.type == "static" and sensor not in self.animated:
            flags |= rp.QueryFilterFlags.EXCLUDE_FIXED
        return rp.QueryFilter(flags, groups, exclude_rigid_body=sensor.body.handle)

    def _overlapping(self, sensor: LiveCollider) -> set[LiveCollider]:
        query, raw = self._world.query_pipeline.intersect_shape, sensor.raw
        return self._known(found_by(query, raw.position, raw.shape, wanted=self._filter(sensor)))

    def _around(self, collider: LiveCollider, margin: float, wanted: rp.QueryFilter) -> set[LiveCollider]:
        query = self._world.query_pipeline.intersect_aabb_conservative
        return self._known(found_by(query, collider.bounds(margin), wanted=wanted))

    def _known(self, indices: list[int]) -> set[LiveCollider]:
        return {each for each in map(self._colliders.get, indices) if each and not each.is_proxy}

    def _passed_through(
        self, sensor: LiveCollider, moves: _Moves, known: set[LiveCollider]
    ) -> set[LiveCollider]:
        """Those outside both before and after the step whose path between led through the sensor."""
        if 2 * moves.farthest < _NEGLIGIBLE_TRAVEL:
            return set()
        own, passed = moves.shift(sensor.body), set()
        margin = moves.farthest + own.norm() + moves.swings.get(sensor.body, 0.0)
        for other in self._around(sensor, margin, self._filter(sensor)) - known:
            if sensor.body in moves.swings or other.body in moves.swings:
                has_met = _meets_turning(sensor, moves, other)
            else:
                back = moves.shift(other.body) - own
                has_met = back.norm() >= _NEGLIGIBLE_TRAVEL and self._meets(sensor, back, other)
            if has_met:
                passed.add(other)
        return passed

    def _meets(self, sensor: LiveCollider, move: rp.Vec3, other: LiveCollider) -> bool:
        only_other = rp.QueryFilter(predicate=lambda handle, _: handle == other.handle)
        raw = sensor.raw
        hit = self._world.query_pipeline.cast_shape(raw.position, move, raw.shape, _WHOLE_WAY, only_other)
        # A touch at either end of the path belongs to the overlap test of that moment.
        is_midway = hit is not None and 1e-3 < hit[1].time_of_impact < 1 - 1e-3
        return is_midway and _really_meets(sensor, move, other)


def _meets_turning(sensor: LiveCollider, moves: _Moves, other: LiveCollider) -> bool:
    """Slower than a cast, which cannot turn."""
    small, large = sorted((sensor, other), key=lambda collider: rank_by_size(collider.model.shape))
    start = moves.start_of(large).inverse() * moves.start_of(small)
    shapes = ShapePair(small.model.shape, large.model.shape, 0.0)
    end = large.raw.position.inverse() * small.raw.position
    return shapes.passage(start, end) is not None and not shapes.touches(start)


def _really_meets(sensor: LiveCollider, move: rp.Vec3, other: LiveCollider) -> bool:
    """A cast also finds what passes by: within millimetres, or centimetres on a very large shape."""
    poses = [rp.Isometry3(shift) * sensor.raw.position for shift in (_STILL, move)]
    seen = [other.raw.position.inverse() * pose for pose in poses]
    small, large = sorted((sensor, other), key=lambda collider: rank_by_size(collider.model.shape))
    start, end = seen if small is sensor else [pose.inverse() for pose in seen]
    return ShapePair(small.model.shape, large.model.shape, 0.0).passage(start, end) is not None
