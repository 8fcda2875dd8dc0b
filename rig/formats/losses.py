"""The warnings of an import or an export."""

from collections.abc import Iterator

from rig.document.values import shown
from rig.text import listed

_SHOWN_NAMES = 12


class Losses:
    """What a conversion approximated or dropped. One message about many things is one warning."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, name: str | None, message: str) -> None:
        names = self._names.setdefault(message, {})
        if name is not None:
            names[name] = None

    def __iter__(self) -> Iterator[str]:
        for message, names in self._names.items():
            quoted = list(map(shown, names))
            subject = listed(quoted, most=_SHOWN_NAMES) if len(quoted) > _SHOWN_NAMES else ", ".join(quoted)
            yield f"{subject}: {message}" if names else message
