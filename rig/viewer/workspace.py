"""The scene that `rig view` works on: its files, its last version without errors, and unsaved edits."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, TypeVar

from rig.authoring.scene import Checkpoint, Scene, checkpoint, load, roll_back
from rig.document.document import Document
from rig.document.saving import is_spliced
from rig.errors import RigError
from rig.findings import Finding
from rig.formats.reading import STDIN, read_document
from rig.lint.linter import LintedScene, Linter
from rig.lint.settings import Settings
from rig.materials.packs import files_in_order
from rig.model.model import Model

Result = TypeVar("Result")


class RunnableScene(NamedTuple):
    """One version of the scene, free of errors."""

    linter: Linter
    scene: LintedScene
    model: Model


class Workspace:
    """An edit that would give the scene an error is refused, so `runnable` always has every edit."""

    def __init__(self, path: str, settings: Settings) -> None:
        """Raises if the file or a material pack cannot be read. Errors in them are only `findings`."""
        if path == STDIN or (Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir())):
            raise RigError("rig view follows a file as it is saved, and cannot read a pipe: name the file")
        self.path = path
        self.runnable: RunnableScene | None = None
        self.findings: tuple[Finding, ...] = ()  # of what was last linted, runnable or not
        self.fault: str | None = None  # why the files cannot be read
        self.is_broken = False  # `runnable` is older than the files
        self.is_outdated = False  # the file changed after the edits began
        self._settings = settings
        self._watcher = FileWatcher(path, settings)
        self._scene: Scene | None = None  # from the first edit on
        self._history: list[Checkpoint] = []
        self._linter = Linter(settings)
        self._read = read_document(path, options=settings.read_options)  # what the edits started from
        self._watcher.follow(self._read.files)
        self._check(self._read)

    @property
    def has_edits(self) -> bool:
        return bool(self._history)

    @property
    def is_read_only(self) -> bool:
        """Whether edits can go only to a copy, as for a scenario or a file of another format."""
        return not is_spliced(self._read)

    def poll(self) -> bool:
        """Reads the files again if they have changed, and tells whether it did."""
        if not self._watcher.has_changed():
            return False
        self._reload()
        return True

    def edit(self, change: Callable[[Scene, Model], Result]) -> Result:
        """Raises `RigError`, with nothing changed, if the edit cannot be made."""
        if self.runnable is None or self.is_broken:
            raise RigError("the scene can be edited once its errors are gone")
        scene = self._scene = self._scene or self._opened()
        before = checkpoint(scene)
        try:
            result = change(scene, self.runnable.model)
            if checkpoint(scene) == before:
                return result
            linted = self._linter.lint(scene.to_document())
            linted.valid_model()  # raises if the edit made an error
        except RigError:
            roll_back(scene, before)
            raise
        self._history.append(before)
        self._accept(linted)
        return result

    def undo(self) -> None:
        if self._scene is not None and len(self._history) > 1:
            roll_back(self._scene, self._history.pop())
            self._check(self._scene.to_document())
        else:
            self.discard()

    def discard(self) -> None:
        self._scene, self._history, self.is_outdated = None, [], False
        self._reload(is_forced=True)

    def save(self) -> None:
        """Raises rather than replace a file that has changed."""
        if self._scene is not None and self._history:
            self._scene.save()
            self._read, self._scene, self._history = self._scene.to_document(), None, []
            self.is_outdated = False

    def save_copy(self) -> str:
        """Writes the edited scene under a free name, then goes back to the file.

        The copy goes beside the file, or to a temporary folder if it cannot be written there.
        """
        if self._scene is None:
            raise RigError("there are no edits to save")
        own = Path(self.path)
        suffix = Path(self._read.source.path).suffix if self._read.source.is_json else ".json"
        names = (own.with_name(f"{own.stem}.edited{'' if n == 1 else f'-{n}'}{suffix}") for n in count(1))
        copy = str(next(name for name in names if not os.path.lexists(name)))
        try:
            self._scene.save(copy)
        except RigError:
            copy = str(Path(mkdtemp(prefix="rig-"), f"edited{suffix}"))
            self._scene.save(copy)
        self.discard()
        return copy

    def _opened(self) -> Scene:
        scene = load(self.path, packages=self._settings.packages, xacro=self._settings.xacro)
        if not self._is_as_read(scene.to_document()):
            raise RigError(f"{self.path} has just changed on disk: make the edit again once it is shown")
        return scene

    def _is_as_read(self, document: Document) -> bool:
        """A binary file, a mesh and text that does not parse are not kept, so the values must agree too."""
        is_same_text = document.sources == self._read.sources
        return is_same_text and document.value is not None and document.value == self._read.value

    def _reload(self, is_forced: bool = False) -> None:
        try:
            linter, document = Linter(self._settings), self._linter.read(self.path)
        except RigError as error:
            self.fault, self.findings, self.is_broken = str(error), (), True
            return
        self._watcher.follow(document.files)
        is_same = self._is_as_read(document)
        may_differ = bool(self._settings.schemas) or linter.table != self._linter.table
        needs_check = is_forced or self.is_broken or may_differ
        self.fault, self._linter = None, linter
        if self._scene is not None and self._history:
            self.is_outdated = not is_same
            if needs_check:
                self._check(self._scene.to_document())
        elif needs_check or not is_same:
            self._read, self._scene = document, None
            self._check(document)

    def _check(self, document: Document) -> None:
        self._accept(self._linter.lint(document))

    def _accept(self, linted: LintedScene) -> None:
        self.findings, self.is_broken = linted.findings, not linted.runnable
        if linted.runnable:
            self.runnable = RunnableScene(self._linter, linted, linted.valid_model())


class FileWatcher:
    """Tells when the files that a scene is read from have changed.

    It looks at paths, not at open files, so it follows saves by rename, links and network drives.
    """

    def __init__(self, path: str, settings: Settings) -> None:
        self._settings = settings
        self._scenes = {path}
        self._known = self._latest = self._stamps()

    def follow(self, paths: Iterable[str]) -> None:
        """A path that is new counts as changed, since it may have been saved since it was read."""
        self._scenes.update(paths)

    def has_changed(self) -> bool:
        """True once the files differ and two calls in a row agree, so that half a save is not read."""
        previous, self._latest = self._latest, self._stamps()
        if self._latest != previous or self._latest == self._known:
            return False
        self._known = self._latest
        return True

    def _stamps(self) -> dict[str, tuple[int, ...] | None]:
        return {path: _stamp(path) for path in (*self._scenes, *self._support_files())}

    def _support_files(self) -> list[str]:
        files = [*self._settings.materials]
        for pack in self._settings.materials:
            with suppress(RigError):
                files += files_in_order([pack])
        for folder in self._settings.schemas:
            with suppress(OSError):
                files += map(str, Path(folder).rglob("*.json"))
        return files


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    if Path(path).is_dir():
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
