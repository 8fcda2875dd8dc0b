"""Unique ids, and warnings that name the things they are about."""

from collections.abc import Iterator, Sequence

from rig.document.values import shown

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
            yield f"{listed([shown(name) for name in names], _SHOWN_NAMES)}: {message}" if names else message


def listed(items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
