"""A pinhole camera, and the one that fits a set of points."""

import math
from dataclasses import dataclass

import numpy as np

from rig.preview.recording import Floats
from rig.preview.render.raster import Size

#: Half the picture's height over the distance at which it is seen: a long lens, which distorts little.
_SPREAD = math.tan(math.radians(13))
#: The fraction of a picture that the points which it is fitted to take up.
_FILL = 0.86


@dataclass(frozen=True, eq=False)
class Camera:
    eye: Floats
    axes: Floats  # rows: right, down, forward
    distance: float  # to what it looks at
    up: Floats  # of the world

    @property
    def target(self) -> Floats:
        point: Floats = self.eye + self.axes[2] * self.distance
        return point

    @property
    def half_height(self) -> float:
        """Of what the picture shows at the target."""
        return self.distance * _SPREAD

    @property
    def sun(self) -> Floats:
        """Towards the light: high, and to the viewer's left, so that shadows fall where they are seen."""
        sun = self.up - 0.72 * self.axes[0] + 0.08 * np.cross(self.axes[0], self.up)
        return np.asarray(sun / np.linalg.norm(sun))

    def lens(self, size: Size) -> Floats:
        """The matrix from an offset from the eye to (x·depth, y·depth, depth), in pixels."""
        focus = size[1] / 2 / _SPREAD
        lens: Floats = np.array([[focus, 0, size[0] / 2], [0, focus, size[1] / 2], [0, 0, 1]]) @ self.axes
        return lens

    def homogeneous(self, points: Floats, size: Size) -> Floats:
        seen: Floats = (points.reshape(-1, 3) - self.eye) @ self.lens(size).T
        return seen.reshape(points.shape)

    def pixels(self, points: Floats, size: Size) -> Floats:
        """Where `points` are in the picture. Those behind the camera are far outside it."""
        seen = self.homogeneous(points, size)
        depth = seen[..., 2:]
        return np.where(depth > 0, seen[..., :2] / np.maximum(depth, 1e-30), -1e9)

    def shows(self, points: Floats, size: Size) -> np.ndarray:
        pixels = self.pixels(points, size)
        return np.asarray(((pixels >= 0) & (pixels < size)).all(axis=-1))


def level_axes(up: Floats) -> tuple[Floats, Floats]:
    """What is to the right, and what points at the viewer, when a scene is seen from its front."""
    right = np.array([1.0, 0.0, 0.0])
    return right, np.cross(right, up)


def camera_fitting(points: Floats, up: Floats, azimuth: float, elevation: float, aspect: float) -> Camera:
    """The nearest camera from that side (in degrees) that shows all of `points`."""
    side, front = level_axes(up)
    yaw, pitch = math.radians(azimuth), math.radians(elevation)
    right = side * math.cos(yaw) - front * math.sin(yaw)
    forward = -(front * math.cos(yaw) + side * math.sin(yaw)) * math.cos(pitch) - up * math.sin(pitch)
    axes = np.array([right, np.cross(forward, right), forward])
    local = points @ axes.T
    slopes = np.array([aspect, 1.0]) * _SPREAD * _FILL
    # Each side of the view is pushed in until it touches a point. The eye is where opposite sides meet.
    high = (local[:, :2] - local[:, 2:] * slopes).max(axis=0)
    low = (local[:, :2] + local[:, 2:] * slopes).min(axis=0)
    depth = float(((low - high) / (2 * slopes)).min())
    eye = np.array([*(low + high) / 2, depth]) @ axes
    return Camera(eye, axes, float(local[:, 2].min() + local[:, 2].max()) / 2 - depth, up)
