"""`rig init`"""

import shlex
from pathlib import Path

import click

from rig.api.templates import TEMPLATES
from rig.errors import RigError
from rig.exchange.files import require_new
from rig.report.console import printable, show

_LISTING = "\n".join(f"  {name:<10}{build.__doc__}" for name, build in TEMPLATES.items())


@click.command("init", epilog=f"\b\nTemplates:\n{_LISTING}")
@click.argument("file", default="scene.json")
@click.option(
    "--template",
    type=click.Choice(list(TEMPLATES)),
    default=next(iter(TEMPLATES)),
    show_default=True,
    help="The scene to start from.",
)
def command(file: str, template: str) -> None:
    """Write a small scene with checks to FILE (scene.json). Never overwrites."""
    require_new(file, False, "choose another name, or remove it first")
    if Path(file).suffix.lower() not in (".json", ".rig", ".rigz"):
        raise RigError(f"{file} is no name for a scene: end it in .json, .rig or .rigz")
    TEMPLATES[template]().save(file)
    show(printable(f"wrote {file}; run it with: rig simulate {shlex.quote(file)}"))
