"""The controls of `rig view`. They hold no logic: what a person does arrives in `inputs`, in order."""

from collections.abc import Collection, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
import viser

from rig.geometry.vectors import Pose, unit_quat
from rig.preview.web.markup import plain
from rig.preview.web.window import Window
from rig.viewer.picking import on_click

_PANEL_WIDTH = 340  # pixels
_GIZMO_SIZE = 90.0  # pixels
_FAR = ((-1e9, 1e9),) * 3
_FILE_BUTTONS = ("Save", "Save a copy", "Undo", "Discard edits")
#: The editor's fields, by name, and their labels.
_CHOICES = {"handle": "Entity", "body": "Body type", "shape": "Shape type", "material": "Material"}
NUMBERS = {"mass": "Mass (kg)", "gravity_scale": "Gravity scale"}


class Input(NamedTuple):
    """A button by its label, a field by its name, or else click, time, drag or drop."""

    name: str
    value: Any = None


class Panel:
    def __init__(self, window: Window, title: str) -> None:
        self.inputs: SimpleQueue[Input] = SimpleQueue()
        # The number fields as of the inputs taken so far, so that newer typing is not written over.
        self.texts = dict.fromkeys(NUMBERS, "")
        self._window = window
        gui = window.server.gui
        gui.set_panel_label(plain(title))
        gui.main_panel.dock_right()
        gui.main_panel.set_width(_PANEL_WIDTH)
        self._play = self._button("Pause")
        self._time = gui.add_slider("Time (s)", 0.0, 1.0, 0.001, 0.0, marks=())
        self._time.on_update(self._forward("time"))
        gui.add_button_group("", ("Restart", "Back", "Step", "Reframe")).on_click(self._forward(None))
        self.status = gui.add_html("")
        self._file_buttons = {label: self._button(label, visible=False) for label in _FILE_BUTTONS}
        self.results = gui.add_html("")
        # In a panel of its own, the fields stay under the pointer as notices and findings come and go.
        selection = gui.add_panel()
        with selection.add_tab("Selection"):
            self._choices = {name: gui.add_dropdown(label, [""]) for name, label in _CHOICES.items()}
            self._numbers = {name: gui.add_text(label, "") for name, label in NUMBERS.items()}
            self._actions = gui.add_button_group("", ("Duplicate", "Delete"))
            self.values = gui.add_html("")
        selection.dock_below(gui.main_panel)
        for name, choice in self._choices.items():
            choice.on_update(self._forward(name))
        for name, number in self._numbers.items():
            number.on_update(self._forward(name))
        self._actions.on_click(self._forward(None))
        self._gizmo: viser.TransformControlsHandle | None = None
        on_click(window, lambda click: self.inputs.put(Input("click", click and click.id)))

    def show_clock(self, elapsed: float, duration: float, is_playing: bool) -> None:
        self._time.max = max(round(duration, 3), 0.001)
        _put(self._time, round(elapsed, 3))
        self._play.label = "Pause" if is_playing else "Play"

    def show_file_buttons(self, labels: Collection[str]) -> None:
        for label, button in self._file_buttons.items():
            button.visible = label in labels

    def show_fields(self, fields: Mapping[str, tuple[str, Sequence[str]]]) -> None:
        """Takes the value and the options of each field. Those that are left out are hidden."""
        self._actions.visible = "handle" in fields
        for name, choice in self._choices.items():
            choice.visible = name in fields
            if name in fields:
                value, options = fields[name]
                choice.options = tuple(options)
                _put(choice, value)
        for name, number in self._numbers.items():
            number.visible = name in fields
            if name in fields and not _is_same_number(self.texts[name], fields[name][0]):
                self.texts[name] = fields[name][0]
                _put(number, fields[name][0])

    def show_gizmo(self, pose: Pose | None) -> None:
        if pose is None:
            if self._gizmo is not None:
                self._gizmo.remove()
                self._gizmo = None
            return
        with self._window.server.atomic():  # or a new gizmo shows at the origin first
            if self._gizmo is None:
                self._gizmo = self._window.server.scene.add_transform_controls(
                    "/gizmo", _GIZMO_SIZE, fixed=True, depth_test=False, line_width=4, translation_limits=_FAR
                )
                self._gizmo.on_update(self._dragged)
            self._gizmo.position = self._window.to_page(np.array(pose.position))
            self._gizmo.wxyz = np.roll(pose.rotation, 1)

    def _button(self, label: str, visible: bool = True) -> viser.GuiButtonHandle:
        button = self._window.server.gui.add_button(label, visible=visible)
        button.on_click(self._forward(label))
        return button

    def _forward(self, name: str | None) -> Any:
        """A coroutine, because viser runs plain functions on a pool, in any order."""

        async def forward(event: viser.GuiEvent[Any]) -> None:
            if event.client is not None:
                self.inputs.put(Input(name or event.target.value, event.target.value))

        return forward

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        gizmo = event.target
        pose = Pose(self._window.from_page(gizmo.position), unit_quat(np.roll(gizmo.wxyz, -1).tolist()))
        self.inputs.put(Input("drop" if event.phase == "end" else "drag", pose))


def _put(control: Any, value: object) -> None:
    """viser's annotations declare `value` read-only, which it is not."""
    control.value = value


def _is_same_number(typed: str, stored: str) -> bool:
    """So that "2." is not put back to "2" under the hands of someone who is typing "2.5"."""
    try:
        return float(typed) == float(stored)
    except ValueError:
        return typed == stored
