"""Which scenes and material files the paths of a command stand for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rig.document.document import Document, file_identity
from rig.errors import RigError
from rig.formats.reading import files_in, read_document, scene_suffixes
from rig.lint.settings import Settings
from rig.materials.packs import pack_of
from rig.text import listed

_SCENARIO_BYTES = 1 << 20  # how far into a file the key that marks a scenario is looked for


class Unreadable(NamedTuple):
    """A path that gave no scene, for a reason that is no fault in a scene: exit status 2."""

    path: str
    message: str


@dataclass(frozen=True, slots=True)
class _Target:
    """One path of the command, and the files in it."""

    path: str
    files: Sequence[str | RigError]
    must_be_a_scene: bool = False  # else other JSON is passed over
    must_hold_a_scene: bool = False


@dataclass(frozen=True, slots=True)
class Selection:
    material_files: Sequence[str]
    other_ron_files: Sequence[str]  # named outright, and left alone
    targets: Sequence[_Target]

    def scenes(self) -> Iterator[Document | Unreadable]:
        """Reads one file at a time, each once. A bad one never stops the others."""
        is_scene: dict[str, bool] = {}
        for target in self.targets:
            has_scene = False
            for file in target.files:
                if isinstance(file, RigError):
                    yield Unreadable(target.path, str(file))
                    continue
                identity = file_identity(file)
                if not is_scene.get(identity):
                    scene = _read(file, target.must_be_a_scene)
                    is_scene[identity] = scene is not None
                    if scene:
                        yield scene
                has_scene |= is_scene[identity]
            if target.must_hold_a_scene and not has_scene:
                reason = f"it holds no {listed(scene_suffixes(), 'or')} file that is a scene or scenario"
                yield Unreadable(target.path, f"no scene found in {target.path}: {reason}")


def select_files(
    paths: Sequence[str], settings: Settings, *, skip_non_scenes: bool = False, with_dependents: bool = False
) -> Selection:
    """`settings.exclude` holds in folders, and under `skip_non_scenes` for named files too."""
    materials: list[str] = []
    others: list[str] = []
    targets = []
    for path in dict.fromkeys(paths):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a bad name)
            scenes, found = _search(path, settings)
            materials += found
            targets.append(_Target(path, scenes, must_hold_a_scene=not (skip_non_scenes or found)))
        elif skip_non_scenes and settings.excludes(path):
            continue
        elif path.lower().endswith(".ron") and os.path.isfile(path):  # noqa: PTH113
            (materials if pack_of(path) else others).append(path)
        else:
            targets.append(_Target(path, [path], must_be_a_scene=not skip_non_scenes))
    selection = Selection(materials, others, targets)
    return _with_dependents(selection, settings) if with_dependents else selection


def _read(file: str, must_be_a_scene: bool) -> Document | Unreadable | None:
    try:
        document = read_document(file)
    except RigError as error:
        return Unreadable(file, str(error))
    return document if document.is_scene or must_be_a_scene else None


def _search(folder: str, settings: Settings) -> tuple[list[str | RigError], list[str]]:
    """What may be scenes in `folder`, and its material files."""
    scenes: list[str | RigError] = []
    materials = []
    for file in files_in(folder, (".ron",)):
        if isinstance(file, str) and settings.excludes(file):
            continue
        if isinstance(file, RigError) or not file.lower().endswith(".ron"):
            scenes.append(file)
        elif pack_of(file):
            materials.append(file)
    return scenes, materials


def _with_dependents(selection: Selection, settings: Settings) -> Selection:
    files = [file for file in _project_files() if not settings.excludes(file)]
    if not selection.material_files:
        named = {file_identity(target.path) for target in selection.targets}
        files = [file for file in files if not named.isdisjoint(map(file_identity, _files_of_scenario(file)))]
    return replace(selection, targets=[*selection.targets, _Target(".", files)])


def _project_files() -> list[str]:
    """The files under the working folder that may be scenes. In a git repository, only the tracked ones."""
    import subprocess

    try:
        listing = subprocess.run(["git", "ls-files", "-z"], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return [file for file in files_in(".") if isinstance(file, str)]
    files = os.fsdecode(listing).split("\0")
    return [file for file in files if file.lower().endswith(scene_suffixes()) and Path(file).is_file()]


def _files_of_scenario(file: str) -> tuple[str, ...]:
    """The files that `file` is made of, if it is a scenario. A large scene is not parsed to find that out."""
    try:
        with Path(file).open("rb") as stream:
            head = stream.read(_SCENARIO_BYTES).replace(b"\0", b"")  # UTF-16 too
        return read_document(file).files if b'"rigsim"' in head else ()
    except (OSError, RigError):
        return ()
