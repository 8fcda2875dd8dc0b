"""The loop of `rig view`. One thread runs the scene, and answers the page between its steps."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

import numpy as np

from rig.geometry.vectors import IDENTITY, Pose
from rig.preview.recording import Recording
from rig.preview.web.window import Window
from rig.runner.simulating import Clock, Job, run_job
from rig.simulation.results import Run
from rig.viewer import panel_text
from rig.viewer.editor import Editor
from rig.viewer.edits import carried_by
from rig.viewer.panel import NUMBERS, Input, Panel
from rig.viewer.playback import Drag, PartialRecorder, Playhead, SelectionPlayer
from rig.viewer.workspace import RunnableScene, Workspace

#: Seconds between frames, between looks at the files, and of quiet after which a typed number counts.
_FRAME, _POLL, _TYPING = 1 / 60, 0.1, 0.6


class _SupersededError(Exception):
    """The scene changed while it ran."""


class Viewer:
    def __init__(self, workspace: Workspace, window: Window, clock: Clock) -> None:
        self.run: Run | None = None  # of the latest version, once it has ended
        self.player: SelectionPlayer | None = None
        self.playhead = Playhead()
        self.editor = Editor(workspace)
        self.panel = Panel(window, Path(workspace.path).name)
        self._workspace, self._window, self._clock = workspace, window, clock
        self._started: RunnableScene | None = None  # the version that was last run
        self._shown: RunnableScene | None = None  # and the one that `player` is of
        self._is_aimed = False  # at a complete run
        self._dragged: Drag | None = None  # while the gizmo is held
        self._typed: dict[str, str] = {}  # numbers that are not entered yet, or were refused
        self._drawn: object = None
        self._typing_ends = math.inf
        self._ticked = self._polled = time.monotonic()
        self._show_state()

    def update(self) -> None:
        """Runs the scene if it has changed, then waits up to a frame for input."""
        version = self._workspace.runnable
        if version is not None and version is not self._started:
            self._started, self.run = version, None
            self._show_state()
            with suppress(_SupersededError):
                self._run(version)
        self._tick(_FRAME)

    def _run(self, version: RunnableScene) -> None:
        recorder = PartialRecorder(partial(self._load, version), partial(self._serve_page, version))
        job = Job(version.scene.document, clock=self._clock, findings=version.scene.findings)
        self.run = run_job(version.linter, job, version.scene, [recorder])
        if self._shown is not version:  # it could not start
            self._dragged = None
        self._show_state()

    def _serve_page(self, version: RunnableScene) -> None:
        self._tick(0.0)
        if self._workspace.runnable is not version:
            raise _SupersededError

    def _load(self, version: RunnableScene, recording: Recording, is_complete: bool) -> None:
        is_first, self.player = self.player is None, SelectionPlayer(self._window, recording)
        self.playhead.load(recording.times, is_complete)
        if version is not self._shown:
            self.playhead.restart()
            self._shown, self._dragged, self._ticked = version, None, time.monotonic()
        if is_first or (is_complete and not self._is_aimed and not self._is_camera_moved()):
            self._window.aim(self.player.camera)
        self._is_aimed |= is_complete
        self.player.show(self.playhead.frame)
        self._drawn = None
        if is_first or is_complete:
            self._show_state()

    def _is_camera_moved(self) -> bool:
        server = self._window.server
        eyes = [client.camera.position for client in server.get_clients().values()]
        return not all(np.allclose(eye, server.initial_camera.position, atol=0.05) for eye in eyes)

    def _tick(self, timeout: float) -> None:
        with suppress(Empty):
            self._handle(self.panel.inputs.get(timeout=max(self._ticked + timeout - time.monotonic(), 0)))
            while True:
                self._handle(self.panel.inputs.get_nowait())
        now = time.monotonic()
        self.playhead.advance(now - self._ticked)
        self._ticked = now
        if now > self._typing_ends:
            self._enter_typed()
            self._show_state()
        self._draw()
        if now - self._polled > _POLL:
            self._polled = now
            if self._workspace.poll():
                self._show_state()
            self._show_moment()

    def _handle(self, input: Input) -> None:
        name, value = input
        if name in NUMBERS:
            self._typed[name] = self.panel.texts[name] = value
            self._typing_ends = time.monotonic() + _TYPING
        elif name == "time":
            self.playhead.seek(value if math.isfinite(value) else 0.0)
        elif name == "drag":
            self._drag(value)
        else:
            self._enter_typed()
            if name != "drop":  # a page that closed in mid-drag never lets go
                self._dragged = None
            # A save without a refused number would pass for a save with it.
            if not (self._typed and name in ("Save", "Save a copy")):
                self._act(name, value)
            self._typed.clear()
            self._show_state()

    def _act(self, name: str, value: Any) -> None:
        playhead, editor = self.playhead, self.editor
        actions: dict[str, Callable[[], None]] = {
            "Pause": playhead.toggle,
            "Restart": playhead.restart,
            "Back": partial(playhead.step, -1),
            "Step": partial(playhead.step, 1),
            "Reframe": self._reframe,
            "click": partial(editor.select, value),
            "drop": partial(self._drop, value),
            "Duplicate": editor.duplicate,
            "Delete": editor.delete,
            "Undo": editor.undo,
            "Save": editor.save,
            "Save a copy": editor.save_copy,
            "Discard edits": editor.discard,
        }
        actions.get(name, partial(editor.set_field, name, value))()

    def _enter_typed(self) -> None:
        """A refused number stays in its field, since "0" may be the start of "0.5"."""
        self._typing_ends, refusal = math.inf, ""
        for name, text in list(self._typed.items()):
            self.editor.set_field(name, text)
            if not self.editor.refusal:
                del self._typed[name]
            self.editor.refusal = refusal = self.editor.refusal or refusal

    def _drag(self, pose: Pose) -> None:
        model, handle = self.editor.model, self.editor.handle
        if model is not None and handle is not None:
            ids = self._dragged.ids if self._dragged else carried_by(model, handle)
            self._dragged = Drag(ids, pose.compose(model.frames[handle].pose.relative(IDENTITY)))

    def _drop(self, pose: Pose) -> None:
        self.editor.move(pose)
        if self._workspace.runnable is self._shown:  # otherwise it stays until the new run takes over
            self._dragged = None

    def _reframe(self) -> None:
        if self.player is not None:
            self._window.aim(self.player.camera)
            self.player.show(self.playhead.frame)
            self._drawn = None

    def _draw(self) -> None:
        """While the gizmo is held, the start is shown: that is what the file describes."""
        picture = (0 if self._dragged else self.playhead.frame, self.editor.selected, self._dragged)
        if self.player is not None and picture != self._drawn:
            self._drawn = picture
            self.player.draw(*picture)

    def _show_moment(self) -> None:
        recording, frame = self.player.recording if self.player else None, self.playhead.frame
        self.panel.values.content = panel_text.selection_html(self.editor, recording, frame)
        if recording is not None:
            elapsed, duration = (recording.times[[frame, -1]] - recording.times[0]).tolist()
            self.panel.show_clock(elapsed, duration, self.playhead.is_playing)

    def _show_state(self) -> None:
        workspace, editor, panel = self._workspace, self.editor, self.panel
        panel.status.content = panel_text.status_html(workspace, editor)
        recording = self.player.recording if self.player else None
        panel.results.content = panel_text.results_html(workspace, self.run, recording)
        panel.show_file_buttons(panel_text.file_buttons(workspace))
        fields = editor.fields()
        panel.show_fields(fields | {name: (text, ()) for name, text in self._typed.items() if name in fields})
        if self._dragged is None:
            model, handle = editor.model, editor.handle
            panel.show_gizmo(model.frames[handle].pose if model and handle else None)
        self._show_moment()
