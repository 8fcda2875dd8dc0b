"""Where the camera stands, and which scenery turns to glass so that it can see."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rig.preview.render.camera import Camera, camera_fitting, level_axes
from rig.preview.render.facets import Facets, facets_of
from rig.preview.render.raster import Indices, Raster
from rig.preview.summary import Flags, MotionSummary, corners_of

_PROBE_HEIGHT = 120  # pixels of the small pictures that find what hides what
_ELEVATION, _STEEP_ELEVATION, _SIDESTEP = 24.0, 42.0, 24.0  # degrees
#: Scenery turns to glass when it hides a body for more than this fraction of the run.
_HIDDEN_FRACTION = 0.5
#: Past this many triangles, only the first choice of side is tried.
_MOST_FOR_SEARCH = 150_000


@dataclass(frozen=True, eq=False)
class Shot:
    summary: MotionSummary
    camera: Camera
    solid: Facets  # what is still, in the world
    casting: Facets  # those of `solid` that throw shadows
    glass: Facets
    sensors: Facets
    changing: Facets  # about each collider's own centre

    @property
    def square_side(self) -> float:
        """Of the squares on the ground: a round number of the scene's units, in metres."""
        metres = self.summary.recording.model.unit.metres
        return round_number(self.camera.half_height / 3.2 / metres) * metres


def shot_of(summary: MotionSummary, aspect: float) -> Shot:
    others = _cameras(summary, aspect)
    first = next(others)
    still = _facets(summary, first, summary.is_still & _is_near(summary, first))
    still = still.placed(*summary.recording.collider_poses(0))
    solid, sensors = still[~summary.is_sensor[still.colliders]], still[summary.is_sensor[still.colliders]]
    occlusion = _Occlusion(summary, aspect)
    camera = first if len(solid) > _MOST_FOR_SEARCH else occlusion.clearest(chain([first], others), solid)
    is_glass = occlusion.in_the_way(camera, solid)
    solid, glass = solid[~is_glass], solid[is_glass]
    # The walls that are left of a room would darken much of its floor.
    is_wall = (
        np.ptp(summary.bounds[..., summary.up_axis], axis=1) > 0.6 * camera.half_height
    ) & is_glass.any()
    casting = solid[~(summary.is_ground | is_wall)[solid.colliders]]
    casting = casting[~occlusion.in_the_way(_from_the_sun(summary, camera), casting)]
    return Shot(summary, camera, solid, casting, glass, sensors, _facets(summary, camera, ~summary.is_still))


