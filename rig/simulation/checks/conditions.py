"""Conditions on numbers and states: what each saw during the last step, and the words for that."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rig.geometry.vectors import Vec3, length
from rig.model.checks import Check, Parts
from rig.simulation.checks.gauges import gauge_for
from rig.simulation.checks.regions import Value, blend, telling_shares
from rig.simulation.rest import REST_SECONDS, REST_SPEED, REST_SPIN
from rig.simulation.stage import Stage
from rig.text import number_text


class Sighting(NamedTuple):
    """Whether a condition held at one time. `value` and `miss` are those of a number."""

    time: float
    holds: bool
    value: Value = ()
    miss: float = math.inf
    target: str = ""


def time_text(time: float) -> str:
    return f"{round(time, 3):.10g} s"


@dataclass(frozen=True, slots=True)
class Step:
    """The step that has just ended. At the start of a run it has no length."""

    start: float
    end: float
    jumped: Collection[str]  # the bodies and colliders that got to their place by no path


class Condition:
    """`ask` completes "<subject> must ..." and "<subject> must never ..."."""

    ask: str

    def __init__(self, check: Check, stage: Stage) -> None:
        self._id, self._fields, self._stage = check.node.id, check.fields, stage
        self.subject = f'"{self._id}"'

    def absentee(self) -> str | None:
        """What the condition needs and the stage lacks now, apart from its own entity."""
        return None

    def follow(self, parts: Parts) -> None:
        """Called at the start, and whenever entities have come or gone."""

    def after_solve(self, jumped: Collection[str]) -> None:
        """Called after each of the solver's steps, of which a step may have several."""

    def after_step(self, step: Step) -> None:
        self._step = step

    def sightings(self, start: float, end: float, wanted: bool) -> Iterator[Sighting]:
        """Between two times within the last step. If `holds` was ever as `wanted`, one of them shows it."""
        raise NotImplementedError

    def report(self, sighting: Sighting) -> str:
        """What happened, to be asked at once."""
        raise NotImplementedError

    def closest(self, nearest: Sighting | None) -> str:
        """How near it came to holding; `nearest` is the sighting with the least miss."""
        return ""


class Measured(Condition):
    """`property` and `distanceTo`. Between two readings a value moves in a straight line, or jumps."""

    def __init__(self, check: Check, stage: Stage, start_up: Vec3) -> None:
        super().__init__(check, stage)
        self._gauge = gauge_for(check, stage, start_up)
        self.subject, self.ask = f"{self._gauge.name} of {self.subject}", f"be {self._gauge.wanted}"
        self._ids = [self._id, *filter(None, [check.fields.get("distanceTo")])]
        if len(self._ids) > 1:
            self.subject = f'the distance from "{self._id}" to "{self._ids[1]}"'
        self._is_about_joint = check.is_about_joint
        self._is_solved = False  # whether the solver moves it, so that there is more to see within a step
        self._within: list[Value] = []
        self._path: list[Value] = []  # evenly spaced over the last step
        self._change: Value | None = None
        self._steady: list[bool] = []  # for each leg of the path

    def absentee(self) -> str | None:
        return next((f'"{id}"' for id in self._ids if id not in self._stage.nodes), None)

    def follow(self, parts: Parts) -> None:
        bodies = (self._stage.bodies.get(self._stage.owners.get(id) or "") for id in self._ids)
        is_dynamic = any(body and body.type == "dynamic" for body in bodies)
        self._is_solved = is_dynamic and not self._is_about_joint and not self.absentee()

    def after_solve(self, jumped: Collection[str]) -> None:
        if self._is_solved:
            self._within.append(self._gauge.read())

    def after_step(self, step: Step) -> None:
        self._step, within, self._within = step, self._within, []
        if self.absentee():
            self._path = []
            return
        readings = [*within[:-1], self._gauge.read()]
        self._path = [self._path[-1] if self._path else readings[0], *readings]
        self._steady = [self._is_steady(a, b) for a, b in pairwise(self._path)]
        if step.jumped and any(
            name in step.jumped for id in self._ids for name in (id, self._stage.owners[id])
        ):
            self._steady[0] = False

    def sightings(self, start: float, end: float, wanted: bool) -> Iterator[Sighting]:
        region, step = self._gauge.region, self._step
        leg = (step.end - step.start) / max(len(self._path) - 1, 1)
        for number, (a, b) in enumerate(pairwise(self._path)):
            time = step.start + number * leg
            low, high = (max((start - time) / leg, 0.0), min((end - time) / leg, 1.0)) if leg else (1.0, 1.0)
            if low > high + 1e-6 or high <= 1e-6:
                continue
            shares = [high]
            if not self._steady[number]:
                a = b
            elif a != b:
                shares += [share for share in telling_shares(region, a, b) if low < share < high]
                shares += [low] * (0 < low < high)
            for share in shares:
                value = blend(a, b, share)
                miss = region.miss(value)
                yield Sighting(time + share * leg, miss <= 0, value, miss)

    def report(self, sighting: Sighting) -> str:
        return f"it was {self._gauge.text(sighting.value)} at {time_text(sighting.time)}"

    def closest(self, nearest: Sighting | None) -> str:
        if nearest is None or not nearest.value:
            return ""
        return f"the closest it came was {self._gauge.text(nearest.value)} at {time_text(nearest.time)}"

    def _is_steady(self, start: Value, end: Value) -> bool:
        """Whether the value passed through all those between. A rate did if it changed as it did before."""
        if self._gauge.kind != "rate":
            return self._gauge.kind == "place" or math.dist(start, end) < 180
        before, self._change = self._change, tuple(b - a for a, b in zip(start, end, strict=True))
        return before is not None and math.dist(before, self._change) <= math.hypot(*self._change) / 2


