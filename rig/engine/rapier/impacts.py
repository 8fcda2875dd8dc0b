"""Finds impacts, and the speed at which the two surfaces approached."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.collision.bodies import ColliderIndex, LiveBody, LiveCollider
from rig.engine.protocol import EngineEvent
from rig.engine.rapier.corrections.tuning import PREDICTION
from rig.engine.strikes import LEAST_SPEED, ROUNDING, RecentStrikes
from rig.geometry.bounds import bounding_radius
from rig.geometry.inertia import principal_axes
from rig.geometry.shapes import Capsule, Concave, Decomposed, Shape, Sphere
from rig.geometry.vectors import IDENTITY, ZERO, Vec3, conjugate, cross, dot, length, rotate, sub

#: What a body's colliders report at each level: nothing, new contacts, and hard pushes too.
_EVENTS = (rp.ActiveEvents.empty(), rp.ActiveEvents.COLLISION_EVENTS, rp.ActiveEvents.all_events())
#: A cube that lands on a corner resists with this fraction of its mass.
_LEAST_MASS_FRACTION = 0.25

_linvel, _angvel = attrgetter("linvel"), attrgetter("angvel")
_pair, _started = attrgetter("collider1.index", "collider2.index"), attrgetter("started")


class _Motion(NamedTuple):
    """A body as it was before the solve."""

    velocity: Vec3
    spin: Vec3
    swing: float  # the most speed that the spin gives a contact along its normal
    jolt: float  # the most that the solve then changed such a speed


_STILL = _Motion(ZERO, ZERO, 0.0, 0.0)


class Impacts:
    """Looks only at fast bodies: those with enough energy for a point to reach half the lowest impact speed.

    Their colliders report new contacts. Shapes that already touch can strike too, when one topples or hits
    the wall of the mesh that it rolls on: where that may be, they also report hard pushes.
    """

    def __init__(self, world: rp.PhysicsWorld, colliders: ColliderIndex, dt: float) -> None:
        self._world = world
        self._colliders = colliders
        self._dt = dt
        self._collector = rp.ChannelEventCollector()
        world.event_handler = self._collector  # type: ignore[assignment]  # the stub leaves this class out
        self._lowest_speed = math.inf
        self._balls: set[int] = set()  # by handle index
        self._event_speeds: set[float] = set()
        self._hollows: set[int] = set()
        self._mobility: dict[str, float] = {}  # the most speed² that a point can have per joule
        self._levers: dict[str, float] = {}
        self._awake: Sequence[LiveBody] = ()
        self._rows: dict[LiveBody, int] = {}
        self._raws: list[rp.RigidBody] = []
        self._least_energies = self._row_levers = np.empty(0)
        self._levels = np.empty(0, np.int8)
        self._is_any_fast = False
        self._velocities: list[rp.Vec3] = []
        self._spins: list[rp.Vec3] = []
        self._motions: dict[LiveBody, _Motion] = {}
        self._recent = RecentStrikes[tuple[int, int]]()

    def watch(self, body: LiveBody) -> None:
        """Takes in a new or changed body."""
        solids = body.solids
        for collider in solids:
            self._lowest_speed = min(self._lowest_speed, collider.model.surface.min_event_speed)
            self._event_speeds.add(collider.model.surface.min_event_speed)
            is_hollow = isinstance(collider.model.shape, Concave | Decomposed)
            (self._hollows.add if is_hollow else self._hollows.discard)(collider.handle.index)
            is_ball = isinstance(collider.model.shape, Sphere)
            (self._balls.add if is_ball else self._balls.discard)(collider.handle.index)
        if self._awake:
            self._follow(())
        model = body.model
        if model.type == "static":
            return
        centre = model.center_of_mass
        levers = (length(sub(c.local.position, centre)) + _lever_of(c.model.shape) for c in solids)
        lever = self._levers[body.id] = max(levers, default=0.0)
        moment = max(min(principal_axes(model.inertia)[0]), 1e-30)
        is_dynamic = model.type == "dynamic"
        self._mobility[body.id] = 2 * (1 / model.mass + lever**2 / moment) if is_dynamic else math.inf

    def forget(self, body: LiveBody) -> None:
        self._follow(())
        self._mobility.pop(body.id, None)
        self._levers.pop(body.id, None)

    def before_step(self, awake: Sequence[LiveBody], energies: NDArray[np.float64]) -> None:
        if awake is not self._awake:
            self._follow(awake)
        is_fast = energies >= self._least_energies
        levels = is_fast.view(np.int8)
        self._is_any_fast = bool(np.count_nonzero(is_fast))
        if self._is_any_fast:
            self._velocities, self._spins = list(map(_linvel, self._raws)), list(map(_angvel, self._raws))
            swings = np.fromiter(map(rp.Vec3.norm, self._spins), np.float64) * self._row_levers
            levels <<= True if self._hollows else swings >= self._lowest_speed / 2
        for row in (levels != self._levels).nonzero()[0].tolist():
            self._report(awake[row], levels[row])
        self._levels = levels

    def after_step(self) -> list[EngineEvent]:
        collector = self._collector
        pairs = self._new_pairs()
        pushed = map(_pair, collector.drain_contact_force_events())
        self._motions.clear()
        if not self._hollows and len(self._event_speeds) == 1:  # `_can_strike_again`, but quicker
            pairs.update(filter(self._balls.isdisjoint, pushed))
        elif self._is_any_fast:
            pairs.update(filter(self._can_strike_again, pushed))
        self._recent.advance(self._dt)
        if not self._is_any_fast:
            return []
        impacts = []
        for pair in sorted(pairs):
            a, b = self._colliders[pair[0]], self._colliders[pair[1]]
            lowest = min(a.model.surface.min_event_speed, b.model.surface.min_event_speed) * ROUNDING
            speed = self._approach(a, b, lowest)
            if speed >= max(lowest, LEAST_SPEED) and self._recent.strike(pair):
                impacts.append(_impact(a, b, speed))
        return impacts

    def _new_pairs(self) -> set[tuple[int, int]]:
        return set(map(_pair, filter(_started, self._collector.drain_collision_events())))

    def _can_strike_again(self, pair: tuple[int, int]) -> bool:
        """For shapes that already touch. The reports cover more pairs, depending on the rest of the scene."""
        if not self._hollows.isdisjoint(pair):
            return True
        if not self._balls.isdisjoint(pair):  # it meets a convex shape at one point
            return False
        a, b = self._colliders[pair[0]], self._colliders[pair[1]]
        lowest = min(a.model.surface.min_event_speed, b.model.surface.min_event_speed)
        return max(self._motion(a.body).swing, self._motion(b.body).swing) >= lowest / 2

    def _follow(self, awake: Sequence[LiveBody]) -> None:
        fast = {self._awake[row]: self._levels[row] for row in np.flatnonzero(self._levels).tolist()}
        self._awake = awake
        self._rows = {body: row for row, body in enumerate(awake)}
        self._raws = [body.raw for body in awake]
        mobilities = np.array([self._mobility[body.id] for body in awake])
        self._least_energies = self._lowest_speed**2 / 4 / mobilities
        self._row_levers = np.array([self._levers[body.id] for body in awake])
        self._levels = np.array([fast.get(body, 0) for body in awake], np.int8)
        for body in fast.keys() - self._rows.keys():
            self._report(body, 0)

    def _report(self, body: LiveBody, level: int) -> None:
        push = _LEAST_MASS_FRACTION * body.model.mass * self._lowest_speed / self._dt
        for collider in body.solids:
            collider.raw.active_events = _EVENTS[level]
            collider.raw.contact_force_event_threshold = push

    def _motion(self, body: LiveBody) -> _Motion:
        if known := self._motions.get(body):
            return known
        row, raw = self._rows.get(body), body.raw
        if body.model.type == "static":
            return _STILL
        velocity, spin = now = raw.linvel.to_tuple(), raw.angvel.to_tuple()
        if body.model.type == "dynamic":  # the others' velocities are known only once the step has begun
            velocity = ZERO if row is None else self._velocities[row].to_tuple()
            spin = ZERO if row is None else self._spins[row].to_tuple()
        lever = self._levers[body.id]
        jolt = math.dist(velocity, now[0]) + math.dist(spin, now[1]) * lever
        known = self._motions[body] = _Motion(velocity, spin, math.hypot(*spin) * lever, jolt)
        return known

    def _approach(self, a: LiveCollider, b: LiveCollider, lowest: float) -> float:
        """How fast the two closed, at the fastest point that then pushed; 0 if below `lowest`."""
        first, second = self._motion(a.body), self._motion(b.body)
        swing = first.swing + second.swing
        if (
            first.jolt + second.jolt < lowest / 2
            or math.dist(first.velocity, second.velocity) + swing < lowest
        ):
            return 0.0
        pair = self._world.narrow_phase.contact_pair(a.handle, b.handle)
        if pair is None or not pair.total_impulse_magnitude():
            return 0.0
        fastest, relative = 0.0, sub(first.velocity, second.velocity)
        for manifold in pair.manifolds:
            closing = dot(relative, manifold.data.normal.to_tuple())
            if closing + swing < lowest:
                continue
            points = [point for point in manifold.points if point.impulse > 0]
            if not points:  # a mesh reports no impulses point by point
                within = PREDICTION + (closing + swing) * self._dt
                points = [point for point in manifold.points if point.dist <= within]
            speeds = [closing] * len(points)
            if first.swing and points:
                speeds = _with_spin(speeds, a, first.spin, manifold.local_n1, [p.local_p1 for p in points])
            if second.swing and points and max(speeds) + second.swing >= lowest:
                speeds = _with_spin(speeds, b, second.spin, manifold.local_n2, [p.local_p2 for p in points])
            fastest = max([fastest, *speeds])
        return fastest if fastest >= lowest else 0.0


def _with_spin(
    speeds: list[float], collider: LiveCollider, spin: Vec3, normal: rp.Vec3, points: list[rp.Point3]
) -> list[float]:
    """Adds how fast `spin` moves each point along the normal. Local axes cancel the step's rotation."""
    lever = cross(normal.to_tuple(), rotate(conjugate(collider.raw.rotation.to_tuple()), spin))
    centre = collider.body.model.center_of_mass
    at_centre = dot(lever, centre if collider.local is IDENTITY else collider.local.local(centre))
    return [
        speed + dot(lever, point.to_tuple()) - at_centre for speed, point in zip(speeds, points, strict=True)
    ]


def _lever_of(shape: Shape) -> float:
    """How far from the shape's centre the line of a contact's normal can pass."""
    if isinstance(shape, Sphere):
        return 0.0
    return shape.half_segment if isinstance(shape, Capsule) else bounding_radius(shape)


def _impact(a: LiveCollider, b: LiveCollider, speed: float) -> EngineEvent:
    """A dynamic collider is named first; of two, the one that was added first."""
    a, b = sorted((a, b), key=lambda collider: (collider.body.model.type != "dynamic", collider.handle.index))
    return EngineEvent("impact", a.id, b.id, speed)
