"""A page that shows colliders, takes their poses and reports clicks. Everything is in metres."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

import numpy as np
import viser

from rig.geometry.bounds import world_bounds
from rig.geometry.vectors import Pose, Vec3, normalized, scaled
from rig.preview import palette
from rig.preview.camera import Camera, camera_fitting
from rig.preview.recording import Floats
from rig.preview.survey import corners_of
from rig.preview.web.batches import Batches
from rig.preview.web.figures import Figure
from rig.preview.web.picking import Click, pick
from rig.preview.web.server import HOST, serving

#: viser's shadows end 20 units from the camera, so every scene is scaled to be this far from it.
_DISTANCE = 6.0
_FIELD_OF_VIEW = math.radians(30)
ASPECT = 1.3


@contextmanager
def open_window(port: int = 0) -> Iterator["Window"]:
    """Serves the page on loopback until the block ends."""
    with serving(port) as server:
        yield Window(server)


class Window:
    """`show` says what there is, `place` where it is, and `aim` or `aim_at_figures` where to look."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.server = server
        self.url = f"http://{HOST}:{server.get_port()}"
        self.zoom = 1.0  # page units in a metre
        self._centre = np.zeros(3)
        self._batches = Batches(server.scene)
        self._lines: dict[str, viser.LineSegmentsHandle] = {}
        self._lock = RLock()  # clicks arrive on other threads
        self._figures: Sequence[Figure] = ()
        self._poses: tuple[Floats, Floats, Floats] = np.empty((0, 3)), np.empty((0, 4)), np.empty(0, bool)
        server.gui.configure_theme(
            show_logo=False, show_share_button=False, brand_color=palette.COLOURS["kinematic"]
        )
        server.gui.set_panel_label("rig")
        # The lights stay viser's own: a recording goes back to them for a frame whenever it rewinds.
        server.scene.set_background_image(np.full((2, 2, 3), palette.SKY, np.uint8), format="png")

    def show(
        self, figures: Sequence[Figure], positions: Floats, rotations: Floats, present: Floats | None = None
    ) -> None:
        """Replaces what is shown. Meshes that the page has already are not sent again."""
        with self._lock, self.server.atomic():
            self._figures = figures
            self._batches.show(figures)
            self.place(positions, rotations, present)

    def place(self, positions: Floats, rotations: Floats, present: Floats | None = None) -> None:
        """Takes (n, 3) positions, (n, 4) rotations as x, y, z, w, and n flags, in the figures' order."""
        with self._lock, self.server.atomic():
            present = np.ones(len(positions), bool) if present is None else present
            self._poses = positions, rotations, present
            self._batches.place(self.to_page(positions), rotations, present, self.zoom)

    def aim(self, camera: Camera) -> None:
        """Sets the view of every page."""
        with self._lock, self.server.atomic():
            self._centre, self.zoom = camera.target, _DISTANCE / camera.distance
            self.place(*self._poses)
            self.server.scene.set_up_direction(camera.up)
            views: list[viser.InitialCameraConfig | viser.CameraHandle] = [self.server.initial_camera]
            for view in views + [client.camera for client in self.server.get_clients().values()]:
                view.position, view.look_at = self.to_page(camera.eye), np.zeros(3)
                view.fov, view.near = _FIELD_OF_VIEW, 0.05

    def aim_at_figures(self) -> None:
        """Frames what can move, or else everything."""
        positions, rotations, _ = self._poses
        poses = [Pose(tuple(at), tuple(turn)) for at, turn in zip(positions, rotations, strict=True)]
        bounds = world_bounds([figure.shape for figure in self._figures], poses)
        moving = [figure.look in ("dynamic", "kinematic", "character") for figure in self._figures]
        points = corners_of(bounds[moving] if any(moving) else bounds if poses else np.zeros((1, 2, 3)))
        low, high = points.min(axis=0), points.max(axis=0)
        room = 0.3 * float((high - low).max()) or 1.0
        box = corners_of(np.array([[low - room, high + room]]))
        self.aim(camera_fitting(box, np.array([0.0, 1.0, 0.0]), 24, 24, ASPECT))

    def draw_lines(self, name: str, lines: Floats, colour: palette.Colour) -> None:
        """Replaces the (n, 2, 3) lines that were last drawn under `name`."""
        points = self.to_page(lines).astype(np.float32)
        if name not in self._lines and len(lines):
            self._lines[name] = self.server.scene.add_line_segments(
                f"/{name}", points, colour, thickness=2.0, thickness_units="screen"
            )
        if handle := self._lines.get(name):
            handle.visible = bool(len(lines))
            if len(lines):
                handle.points = points

    def is_as_aimed(self) -> bool:
        """Whether nobody has moved the camera."""
        eye = self.server.initial_camera.position
        clients = self.server.get_clients().values()
        return all(np.allclose(client.camera.position, eye, atol=0.05) for client in clients)

    def on_click(self, listener: Callable[[Click | None], None]) -> None:
        """`listener` is called on another thread, with None for a click on nothing."""

        @self.server.scene.on_click()
        def _(event: viser.SceneClickEvent) -> None:
            with self._lock:
                positions, rotations, present = self._poses
                figures = [figure for figure, shown in zip(self._figures, present, strict=True) if shown]
                origin = self.from_page(event.ray_origin)
            direction = normalized(event.ray_direction)
            listener(pick(figures, positions[present], rotations[present], origin, direction))

    def to_page(self, points: Floats) -> Floats:
        moved: Floats = (points - self._centre) * self.zoom
        return moved

    def from_page(self, point: Floats | Vec3) -> Vec3:
        return scaled((np.array(point) / self.zoom + self._centre).tolist(), 1.0)
