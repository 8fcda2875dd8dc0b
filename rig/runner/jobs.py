"""One run of many: all that it needs wherever it happens, and all that comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rig.document.document import Document
from rig.engine.collision.touching import contacts
from rig.errors import RigError
from rig.findings import Finding
from rig.lint.linter import LintedScene, Linter
from rig.model.hosts import Host
from rig.runner.outputs import Outputs
from rig.runner.simulating import Clock, run_checked
from rig.simulation.judging import run_failure
from rig.simulation.results import Event, Run
from rig.simulation.running import Observer
from rig.simulation.stage import Stage

_BODIES_A_STEP = 8


@dataclass(frozen=True, slots=True)
class Job:
    document: Document
    host: Host
    seed: int | None
    clock: Clock
    outputs: Outputs = field(default_factory=Outputs)
    notes_pairs: bool = False
    is_brief: bool = False  # bodies, joints and events are not wanted
    findings: tuple[Finding, ...] = ()  # of validation, which may depend on files that a worker cannot see


@dataclass(frozen=True, slots=True)
class Outcome:
    run: Run  # without the findings of validation, if it crashed
    error: str | None = None  # why a file was not written, or the run could not start
    pairs: frozenset[tuple[str, str]] = frozenset()  # the authored ids of colliders that were in contact


def failed(job: Job, reason: str) -> Outcome:
    return Outcome(Run(job.document.path, job.host.name, job.seed, findings=(run_failure(reason),)))


def perform(
    linter: Linter, job: Job, checked: LintedScene | None = None, observers: Sequence[Observer] = ()
) -> Outcome:
    """Never raises, so that one run cannot lose the others."""
    notes = _Notes(job.notes_pairs)
    error = None
    try:
        if checked is None:
            checked = linter.lint(job.document, job.host, errors_only=True)
            checked = replace(checked, form_faults=(), rule_faults=(), pack_errors=job.findings)
        observers = [notes, *observers, *job.outputs.observers()]
        run = run_checked(linter, checked, job.host, job.seed, job.clock, observers, job.outputs.save)
    except RigError as refusal:
        run, error = notes.run or Run(job.document.path, job.host.name, job.seed), str(refusal)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as crash:  # a panic of the solver is no `Exception`
        reason = "there is not enough memory" if isinstance(crash, MemoryError) else repr(crash)
        if notes.run is None:
            return failed(job, reason)
        run, error = notes.run, f"cannot write the files of {job.document.path}: {reason}"
    if job.is_brief:
        run = replace(run, bodies={}, joints={}, events=())
    return Outcome(run, error, frozenset(notes.pairs))


class _Notes:
    """Keeps the result before any file is written, and samples which colliders meet."""

    def __init__(self, notes_pairs: bool) -> None:
        self._notes_pairs = notes_pairs
        self.pairs: set[tuple[str, str]] = set()
        self.run: Run | None = None

    def start(self, stage: Stage, steps: int) -> None:
        """No contact is known before the first step."""

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        if not self._notes_pairs:
            return
        awake = stage.world.awake()
        stride = len(awake) // _BODIES_A_STEP + 1
        met = [
            (a.id, b.id)
            for body in awake[stage.steps % stride :: stride]
            for a, b, _ in contacts(stage.world, body)
        ]
        met += [(event.a, event.b) for event in events if event.kind == "impact" and event.b]
        for pair in met:
            if all(id in stage.nodes for id in pair):
                a, b = sorted(stage.nodes[id].entity.id for id in pair)
                self.pairs.add((a, b))

    def finish(self, stage: Stage, run: Run) -> None:
        self.run = run
