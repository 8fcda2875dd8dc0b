"""A page that shows colliders and takes their poses. Everything is in metres."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from threading import RLock

import numpy as np
import viser

from rig.geometry.vectors import Vec3, as_vec3
from rig.preview import palette
from rig.preview.recording import Floats
from rig.preview.render.camera import Camera
from rig.preview.web.instancing import Figure, InstancedMeshes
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
    """`show` says what there is, `place` where it is, and `aim` where to look."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.server = server
        self.url = f"http://{HOST}:{server.get_port()}"
        self.zoom = 1.0  # page units in a metre
        self._centre = np.zeros(3)
        self._instances = InstancedMeshes(server.scene)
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
            self._instances.show(figures)
            self.place(positions, rotations, present)

    def place(self, positions: Floats, rotations: Floats, present: Floats | None = None) -> None:
        """Takes (n, 3) positions, (n, 4) rotations as x, y, z, w, and n flags, in the figures' order."""
        with self._lock, self.server.atomic():
            present = np.ones(len(positions), bool) if present is None else present
            self._poses = positions, rotations, present
            self._instances.place(self.to_page(positions), rotations, present, self.zoom)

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

    def visible(self) -> tuple[list[Figure], Floats, Floats]:
        """The figures that are present, with their positions and rotations. Any thread may call it."""
        with self._lock:
            positions, rotations, present = self._poses
            return list(compress(self._figures, present)), positions[present], rotations[present]

    def to_page(self, points: Floats) -> Floats:
        moved: Floats = (points - self._centre) * self.zoom
        return moved

    def from_page(self, point: Floats | Vec3) -> Vec3:
        return as_vec3((np.array(point) / self.zoom + self._centre).tolist())
