"""The efforts of a mechanism's drives, and the impulses that break its joints."""

from collections.abc import Collection

import numpy as np

from rig.engine.collision.bodies import LiveBody
from rig.engine.collision.world import CollisionWorld
from rig.engine.rapier.joints.balance import Balance
from rig.engine.rapier.joints.joint import LiveJoint
from rig.engine.rapier.joints.records import StepRecord, StepRecorder
from rig.geometry.arrays import Floats


class ImpulseMeter:
    """Notes each solver step, and works out many of them at once when it is asked."""

    def __init__(
        self, collision: CollisionWorld, joints: list[LiveJoint], links: Collection[LiveBody]
    ) -> None:
        self._joints = joints
        self._links = links
        self._dt = collision.raw.integration_parameters.dt
        self._columns = {joint: column for column, joint in enumerate(joints)}
        self.can_break = any(joint.model.break_impulse is not None for joint in joints)
        self._recorder = StepRecorder(collision, joints, self.can_break)
        self._records: list[StepRecord] = []
        self._efforts: list[Floats] = []  # their impulses, for each solver step of the scene's last step
        self._is_stale = False

    def begin_scene_step(self) -> None:
        self._is_stale = True  # but a mechanism that sleeps keeps its last efforts

    def before_step(self, is_untouched: bool) -> None:
        self._recorder.before_step(is_untouched)

    def after_step(self) -> StepRecord | None:
        if record := self._recorder.after_step():
            if self._is_stale:
                self._records, self._efforts, self._is_stale = [], [], False
            self._records.append(record)
        return record

    def effort(self, joint: LiveJoint) -> float | None:
        """The mean over the scene's last step, or None before the first."""
        self._work_out()
        column = self._columns[joint]
        return float(np.mean([row[column] for row in self._efforts])) / self._dt if self._efforts else None

    def overloaded(self, window: float) -> list[LiveJoint]:
        """The joints that took too much in some `window` of seconds that has ended since the last call."""
        balance = self._work_out() if self.can_break else None
        if balance is None:
            return []
        stated = ((joint, joint.model.break_impulse) for joint in self._joints)
        strengths = {joint: impulse for joint, impulse in stated if impulse is not None}
        steps, columns = window / self._dt, [self._columns[joint] for joint in strengths]
        with np.errstate(all="ignore"):
            loads = balance.loads()
            if (np.linalg.norm(loads[:, columns], axis=2) * steps > list(strengths.values())).any():
                loads = balance.least_loads()
        return [
            joint
            for joint, strength in strengths.items()
            if _peak(joint, loads[:, self._columns[joint]], steps) > strength
        ]

    def _work_out(self) -> Balance | None:
        """Explains the steps that were noted since the last call."""
        if not self._records:
            return None
        with np.errstate(all="ignore"):  # a body that has exploded is reported elsewhere
            balance = Balance(self._joints, self._records, self._links, self._dt)
            self._efforts += list(balance.efforts())
        self._records = []
        return balance


def _peak(joint: LiveJoint, fresh: Floats, steps: float) -> float:
    history = np.concatenate([joint.recent_impulses, fresh])
    joint.recent_impulses = history[-int(steps) - 1 :]
    totals = np.cumsum(np.concatenate([np.zeros((1, 3)), history]), axis=0)
    times = np.arange(len(totals))
    earlier = [np.interp(times[-len(fresh) :] - steps, times, total) for total in totals.T]
    return float(np.linalg.norm(totals[-len(fresh) :] - np.transpose(earlier), axis=1).max())
