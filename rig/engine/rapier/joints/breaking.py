"""The linear impulse through a joint, over a sliding window of time."""

import numpy as np
import rapier3d as rp

from rig.engine.rapier.joints.constraints import DISTANCE_KINDS, locking_kind
from rig.engine.rapier.joints.joint import LiveJoint
from rig.engine.rapier.joints.masses import Array, cross_matrix, inverse_inertia

# Places in `LiveJoint.impulses`.
_LIMIT, _MOTORS = 6, 7
#: The solver's rows for each kind, in its order.
_ROWS = {
    "fixed": [3, 4, 5, 0, 1, 2],
    "hinge": [4, 5, 0, 1, 2, _LIMIT],
    "slider": [3, 4, 5, 1, 2, _LIMIT],
    "ball": [0, 1, 2, _LIMIT],
}


class ImpulseMeter:
    """Notes each solver step cheaply, and works out many of them at once."""

    def __init__(self, joint: LiveJoint, window: float) -> None:
        self._joint = joint
        self._window = window
        self._ends = joint.ends.a, joint.ends.b
        self._poses: list[rp.Isometry3] = []
        self._readings: list[list[float]] = []
        self._history = np.zeros((0, 3))

    def before_step(self) -> None:
        self._poses += [end.raw.position for end in self._ends]

    def after_step(self) -> None:
        self._readings.append(self._joint.impulses())

    def peak(self, dt: float) -> float:
        """The largest impulse of any window that has ended since the last call."""
        poses, readings, self._poses, self._readings = self._poses, self._readings, [], []
        if not readings or all(end.dynamic_body is None or end.raw.is_sleeping for end in self._ends):
            return 0.0
        matrices = _matrices(poses).reshape(-1, 2, 4, 4)
        fresh = self._linear(matrices, np.array(readings)) * (dt / self._joint.conditions.substep)
        history = np.concatenate([self._history, fresh])
        steps = self._window / dt
        self._history = history[-int(steps) - 1 :]
        totals = np.cumsum(np.concatenate([np.zeros((1, 3)), history]), axis=0)
        times = np.arange(len(totals))
        earlier = [np.interp(times[-len(fresh) :] - steps, times, total) for total in totals.T]
        return float(np.linalg.norm(totals[-len(fresh) :] - np.transpose(earlier), axis=1).max())

    def _linear(self, poses: Array, readings: Array) -> Array:
        """The impulse of each step, in the world's axes."""
        kind = locking_kind(self._joint.model)
        frames = poses @ _matrices([end.frame for end in self._ends])
        if kind in DISTANCE_KINDS:
            line = _directions(frames[:, 0, :3, 3] - frames[:, 1, :3, 3])
            return line * (readings[:, [_LIMIT]] + readings[:, [_MOTORS]])
        forces, torques = (rows[:, _ROWS[kind]] for rows in _rows(kind, frames))
        coupling = self._coupling(poses, frames[:, 0, :3, 3], forces, torques)
        # The solver makes each row independent of those before it, and reports the impulses of these.
        lower = np.linalg.cholesky(coupling)
        scaled = readings[:, _ROWS[kind]] * np.einsum("sii->si", lower)
        impulse: Array = np.einsum("sr,srk->sk", scaled, np.linalg.solve(lower, forces))
        return impulse + frames[:, 1, :3, 0] * readings[:, [_MOTORS]] if kind == "slider" else impulse

    def _coupling(self, poses: Array, anchors: Array, forces: Array, torques: Array) -> Array:
        """How much a unit impulse along each row changes the speed along each other."""
        count = forces.shape[1]
        total = np.zeros((len(poses), count, count))
        for end, pose in zip(self._ends, poses.swapaxes(0, 1), strict=True):
            if body := end.dynamic_body:
                arms = anchors - (pose @ np.array([*body.model.center_of_mass, 1.0]))[:, :3]
                local = (torques - forces @ cross_matrix(arms)) @ pose[:, :3, :3]
                total += forces @ forces.swapaxes(1, 2) / body.model.mass
                total += local @ inverse_inertia(body) @ local.swapaxes(1, 2)
        total += np.eye(count) * (1e-12 * total.max(axis=(1, 2), keepdims=True))  # for rows that move nothing
        return total


def _rows(kind: str, frames: Array) -> tuple[Array, Array]:
    """The force and the torque of a unit impulse along each axis of `b`'s frame, and along the limit."""
    axes = frames[:, 1, :3, :3].swapaxes(1, 2)
    forces, torques = np.zeros((2, len(frames), _LIMIT + 1, 3))
    forces[:, :3] = torques[:, 3:6] = axes
    if kind == "ball":
        torques[:, _LIMIT] = _directions(np.cross(axes[:, 0], frames[:, 0, :3, 0]))
    else:
        (forces if kind == "slider" else torques)[:, _LIMIT] = axes[:, 0]
    return forces, torques


def _matrices(poses: list[rp.Isometry3]) -> Array:
    return np.array([pose.to_matrix() for pose in poses], np.float64).reshape(-1, 4, 4)


def _directions(vectors: Array) -> Array:
    directions: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    return directions
