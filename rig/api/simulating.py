"""`simulate`: validates a scene, then runs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rig.api.loading import Loader, Paths, as_document, path_names
from rig.api.settings import Settings
from rig.document.document import Document
from rig.model.hosts import HOSTS, REFERENCE, Host
from rig.simulation.results import Run
from rig.simulation.running import DEFAULT_SECONDS, Observer, advance, steps_in, with_state
from rig.simulation.stage import Stage


def simulate(
    source: Any,
    *,
    seconds: float | None = None,
    step: float | None = None,
    host: str = "reference",
    schemas: Paths = (),
    materials: Paths = (),
) -> Run:
    """Runs a scene, given as a path, a dict or a `Scene`. One with errors is not run: see `Run.findings`."""
    loader = Loader(Settings(path_names(schemas), path_names(materials)))
    return run_document(loader, as_document(source), seconds=seconds, step=step, host=HOSTS[host])


def run_document(
    loader: Loader,
    document: Document,
    *,
    seconds: float | None = None,
    step: float | None = None,
    host: Host = REFERENCE,
    observers: Sequence[Observer] = (),
) -> Run:
    checked = loader.check(document, host)
    run = Run(document.path, host.name, findings=checked.findings)
    if checked.model is None or not checked.runnable:
        return run
    stage = Stage(checked.model, step)
    seconds = (document.seconds or DEFAULT_SECONDS) if seconds is None else seconds
    events = advance(stage, steps_in(seconds, stage.step_seconds), observers)
    late = loader.sift(checked, [*stage.world.joints.findings, *stage.findings])
    run = replace(with_state(run, stage, events), findings=(*checked.findings, *late))
    for observer in observers:
        observer.finish(stage, run)
    return run