class Resting(Condition):
    def __init__(self, check: Check, stage: Stage) -> None:
        super().__init__(check, stage)
        self.ask = "be at rest" if self._fields["resting"] else "be moving"

    def sightings(self, start: float, end: float, wanted: bool) -> Iterator[Sighting]:
        yield Sighting(self._step.end, (self._since() is not None) == self._fields["resting"])

    def report(self, sighting: Sighting) -> str:
        when, since = f"at {time_text(sighting.time)}", self._since()
        if since is not None:
            return f"{when} it had been at rest since {time_text(since)}"
        body = self._stage.world.bodies[self._stage.owners[self._id] or self._id]
        speed = self._stage.model.unit.speed_text(round(length(body.velocity), 6))
        spin = number_text(round(math.degrees(length(body.angular_velocity)), 3))
        if length(body.velocity) < REST_SPEED and length(body.angular_velocity) < REST_SPIN:
            return f"{when} it was still, but had not been for {REST_SECONDS} s"
        return f"{when} it was moving at {speed} and turning at {spin}°/s"

    def closest(self, nearest: Sighting | None) -> str:
        return self.report(Sighting(self._step.end, False)) if self._id in self._stage.nodes else ""

    def _since(self) -> float | None:
        body = self._stage.world.bodies[self._stage.owners[self._id] or self._id]
        return self._stage.rest.since(body, self._step.end)


class Broken(Condition):
    def __init__(self, check: Check, stage: Stage) -> None:
        super().__init__(check, stage)
        self.ask = "be broken" if self._fields["broken"] else "be unbroken"
        self._broke_at: float | None = None

    def after_step(self, step: Step) -> None:
        self._step = step
        if self._broke_at is None and self._stage.world.joints.state(self._id).broken:
            self._broke_at = step.end

    def sightings(self, start: float, end: float, wanted: bool) -> Iterator[Sighting]:
        yield Sighting(self._step.end, (self._broke_at is not None) == self._fields["broken"])

    def report(self, sighting: Sighting) -> str:
        if self._broke_at is None:
            return f"it still held at {time_text(sighting.time)}"
        return f"it broke at {time_text(self._broke_at)}"

    def closest(self, nearest: Sighting | None) -> str:
        return self.report(Sighting(self._step.end, False))
