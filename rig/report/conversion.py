"""What an import or an export did, as text."""

from rig.api.importing import Conversion
from rig.report.console import printable


def conversion_text(done: Conversion, verb: str) -> str:
    count = len(done.entities)
    summary = f"{count:,} {'entity' if count == 1 else 'entities'} {verb} {done.path}"
    return "\n".join(map(printable, [*(f"warning: {warning}" for warning in done.warnings), summary]))
