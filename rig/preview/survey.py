"""What a recording's pictures should be about: which bodies, where, and when."""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rig.model.bounds import world_bounds
from rig.model.shapes import Concave
from rig.model.vectors import Pose
from rig.preview.palette import SERIES
from rig.preview.raster import Indices
from rig.preview.recording import WORLD, Floats, Recording

Flags = NDArray[np.bool_]

_CORNERS = np.array([[corner >> axis & 1 for axis in range(3)] for corner in range(8)], bool)
#: A body is followed this many times as far as most bodies go.
_STRAY_FACTOR = 2.0


class Survey:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        gravity, parts = np.array(recording.model.gravity), recording.parts
        self.up_axis = 2 if -gravity[2] > np.abs(gravity[:2]).max() else 1
        self.up: Floats = np.eye(3)[self.up_axis]
        self.owners = np.array([part.mount.mover for part in parts], np.int64)
        self.is_sensor = np.array([part.kind == "sensor" for part in parts], bool)
        is_lasting = np.array([len(part.frames) == len(recording.times) for part in parts], bool)
        #: The parts that are the same in every frame.
        self.is_still: Flags = is_lasting & (self.owners == WORLD)
        #: (parts, 2, 3), in the world or relative to the part's mover.
        self.bounds = world_bounds([part.shape for part in parts], [part.mount.pose for part in parts])
        self.sizes: Floats = np.linalg.norm(self.bounds[:, 1] - self.bounds[:, 0], axis=1)

    @cached_property
    def is_shapeless(self) -> Flags:
        """For each mover."""
        return ~np.isin(np.arange(len(self.recording.movers)), self.owners)

    @cached_property
    def radii(self) -> Floats:
        """About how far each mover reaches from its origin."""
        radii = np.zeros(len(self.recording.movers))
        mounted = self.owners != WORLD
        np.maximum.at(radii, self.owners[mounted], np.abs(self.bounds[mounted]).max(axis=(1, 2)))
        return radii

    @cached_property
    def travel(self) -> Floats:
        """The length of each mover's path."""
        lengths: Floats = np.linalg.norm(np.diff(self.recording.positions, axis=0), axis=2).sum(axis=0)
        return lengths

    @cached_property
    def is_active(self) -> Flags:
        """Whether each mover visibly moves."""
        return self.travel > np.maximum(0.1 * self.radii, 1e-4)

    @cached_property
    def followed(self) -> Flags:
        """(frames, movers): where the camera should show a mover. Not once it has fallen or strayed away."""
        recording = self.recording
        followed = recording.movers_present & ~self._fallen()
        if not (active := self.is_active & followed.any(axis=0)).any():
            return followed
        starts = recording.positions[0]
        away = np.linalg.norm(recording.positions - np.median(starts, axis=0), axis=2)
        usual_reach = np.quantile((away * followed).max(axis=0)[active], 0.8, method="lower")
        start_reach = np.quantile(away[0] + self.radii, 0.9, method="higher")
        near: Flags = followed & (away <= _STRAY_FACTOR * max(usual_reach, start_reach))
        return near

    @cached_property
    def action(self) -> Floats:
        """Points that enclose the movers wherever they are followed, and the joints. There may be none."""
        recording = self.recording
        points = [recording.link_ends(0)[[0 in link.frames for link in recording.links]].reshape(-1, 3)]
        stride = len(recording.times) * len(recording.movers) // 20_000 + 1
        frames, movers = np.nonzero(self.followed[::stride])
        centres, reach = recording.positions[frames * stride, movers], self.radii[movers, None]
        points += [centres + side * reach for side in (*np.eye(3), *-np.eye(3))]
        return np.concatenate(points)

    @cached_property
    def is_ground(self) -> Flags:
        """The static parts that are wide and low: floors and terrain."""
        extents = self.bounds[:, 1] - self.bounds[:, 0]
        width = np.delete(extents, self.up_axis, axis=1).min(axis=1)
        is_fixed = (self.owners == WORLD) & ~self.is_sensor
        is_flat = is_fixed & (width > 3 * extents[:, self.up_axis])
        is_wide = width >= 0.5 * width[is_fixed].max(initial=0)
        is_terrain = np.array([isinstance(part.shape, Concave) for part in self.recording.parts], bool)
        is_upright = np.array([_is_upright(part.mount.pose, self.up) for part in self.recording.parts], bool)
        ground: Flags = is_flat & is_wide & (is_upright | is_terrain)
        return ground

    @cached_property
    def subject(self) -> Floats:
        """The points to frame: the action, with the scenery about it that is not much larger."""
        is_fixed = self.owners == WORLD
        if not len(self.action):
            props = is_fixed & ~self.is_ground
            points = corners_of(self.bounds[props if props.any() else is_fixed])
        else:
            low, high = self.action.min(axis=0), self.action.max(axis=0)
            size = max(
                float(np.linalg.norm(high - low)), 6 * float(np.median(self.radii) if len(self.radii) else 0)
            )
            gaps = np.maximum(self.bounds[:, 0] - high, low - self.bounds[:, 1]).clip(0).max(axis=1)
            is_prop = is_fixed & (self.sizes < np.where(self.is_ground, 1.0, 1.5) * size) & (gaps < size / 3)
            points = np.concatenate([self.action, corners_of(self.bounds[is_prop]), self._footing(low, high)])
        if not len(points):
            points = np.zeros((1, 3))
        low, high = points.min(axis=0), points.max(axis=0)
        room = max(
            1.5 * float(np.median(self.radii) if len(self.radii) else 0), 0 if (high > low).any() else 1
        )
        return np.concatenate([points, (low + high) / 2 + room * (2.0 * _CORNERS - 1)])

    @cached_property
    def featured(self) -> list[int]:
        """The movers worth naming: those with failed checks, then those that do the most."""
        recording = self.recording
        ids = [mover.body.id for mover in recording.movers]
        checks = {check.entity: 1 for check in recording.run.checks}
        checks |= {check.entity: 2 for check in recording.run.checks if not check.passed}
        ranked = sorted(
            (index for index, mover in enumerate(recording.movers) if mover.frames),
            key=lambda index: (-checks.get(ids[index], 0), -self.travel[index]),
        )
        worthy = [index for index in ranked if self.is_active[index] or checks.get(ids[index]) == 2]
        # One of each template's clones comes before a second of any.
        seen: Counter[str] = Counter()
        turns = {}
        for index in worthy:
            turns[index] = seen[source := recording.movers[index].body.node.entity.id]
            seen[source] += 1
        return sorted(worthy, key=turns.__getitem__)[: len(SERIES)] or ranked[:1]

    def moments(self, count: int) -> list[int]:
        """Frames from the first to the last, closer together while more happens."""
        recording = self.recording
        steps = np.linalg.norm(np.diff(recording.positions, axis=0), axis=2) * self.followed[1:]
        progress = np.concatenate([[0], (steps / np.maximum(steps.sum(axis=0), 1e-3)).sum(axis=1).cumsum()])
        progress = 0.7 * progress / (progress[-1] or 1) + 0.3 * np.linspace(0, 1, len(progress))
        frames = np.searchsorted(progress, np.linspace(0, progress[-1], count)[:-1]).tolist()
        return [*frames, len(progress) - 1]

    def _fallen(self) -> Flags:
        """(frames, movers): below everything else for good, and still going."""
        recording = self.recording
        heights = recording.positions[..., self.up_axis]
        if len(heights) < 2 or not heights.size:
            return np.zeros(heights.shape, bool)
        is_dropping = heights[-1] < heights[-2]
        is_dropping |= ~recording.movers_present[-1]
        is_dropping &= np.array([mover.body.type in ("dynamic", "character") for mover in recording.movers])
        tied = [
            end.mover for link in recording.links if link.frames.stop == len(heights) for end in link[1:3]
        ]
        is_dropping &= ~np.isin(np.arange(len(is_dropping)), tied)
        floors = np.concatenate(
            [self.bounds[self.owners == WORLD, 0, self.up_axis], heights[:, ~is_dropping].min(axis=0)]
        )
        if not len(floors):
            return np.zeros(heights.shape, bool)
        bottom = min(floors.min(), heights[0].min())
        depth = np.maximum(4 * self.radii, 0.3 * (heights[0].max() - bottom))
        fallen: Flags = is_dropping & (heights < bottom - depth)
        return fallen

    def _footing(self, low: Floats, high: Floats) -> Floats:
        """The spot on the ground below the action, if it is close enough to be worth showing."""
        axis, spot = self.up_axis, (low + high) / 2
        bounds = self.bounds[self.is_ground]
        is_below = np.delete((bounds[:, 0] <= spot) & (spot <= bounds[:, 1]), axis, axis=1).all(axis=1)
        tops = bounds[is_below & (bounds[:, 1, axis] <= spot[axis]), 1, axis]
        spot[axis] = tops.max(initial=-np.inf)
        return spot[None] if low[axis] - spot[axis] < np.linalg.norm(high - low) else np.empty((0, 3))


def corners_of(bounds: Floats) -> Floats:
    """The (8n, 3) corners of (n, 2, 3) boxes."""
    return np.where(_CORNERS, bounds[:, 1:], bounds[:, :1]).reshape(-1, 3)


def _is_upright(pose: Pose, up: Floats) -> bool:
    x, y, z, w = pose.rotation
    return x * x + (z * z if up[1] else y * y) < 1e-3
