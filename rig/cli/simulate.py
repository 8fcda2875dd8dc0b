"""`rig simulate`"""

from typing import Any

import click

from rig.api.loading import Loader
from rig.api.selection import Unreadable, select_files
from rig.api.simulating import run_document
from rig.cli import options
from rig.findings import fails
from rig.model.hosts import HOSTS
from rig.report.console import json_text, show
from rig.report.run_data import run_json
from rig.report.run_text import run_summary
from rig.report.text import render_findings


@click.command("simulate")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.output_format("text", "json")
@click.option("--seconds", type=float)
@click.option("--step", type=float)
@click.option("--host", type=click.Choice(list(HOSTS)), default="reference")
@options.fail_on
@options.ignore
@options.schemas
@options.materials
@options.skip_non_scenes
@options.with_dependents
def command(
    paths: tuple[str, ...],
    output_format: str,
    seconds: float | None,
    step: float | None,
    host: str,
    skip_non_scenes: bool,
    with_dependents: bool,
    **flags: Any,
) -> None:
    """Run scenes, and report what happened."""
    settings = options.settings_from(**flags)
    loader, runs, status = Loader(settings), [], 0
    selection = select_files(
        paths, settings, skip_non_scenes=skip_non_scenes, with_dependents=with_dependents
    )
    for scene in selection.scenes():
        if isinstance(scene, Unreadable):
            show(f"error: {scene.message}", err=True)
            status = 2
            continue
        run = run_document(loader, scene, seconds=seconds, step=step, host=HOSTS[host])
        runs.append(run)
        status = max(status, not run.ok or fails(run.findings, settings.fail_on))
        if output_format == "text":
            show(run_summary(run))
            show(render_findings(run.findings))
    if output_format == "json":
        show(json_text({"version": 1, "ok": not status, "runs": list(map(run_json, runs))}))
    raise SystemExit(int(status))
