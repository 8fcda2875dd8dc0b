"""The viewer's selection, and what its buttons, fields and gizmo do to the workspace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from rig.document.values import shown
from rig.errors import InvalidSceneError, RigError
from rig.geometry.vectors import Pose
from rig.model.model import Model
from rig.text import listed
from rig.viewer import edits
from rig.viewer.workspace import Workspace

_MOST_NAMED = 8


class Editor:
    def __init__(self, workspace: Workspace) -> None:
        self.selected: str | None = None  # the shape that was clicked
        self.notice = ""  # what the last action did, if the scene does not show it
        self.refusal = ""  # or why it did nothing
        self._workspace = workspace
        self._chosen: str | None = None

    @property
    def model(self) -> Model | None:
        """None unless the selection can be edited. A clone cannot: only the run has it."""
        runnable = None if self._workspace.is_broken else self._workspace.runnable
        return runnable.model if runnable and self.selected in runnable.model.nodes else None

    @property
    def handle(self) -> str | None:
        """The entity that is moved, duplicated or deleted."""
        handles = self._handles()
        return self._chosen if self._chosen in handles else next(iter(handles), None)

    def select(self, id: str | None) -> None:
        self.selected, self._chosen, self.notice, self.refusal = id, None, "", ""

    def fields(self) -> edits.EditorFields:
        if self.model is None or self.selected is None:
            return {}
        own = edits.fields_of(self.model, self.selected)
        return own if self.handle is None else {"handle": (self.handle, tuple(self._handles())), **own}

    def set_field(self, name: str, value: str) -> None:
        if name == "handle":
            self._chosen = value
        elif self.selected is not None:
            with self._attempt():
                self._workspace.edit(partial(edits.set_field, id=self.selected, name=name, value=value))

    def move(self, pose: Pose) -> None:
        if self.handle is not None:
            with self._attempt():
                self._workspace.edit(partial(edits.move, id=self.handle, pose=pose))

    def duplicate(self) -> None:
        with self._attempt():
            if (id := self.handle) is None:
                return
            copy = self._workspace.edit(lambda scene, _: scene.duplicate(id).id)
            model = self.model
            assert model is not None
            carried = edits.carried_by(model, copy)
            self.select(next((each for each in (*model.colliders, *model.bodies) if each in carried), None))
            self._chosen, self.notice = copy, f"Added {shown(copy)} in the same place: drag it aside."

    def delete(self) -> None:
        with self._attempt():
            if (id := self.handle) is None:
                return
            gone, changed = self._workspace.edit(lambda scene, _: edits.delete(scene, id))
            self.select(None)
            self.notice = f"Deleted {_listed(gone)}."
            if changed:
                self.notice += f" What referred to it is gone from {_listed(changed)}."

    def undo(self) -> None:
        with self._attempt():
            self._workspace.undo()

    def discard(self) -> None:
        with self._attempt():
            self._workspace.discard()

    def save(self) -> None:
        with self._attempt():
            self._workspace.save()
            self.notice = f"Saved {self._workspace.path}."

    def save_copy(self) -> None:
        with self._attempt():
            self.notice = f"Saved the edits as {self._workspace.save_copy()}."

    def _handles(self) -> list[str]:
        return edits.handles_of(self.model, self.selected) if self.model and self.selected else []

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """An error becomes the `refusal`."""
        self.notice = self.refusal = ""
        try:
            yield
        except InvalidSceneError as error:
            first = next(found for found in error.findings if found.severity == "error")
            self.refusal = f"Not changed: {first.message}" + (f" ({first.hint})" if first.hint else "")
        except RigError as error:
            self.refusal = f"Not done: {error}"


def _listed(ids: Iterable[str]) -> str:
    return listed(map(shown, ids), most=_MOST_NAMED)
