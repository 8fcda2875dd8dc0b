"""Turns the paths of a command line into the files that may be scenes."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rig.document.reading import STDIN
from rig.errors import RigError

SUFFIXES = (".json", ".rig", ".rigz")


class Candidate(NamedTuple):
    path: str
    named: bool  # given outright, not found in a folder


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[Candidate | RigError]:
    """The files that `paths` name or hold, each once, with an error for each folder that cannot be listed."""
    found: dict[str, Candidate | RigError] = {}
    for path in [os.fspath(path) for path in paths]:
        for candidate in _walk(path) if _is_folder(path) else [Candidate(path, True)]:
            key = _identity(candidate.path) if isinstance(candidate, Candidate) else str(candidate)
            if key not in found or (isinstance(candidate, Candidate) and candidate.named):
                found[key] = candidate
    return list(found.values())


def _is_folder(path: str) -> bool:
    return path != STDIN and os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on a bad name)


def _identity(path: str) -> str:
    return path if path == STDIN or "\0" in path else os.path.realpath(path)


def _walk(top: str) -> Iterator[Candidate | RigError]:
    """Files in name order, before those of subfolders. A linked folder is entered once."""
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
            if _is_folder(str(entry)):
                if not entry.name.startswith(".") and entry.name != "node_modules":
                    inner.append(entry)
            elif _may_be_scene(entry):
                yield Candidate(str(entry), False)
        waiting += reversed(inner)


def _may_be_scene(path: Path) -> bool:
    """Leaves out pipes, which would block, and the side files of macOS ("._") and Emacs (".#")."""
    if path.suffix.lower() not in SUFFIXES or path.name.startswith(("._", ".#")):
        return False
    return os.path.isfile(path) or not os.path.exists(path)  # noqa: PTH110, PTH113 (these never raise)
