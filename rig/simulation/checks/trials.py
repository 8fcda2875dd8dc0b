"""One check on its way to a verdict: its timing, applied to what its condition sees."""

import math
from dataclasses import replace

from rig.geometry.vectors import Vec3
from rig.model.checks import Check
from rig.simulation.checks.conditions import Broken, Condition, Measured, Resting, Sighting, Step, time_text
from rig.simulation.checks.meetings import Met
from rig.simulation.results import CheckResult
from rig.simulation.running import STEP_SLACK
from rig.simulation.stage import Stage


class Trial:
    """Only what was seen to hold passes: a time that is not reached, or a missing entity, fails."""

    def __init__(self, check: Check, stage: Stage, start_up: Vec3) -> None:
        self.check, self.start_up, self._stage = check, start_up, stage
        self.condition = _condition_for(check, stage, start_up)
        self._timing, fields = check.timing, check.fields
        self._opens: float = fields.get("at", fields.get("after", 0.0))
        self._closes: float = fields.get("at", fields.get("by", fields.get("until", math.inf)))
        self._slack = stage.step_seconds * STEP_SLACK
        self.result: CheckResult | None = None  # once nothing can change it
        self.was_evaluated = False
        self.nearest: Sighting | None = None
        self._absentee: str | None = None

    @property
    def is_present(self) -> bool:
        id, stage = self.check.node.id, self._stage
        needs_joint = self.check.is_about_joint or "broken" in self.check.fields
        return id in (stage.joints if needs_joint else stage.nodes)

    def after_step(self, step: Step) -> None:
        """The entity must be present."""
        self.condition.after_step(step)
        if self._timing is None or step.end < self._opens - self._slack:
            return
        if step.start > self._closes + self._slack:
            self.result = self._verdict(False, f"the run starts later, at {time_text(step.start)}", None)
            return
        is_last = step.end >= self._closes - self._slack
        start = step.end if self._opens > step.end - self._slack else max(self._opens, step.start)
        end = self._closes if self._closes < step.end - self._slack else step.end
        self.result = self._judge(start, end) or (self._at_close(end) if is_last else None)

    def restore(self, passed: bool, message: str, time: float | None) -> None:
        self.result = replace(self._verdict(passed, "", time), message=message)

    def lose_entity(self, time: float) -> None:
        self.result = self._verdict(False, self._with_closest(f"it was gone at {time_text(time)}"), time)

    def verdict_at_end(self, early_end: str | None) -> CheckResult:
        """Changes nothing, so the run can go on. `early_end` says why the run could not."""
        if self.result:
            return self.result
        now = self._stage.time
        if early_end:
            return self._verdict(False, f"{early_end} at {time_text(now)}, before this was decided", None)
        if self._timing is None:
            return self._at(now)
        if now < self._opens - self._slack or math.isfinite(self._closes):
            ended = f"the run ended at {time_text(now)}, before that time"
            return self._verdict(False, self._with_closest(ended), None)
        return self._at_close(now)

    def _judge(self, start: float, end: float) -> CheckResult | None:
        if self._timing == "at":
            return self._at(end)
        self._absentee = self.condition.absentee()
        if self._absentee:
            return self._missing(end) if self._timing == "always" else None
        self.was_evaluated = True
        wanted = self._timing != "always"
        for sighting in self.condition.sightings(start, end, wanted):
            if sighting.holds == wanted and (self._timing != "by" or sighting.time <= end + 1e-9):
                return self._verdict(self._timing == "by", self.condition.report(sighting), sighting.time)
            if self.nearest is None or sighting.miss < self.nearest.miss:
                self.nearest = sighting
        return None

    def _at(self, time: float) -> CheckResult:
        if self.condition.absentee():
            return self._missing(time)
        sighting = next(self.condition.sightings(time, time, False))
        return self._verdict(sighting.holds, self.condition.report(sighting), time)

    def _at_close(self, time: float) -> CheckResult:
        if not self.was_evaluated:
            return self._verdict(False, f"{self._absentee} was not there at any time that counts", time)
        if self._timing == "by":
            return self._verdict(False, self.condition.closest(self.nearest) or "it never did", time)
        return self._verdict(True, "", time)

    def _missing(self, time: float) -> CheckResult:
        return self._verdict(False, f"{self.condition.absentee()} was not there at {time_text(time)}", time)

    def _with_closest(self, reason: str) -> str:
        closest = self.condition.closest(self.nearest) if self._timing == "by" and self.was_evaluated else ""
        return f"{reason}; {closest}" if closest else reason

    def _verdict(self, passed: bool, outcome: str, time: float | None) -> CheckResult:
        check, statement = self.check, self._statement()
        message = f"{statement}{': ' if passed else ', but '}{outcome}" if outcome else statement
        result = CheckResult(check.node.id, check.fields.get("name"), passed, message, statement=statement)
        return replace(result, time=time and round(time, 9), pointer=check.pointer())

    def _statement(self) -> str:
        fields, timing = self.check.fields, self._timing
        adverb = f"{timing} " if timing in ("always", "never") else ""
        words = {"at": "at", "by": "by", "after": "from", "until": "until"}
        when = "".join(f" {word} {fields[key]:.10g} s" for key, word in words.items() if key in fields)
        return (
            f"{self.condition.subject} must {adverb}{self.condition.ask}{when if timing else ' at the end'}"
        )


def _condition_for(check: Check, stage: Stage, start_up: Vec3) -> Condition:
    if check.condition in ("property", "distanceTo"):
        return Measured(check, stage, start_up)
    return {"resting": Resting, "broken": Broken}.get(check.condition, Met)(check, stage)
