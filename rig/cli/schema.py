"""`rig schema`"""

import click

from rig.cli import options
from rig.report.console import json_text, show
from rig.schema.catalogue import Schemas


@click.command("schema")
@options.schemas
def command(schemas: tuple[str, ...]) -> None:
    """Print one self-contained JSON Schema of a scene, for editors."""
    show(json_text(Schemas(options.settings_from(schemas=schemas).schemas).bundle()))
