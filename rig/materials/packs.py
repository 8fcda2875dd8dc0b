"""Where material files lie, and the order in which they apply."""

import os
from collections.abc import Iterable
from pathlib import Path

from rig.errors import RigError

FOLDER = ("data", "physical-materials")
#: A file's stage: plain files declare materials, and the two later stages patch them.
DECLARE, UPDATE, FINAL = range(3)


def stage_of(file: str) -> int:
    name = file.lower()
    return FINAL if name.endswith(".final.ron") else UPDATE if name.endswith(".update.ron") else DECLARE


def pack_of(file: str | os.PathLike[str]) -> str | None:
    """The pack that holds `file`, or None if it is not a material file."""
    path = Path(file)
    if not _is_ron(path.name):
        return None
    # The second spelling finds the pack of a file that is named from inside the pack.
    for spelling in (path, Path(os.path.normpath(path.absolute()))):
        for folder in spelling.parents:
            if folder.parts[-2:] == FOLDER:
                return str(folder.parents[1])
    return None


def distinct(packs: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """`packs` without repeats: a pack that is named twice loads at its first place."""
    spellings: dict[str, str] = {}
    for pack in packs:
        spellings.setdefault(os.path.realpath(pack), os.fspath(pack))
    return tuple(spellings.values())


def files_in_order(packs: Iterable[str]) -> list[str]:
    """The material files of `packs`: by stage, then by pack, then by name."""
    return sorted((file for pack in packs for file in _files_of(pack)), key=stage_of)


def _is_ron(name: str) -> bool:
    return name.lower().endswith(".ron") and not name.startswith(".")


def _files_of(pack: str) -> list[str]:
    folder = Path(pack, *FOLDER)
    try:
        if not folder.is_dir():
            raise RigError(_not_a_pack(pack))
        files = [path for path in folder.rglob("*") if _is_ron(path.name) and not path.is_dir()]
    except OSError as error:
        raise RigError(f"cannot read the material pack {pack}: {error.strerror}") from error
    # Sorted as text, so that every platform loads them in the same order.
    return [str(path) for path in sorted(files, key=Path.as_posix)]


def _not_a_pack(pack: str) -> str:
    if not Path(pack).exists():
        return f"the material pack {pack} does not exist"
    above = pack_of(pack) or pack_of(Path(pack, "any.ron")) or pack_of(Path(pack, FOLDER[1], "any.ron"))
    remedy = f"name {above} instead" if above else "a pack is the folder above data/"
    return f"{pack} is not a material pack, because it holds no {'/'.join(FOLDER)}/: {remedy}"
