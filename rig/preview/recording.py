"""A run as arrays of poses, which every kind of preview is drawn from. Everything is in SI units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.geometry.bounds import pose_arrays, rotation_matrices
from rig.geometry.shapes import Shape
from rig.geometry.vectors import Pose
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.joints import Joint
from rig.model.model import Model
from rig.preview.palette import Kind
from rig.simulation.results import Run

Floats = NDArray[Any]  # of 32 or 64 bits

#: In place of a mover's index, for what stays where it is.
WORLD = -1


class Mount(NamedTuple):
    """A pose relative to one of the recording's movers, or to the `WORLD`."""

    mover: int
    pose: Pose


class Part(NamedTuple):
    """A collider. One that starts to move inside its body goes on as a second part with the same id."""

    collider: Collider
    kind: Kind
    mount: Mount
    frames: range  # in which it exists

    @property
    def id(self) -> str:
        return self.collider.id

    @property
    def shape(self) -> Shape:
        return self.collider.shape


class Link(NamedTuple):
    """A joint, by its two anchors."""

    joint: Joint
    a: Mount
    b: Mount
    frames: range  # in which it exists and is not broken


class Mover(NamedTuple):
    """A body that can move or was moved, or a collider that is animated inside a body."""

    body: Body
    frames: range  # in which it exists


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames are evenly spaced but for the last, which is the end of the run. There is at least one.

    Outside its `frames`, a mover keeps its nearest pose, so that all the arrays are finite.
    """

    model: Model  # as it was loaded, without clones
    run: Run  # with the events and checks, in the scene's units
    times: Floats  # (frames,)
    movers: Sequence[Mover]
    positions: Floats  # (frames, movers, 3)
    rotations: Floats  # (frames, movers, 4), as x, y, z, w
    speeds: Floats  # (frames, movers)
    parts: Sequence[Part]
    links: Sequence[Link]

    def frame_at(self, time: float) -> int:
        return int(np.abs(self.times - time).argmin())

    def part_poses(self, frame: int) -> tuple[Floats, Floats]:
        """The (parts, 3) positions and (parts, 4) rotations in the world."""
        return self._placed(self._part_mounts, frame)

    def parts_present(self, frame: int) -> NDArray[np.bool_]:
        first, stop = self._part_spans
        present: NDArray[np.bool_] = (first <= frame) & (frame < stop)
        return present

    def link_ends(self, frame: int) -> Floats:
        """The (links, 2, 3) anchors in the world."""
        return self._placed(self._link_mounts, frame)[0].reshape(-1, 2, 3)

    @cached_property
    def movers_present(self) -> NDArray[np.bool_]:
        """(frames, movers)."""
        first, stop = _spans(self.movers)
        frames = np.arange(len(self.times))[:, None]
        present: NDArray[np.bool_] = (first <= frames) & (frames < stop)
        return present

    @cached_property
    def _part_spans(self) -> NDArray[np.int64]:
        return _spans(self.parts)

    @cached_property
    def _part_mounts(self) -> "_Mounts":
        return _mounts([part.mount for part in self.parts])

    @cached_property
    def _link_mounts(self) -> "_Mounts":
        return _mounts([end for link in self.links for end in (link.a, link.b)])

    def _placed(self, mounts: "_Mounts", frame: int) -> tuple[Floats, Floats]:
        positions, rotations = mounts.positions.copy(), mounts.rotations.copy()
        rows = np.flatnonzero(mounts.movers != WORLD)
        movers = mounts.movers[rows]
        turns = self.rotations[frame, movers].astype(np.float64)
        turned = np.einsum("nij,nj->ni", rotation_matrices(turns), positions[rows])
        positions[rows] = self.positions[frame, movers] + turned
        rotations[rows] = _multiplied(turns, rotations[rows])
        return positions, rotations


class _Mounts(NamedTuple):
    movers: NDArray[np.int64]
    positions: Floats
    rotations: Floats


def _mounts(mounts: Sequence[Mount]) -> _Mounts:
    movers = np.array([mount.mover for mount in mounts], np.int64)
    return _Mounts(movers, *pose_arrays([mount.pose for mount in mounts]))


def _spans(items: Sequence[Part] | Sequence[Mover]) -> NDArray[np.int64]:
    return np.array([(item.frames.start, item.frames.stop) for item in items], np.int64).reshape(-1, 2).T


def _multiplied(outer: Floats, inner: Floats) -> Floats:
    a, aw, b, bw = outer[:, :3], outer[:, 3:], inner[:, :3], inner[:, 3:]
    return np.hstack([aw * b + bw * a + np.cross(a, b), aw * bw - (a * b).sum(axis=1, keepdims=True)])
