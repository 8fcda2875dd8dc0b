"""`rig inspect`"""

from typing import Any

import click

from rig.cli import options
from rig.geometry.vectors import scaled
from rig.lint.linter import Linter, as_document
from rig.lint.resolving import collider_named, filter_groups, pick
from rig.report.console import json_text, show, wants_colour
from rig.report.data import finding_json
from rig.report.inspection_data import NO_MODEL, hit_json, layers_json, model_json, pair_json
from rig.report.inspection_text import inspection_text
from rig.report.text import render_findings


@click.command("inspect")
@click.argument("scene")
@options.output_format("text", "json")
@click.option("--pair", nargs=2, metavar="A B", help="Whether two colliders meet, with what result, and why.")
@click.option("--layers", is_flag=True, help="Who meets whom, by layer and mask.")
@click.option(
    "--ray", nargs=6, type=float, metavar="OX OY OZ DX DY DZ", help="The nearest collider on a ray."
)
@options.schemas
@options.materials
def command(
    scene: str,
    output_format: str,
    pair: tuple[str, str] | None,
    layers: bool,
    ray: tuple[float, ...] | None,
    **flags: Any,
) -> None:
    """Show the colliders, bodies and joints that a scene resolves to."""
    checked = Linter(options.settings_from(**flags)).lint(as_document(scene))
    model = checked.model if checked.runnable else None
    found: dict[str, Any] = {"version": 1, "ok": model is not None, "path": checked.document.path}
    found |= model_json(model) if model else NO_MODEL
    if pair:
        found["pair"] = model and pair_json(model, *(collider_named(model, id) for id in pair))
    if layers:
        found["layers"] = layers_json(filter_groups(model)) if model else []
    if ray:
        found["hit"] = model and hit_json(pick(model, scaled(ray[:3], 1), scaled(ray[3:], 1)), model.unit)
    if output_format == "json":
        show(json_text(found | {"findings": [finding_json(each) for each in checked.findings]}))
    elif model:
        show(inspection_text(found))
    else:
        show(render_findings([f for f in checked.findings if f.severity == "error"], colour=wants_colour()))
    raise SystemExit(0 if model else 1)
