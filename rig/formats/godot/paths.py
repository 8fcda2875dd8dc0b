"""What goes along a `Path3D`: the copies of its polygon that a `CSGPolygon3D` lays, and a `PathFollow3D`."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from rig.formats.godot.nodes import SceneNode
from rig.formats.godot.project import UnreadError
from rig.formats.godot.sections import Properties, RefusalError, finite, numbers_in
from rig.geometry.frames import ORIGIN, Frame
from rig.geometry.meshes import Points
from rig.geometry.vectors import (
    X_AXIS,
    Y_AXIS,
    ZERO,
    Pose,
    Vec3,
    angle_between,
    as_vec3,
    cross,
    dot,
    from_axes,
    from_rotation_vector,
    normalized,
    rotate,
    rotation_between,
    scaled,
    sub,
)

_BY_DISTANCE = _KEEP_ROTATION = 0
_FOLLOW = 2
#: Each stretch of a curve is measured in this many straight pieces.
_PIECES = 48
#: Godot measures a curve in other pieces, so its distances differ by up to this fraction of the length.
_PATH_NOISE = 0.005
_MOST_POINTS, _MOST_COPIES = 2_000, 20_000


class _BakedCurve:
    """A `Curve3D` by the distance along it."""

    def __init__(self, curve: Properties) -> None:
        controls, tilts = _controls(curve)
        self.point_count = len(controls)
        if curve.flag("closed"):
            controls, tilts = np.concatenate([controls, controls[:1]]), [*tilts, *tilts[:1]]
        t = np.linspace(0, 1, _PIECES, endpoint=False)[:, None, None]
        start, end = controls[:-1, 2], controls[1:, 2]
        handles = start + controls[:-1, 1], end + controls[1:, 0]
        bends = (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * handles[0] + t * handles[1]) + t**3 * end
        points = np.concatenate([bends.transpose(1, 0, 2).reshape(-1, 3), controls[-1:, 2]])
        self._distances = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
        self._points, self.length = points, float(self._distances[-1])
        self._tilts = np.interp(np.arange(len(points)) / _PIECES, np.arange(len(tilts)), tilts)

    def point_at(self, distance: float) -> Vec3:
        return as_vec3(float(np.interp(distance, self._distances, column)) for column in self._columns)

    def forward_at(self, distance: float) -> Vec3:
        reach = 1e-6 * self.length
        return normalized(sub(self.point_at(distance + reach), self.point_at(distance - reach)))

    def ups_at(self, distances: list[float]) -> list[Vec3]:
        """Carried along without twisting, evened out round a loop, and then tilted."""
        forwards = [normalized(as_vec3(each)) for each in np.gradient(self._points, axis=0).tolist()]
        ups = [_facing(forwards[0], Y_AXIS if abs(forwards[0][1]) < 0.999 else X_AXIS).direction(Y_AXIS)]
        for before, after in pairwise(forwards):
            ups.append(
                ups[-1] if ZERO in (before, after) else rotate(rotation_between(before, after), ups[-1])
            )
        twist = 0.0
        if math.dist(self._points[0], self._points[-1]) < 1e-5 and dot(forwards[0], forwards[-1]) > 0.999:
            twist = math.copysign(angle_between(ups[-1], ups[0]), dot(cross(ups[-1], ups[0]), forwards[0]))
        tilted = []
        for distance in distances:
            near = min(int(np.searchsorted(self._distances, distance)), len(ups) - 1)
            angle = float(np.interp(distance, self._distances, self._tilts)) + twist * distance / self.length
            tilted.append(rotate(from_rotation_vector(scaled(forwards[near], angle)), ups[near]))
        return tilted

    @cached_property
    def _columns(self) -> Points:
        return np.ascontiguousarray(self._points.T)


def _controls(curve: Properties) -> tuple[Points, list[float]]:
    """For each point: its handle in, its handle out and its position; and its tilt."""
    data, span = curve.dictionary("_data"), curve.span_of("_data")
    if not data:
        return np.zeros((1, 3, 3)), [0.0]
    numbers, tilts = (
        finite(numbers_in(data.get(name), span, name), span, name) for name in ("points", "tilts")
    )
    if len(numbers) != 9 * len(tilts):
        raise RefusalError(span, "a Curve3D needs three vectors and one tilt for each point")
    if len(tilts) > _MOST_POINTS:
        raise UnreadError(f"a path of over {_MOST_POINTS:,} points", "split it into shorter ones")
    return np.array(numbers or [0.0] * 9).reshape(-1, 3, 3), tilts or [0.0]


def frames_along(node: SceneNode, path: SceneNode, resource: Properties) -> list[Frame]:
    """In the frame of `node`. If the ends are joined, the first is not repeated."""
    curve = _BakedCurve(resource)
    if not curve.length > 0:
        return []
    distances, is_joined = _distances(node, curve), node.flag("path_joined")
    points = [curve.point_at(distance) for distance in distances]
    turning = node.integer("path_rotation", _FOLLOW)
    if turning == _KEEP_ROTATION:
        forwards = [(0.0, 0.0, -1.0)] * len(points)
    elif node.flag("path_rotation_accurate"):
        forwards = [curve.forward_at(distance) for distance in distances]
    else:
        around = [points[-1] if is_joined else points[0], *points, points[-1]]
        forwards = [sub(after, before) for before, after in zip(around, around[2:], strict=False)]
    ups = curve.ups_at(distances) if turning == _FOLLOW else [Y_AXIS] * len(points)
    base = ORIGIN if node.flag("path_local") else path.world
    kept = _simplified(points, node.number("path_simplify_angle", 0.0))
    return [base.compose(_facing(forwards[at], ups[at], points[at])) for at in kept]


def is_off_path(follower: SceneNode, resource: Properties) -> bool:
    """Whether a `PathFollow3D` is saved away from the point to which Godot moves it at the start."""
    curve = _BakedCurve(resource)
    offset = math.hypot(follower.number("h_offset", 0.0), follower.number("v_offset", 0.0))
    distance = math.dist(curve.point_at(follower.number("progress", 0.0)), follower.local.pose.position)
    return curve.length > 0 and abs(distance - offset) > _PATH_NOISE * max(curve.length, 10.0)


def _distances(node: SceneNode, curve: _BakedCurve) -> list[float]:
    interval = max(node.number("path_interval", 1.0), 1e-3)
    if node.integer("path_interval_type", _BY_DISTANCE) == _BY_DISTANCE:
        count = math.ceil(curve.length / interval) + 1
    else:
        count = math.ceil(curve.point_count / interval)
    if count > _MOST_COPIES:
        raise UnreadError(f"a path of over {_MOST_COPIES:,} intervals", "raise path_interval")
    return list(map(float, np.linspace(0, curve.length, max(count, 2))))


def _simplified(points: list[Vec3], degrees: float) -> list[int]:
    """A piece that keeps within `degrees` of the direction of those before it lengthens them."""
    kept, direction = [0], ZERO
    for number in range(1, len(points)):
        own = normalized(sub(points[number], points[number - 1]))
        if degrees > 0 and number > 1 and dot(direction, own) > math.cos(math.radians(degrees)):
            kept[-1] = number
        else:
            kept.append(number)
            direction = own
    return kept


def _facing(forward: Vec3, up: Vec3, position: Vec3 = ZERO) -> Frame:
    back = normalized(scaled(forward, -1.0))
    side = normalized(cross(up, back))
    return Frame(Pose(position) if side == ZERO else Pose(position, from_axes(side, cross(back, side), back)))
