"""`.rigz` packages: a ZIP with one `.rig` file at its top, and assets under `data/`."""

import io
import os
import posixpath
import re
import stat
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj
from typing import Any
from urllib.parse import unquote

from rig.document.document import Document, unreadable
from rig.document.limits import LIMIT_EXCEEDED, MAX_JSON_BYTES, MAX_PACKAGE_ENTRIES, too_large
from rig.document.linked_files import FileFaultError, is_url, path_inside, read_bytes
from rig.document.parsing import parse_json
from rig.document.recognition import is_scenario
from rig.document.syntax import LFS_CAUSE, LFS_HINT, LFS_START
from rig.document.values import dig, shown
from rig.errors import RigError
from rig.findings import Finding, Rule

INVALID_PACKAGE = Rule(
    "invalid-package",
    "error",
    """A `.rigz` file is not a sound package.

    A package is a ZIP with exactly one `.rig` file at its top, and its assets under `data/`. Encrypted
    entries, links and paths that lead out of the package are refused.
    """,
)

_ASSET = "rig.media.asset_ref"
_DATA = "data/"
_LAYOUT = "a package is a ZIP with exactly one .rig file at its top, and its assets under data/"


class DamagedPackageError(RigError):
    """The ZIP cannot be read."""


def parse_package(package: bytes, path: str) -> Document:
    """Nothing is unpacked to disk."""
    try:
        with _opened(package) as archive:
            scene, faults = _unpack(archive)
            assets = frozenset(_assets(archive))
    except DamagedPackageError as error:
        scene, faults = None, [_not_a_zip(package, error)]
    refused = unreadable(path, *faults)
    if scene is None:
        return replace(refused, assets=frozenset())
    inner = parse_json(scene, path)
    if is_scenario(inner.value):
        hint = "pack the scene, and keep scenarios beside it"
        fault = INVALID_PACKAGE.finding("the package holds a scenario", hint=hint)
        inner = replace(inner, value=None, findings=()).with_findings([fault])
    source = replace(inner.source, package=package)
    return replace(
        inner, source=source, findings=refused.findings + inner.findings, is_scene=True, assets=assets
    )


def _not_a_zip(package: bytes, error: DamagedPackageError) -> Finding:
    if package.startswith(LFS_START.encode()):
        return INVALID_PACKAGE.finding(LFS_CAUSE, hint=LFS_HINT)
    is_json = package[:99].lstrip().startswith(b"{")
    hint = "this is plain JSON: name it .rig or .json" if is_json else _LAYOUT
    return INVALID_PACKAGE.finding(str(error), hint=hint)


def build_package(scene: str | bytes, assets: Mapping[str, bytes], name: str = "scene.rig") -> bytes:
    """A package of a scene's text, and of assets by their paths under `data/`. It holds no timestamps."""
    entries = {name: scene, _DATA: b""} | {_DATA + path: data for path, data in sorted(assets.items())}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in entries.items():
            if _escapes(path) or _escapes(path.removeprefix(_DATA)):
                raise RigError(f"the path {shown(path)} would lead out of the package")
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFDIR | 0o755 if entry.is_dir() else stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def repack(package: bytes, scene: bytes) -> bytes:
    """The package with another scene in it, and every other entry as it was."""
    buffer = io.BytesIO()
    with _opened(package) as old, zipfile.ZipFile(buffer, "w") as new:
        new.comment = old.comment
        for entry in old.infolist():
            if _is_scene(entry):
                new.writestr(copy(entry), scene)
            else:
                with old.open(entry) as reader, new.open(copy(entry), "w") as writer:
                    copyfileobj(reader, writer)
    return buffer.getvalue()


def asset_paths(scene: Any) -> list[str]:
    """The paths and URLs that a scene's assets name. The scene need not be valid."""
    entries = dig(scene, ["entities"])
    if not isinstance(entries, list):
        return []
    paths = (dig(entry, ("components", _ASSET, "path")) for entry in entries)
    return list(dict.fromkeys(path for path in paths if isinstance(path, str) and path))


def gather_assets(document: Document, paths: list[str]) -> tuple[dict[str, bytes], list[str]]:
    """What a package of `document` holds under `data/`, and those of `paths` that were not found."""
    assets, missing = {}, []
    if document.source.package is not None:
        with _opened(document.source.package) as archive:
            assets = {path: archive.read(entry) for path, entry in _assets(archive).items()}
    for path in paths:
        name = posixpath.normpath(path.replace("\\", "/"))
        if name in assets or unquote(name) in assets or is_url(path):
            continue
        if document.assets is None and (found := _loose_asset(document, name)):
            assets |= found
        else:
            missing.append(path)
    if len(assets) + 2 > MAX_PACKAGE_ENTRIES:
        raise RigError(f"cannot pack {document.path}: a package holds {MAX_PACKAGE_ENTRIES:,} files at most")
    return assets, missing


