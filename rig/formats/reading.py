"""Files, bytes and Python values to documents."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from rig.document.document import Document
from rig.document.limits import LIMIT_EXCEEDED, MAX_JSON_BYTES, MAX_NESTING, too_much_json
from rig.document.package import INVALID_PACKAGE
from rig.document.parsing import INVALID_JSON, NON_FINITE_NUMBER, encoding_of, parse
from rig.document.pointers import Tokens
from rig.document.recognition import is_scenario, looks_like_scene
from rig.document.scenario import apply_scenario
from rig.document.source import SourceFile
from rig.errors import RigError
from rig.findings import Finding, pointer_to

STDIN = "-"
STDIN_NAME = "<stdin>"

_CHUNK = 1 << 20


def read_document(path: str | os.PathLike[str]) -> Document:
    """Reads a scene, package or scenario; `-` is standard input. Raises only if the file cannot be read."""
    if path != STDIN:
        return _read_file(os.fspath(path), ())
    if sys.stdin is None:
        raise RigError("cannot read standard input: it is closed")
    try:
        return _read_stream(sys.stdin.buffer, STDIN_NAME, 0, ())
    except OSError as error:
        raise RigError(f"cannot read standard input: {error.strerror or error}") from error


def parse_document(data: bytes, path: str) -> Document:
    """Reads `data` as if it were the file at `path`."""
    return _with_scene(_parse(data, path), ())


def document_from_value(value: Any, path: str = "<scene>") -> Document:
    """Reads a copy of a Python value. Tuples and NumPy values are welcome; findings have no lines."""
    try:
        data = json.dumps(value, default=_as_json, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        fault = _first_foreign_value(value, ()) or INVALID_JSON.finding(f"this is not JSON: {error}")
        return _refused(path, fault, is_scene=True)
    parsed = _parse(data, path)
    findings = tuple(replace(found, line=None, column=None, excerpt=None) for found in parsed.findings)
    return _with_scene(replace(parsed, source=SourceFile(path), findings=findings), ())


def _read_file(path: str, chain: tuple[str, ...]) -> Document:
    try:
        with Path(path).open("rb") as file:
            return _read_stream(file, path, os.fstat(file.fileno()).st_size, chain)
    except FileNotFoundError as error:
        raise RigError(f"cannot read {path}: no such file or folder") from error
    except IsADirectoryError as error:
        raise RigError(f"cannot read {path}: it is a folder, and one scene is needed here") from error
    except (OSError, ValueError) as error:
        raise RigError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _read_stream(file: BinaryIO, path: str, size: int, chain: tuple[str, ...]) -> Document:
    """`size` is 0 for a pipe, whose length shows only as it is read."""
    try:
        # In one piece where that is allowed, since joining would copy it all.
        chunks = [file.read(size if 0 < size <= MAX_JSON_BYTES else _CHUNK)]
        limit = sys.maxsize if size and _is_package(chunks[0], path) else MAX_JSON_BYTES
        length = len(chunks[0])
        while max(size, length) <= limit and (chunk := file.read(max(_CHUNK, size - length))):
            chunks.append(chunk)
            length += len(chunk)
        if max(size, length) > limit:
            return _too_large(chunks[0], path)
        data = b"".join(chunks)
        chunks.clear()
        return _with_scene(_parse(data, path), chain)
    except MemoryError as error:
        raise RigError(f"cannot read {path}: there is not enough memory") from error


def _with_scene(document: Document, chain: tuple[str, ...]) -> Document:
    if document.source.package is None and is_scenario(document.value):
        return apply_scenario(document, _read_file, chain)
    return document


def _is_package(data: bytes, path: str) -> bool:
    return path.lower().endswith(".rigz") or data.startswith(b"PK\x03\x04")


def _parse(data: bytes, path: str) -> Document:
    if _is_package(data, path):
        return _parse_package(data, path)
    if len(data) > MAX_JSON_BYTES:
        return _too_large(data[:_CHUNK], path)
    source, value, findings, is_scene = parse(data, path)
    return Document(source, value, tuple(findings), is_scene)


def _parse_package(data: bytes, path: str) -> Document:
    from rig.document.package import unpack

    scene, assets, faults = unpack(data)
    findings = SourceFile(path).locate(faults)
    if scene is None:
        return Document(SourceFile(path), None, tuple(findings), True, assets)
    source, value, more, _ = parse(scene, path)
    if is_scenario(value):
        fault = INVALID_PACKAGE.finding(
            "the package holds a scenario",
            hint="pack the scene, and keep scenarios beside it",
        )
        value, more = None, source.locate([fault])
    return Document(replace(source, package=data), value, (*findings, *more), True, assets)


def _too_large(head: bytes, path: str) -> Document:
    text = head.decode(encoding_of(head)[0], "replace")
    is_scene = path.lower().endswith((".rig", ".rigz")) or looks_like_scene(text)
    return _refused(path, too_much_json(), is_scene=is_scene)


def _refused(path: str, fault: Finding, *, is_scene: bool) -> Document:
    return Document(SourceFile(path), None, (replace(fault, path=path),), is_scene)


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(type(value).__name__)


def _first_foreign_value(value: Any, path: Tokens) -> Finding | None:
    """The first thing in a Python value that JSON cannot hold."""
    if isinstance(value, Mapping | list | tuple):
        if len(path) >= MAX_NESTING:
            message = f"values are nested more than {MAX_NESTING} levels deep, or contain themselves"
            return LIMIT_EXCEEDED.finding(message, pointer=pointer_to(*path))
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if not isinstance(key, str | int):
                message = f"a key must be text, not a Python {type(key).__name__}"
                return INVALID_JSON.finding(message, pointer=pointer_to(*path))
            if fault := _first_foreign_value(key, path) or _first_foreign_value(item, (*path, key)):
                return fault
        return None
    try:
        json.dumps(value, default=_as_json, ensure_ascii=False).encode()
    except UnicodeError:
        return INVALID_JSON.finding("the text holds half of a surrogate pair", pointer=pointer_to(*path))
    except (TypeError, ValueError, RecursionError):
        if isinstance(value, int):
            return NON_FINITE_NUMBER.finding("the number is too large to store", pointer=pointer_to(*path))
        message = f"JSON cannot hold a Python {type(value).__name__}"
        hint = "use a dict, list, str, int, float, bool or None"
        return INVALID_JSON.finding(message, hint=hint, pointer=pointer_to(*path))
    return None
