"""The two ends of a joint, and what can be measured between them."""

import math
from typing import NamedTuple

import rapier3d as rp

from rig.engine.conversions import to_isometry
from rig.engine.rapier.bodies import RapierBody
from rig.geometry.vectors import Pose
from rig.model.joints import Joint

X = rp.Vec3.unit_x()
#: The kinds whose coordinate is the distance between the anchors.
SPANS = ("distance", "spring")
#: Rigid, but a gap closes at about 600 times its width a second. The solver's default closes it in one
#: substep, and the speed of that is partly kept, so that a mechanism under strain can blow up.
_HEALING = rp.SpringCoefficients(1e5, 500.0)


class End(NamedTuple):
    body: RapierBody | None  # None for the world
    handle: rp.RigidBodyHandle
    raw: rp.RigidBody
    frame: rp.Isometry3  # at the anchor, relative to the body, with X along the axis

    @property
    def mover(self) -> RapierBody | None:
        """The body, if forces can move it."""
        return self.body if self.raw.is_dynamic else None

    def placed(self) -> rp.Isometry3:
        placed: rp.Isometry3 = self.raw.position * self.frame
        return placed


def end_of(world: rp.PhysicsWorld, body: RapierBody | None, handle: rp.RigidBodyHandle, frame: Pose) -> End:
    return End(body, handle, world.rigid_bodies[handle], to_isometry(frame))


class Ends(NamedTuple):
    """Everything is of `a` relative to `b`, which is the solver's first body."""

    kind: str
    a: End
    b: End

    def offset(self) -> rp.Isometry3:
        offset: rp.Isometry3 = self.b.placed().inverse() * self.a.placed()
        return offset

    def reading(self) -> float:
        """A hinge's angle, give or take whole turns; a slider's offset; or the length of a span."""
        offset = self.offset()
        if self.kind == "hinge":
            turn = offset.rotation
            return 2 * math.atan2(turn.i, turn.w)
        if self.kind == "slider":
            return offset.translation.x
        return offset.translation.norm() if self.kind in SPANS else 0.0

    def direction(self) -> rp.Vec3:
        """In the world: the axis, or the line of a span."""
        frame = self.b.placed()
        if self.kind in SPANS:
            line = self.a.placed().translation - frame.translation
            if line.norm() > 1e-9:
                return line.normalize()
        return frame.transform_vector(X)

    def slip(self) -> rp.Vec3:
        """The velocity of `a`'s anchor, less that of `b` at the same place."""
        anchor = self.a.placed().translation
        return self.a.raw.velocity_at_point(anchor) - self.b.raw.velocity_at_point(anchor)

    def spin(self) -> rp.Vec3:
        return self.a.raw.angvel - self.b.raw.angvel

    def rate(self) -> float:
        if self.kind in ("fixed", "ball"):
            return 0.0
        return (self.spin() if self.kind == "hinge" else self.slip()).dot(self.direction())

    def motion(self, reading: float) -> rp.Isometry3:
        """The offset of a hinge, slider or fixed joint that is whole and has this reading."""
        if self.kind == "hinge":
            return rp.Isometry3.from_rotation((math.remainder(reading, math.tau), 0.0, 0.0))
        return rp.Isometry3.from_translation(reading, 0.0, 0.0)

    def blank(self) -> rp.GenericJoint:
        """A solver joint between the two frames that holds nothing."""
        data = rp.GenericJoint(rp.JointAxesMask.empty())
        data.local_frame1, data.local_frame2 = self.b.frame, self.a.frame
        data.softness = _HEALING
        return data


class Row:
    """One solver joint between a pair of ends."""

    def __init__(self, world: rp.PhysicsWorld, ends: Ends, data: rp.GenericJoint) -> None:
        self._joints = world.impulse_joints
        self._handle = self._joints.insert(ends.b.handle, ends.a.handle, data)
        self.raw = self._joints[self._handle]
        self.data = self.raw.data

    def remove(self) -> None:
        self._joints.remove(self._handle)


def limits_of(joint: Joint) -> tuple[float, float]:
    """The lowest and highest coordinate. A track may cross them, and then the lowest counts."""
    low = -math.inf if joint.min is None else joint.min
    if joint.kind in SPANS:
        low = max(low, joint.zero)
    return low, math.inf if joint.max is None else max(joint.max, low)
