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
from rig.net.errors import DisconnectedError
from rig.net.link import Link
from rig.net.mirror import Mirror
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


def watch(link: Link, seconds: float | None, on_ready: Callable[[str], None]) -> None:
    """Returns after `seconds`, if they are given. `on_ready` gets the page's URL."""
    with open_window() as window:
        view = View(link, window)
        on_ready(window.url)
        end = math.inf if seconds is None else time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            view.draw(now)
            link.sleep(now + _FRAME_SECONDS - time.monotonic())


class View:
    def __init__(self, link: Link, window: Window) -> None:
        self._link, self._window = link, window
        now = time.monotonic()
        self._playback = Playback(link.mirror, now)
        self._is_gliding = False
        self._clock = window.server.gui.add_html("")
        self._note = window.server.gui.add_html(_paragraph(_HINT))
        window.show(_figures(self._playback.mirror), *self._playback.poses_at(now))
        window.aim_at_figures()
        window.on_click(self._push)

    def draw(self, now: float) -> None:
        mirror, playback = self._link.mirror, self._playback
        before = playback.mirror
        self._clock.content = _paragraph(f"{self._link.scene}, {mirror.time:.0f} s")
        if mirror.records is not before.records or mirror.colliders is not before.colliders:
            playback.follow(mirror, now)
            self._is_gliding = True
        if mirror.colliders is not before.colliders:
            self._window.show(_figures(mirror), *playback.poses_at(now))
        elif self._is_gliding:
            self._window.place(*playback.poses_at(now))
            self._is_gliding = not playback.has_arrived(now)

    def _push(self, click: Click | None) -> None:
        with suppress(DisconnectedError):  # the drawing thread reports it
            self._note.content = _paragraph(_HINT if click is None else self._pushed(click))

    def _pushed(self, click: Click) -> str:
        """Away from the viewer and upwards, as a push along the line of sight would go into the floor."""
        mirror = self._link.mirror
        collider = mirror.colliders.get(click.id)
        if collider is None or collider.body is None or mirror.bodies[collider.body].type != "dynamic":
            return f'"{click.id}" is not a dynamic body.'
        direction = normalized(add(normalized(across(click.direction, Y_AXIS)), Y_AXIS))
        speed = _PUSH_SPEED * math.sqrt(max(2 * collider.shape.half_size, 0))
        impulse = mirror.unit.vector(scaled(direction, speed * mirror.bodies[collider.body].mass))
        try:
            Client(self._link).act(collider.body, impulse=impulse, point=mirror.unit.vector(click.point))
        except InvalidActionError as error:
            return f"{error}."
        return f'Pushed "{collider.body}".'


def _figures(mirror: Mirror) -> list[Figure]:
    colliders = mirror.colliders.values()
    bounds = world_bounds([each.shape for each in colliders], [each.mount for each in colliders])
    x, heights, z = (bounds[:, 1] - bounds[:, 0]).T
    widths = np.minimum(x, z)
    floors = (widths > 3 * heights) & (widths >= widths.max(initial=0) / 2)
    figures = []
    for (id, collider), is_floor in zip(mirror.colliders.items(), floors, strict=True):
        look: Look = "static" if collider.body is None else mirror.bodies[collider.body].type
        if collider.sensor:
            look = "sensor"
        elif look == "static" and is_floor:
            look = "ground"
        figures.append(Figure(id, collider.shape, look))
    return figures


def _paragraph(text: str) -> str:
    return block(line(text))
