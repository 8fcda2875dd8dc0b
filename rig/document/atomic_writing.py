"""Writes files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rig.errors import RigError


def check_writable(path: str | os.PathLike[str], if_exists: str | None = None) -> None:
    """Raises what writing would. With `if_exists`, which says what to do instead, the file must be new."""
    if if_exists is not None and os.path.lexists(path):
        raise RigError(f"{path} already exists: {if_exists}")
    target = _regular_target(path)
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise RigError(f"cannot write {path}: {folder} is not a folder that can be written to")


def _regular_target(path: str | os.PathLike[str]) -> Path:
    target = os.path.realpath(path)  # write through a link, not over it
    if os.path.exists(target) and not os.path.isfile(target):  # noqa: PTH110, PTH113 (these never raise)
        reason = "it is a folder, not a regular file" if Path(target).is_dir() else "it is not a regular file"
        raise RigError(f"cannot write {path}: {reason}")
    return Path(target)


@contextmanager
def replacing(path: str | os.PathLike[str], *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """A file beside `path` that takes its place when the block ends well. Missing folders are made."""
    target = _regular_target(path)
    if not overwrite and target.exists():
        raise RigError(f"{path} already exists: choose another name, or remove it first")
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise RigError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_file(path: str | os.PathLike[str], data: bytes, *, overwrite: bool = True) -> None:
    with replacing(path, overwrite=overwrite) as file:
        file.write(data)
