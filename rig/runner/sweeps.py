"""Runs many scenes, each under several hosts and seeds, here or elsewhere."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Protocol

from rig.document.document import Document
from rig.errors import RigError
from rig.findings import Finding, Severity, fails
from rig.lint.linter import LintedScene, Linter
from rig.lint.selection import Selection, Unreadable
from rig.lint.settings import Settings
from rig.model.hosts import HOSTS
from rig.runner.jobs import Job, Outcome, perform
from rig.runner.outputs import Outputs
from rig.runner.simulating import Clock, with_validation
from rig.simulation.domains import draw
from rig.simulation.results import Run
from rig.simulation.running import Observer

if TYPE_CHECKING:
    from rig.runner.comparison import Comparison

#: How many jobs are handed out for each that can run, so that one slow run leaves no worker idle.
_AHEAD = 4


@dataclass(frozen=True, slots=True)
class Plan:
    clock: Clock = field(default_factory=Clock)
    hosts: Sequence[str] = ("reference",)
    seeds: Sequence[int | None] = (None,)
    outputs: Outputs = field(default_factory=Outputs)
    jobs: int = 1
    scheduler: str | None = None
    is_brief: bool = False  # the runs of a sweep need no bodies, joints and events


@dataclass(frozen=True, slots=True)
class SceneResult:
    path: str
    runs: Sequence[Run] = ()  # by host, then by seed
    findings: Sequence[Finding] = ()  # of validation, under any of the hosts; each run has them too
    errors: Sequence[str] = ()  # why it could not be read, or a file not written
    comparison: "Comparison | None" = None


class Progress(Observer, Protocol):
    def begin(self, path: str, number: int, count: int) -> None:
        """Called when the wait for run `number` of a scene's `count` starts."""


class Workers(Protocol):
    width: int  # how many jobs can run at once

    def submit(self, job: Job) -> Callable[[], Outcome]:
        """The result waits for the job, and never raises."""

    def close(self) -> None: ...


def fault_place(found: Finding) -> tuple[object, ...]:
    """The same for one fault under every host and seed, though its message may differ."""
    return found.path, found.pointer, found.rule, found.entity


def passes(run: Run, fail_on: Severity) -> bool:
    return run.ok and not fails(run.findings, fail_on)


def exit_status(results: Iterable[SceneResult], fail_on: Severity) -> int:
    statuses = (
        2 if each.errors else int(not all(passes(run, fail_on) for run in each.runs)) for each in results
    )
    return max(statuses, default=0)


def simulate_files(
    selection: Selection, settings: Settings, plan: Plan, progress: Progress | None = None
) -> Generator[SceneResult, None, None]:
    """Results come in the order of the files, wherever and whenever the runs happen."""
    linter = Linter(settings)
    scenes: Iterable[Document | Unreadable] = selection.scenes()
    if plan.outputs.names:
        scenes = list(scenes)
        plan.outputs.check([each for each in scenes if isinstance(each, Document)], plan.hosts, plan.seeds)
    workers = _workers(linter, plan)
    if workers is None:
        yield from _results(scenes, linter, plan, None, progress)
        return
    with closing(workers):
        yield from _results(scenes, linter, plan, workers, progress)


def _workers(linter: Linter, plan: Plan) -> Workers | None:
    if plan.scheduler is not None:
        from rig.runner.cluster import Cluster

        return Cluster(linter, plan.scheduler)
    if plan.jobs > 1:
        from rig.runner.processes import Processes

        return Processes(linter, plan.jobs)
    return None


class _Batch:
    """The runs of one scene. It is validated here, since settings and assets are on this machine."""

    def __init__(self, document: Document, linter: Linter, plan: Plan) -> None:
        self.path, self._linter, self._plan = document.path, linter, plan
        self.checked: dict[str, LintedScene] = {
            name: linter.lint(document, HOSTS[name]) for name in plan.hosts
        }
        self.count = len(plan.hosts) * len(plan.seeds)
        self.outcomes: list[Outcome] = []
        self._compares = len(plan.hosts) > 1 and len(plan.seeds) == 1

    def jobs(self) -> Iterator[Job]:
        plan = self._plan
        for host, seed in product(plan.hosts, plan.seeds):
            outputs = plan.outputs.of_run(self.path, host, seed)
            document, findings = self.checked[host].document, self.checked[host].findings
            yield Job(
                document, HOSTS[host], seed, plan.clock, outputs, self._compares, plan.is_brief, findings
            )

    def result(self) -> SceneResult:
        runs = [self._completed(outcome.run) for outcome in self.outcomes]
        findings: list[Finding] = []
        for checked in self.checked.values():
            known = set(map(fault_place, findings))
            findings += [found for found in checked.findings if fault_place(found) not in known]
        comparison = None
        if self._compares:
            from rig.runner.comparison import compare

            comparison = compare(self._linter, self.checked, self.outcomes, self._plan.clock)
        errors = dict.fromkeys(each.error for each in self.outcomes if each.error)
        return SceneResult(self.path, runs, findings, list(errors), comparison)

    def _completed(self, run: Run) -> Run:
        checked = self.checked[run.host]
        if checked.model and checked.runnable and run.seed is not None and not run.draws:
            # A run that crashed sends nothing back, and its values are what explains it.
            run = replace(
                run, draws=draw(checked.document, checked.model, self._linter.schemas, run.seed).draws
            )
        return with_validation(self._linter, checked, run)


def _results(
    scenes: Iterable[Document | Unreadable],
    linter: Linter,
    plan: Plan,
    workers: Workers | None,
    progress: Progress | None,
) -> Iterator[SceneResult]:
    waiting: deque[SceneResult | tuple[_Batch, Callable[[], Outcome]]] = deque()

    def take() -> Iterator[SceneResult]:
        first = waiting.popleft()
        if isinstance(first, SceneResult):
            yield first
            return
        batch, wait = first
        if progress:
            progress.begin(batch.path, len(batch.outcomes) + 1, batch.count)
        batch.outcomes.append(wait())
        if len(batch.outcomes) == batch.count:
            yield batch.result()

    for scene in scenes:
        batch = _batch(scene, linter, plan)
        if isinstance(batch, SceneResult):
            waiting.append(batch)
            continue
        for job in batch.jobs():
            checked = batch.checked[job.host.name]
            here = partial(perform, linter, job, checked, [progress] if progress else [])
            waiting.append((batch, workers.submit(job) if workers and checked.runnable else here))
            while len(waiting) > (workers.width * _AHEAD if workers else 0):
                yield from take()
    while waiting:
        yield from take()


def _batch(scene: Document | Unreadable, linter: Linter, plan: Plan) -> _Batch | SceneResult:
    if isinstance(scene, Unreadable):
        return SceneResult(scene.path, errors=[scene.message])
    try:
        return _Batch(scene, linter, plan)
    except RigError as error:
        return SceneResult(scene.path, errors=[str(error)])
    except MemoryError:
        return SceneResult(scene.path, errors=[f"cannot check {scene.path}: there is not enough memory"])
