"""`rig inspect`"""

from typing import Any

import click

from rig.cli import options
from rig.lint.linter import Linter
from rig.report.console import json_text, show
from rig.report.findings import render_errors
from rig.report.inspection_data import inspection_json
from rig.report.inspection_text import inspection_text


@click.command("inspect")
@click.argument("scene")
@options.output_format("text", "json")
@click.option("--pair", nargs=2, metavar="A B", help="Whether two colliders meet, with what result, and why.")
@click.option("--layers", is_flag=True, help="Who meets whom, by layer and mask.")
@click.option(
    "--ray", nargs=6, type=float, metavar="OX OY OZ DX DY DZ", help="The nearest collider on a ray."
)
@options.reading
def command(
    scene: str,
    output_format: str,
    pair: tuple[str, str] | None,
    layers: bool,
    ray: tuple[float, ...] | None,
    **flags: Any,
) -> None:
    """Show the colliders, bodies and joints that a scene resolves to."""
    linter = Linter(options.settings_from(**flags))
    linted = linter.lint(linter.read(scene))
    found = inspection_json(linted, pair, layers, ray)
    if output_format == "json":
        show(json_text(found))
    else:
        show(inspection_text(found) if linted.runnable else render_errors(linted.findings))
    raise SystemExit(0 if linted.runnable else 1)
