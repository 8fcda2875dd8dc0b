"""Searches folders for the files that rig may have to read."""

import os
from collections.abc import Iterator
from pathlib import Path

from rig.errors import RigError

SUFFIXES = (".json", ".rig", ".rigz")


def files_in(top: str, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[str | RigError]:
    """Files in name order, before those of subfolders, and an error for each folder that cannot be listed.

    A linked folder is entered once.
    """
    waiting, entered = [Path(top)], set()
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in entered:
            continue
        entered.add(real)
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            yield RigError(f"cannot read {folder}: {error.strerror or error}")
            continue
        inner = []
        for entry in entries:
            if os.path.isdir(entry):  # noqa: PTH112 (this never raises)
                if not entry.name.startswith(".") and entry.name != "node_modules":
                    inner.append(entry)
            elif entry.suffix.lower() in suffixes and _is_readable(entry):
                yield str(entry)
        waiting += reversed(inner)


def _is_readable(path: Path) -> bool:
    """Leaves out pipes, which would block, and the side files of macOS ("._") and Emacs (".#")."""
    if path.name.startswith(("._", ".#")):
        return False
    return os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113 (these never raise)
