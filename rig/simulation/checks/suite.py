"""All the checks of a stage, and what a save keeps of them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rig.geometry.vectors import Y_AXIS, normalized, rotate, scaled
from rig.model.checks import Check, Parts, checks_of
from rig.model.components import EXPECT
from rig.simulation.checks.conditions import Sighting, Step
from rig.simulation.checks.trials import Trial
from rig.simulation.results import CheckResult
from rig.simulation.running import jumped_in
from rig.simulation.stage import Stage

Record = Mapping[str, Any]


class Checks:
    """Make it before the first step, and call `after_step` after each. `results` can be had at any time."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._revision = -1
        saved = stage.restored_state.get("checks")
        records = [each for each in saved if isinstance(each, dict)] if isinstance(saved, list) else []
        by_key = {_key(record.get("entity"), record.get("check")): record for record in records}
        nodes = [
            *stage.model.having(EXPECT),
            *(n for n in stage.gone.values() if n.id not in stage.model.nodes),
        ]
        self._trials = [
            self._trial(check, by_key.get(_key(node.id, check.fields), {}))
            for node in nodes
            for check in checks_of(node)
        ]
        self._open = [trial for trial in self._trials if trial.result is None]
        self._last_time = stage.time
        if self._open:
            stage.world.solve_listeners.append(self._after_solve)
            self._judge(Step(stage.time, stage.time, ()))

    @property
    def latest_time(self) -> float:
        """The latest that an undecided check names."""
        return max((trial.check.latest_time for trial in self._open), default=0.0)

    def after_step(self) -> None:
        if self._open:
            self._judge(Step(self._last_time, self._stage.time, jumped_in(self._stage)))
        self._last_time = self._stage.time

    def results(self, early_end: str | None = None) -> list[CheckResult]:
        """The verdicts if the run ends now. `early_end` says why it could not go on."""
        return [trial.verdict_at_end(early_end) for trial in self._trials]

    def state(self) -> list[Record]:
        """For the `checks` of a save: each verdict that stands, and what the open checks have seen."""
        return [_record(trial) for trial in self._trials]

    def _trial(self, check: Check, record: Record) -> Trial:
        stage, id = self._stage, check.node.id
        up = rotate(stage.pose_of(id).rotation, Y_AXIS) if id in stage.nodes else Y_AXIS
        saved_up = _numbers(record.get("up"), 3)
        trial = Trial(check, stage, normalized(scaled(saved_up, 1.0)) if saved_up else up)
        trial.was_evaluated = record.get("evaluated") is True
        if isinstance(record.get("passed"), bool) and isinstance(record.get("message"), str):
            time = _numbers([record.get("time")], 1)
            trial.restore(record["passed"], record["message"], time[0] if time else None)
        elif (nearest := _numbers(record.get("nearest"), 3, 5)) and check.timing == "by":
            trial.nearest = Sighting(nearest[0], False, tuple(nearest[2:]), nearest[1])
        return trial

    def _follow(self) -> None:
        stage = self._stage
        if stage.revision == self._revision:
            return
        self._revision = stage.revision
        parts = Parts(stage.nodes, stage.colliders)
        for trial in self._open:
            if trial.is_present:
                trial.condition.follow(parts)
            else:
                trial.lose_entity(self._last_time)
        self._open = [trial for trial in self._open if trial.result is None]

    def _after_solve(self) -> None:
        if self._open:
            self._follow()
            jumped = jumped_in(self._stage)
            for trial in self._open:
                trial.condition.after_solve(jumped)

    def _judge(self, step: Step) -> None:
        self._follow()
        for trial in self._open:
            trial.after_step(step)
        self._open = [trial for trial in self._open if trial.result is None]


def _key(entity: Any, fields: Any) -> str:
    """A saved record counts only for the very check that it was made for."""
    return json.dumps([entity, fields], sort_keys=True)


def _record(trial: Trial) -> Record:
    record: dict[str, Any] = {"entity": trial.check.node.id, "check": trial.check.fields}
    if result := trial.result:
        return record | {"passed": result.passed, "message": result.message, "time": result.time}
    record["evaluated"] = trial.was_evaluated
    if trial.check.fields.get("property") == "tiltDegrees":
        record["up"] = list(trial.start_up)
    if (nearest := trial.nearest) and _numbers(seen := [nearest.time, nearest.miss, *nearest.value], 3, 5):
        record["nearest"] = seen
    return record


def _numbers(value: Any, *lengths: int) -> Sequence[float] | None:
    """`value` if it is a list of so many everyday numbers. A save may have been edited."""
    is_list = isinstance(value, list) and len(value) in lengths
    return value if is_list and all(type(n) in (int, float) and abs(n) < 1e30 for n in value) else None