def _loose_asset(document: Document, name: str) -> dict[str, bytes]:
    """Outside a package, an asset is under data/ beside the scene, or else beside the scene."""
    folder = Path(document.source.path).parent
    try:
        for spelling in (name, unquote(name)):
            beside = path_inside(folder, spelling)
            for path in (path_inside(folder, _DATA + spelling), beside):
                if os.path.lexists(path):
                    return {spelling: read_bytes(path, f"the asset {shown(name)}")}
    except FileFaultError as error:
        raise RigError(f"cannot pack {document.path}: {error}") from error
    return {}


@contextmanager
def _opened(package: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            yield archive
    except Exception as error:  # zipfile and its decompressors share no exception class
        raise DamagedPackageError(f"the package is not a readable ZIP: {error}") from error


def _unpack(archive: zipfile.ZipFile) -> tuple[bytes | None, list[Finding]]:
    """The text of the scene if it can be had, and what is wrong with the package."""
    entries = archive.infolist()
    if len(entries) > MAX_PACKAGE_ENTRIES:
        message = f"the package has {len(entries):,} entries; the limit is {MAX_PACKAGE_ENTRIES:,}"
        return None, [LIMIT_EXCEEDED.finding(message, hint="split it into several packages")]
    findings = list(_entry_faults(entries))
    scenes = [entry for entry in entries if _is_scene(entry)]
    if len(scenes) != 1:
        return None, [*findings, _not_one_scene(scenes, entries)]
    if scenes[0].file_size > MAX_JSON_BYTES:
        return None, [*findings, too_large()]
    if scenes[0].flag_bits & 1:
        encrypted = INVALID_PACKAGE.finding("the package is encrypted", hint="pack it without a password")
        return None, [*findings, encrypted]
    with archive.open(scenes[0]) as file:
        return file.read(scenes[0].file_size + 1), findings  # bounded, in case the stated size is a lie


def _entry_faults(entries: list[zipfile.ZipInfo]) -> Iterator[Finding]:
    for entry in entries:
        if _escapes(_path(entry)):
            message = f"the entry {shown(entry.filename)} leads out of the package"
            yield INVALID_PACKAGE.finding(message, hint='use relative paths without ".."')
        elif stat.S_ISLNK(entry.external_attr >> 16):
            message = (
                f"the entry {shown(entry.filename)} is a symbolic link, which can lead out of the package"
            )
            yield INVALID_PACKAGE.finding(message, hint="pack the file itself")
    for path, times in Counter(_path(entry) for entry in entries if not _is_scene(entry)).items():
        if times > 1 and not path.endswith("/"):
            yield INVALID_PACKAGE.finding(f"the entry {shown(path)} appears {times} times", hint="keep one")


def _not_one_scene(scenes: list[zipfile.ZipInfo], entries: list[zipfile.ZipInfo]) -> Finding:
    if scenes:
        names = ", ".join(shown(entry.filename) for entry in scenes[:3])
        return INVALID_PACKAGE.finding(
            f"the package has {len(scenes)} .rig files at its top: {names}", hint=_LAYOUT
        )
    deeper = next((entry.filename for entry in entries if entry.filename.lower().endswith(".rig")), None)
    hint = (
        f"{shown(deeper)} is inside a folder: pack the folder's contents, not the folder"
        if deeper
        else _LAYOUT
    )
    return INVALID_PACKAGE.finding("the package has no .rig file at its top", hint=hint)


def _path(entry: zipfile.ZipInfo) -> str:
    return entry.filename.replace("\\", "/").removeprefix("./")  # as some Windows tools and tar write them


def _escapes(path: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:", path)) or ".." in re.split(r"[/\\]", path)


def _is_scene(entry: zipfile.ZipInfo) -> bool:
    path = _path(entry)
    return "/" not in path and path.lower().endswith(".rig") and not path.startswith("._")  # macOS metadata


def _assets(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    paths = ((_path(entry), entry) for entry in archive.infolist())
    return {
        path.removeprefix(_DATA): entry
        for path, entry in paths
        if path.startswith(_DATA) and not path.endswith("/") and not _escapes(path)
    }
