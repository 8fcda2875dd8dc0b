"""The one step loop: the systems, then the checks, the monitors and the observers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rig.document.document import Document
from rig.document.entity import Fields
from rig.engine.conversions import SolverError
from rig.findings import Finding
from rig.geometry.vectors import Pose
from rig.model.components import ACTUATOR
from rig.model.model import Model
from rig.model.properties import find_property
from rig.simulation.changes import change
from rig.simulation.checks.suite import Checks
from rig.simulation.monitors.failures import run_failure
from rig.simulation.monitors.suite import Watches
from rig.simulation.probing import sensed_with
from rig.simulation.readings import body_state
from rig.simulation.results import BodyState, Event, Run
from rig.simulation.running import DEFAULT_SECONDS as DEFAULT_SECONDS
from rig.simulation.running import Observer as Observer
from rig.simulation.running import steps_in as steps_in
from rig.simulation.running import with_state
from rig.simulation.stage import Stage


class StepLoop:
    def __init__(
        self,
        model: Model,
        step_seconds: float | None = None,
        *,
        checks: bool = False,
        monitors: bool = False,
        keep_events: bool = False,
    ) -> None:
        self.stage = Stage(model, step_seconds)
        self._checks = Checks(self.stage) if checks else None
        self._monitors = Watches(self.stage) if monitors else None
        self._observers: Sequence[Observer] = ()
        self._events: list[Event] | None = [] if keep_events else None
        self._failure: Finding | None = None

    @property
    def default_seconds(self) -> float:
        latest = max(self._checks.latest_time if self._checks else 0.0, self.stage.latest_action_time)
        return max(DEFAULT_SECONDS, latest - self.stage.start_time)

    @property
    def early_end(self) -> str | None:
        if self.stage.exploded:
            return f'"{self.stage.exploded[0]}" exploded'
        return "the run failed" if self._failure else None

    def step(self) -> list[Event]:
        events = self.stage.step()
        if self._events is not None:
            self._events += events
        if self._checks and not self.stage.exploded:
            self._checks.after_step()
        if self._monitors and not self.stage.exploded:
            self._monitors.after_step()
        for observer in self._observers:
            observer.after_step(self.stage, events)
        return events

    def run(self, steps: int, observers: Sequence[Observer] = ()) -> None:
        self._observers = observers
        try:
            for observer in observers:
                observer.start(self.stage, steps)
            for _ in range(steps):
                self.step()
                if self.stage.exploded:
                    break
        except SolverError as error:
            self._failure = run_failure(str(error), self.stage.time)

    def findings(self) -> list[Finding]:
        found = [self._failure] if self._failure else []
        found += [*self.stage.world.joints.findings, *self.stage.findings]
        return found + self._monitors.findings() if self._monitors else found

    def result(self, run: Run) -> Run:
        findings = (*run.findings, *self.findings())
        checks = tuple(self._checks.results(self.early_end)) if self._checks else ()
        return replace(with_state(run, self.stage, self._events or ()), findings=findings, checks=checks)

    def save(self, document: Document, path: str | os.PathLike[str]) -> None:
        from rig.simulation.saves.saving import save

        state = self._checks.state() if self._checks else None
        save(self.stage, document, path, {"checks": state} if state else {})

    def act(self, id: str, fields: Fields) -> None:
        self.stage.act(id, fields)

    def action_count(self, id: str) -> int:
        return self.stage.action_count(id)

    def spawn(self, prototype: str, position: Any, rotation: Any = None) -> str:
        return self.stage.spawn(prototype, position, rotation)

    def teleport(self, id: str, pose: Pose) -> None:
        self.stage.placement.teleport(id, pose)

    def set_target(self, id: str, target: float) -> None:
        property = find_property({ACTUATOR: self.stage.nodes[id].components[ACTUATOR]}, "target")
        assert property is not None
        change(self.stage, id, [(property, [target])])

    def remove_exploded(self) -> list[str]:
        removed = []
        for id in self.stage.exploded:
            if id in self.stage.bodies:
                removed.append(id)
                self.act(id, {"remove": True})
        self.stage.exploded.clear()
        return removed

    def body_state(self, id: str) -> BodyState:
        return body_state(self.stage, id)

    def resting_since(self, id: str) -> float | None:
        return self.stage.rest.since(self.stage.world.bodies[id], self.stage.time)

    def sensor_overlaps(self, id: str) -> list[str]:
        return sensed_with(self.stage, id)
