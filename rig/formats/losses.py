"""What reading a model, an import or an export had to approximate or drop."""

from collections.abc import Iterator
from typing import NamedTuple

from rig.document.values import shown
from rig.findings import Severity
from rig.text import listed

_SHOWN_NAMES = 12


class Loss(NamedTuple):
    name: str | None  # of what it is about; None for the whole file
    message: str
    pointer: str  # of its cause, in a model that has pointers
    severity: Severity  # as a finding, when the model is read in place


class Losses:
    """Iterating gives the warnings of a conversion. One message about many things is one warning."""

    def __init__(self) -> None:
        self.entries: dict[Loss, None] = {}

    def add(self, name: str | None, message: str, pointer: str = "", severity: Severity = "note") -> None:
        self.entries[Loss(name, message, pointer, severity)] = None

    def __iter__(self) -> Iterator[str]:
        by_message: dict[str, dict[str | None, None]] = {}
        for loss in self.entries:
            by_message.setdefault(loss.message, {})[loss.name] = None
        for message, names in by_message.items():
            quoted = [shown(name) for name in names if name is not None]
            subject = listed(quoted, most=_SHOWN_NAMES) if len(quoted) > _SHOWN_NAMES else ", ".join(quoted)
            yield f"{subject}: {message}" if quoted else message
