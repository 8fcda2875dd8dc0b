"""What an import or an export did, as text."""

from rig.authoring.importing import Conversion
from rig.document.values import shown
from rig.report.console import printable
from rig.text import listed

_SHOWN_IDS = 3


def conversion_text(done: Conversion, *, into: bool = False) -> str:
    """What is added `into` a scene is named, since its ids may have been numbered."""
    count = len(done.entities)
    summary = f"{count:,} {'entity' if count == 1 else 'entities'} "
    if into:
        summary += f"added to {done.path}: {listed(map(shown, done.entities), most=_SHOWN_IDS)}"
    else:
        summary += f"written to {done.path}"
    return "\n".join(map(printable, [*(f"warning: {warning}" for warning in done.warnings), summary]))
