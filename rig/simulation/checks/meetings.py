"""Conditions on shapes: `touches` and `overlaps`."""

from collections.abc import Collection, Iterator
from functools import partial

from rig.engine.collision.touching import Approach, Meetings, Touch
from rig.model.checks import Check, Parts, target_text
from rig.simulation.checks.conditions import Condition, Sighting, Step, time_text
from rig.simulation.stage import Stage


class Met(Condition):
    def __init__(self, check: Check, stage: Stage) -> None:
        super().__init__(check, stage)
        self._target = check.fields[check.condition]
        self._sensing = check.condition == "overlaps"
        self._minds_distance = check.timing == "by"
        self.ask = f"{'overlap' if self._sensing else 'touch'} {target_text(self._target)}"
        self._meetings = Meetings(stage.world, sensing=self._sensing)
        self._looks: list[list[Touch]] = []
        self._spans: list[tuple[float, float, str]] = []  # the times of the last step's touches
        self._last_met: float | None = None

    def absentee(self) -> str | None:
        return None if self._meetings.has_both_sides else target_text(self._target)

    def follow(self, parts: Parts) -> None:
        own, targets = parts.surfaces(self._id), parts.surfaces(self._target)
        if self._sensing and (sensors := parts.sensors(self._target)):
            targets = sensors
        elif self._sensing:  # the check is on the sensor, and names what enters
            own = parts.sensors(self._id)
            targets = targets if own else []
        if holder := parts.holder_of(self._id, self._stage.owners[self._id]):
            self._meetings.follow_point(self._id, holder, partial(self._stage.pose_of, self._id))
        self._meetings.follow(own, targets)

    def after_solve(self, jumped: Collection[str]) -> None:
        self._looks.append(self._meetings.look(() if self._looks else jumped))

    def after_step(self, step: Step) -> None:
        self._step, looks, self._looks = step, self._looks or [self._meetings.look(step.jumped)], []
        leg = (step.end - step.start) / len(looks)
        self._spans = [
            (step.start + (number + first) * leg, step.start + (number + last) * leg, target)
            for number, touches in enumerate(looks)
            for first, last, target in touches
        ]
        if self._spans:
            self._last_met = step.end
        if self._minds_distance:
            self._meetings.note_distance(step.end, step.jumped)

    def sightings(self, start: float, end: float, wanted: bool) -> Iterator[Sighting]:
        """A touch at any time in a step counts for that step, unless it is the touch that is looked for."""
        spans = [
            span for span in self._spans if not wanted or (span[0] <= end + 1e-9 and span[1] >= start - 1e-9)
        ]
        if spans:
            first, _, target = min(spans)
            yield Sighting(max(first, start) if wanted else end, True, target=target)
        else:
            yield Sighting(end, False)

    def report(self, sighting: Sighting) -> str:
        when = f"at {time_text(sighting.time)}"
        if sighting.holds:
            verb = "overlapped" if self._sensing else "touched"
            return f'it {verb} "{sighting.target}" {when}'
        now = self._meetings.gap(sighting.time)
        if now is None:
            return self._why_not()
        ever = f", and last met it at {time_text(self._last_met)}" if self._last_met is not None else ""
        return f"it was {self._approach_text(now)}{ever}"

    def closest(self, nearest: Sighting | None) -> str:
        approach = self._meetings.closest()
        return f"the closest it came was {self._approach_text(approach)}" if approach else self._why_not()

    def _approach_text(self, approach: Approach) -> str:
        gap = self._stage.model.unit.length_text(round(approach.gap, 6))
        return f'{gap} from "{approach.target}" at {time_text(approach.time)}'

    def _why_not(self) -> str:
        is_masked = self._meetings.has_both_sides and self._meetings.is_masked
        return "layers and masks keep the sensor from seeing it" if is_masked else ""
