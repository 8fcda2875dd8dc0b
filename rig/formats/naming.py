"""Unique ids, and warnings that name the things they are about."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rig.document.values import shown

_SHOWN_NAMES = 12


class Ids:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last: dict[str, int] = {}

    def claim(self, name: str) -> str:
        """`name` if it is free, else the next free one of `name_2`, `name_3` and so on."""
        numbered = re.fullmatch(r"(.+)_(\d{1,9})", name)
        stem, number = (numbered[1], int(numbered[2])) if numbered else (name, 1)
        while name in self._taken:
            number = self._last[stem] = max(number, self._last.get(stem, 1)) + 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    def claim_all(self, names: Sequence[str]) -> list[str]:
        """A name that is free goes to the first that bears it, before any other is numbered."""
        free = set(names) - self._taken
        self._taken |= free
        ids = []
        for name in names:
            ids.append(name if name in free else self.claim(name))
            free.discard(name)
        return ids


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
