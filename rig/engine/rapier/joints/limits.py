"""What a joint forbids: its locked axes, limits and cone."""

import math

import rapier3d as rp

from rig.engine.rapier.joints.ends import SPANS, Ends, Row, X, limits_of
from rig.model.joints import Joint

_Mask, _Axis = rp.JointAxesMask, rp.JointAxis

LOCKS = {
    "fixed": _Mask.LOCKED_FIXED_AXES,
    "hinge": _Mask.LOCKED_REVOLUTE_AXES,
    "slider": _Mask.LOCKED_PRISMATIC_AXES,
    "ball": _Mask.LOCKED_SPHERICAL_AXES,
}
_LIMITED_AXES = {"hinge": _Axis.ANG_X, "ball": _Axis.ANG_Y}

#: The solver's hinge limits work only within half a turn of where the frames meet (rad).
_HINGE_REACH = 3.0
#: A hinge that is far outside its limits is led back by ones this near, or it would take the short way.
_HINGE_LEAD = 1.0
_FAR = 1e30
#: The solver cannot measure a narrower cone (rad).
_LEAST_CONE = 1e-3


def locking_kind(joint: Joint) -> str:
    """A ball joint whose cone is shut can only twist, like a hinge."""
    is_shut = joint.kind == "ball" and joint.swing is not None and joint.swing < _LEAST_CONE
    return "hinge" if is_shut else joint.kind


class Stops:
    def __init__(self, world: rp.PhysicsWorld, ends: Ends, joint: Joint) -> None:
        self._ends = ends
        self._axis = _LIMITED_AXES.get(joint.kind, _Axis.LIN_X)
        data = ends.blank()
        data.contacts_enabled = joint.collide_connected
        self._row = Row(world, ends, data)
        self._inner = Row(world, ends, ends.blank()) if _has_inner_limit(joint) else None
        self._locks = LOCKS.get(locking_kind(joint), _Mask.empty())
        self.needs_aim = False  # whether `aim` must be called before each step
        self.lock(True)

    def remove(self) -> None:
        self._row.remove()
        if self._inner:
            self._inner.remove()

    def lock(self, on: bool) -> None:
        """Off while a tree holds the two bodies together."""
        self._row.data.locked_axes = self._locks if on else _Mask.empty()

    def configure(self, joint: Joint, reading: float) -> None:
        data = self._row.data
        low, high = self._low, self._high = [limit - joint.zero for limit in limits_of(joint)]
        self.needs_aim = self._inner is not None
        if joint.kind == "ball":
            if joint.swing is not None and joint.swing >= _LEAST_CONE:
                data.coupled_axes = _Mask.ANG_Y | _Mask.ANG_Z
                data.set_limits(self._axis, 0.0, joint.swing)
        elif joint.kind in SPANS:
            if joint.max is not None:
                data.coupled_axes = _Mask.LIN_AXES
                data.set_limits(self._axis, 0.0, max(high, 0.0))
        elif joint.kind == "fixed" or (joint.min is None and joint.max is None):
            return
        elif joint.kind == "slider":
            data.set_limits(self._axis, max(low, -_FAR), min(high, _FAR))
        elif max(high - low, abs(low + high - 2 * reading)) < 2 * _HINGE_REACH:
            self._centre_hinge((low + high) / 2)
        else:
            self.needs_aim = True

    def aim(self, reading: float) -> None:
        if self._inner is None:
            self._centre_hinge(reading)
            return
        # The solver has no least distance, so a plane that touches that sphere stands in for it.
        end = self._ends.b
        line = end.raw.position.inverse().transform_vector(self._ends.direction())
        normal = X.cross(line) if abs(line.x) < 0.999999 else rp.Vec3.unit_y()
        turn = rp.Rotation3.from_axis_angle(normal, math.atan2(X.cross(line).norm(), line.x))
        self._inner.data.local_frame1 = rp.Isometry3(end.frame.translation, turn)
        self._inner.data.set_limits(_Axis.LIN_X, self._low, _FAR)

    def impulses(self) -> list[float]:
        """Of the last substep, as the solver reports them: three linear, three angular, and the limit's."""
        limits = [row.data.limits(self._axis) for row in (self._row, self._inner) if row]
        return [*self._row.raw.impulses, sum(limit.impulse for limit in limits if limit)]

    def _centre_hinge(self, reading: float) -> None:
        data = self._row.data
        data.local_frame2 = self._ends.a.frame * self._ends.motion(-reading)
        low = min(max(self._low - reading, -_HINGE_REACH), _HINGE_LEAD)
        high = max(min(self._high - reading, _HINGE_REACH), -_HINGE_LEAD)
        data.set_limits(self._axis, low, high)


def _has_inner_limit(joint: Joint) -> bool:
    return joint.kind in SPANS and joint.min is not None
