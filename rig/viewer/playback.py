"""Smooth poses to draw, from updates that come a few times a second. Everything is in metres."""

import numpy as np
from scipy.spatial.transform import Rotation

from rig.geometry.bounds import pose_arrays
from rig.geometry.vectors import NO_TURN, ZERO
from rig.net.protocol import LAGGING_UPDATE_SECONDS, POSITION, ROTATION, UPDATE_SECONDS
from rig.net.remote_scene import RemoteScene
from rig.preview.recording import Floats

#: A glide outlasts the gap between updates, so that one which comes late does not stop the motion.
_STRETCH = 1.5
_WORLD = (*ZERO, *NO_TURN)


class Playback:
    """Each body glides from where it is drawn to where the latest update has it. `now` is any clock."""

    def __init__(self, scene: RemoteScene, now: float) -> None:
        self.scene = scene
        self._start = self._goal = _body_poses(scene)
        self._began, self._seconds = now, UPDATE_SECONDS
        self._mount()

    def follow(self, scene: RemoteScene, now: float) -> None:
        drawn, before = self._bodies_at(now), self.scene
        self.scene, self._goal = scene, _body_poses(scene)
        _, old, new = np.intersect1d(before.records["number"], scene.records["number"], True, True)
        self._start = self._goal.copy()
        self._start[new] = drawn[old]
        is_long_way = (self._start[:, ROTATION] * self._goal[:, ROTATION]).sum(axis=1) < 0
        self._start[is_long_way, ROTATION] *= -1
        gap = min(max(scene.time - before.time, UPDATE_SECONDS), LAGGING_UPDATE_SECONDS)
        self._began, self._seconds = now, _STRETCH * gap
        if scene.colliders is not before.colliders or scene.bodies is not before.bodies:
            self._mount()

    def has_arrived(self, now: float) -> bool:
        return now >= self._began + self._seconds

    def poses_at(self, now: float) -> tuple[Floats, Floats]:
        """The (n, 3) positions and (n, 4) rotations of the scene's colliders, in their order."""
        if not len(self._rows):
            return self._offsets, self._turns
        holders = self._bodies_at(now)[self._rows]
        turns = Rotation.from_quat(holders[:, ROTATION])
        positions = holders[:, POSITION] + turns.apply(self._offsets)
        return positions, (turns * Rotation.from_quat(self._turns)).as_quat()

    def _bodies_at(self, now: float) -> Floats:
        share = min((now - self._began) / self._seconds, 1.0)
        return _with_unit_rotations(self._start + share * (self._goal - self._start))

    def _mount(self) -> None:
        rows = {id: row for row, id in enumerate([*self.scene.bodies, None])}
        colliders = self.scene.colliders.values()
        self._rows = np.array([rows[collider.body] for collider in colliders], np.int64)
        self._offsets, self._turns = pose_arrays([collider.mount for collider in colliders])


def _body_poses(scene: RemoteScene) -> Floats:
    """A position and a rotation for each body, and last for the world."""
    poses = np.vstack([scene.records["motion"][:, : ROTATION.stop], _WORLD])
    poses[:, POSITION] *= scene.unit.metres
    return _with_unit_rotations(poses)


def _with_unit_rotations(poses: Floats) -> Floats:
    sizes = np.linalg.norm(poses[:, ROTATION], axis=1, keepdims=True)
    poses[:, ROTATION] = np.where(sizes > 0, poses[:, ROTATION] / np.maximum(sizes, 1e-300), NO_TURN)
    return poses
