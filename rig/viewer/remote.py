"""Shows a served scene in the browser, where a click pushes a body."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rig.errors import InvalidActionError
from rig.geometry.bounds import world_bounds
from rig.geometry.vectors import Y_AXIS, across, add, normalized, scaled
from rig.net.client import Client
from rig.net.connection import Connection
from rig.net.remote_scene import RemoteScene
from rig.net.transport import DisconnectedError
from rig.preview.web.figures import Figure, Look
from rig.preview.web.markup import block, line
from rig.preview.web.picking import Click
from rig.preview.web.window import Window, open_window
from rig.viewer.playback import Playback

_FRAME_SECONDS = 1 / 60
#: What a click gives a body that is 1 m thick (m/s). The speed goes with the root of the thickness, so
#: that a body of any size hops by the same share of itself.
_PUSH_SPEED = 4.0
_HINT = "Click a body to push it."


def watch(connection: Connection, seconds: float | None, on_ready: Callable[[str], None]) -> None:
    """Returns after `seconds`, if they are given. `on_ready` gets the page's URL."""
    with open_window() as window:
        view = View(connection, window)
        on_ready(window.url)
        end = math.inf if seconds is None else time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            view.draw(now)
            connection.sleep(now + _FRAME_SECONDS - time.monotonic())


class View:
    def __init__(self, connection: Connection, window: Window) -> None:
        self._connection, self._window = connection, window
        now = time.monotonic()
        self._playback = Playback(connection.scene, now)
        self._is_gliding = False
        self._clock = window.server.gui.add_html("")
        self._note = window.server.gui.add_html(_paragraph(_HINT))
        window.show(_figures(self._playback.scene), *self._playback.poses_at(now))
        window.aim_at_figures()
        window.on_click(self._push)

    def draw(self, now: float) -> None:
        scene, playback = self._connection.scene, self._playback
        before = playback.scene
        self._clock.content = _paragraph(f"{self._connection.scene_name}, {scene.time:.0f} s")
        if scene.records is not before.records or scene.colliders is not before.colliders:
            playback.follow(scene, now)
            self._is_gliding = True
        if scene.colliders is not before.colliders:
            self._window.show(_figures(scene), *playback.poses_at(now))
        elif self._is_gliding:
            self._window.place(*playback.poses_at(now))
            self._is_gliding = not playback.has_arrived(now)

    def _push(self, click: Click | None) -> None:
        with suppress(DisconnectedError):  # the drawing thread reports it
            self._note.content = _paragraph(_HINT if click is None else self._pushed(click))

    def _pushed(self, click: Click) -> str:
        """Away from the viewer and upwards, as a push along the line of sight would go into the floor."""
        scene = self._connection.scene
        collider = scene.colliders.get(click.id)
        if collider is None or collider.body is None or scene.bodies[collider.body].type != "dynamic":
            return f'"{click.id}" is not a dynamic body.'
        direction = normalized(add(normalized(across(click.direction, Y_AXIS)), Y_AXIS))
        speed = _PUSH_SPEED * math.sqrt(max(2 * collider.shape.half_size, 0))
        impulse = scene.unit.vector(scaled(direction, speed * scene.bodies[collider.body].mass))
        try:
            Client(self._connection).act(collider.body, impulse=impulse, point=scene.unit.vector(click.point))
        except InvalidActionError as error:
            return f"{error}."
        return f'Pushed "{collider.body}".'


def _figures(scene: RemoteScene) -> list[Figure]:
    colliders = scene.colliders.values()
    bounds = world_bounds([each.shape for each in colliders], [each.mount for each in colliders])
    x, heights, z = (bounds[:, 1] - bounds[:, 0]).T
    widths = np.minimum(x, z)
    floors = (widths > 3 * heights) & (widths >= widths.max(initial=0) / 2)
    figures = []
    for (id, collider), is_floor in zip(scene.colliders.items(), floors, strict=True):
        look: Look = "static" if collider.body is None else scene.bodies[collider.body].type
        if collider.sensor:
            look = "sensor"
        elif look == "static" and is_floor:
            look = "ground"
        figures.append(Figure(id, collider.shape, look))
    return figures


def _paragraph(text: str) -> str:
    return block(line(text))
