"""The loop of `rig view`. One thread runs the scene, and answers the page between its steps."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Any

from rig.geometry.vectors import IDENTITY, Pose
from rig.model.hosts import REFERENCE
from rig.preview.recording import Recording
from rig.preview.web.reel import Reel, Shift
from rig.preview.web.window import Window
from rig.runner.simulating import Clock, run_checked
from rig.simulation.results import Run
from rig.viewer import text as view_text
from rig.viewer.controls import carried_by
from rig.viewer.editor import Editor
from rig.viewer.instalments import Instalments
from rig.viewer.panel import NUMBERS, Input, Panel
from rig.viewer.playhead import Playhead
from rig.viewer.workbench import Version, Workbench

#: Seconds between frames, between looks at the files, and of quiet after which a typed number counts.
_FRAME, _POLL, _TYPING = 1 / 60, 0.1, 0.6


class _SupersededError(Exception):
    """The scene changed while it ran."""


class Viewer:
    def __init__(self, bench: Workbench, window: Window, clock: Clock) -> None:
        self.run: Run | None = None  # of the latest version, once it has ended
        self.reel: Reel | None = None
        self.playhead = Playhead()
        self.editor = Editor(bench)
        self.panel = Panel(window, Path(bench.path).name)
        self._bench, self._window, self._clock = bench, window, clock
        self._started: Version | None = None  # the version that was last run
        self._shown: Version | None = None  # and the one that `reel` is of
        self._is_aimed = False  # at a whole run
        self._shift: Shift | None = None  # while the gizmo is held
        self._typed: dict[str, str] = {}  # numbers that are not entered yet, or were refused
        self._drawn: object = None
        self._typing_ends = math.inf
        self._ticked = self._polled = time.monotonic()
        self._show_state()

    def turn(self) -> None:
        """Runs the scene if it has changed, then waits up to a frame for input."""
        version = self._bench.good
        if version is not None and version is not self._started:
            self._started, self.run = version, None
            self._show_state()
            with suppress(_SupersededError):
                self._run(version)
        self._tick(_FRAME)

    def _run(self, version: Version) -> None:
        instalments = Instalments(partial(self._load, version), partial(self._keep_up, version))
        self.run = run_checked(version.linter, version.checked, REFERENCE, None, self._clock, [instalments])
        if self._shown is not version:  # it could not start
            self._shift = None
        self._show_state()

    def _keep_up(self, version: Version) -> None:
        self._tick(0.0)
        if self._bench.good is not version:
            raise _SupersededError

    def _load(self, version: Version, recording: Recording, is_whole: bool) -> None:
        is_first, self.reel = self.reel is None, Reel(self._window, recording)
        self.playhead.load(recording.times, is_whole)
        if version is not self._shown:
            self.playhead.restart()
            self._shown, self._shift, self._ticked = version, None, time.monotonic()
        if is_first or (is_whole and not self._is_aimed and self._window.is_as_aimed()):
            self._window.aim(self.reel.camera)
        self._is_aimed |= is_whole
        self.reel.show(self.playhead.frame)
        self._drawn = None
        if is_first or is_whole:
            self._show_state()

    def _tick(self, patience: float) -> None:
        with suppress(Empty):
            self._handle(self.panel.inputs.get(timeout=max(self._ticked + patience - time.monotonic(), 0)))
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
            if self._bench.poll():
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
                self._shift = None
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
            ids = self._shift.ids if self._shift else carried_by(model, handle)
            self._shift = Shift(ids, pose.compose(model.frames[handle].pose.relative(IDENTITY)))

    def _drop(self, pose: Pose) -> None:
        self.editor.move(pose)
        if self._bench.good is self._shown:  # otherwise it stays until the new run takes over
            self._shift = None

    def _reframe(self) -> None:
        if self.reel is not None:
            self._window.aim(self.reel.camera)
            self.reel.show(self.playhead.frame)
            self._drawn = None

    def _draw(self) -> None:
        """While the gizmo is held, the start is shown: that is what the file describes."""
        picture = (0 if self._shift else self.playhead.frame, self.editor.selected, self._shift)
        if self.reel is not None and picture != self._drawn:
            self._drawn = picture
            self.reel.draw(*picture)

    def _show_moment(self) -> None:
        recording, frame = self.reel.recording if self.reel else None, self.playhead.frame
        self.panel.values.content = view_text.selection_html(self.editor, recording, frame)
        if recording is not None:
            elapsed, duration = (recording.times[[frame, -1]] - recording.times[0]).tolist()
            self.panel.show_clock(elapsed, duration, self.playhead.is_playing)

    def _show_state(self) -> None:
        bench, editor, panel = self._bench, self.editor, self.panel
        panel.status.content = view_text.status_html(bench, editor)
        recording = self.reel.recording if self.reel else None
        panel.results.content = view_text.results_html(bench, self.run, recording)
        panel.show_file_buttons(view_text.file_buttons(bench))
        fields = editor.fields()
        panel.show_fields(fields | {name: (text, ()) for name, text in self._typed.items() if name in fields})
        if self._shift is None:
            model, handle = editor.model, editor.handle
            panel.show_gizmo(model.frames[handle].pose if model and handle else None)
        self._show_moment()