def round_number(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return min((1, 2, 5, 10), key=lambda digit: abs(math.log(digit * power / value))) * power


def _cameras(summary: MotionSummary, aspect: float) -> Iterator[Camera]:
    """From the best side to the worst. The best looks across the action's length, from near the front."""
    level = summary.subject @ np.array(level_axes(summary.up)).T
    width, depth = np.ptp(level, axis=0)
    azimuth = 90.0 if depth > 1.5 * width else 0.0
    spreads, directions = np.linalg.eigh(np.cov(level.T))
    if spreads[1] > 6 * spreads[0]:
        azimuth = (math.degrees(math.atan2(-directions[1, 1], directions[0, 1])) + 80) % 180 - 80
    for elevation in (_ELEVATION, _STEEP_ELEVATION):
        for offset in (_SIDESTEP, -_SIDESTEP, 180 + _SIDESTEP, 90 - _SIDESTEP, _SIDESTEP - 90):
            yield camera_fitting(summary.subject, summary.up, azimuth + offset, elevation, aspect)


def _from_the_sun(summary: MotionSummary, camera: Camera) -> Camera:
    side, front = (float(axis @ camera.sun) for axis in level_axes(summary.up))
    azimuth, elevation = math.atan2(side, front), math.asin(camera.sun @ summary.up)
    return camera_fitting(summary.subject, summary.up, math.degrees(azimuth), math.degrees(elevation), 1.0)


def _is_near(summary: MotionSummary, camera: Camera) -> Flags:
    """The colliders near enough to be in a picture from any side."""
    gaps = np.maximum(summary.bounds[:, 0] - camera.target, camera.target - summary.bounds[:, 1])
    return np.asarray(gaps.max(axis=1) < 2.5 * camera.distance)


def _facets(summary: MotionSummary, camera: Camera, chosen: Flags) -> Facets:
    colliders = np.flatnonzero(chosen)
    # As many sides as keep an outline within a fraction of a pixel of round, and fewer in a crowd.
    most = 48 if len(colliders) < 100 else 16 if len(colliders) < 600 else 12 if len(colliders) < 3000 else 8
    sides = np.ceil(14 * np.sqrt(summary.sizes[colliders] / camera.half_height)).clip(2, most // 4) * 4
    shapes = [summary.recording.colliders[collider].shape for collider in colliders.tolist()]
    return facets_of(colliders, shapes, sides.astype(int).tolist())


class _Occlusion:
    """Samples of the places that should be seen, each with the body it is of."""

    def __init__(self, summary: MotionSummary, aspect: float) -> None:
        self._size = (round(_PROBE_HEIGHT * aspect), _PROBE_HEIGHT)
        recording = summary.recording
        frames = np.linspace(0, len(recording.times) - 1, 16).astype(int)
        stride = len(recording.bodies) // 40 + 1
        rows, bodies = np.nonzero(summary.followed[frames, ::stride])
        self._bodies = bodies
        self._points = summary.centres[frames[rows], bodies * stride]
        self._radii = summary.radii[bodies * stride]
        if not len(bodies):
            # With nothing moving, the smaller scenery is what walls should not hide.
            props = np.flatnonzero(summary.sizes < 0.4 * summary.sizes.max(initial=0))[:40]
            self._bodies, self._radii = np.zeros(len(props), np.int64), summary.sizes[props] / 2
            self._points = corners_of(summary.bounds[props]).reshape(-1, 8, 3).mean(axis=1)
        self._points += summary.up * self._radii[:, None] * 0.2
        self._counts = np.bincount(self._bodies)

    def clearest(self, cameras: Iterable[Camera], scenery: Facets) -> Camera:
        costs: dict[Camera, float] = {}
        for rank, camera in enumerate(cameras):
            hidden = len(np.unique(self._blocked(camera, scenery)[0])) / max(len(self._points), 1)
            costs[camera] = hidden + 0.04 * rank + (0.1 if rank else 0.0)
            if min(costs.values()) <= 0.04 * rank + 0.14:
                break
        return min(costs, key=costs.__getitem__)

    def in_the_way(self, camera: Camera, scenery: Facets) -> Flags:
        """The facets to see through: whole solids, but of a hollow mesh only the walls in front."""
        samples, facets = self._blocked(camera, scenery)
        if not len(samples):
            return np.zeros(len(scenery), bool)
        hidden = np.bincount(self._bodies[np.unique(samples)], minlength=len(self._counts))
        is_lost = (hidden > _HIDDEN_FRACTION * self._counts)[self._bodies[samples]]
        samples, colliders = samples[is_lost], scenery.colliders[facets[is_lost]]
        is_in_the_way = np.isin(scenery.colliders, colliders)
        for collider in np.unique(colliders[scenery.two_sided[facets[is_lost]]]).tolist():
            rows = np.flatnonzero(scenery.colliders == collider)
            behind, mesh = np.median(self._points[samples[colliders == collider]], axis=0), scenery[rows]
            is_in_the_way[rows] = mesh.heights_of(camera.eye) * mesh.heights_of(behind) < 0
        return is_in_the_way

    def _blocked(self, camera: Camera, scenery: Facets) -> tuple[Indices, Indices]:
        """Pairs of a sample and a facet that is in front of it."""
        none = np.empty(0, np.int64)
        shown = np.flatnonzero(camera.shows(self._points, self._size))
        if not len(shown):
            return none, none
        columns, rows = camera.pixels(self._points[shown], self._size).astype(np.int64).T
        wanted = rows * self._size[0] + columns
        is_wanted = np.zeros(self._size[0] * self._size[1], bool)
        is_wanted[wanted] = True
        # A sample is seen along its pixel's centre, which on a slanting floor is some way off.
        slack = self._radii[shown] * 0.5 + 6 * camera.half_height / _PROBE_HEIGHT
        depths = camera.homogeneous(self._points[shown], self._size)[:, 2] - slack
        raster = Raster(camera.homogeneous(scenery.corners, self._size), self._size)
        samples, facets = [none], [none]
        for pixels, sources, inverse_depth in raster.fragments():
            hits = np.flatnonzero(is_wanted[pixels])
            hit, sample = np.nonzero(
                (pixels[hits, None] == wanted) & (inverse_depth[hits, None] * depths > 1)
            )
            samples.append(shown[sample])
            facets.append(raster.kept[sources[hits[hit]]])
        return np.concatenate(samples), np.concatenate(facets)
