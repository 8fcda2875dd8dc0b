"""The viewer's selection, and what its buttons, fields and gizmo do to the workspace."""

from collections.abc import Callable, Iterable

from rig.authoring.scene import Scene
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
        elif (id := self.selected) is not None:
            self._attempt(lambda: self._workspace.edit(lambda s, m: edits.set_field(s, m, id, name, value)))

    def move(self, pose: Pose) -> None:
        if (id := self.handle) is not None:
            self._attempt(
                lambda: self._workspace.edit(lambda scene, model: edits.move(scene, model, id, pose))
            )

    def duplicate(self) -> None:
        self._attempt(self._duplicate)

    def delete(self) -> None:
        self._attempt(self._delete)

    def undo(self) -> None:
        self._attempt(self._workspace.undo)

    def discard(self) -> None:
        self._attempt(self._workspace.discard)

    def save(self) -> None:
        if self._attempt(self._workspace.save):
            self.notice = f"Saved {self._workspace.path}."

    def save_copy(self) -> None:
        self._attempt(self._save_copy)

    def _handles(self) -> list[str]:
        return edits.handles_of(self.model, self.selected) if self.model and self.selected else []

    def _save_copy(self) -> None:
        self.notice = f"Saved the edits as {self._workspace.save_copy()}."

    def _duplicate(self) -> None:
        if (id := self.handle) is None:
            return

        def duplicate(scene: Scene, _: Model) -> str:
            return scene.duplicate(id).id

        copy = self._workspace.edit(duplicate)
        assert self._workspace.runnable is not None
        model = self._workspace.runnable.model
        carried = edits.carried_by(model, copy)
        self.select(next((each for each in (*model.colliders, *model.bodies) if each in carried), None))
        self._chosen, self.notice = copy, f"Added {shown(copy)} in the same place: drag it aside."

    def _delete(self) -> None:
        if (id := self.handle) is None:
            return

        def delete(scene: Scene, _: Model) -> tuple[tuple[str, ...], list[str]]:
            before = {entity.id: list(map(entity.get, entity.components)) for entity in scene}
            gone = scene.remove(id, cascade=True)
            return gone, [
                each.id for each in scene if before[each.id] != list(map(each.get, each.components))
            ]

        gone, changed = self._workspace.edit(delete)
        self.select(None)
        self.notice = f"Deleted {_listed(gone)}."
        if changed:
            self.notice += f" What referred to it is gone from {_listed(changed)}."

    def _attempt(self, action: Callable[[], None]) -> bool:
        self.notice = self.refusal = ""
        try:
            action()
        except InvalidSceneError as error:
            first = next(found for found in error.findings if found.severity == "error")
            self.refusal = f"Not changed: {first.message}" + (f" ({first.hint})" if first.hint else "")
        except RigError as error:
            self.refusal = f"Not done: {error}"
        return not self.refusal


def _listed(ids: Iterable[str]) -> str:
    return listed(map(shown, ids), most=_MOST_NAMED)
