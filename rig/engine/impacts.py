"""Finds impacts, and the speed at which the two surfaces approached."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.events import Happening
from rig.engine.tuning import PREDICTION
from rig.model.inertia import principal
from rig.model.reach import reach_of
from rig.model.vectors import length, sub

_REPORTING = rp.ActiveEvents.all_events()
_SILENT = rp.ActiveEvents.empty()
_STILL = rp.Vec3.zeros()
#: A cube that lands on a corner resists with this share of its mass.
_LEAST_MASS_SHARE = 0.25
#: Lets a contact at exactly the lowest speed count, despite 32-bit rounding.
_ROUNDING = 1 - 1e-6
#: The solver can take a few of its steps to stop a body; within this time (s) that is one impact.
_ONE_BLOW = 0.02

_linvel, _angvel = attrgetter("linvel"), attrgetter("angvel")


class Impacts:
    """Looks only at lively bodies, with the energy for some point to reach half the lowest impact speed.

    Their colliders report new contacts, and also hard pushes, since a ball may hit the wall of the very mesh
    that it rolls on.
    """

    def __init__(self, world: rp.PhysicsWorld, colliders: Mapping[int, LiveCollider], dt: float) -> None:
        self._world = world
        self._colliders = colliders  # by handle index
        self._dt = dt
        self._collector = rp.ChannelEventCollector()
        world.event_handler = self._collector  # type: ignore[assignment]  # the stub leaves this class out
        self._lowest_speed = math.inf
        self._solids: dict[str, list[LiveCollider]] = {}
        self._mobility: dict[str, float] = {}  # the most speed² that a point can have per joule
        self._reaches: dict[str, float] = {}
        self._awake: Sequence[LiveBody] = ()
        self._rows: dict[LiveBody, int] = {}
        self._raws: list[rp.RigidBody] = []
        self._mobilities = np.empty(0)
        self._lively: set[int] = set()
        self._velocities: list[rp.Vec3] = []
        self._spins: list[rp.Vec3] = []
        self._time = 0.0
        self._recent: dict[tuple[int, int], float] = {}  # when each pair last struck

    def watch(self, body: LiveBody, colliders: Iterable[LiveCollider]) -> None:
        """Takes in a new or changed body."""
        solids = [collider for collider in colliders if not collider.model.sensor]
        for collider in solids:
            self._lowest_speed = min(self._lowest_speed, collider.model.surface.min_event_speed)
        model = body.model
        if model.type == "static":
            return
        self._solids[body.id] = solids
        centre = model.center_of_mass
        reaches = (length(sub(c.local.position, centre)) + reach_of(c.model.shape) for c in solids)
        reach = self._reaches[body.id] = max(reaches, default=0.0)
        moment = max(min(principal(model.inertia)[0]), 1e-30)
        is_dynamic = model.type == "dynamic"
        self._mobility[body.id] = 2 * (1 / model.mass + reach**2 / moment) if is_dynamic else math.inf
        self._follow(())

    def forget(self, body: LiveBody) -> None:
        self._follow(())
        for table in (self._solids, self._mobility, self._reaches):
            table.pop(body.id, None)

    def before_step(self, awake: Sequence[LiveBody], energies: NDArray[np.float64]) -> None:
        if awake is not self._awake:
            self._follow(awake)
        raws = self._raws
        lively = set(
            np.flatnonzero((energies + 1e-300) * self._mobilities >= self._lowest_speed**2 / 4).tolist()
        )
        for row in lively ^ self._lively:
            self._report(awake[row], row in lively)
        self._lively = lively
        if lively:
            self._velocities, self._spins = list(map(_linvel, raws)), list(map(_angvel, raws))

    def after_step(self) -> list[Happening]:
        collector = self._collector
        pairs = {
            (e.collider1.index, e.collider2.index) for e in collector.drain_collision_events() if e.started
        }
        pairs.update((e.collider1.index, e.collider2.index) for e in collector.drain_contact_force_events())
        impacts = []
        self._time += self._dt
        if self._recent:
            since = self._time - max(_ONE_BLOW, 1.5 * self._dt)
            self._recent = {pair: time for pair, time in self._recent.items() if time > since}
        for pair in sorted(pairs) if self._lively else ():
            a, b = self._colliders[pair[0]], self._colliders[pair[1]]
            lowest = min(a.model.surface.min_event_speed, b.model.surface.min_event_speed) * _ROUNDING
            speed = self._approach(a, b, lowest)
            if speed >= max(lowest, 1e-3):
                if pair not in self._recent:
                    impacts.append(_impact(a, b, speed))
                self._recent[pair] = self._time
        return impacts

    def _follow(self, awake: Sequence[LiveBody]) -> None:
        lively = [self._awake[row] for row in self._lively]
        self._awake = awake
        self._rows = {body: row for row, body in enumerate(awake)}
        self._raws = [body.raw for body in awake]
        self._mobilities = np.array([self._mobility[body.id] for body in awake])
        self._lively = {self._rows[body] for body in lively if body in self._rows}
        for body in lively:
            if body not in self._rows:
                self._report(body, False)

    def _report(self, body: LiveBody, on: bool) -> None:
        push = _LEAST_MASS_SHARE * body.model.mass * self._lowest_speed / self._dt
        for collider in self._solids[body.id]:
            collider.raw.active_events = _REPORTING if on else _SILENT
            collider.raw.contact_force_event_threshold = push

    def _motion(self, body: LiveBody) -> tuple[rp.Vec3, rp.Vec3, float]:
        """Velocity, spin and the most speed that the spin gives any point, as they were before the solve."""
        row = self._rows.get(body)
        if row is None:
            return _STILL, _STILL, 0.0
        if body.model.type == "dynamic":
            velocity, spin = self._velocities[row], self._spins[row]
        else:
            velocity, spin = body.raw.linvel, body.raw.angvel  # known only once the step has begun
        return velocity, spin, spin.norm() * self._reaches[body.id]

    def _approach(self, a: LiveCollider, b: LiveCollider, lowest: float) -> float:
        """How fast the two closed, at the fastest point that then pushed; 0 if below `lowest`."""
        velocity_a, spin_a, swing_a = self._motion(a.body)
        velocity_b, spin_b, swing_b = self._motion(b.body)
        relative = velocity_a - velocity_b
        if relative.norm() + swing_a + swing_b < lowest:
            return 0.0
        pair = self._world.narrow_phase.contact_pair(a.handle, b.handle)
        if pair is None or not pair.total_impulse_magnitude():
            return 0.0
        fastest = 0.0
        for manifold in pair.manifolds:
            closing = relative.dot(manifold.data.normal)
            if closing + swing_a + swing_b < lowest:
                continue
            points = [point for point in manifold.points if point.impulse > 0]
            if not points:  # a mesh reports no impulses point by point
                within = PREDICTION + (closing + swing_a + swing_b) * self._dt
                points = [point for point in manifold.points if point.dist <= within]
            if not points:
                continue
            speeds_a = _spin_speeds(a, spin_a, manifold.local_n1, [point.local_p1 for point in points])
            speeds_b = _spin_speeds(b, spin_b, manifold.local_n2, [point.local_p2 for point in points])
            fastest = max(fastest, closing + max(map(float.__add__, speeds_a, speeds_b)))
        return fastest


def _spin_speeds(
    collider: LiveCollider, spin: rp.Vec3, normal: rp.Vec3, points: list[rp.Point3]
) -> list[float]:
    """How fast `spin` moves each point along the normal. Working locally cancels the step's own turn."""
    if spin is _STILL:
        return [0.0] * len(points)
    to_local = collider.raw.position.inverse()
    lever = normal.cross(to_local.transform_vector(spin))
    at_centre = lever.dot(to_local.transform_point(collider.body.raw.center_of_mass))
    return [lever.dot(point) - at_centre for point in points]


def _impact(a: LiveCollider, b: LiveCollider, speed: float) -> Happening:
    """A dynamic collider is named first; of two, the one that was added first."""
    a, b = sorted((a, b), key=lambda collider: (collider.body.model.type != "dynamic", collider.handle.index))
    return Happening("impact", a.id, b.id, speed)
