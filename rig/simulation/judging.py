"""Runs a stage to its end, with its checks and its watches."""  # TRANSITION

from collections.abc import Sequence
from dataclasses import replace

from rig.engine.conversions import SolverError
from rig.simulation.checks.suite import Checks
from rig.simulation.monitors.failures import run_failure as run_failure
from rig.simulation.monitors.suite import Watches
from rig.simulation.results import Event, Run
from rig.simulation.running import DEFAULT_SECONDS, Observer, advance, steps_in, with_state
from rig.simulation.stage import Stage


class Judges:
    """The first observer of a run. Without `seconds`, that lasts until all that the scene names is due."""

    def __init__(self, stage: Stage, seconds: float | None) -> None:
        self.stage = stage
        self.checks = Checks(stage)
        self._watches = Watches(stage)
        latest = max(self.checks.latest_time, stage.latest_action_time) - stage.start_time
        self.seconds = max(DEFAULT_SECONDS, latest) if seconds is None else seconds
        self.early_end: str | None = None  # why the run could not go on

    def run(self, run: Run, observers: Sequence[Observer]) -> Run:
        """`run`, filled in; its new findings and checks are not located. The caller finishes `observers`."""
        stage, findings = self.stage, list(run.findings)
        events: list[Event] = []
        try:
            advance(stage, steps_in(self.seconds, stage.step_seconds), [self, *observers], events)
        except SolverError as error:
            findings.append(run_failure(str(error), stage.time))
            self.early_end = "the run failed"
        if stage.exploded:
            self.early_end = f'"{stage.exploded[0]}" exploded'
        findings += [*stage.world.joints.findings, *stage.findings, *self._watches.findings()]
        checks = self.checks.results(self.early_end)
        return replace(with_state(run, stage, events), findings=tuple(findings), checks=tuple(checks))

    def start(self, stage: Stage, steps: int) -> None:
        """Checks and watches have already looked at the starting state."""

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        if not stage.exploded:
            self.checks.after_step()
            self._watches.after_step()

    def finish(self, stage: Stage, run: Run) -> None:
        """There are no files to write."""
