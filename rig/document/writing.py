"""Writes files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rig.errors import RigError


@contextmanager
def replacing(path: str | os.PathLike[str], *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """A file beside `path` that takes its place when the block ends well. Missing folders are made."""
    target = Path(os.path.realpath(path))  # write through a link, not over it
    if not overwrite and target.exists():
        raise RigError(f"{path} already exists: choose another name, or remove it first")
    if target.exists() and not target.is_file():
        raise RigError(f"cannot write {path}: it is not a regular file")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise RigError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: str | os.PathLike[str], data: bytes, *, overwrite: bool = True) -> None:
    with replacing(path, overwrite=overwrite) as file:
        file.write(data)
