"""All the joints of a world."""

import math
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.joints.breaking import Gauge
from rig.engine.rapier.joints.drives import Drive
from rig.engine.rapier.joints.ends import End, Ends, end_of
from rig.engine.rapier.joints.ghosts import Ghosts
from rig.engine.rapier.joints.linkage import Linkage, movers
from rig.engine.rapier.joints.live import JointReading, LiveJoint
from rig.engine.rapier.joints.pacing import Mechanisms
from rig.engine.rapier.joints.starting import start_moving
from rig.engine.rapier.joints.stops import locking_kind
from rig.engine.rapier.joints.unsupported import joint_warnings, softness_warning
from rig.findings import Finding
from rig.geometry.vectors import IDENTITY, Pose
from rig.model.actuators import Actuator
from rig.model.joints import Joint
from rig.model.model import Model

if TYPE_CHECKING:
    from rig.engine.rapier.world import World

#: The time over which `breakForce` is summed if the scene states no step, and the longest round (s).
_USUAL_STEP = 1 / 60


class Joints:
    """Work that need not be done in every solver step is done once a round, at least 60 times a second."""

    def __init__(self, world: "World") -> None:
        self._world = world
        self._joints: dict[str, LiveJoint] = {}
        self._on_body: dict[str | None, list[LiveJoint]] = {}  # those that are not broken
        self._driven_by: dict[str, LiveJoint] = {}
        self._gauges: dict[LiveJoint, Gauge] = {}
        self._steered: list[LiveJoint] | None = None
        self._mechanisms = Mechanisms(world.raw)
        self._jumps: dict[LiveBody, Pose] = {}  # where bodies were before a teleport
        self._round = world.step_seconds / max(math.ceil(world.step_seconds / _USUAL_STEP - 1e-2), 1)
        self._elapsed = 0.0
        self.ghosts = Ghosts(world.collider_at)
        self.findings: list[Finding] = []

    @property
    def ids(self) -> Collection[str]:
        return self._joints.keys()

    def holds(self, body: str) -> bool:
        return bool(self._on_body.get(body))

    def state(self, id: str) -> JointReading:
        return self._joints[id].state()

    def separation(self, id: str) -> float:
        """How far the anchors are from where the joint allows them (m)."""
        return self._joints[id].separation()

    def stored_energy(self) -> float:
        return sum(joint.stored_energy() for joint in self._joints.values())

    def drive(self, actuator: str) -> Drive:
        drive = self._driven_by[actuator].drive
        assert drive is not None
        return drive

    def add(self, model: Model) -> None:
        if not model.joints:
            return
        added = [LiveJoint(self._world.raw, joint, self._ends(joint)) for joint in model.joints.values()]
        self._joints |= {joint.id: joint for joint in added}
        for actuator in model.actuators.values():
            joint = self._driven_by[actuator.id] = self._joints[actuator.joint]
            joint.drive = Drive(actuator, joint.position, self._world.step_seconds)
        for joint in added:
            for owner in (joint.model.a, joint.model.b):
                self._on_body.setdefault(owner, []).append(joint)
            self._rebuild(joint)
        for id, articulation in model.ghost_groups.items():
            self.ghosts.add(id, self._world.colliders_of(self._world.bodies[id]), articulation)
        start_moving(added)
        self._mechanisms.settle()
        for joint in added:
            joint.measure()
        found = [warning for joint in added for warning in joint_warnings(joint)]
        found += map(softness_warning, self._mechanisms.too_soft(added))
        known = {warning.pointer for warning in self.findings}  # clones share their prototype's faults
        self.findings += [warning for warning in found if warning.pointer not in known]

    def remove(self, ids: Collection[str]) -> None:
        """A joint also goes when either of its ends does."""
        for id in ids:
            self.ghosts.forget(id)
            if driven := self._driven_by.pop(id, None):
                driven.drive = None
                self._rebuild(driven)
        gone = set(ids)
        for joint in list(self._joints.values()):
            if not gone.isdisjoint((joint.id, joint.model.a, joint.model.b)):
                self.break_joint(joint.id)
                del self._joints[joint.id]
        self._jumps = {body: pose for body, pose in self._jumps.items() if body.id not in gone}

    def break_joint(self, id: str) -> None:
        joint = self._joints[id]
        if joint.broken:
            return
        joint.measure()
        self._mechanisms.release(joint)
        joint.dismantle()
        joint.broken = True
        self._gauges.pop(joint, None)
        self._steered = None
        for owner in (joint.model.a, joint.model.b):
            self._on_body[owner].remove(joint)
        for owner in (joint.model.a, joint.model.b):
            self.ghosts.split(owner, self._on_body)
        for follower in self._joints.values():
            if follower.leader is joint:
                self._rebuild(follower)

    def set_actuator(self, actuator: Actuator) -> None:
        joint = self._driven_by.get(actuator.id)
        if joint and joint.drive:
            joint.drive.actuator = actuator

    def set_joint(self, changed: Joint) -> None:
        joint = self._joints.get(changed.id)
        if joint is None or joint.model == changed:
            return
        is_alike = _outline(joint.model) == _outline(changed)
        joint.configure(changed)
        self._steered = None
        if not is_alike:
            self._rebuild(joint)
        self._mechanisms.keep_tuned(joint)

    def disturb(self, body: LiveBody, was_at: Pose | None = None) -> None:
        """To be told before a body's mass or switches change, or before it is teleported from `was_at`."""
        for joint in self._on_body.get(body.id, ()):
            self._mechanisms.regroup(joint)
            if was_at:
                self._jumps.setdefault(body, was_at)
                self._steered = None

    def before_step(self, dt: float) -> None:
        if not self._joints:
            return
        self.carry_along()
        self._mechanisms.before_step(self._world.stirred)
        if self._steered is None:
            self._steered = sorted((j for j in self._joints.values() if j.needs_steering), key=_depth)
        for joint in self._steered:
            joint.steer(dt)
        for gauge in self._gauges.values():
            gauge.before_step()

    def after_step(self, dt: float) -> list[str]:
        """Returns the joints that broke."""
        if not self._joints:
            return []
        for gauge in self._gauges.values():
            gauge.after_step()
        for joint in self._joints.values():
            joint.pass_time(dt)
        self._elapsed += dt
        if self._elapsed < self._round - dt / 2:
            return []
        self._mechanisms.after_round(self._elapsed)
        self._elapsed = 0.0
        broken = [j.id for j, gauge in self._gauges.items() if gauge.peak(dt) > (j.model.break_impulse or 0)]
        for id in broken:
            self.break_joint(id)
        return broken

    def _ends(self, joint: Joint) -> Ends:
        def end(owner: str | None, frame: Pose) -> End:
            body = None if owner is None else self._world.bodies[owner]
            return end_of(self._world.raw, body, self._world.anchor_of(owner), frame)

        return Ends(joint.kind, end(joint.a, joint.frame_a), end(joint.b, joint.frame_b))

    def _rebuild(self, joint: LiveJoint) -> None:
        if joint.broken:
            return
        self._mechanisms.regroup(joint)
        leader = self._joints.get(joint.model.mimic or "")
        can_follow = leader and not leader.broken and joint.model.kind not in ("fixed", "ball")
        joint.leader = leader if can_follow else None
        joint.build()
        self._steered = None
        self._gauges.pop(joint, None)
        if joint.model.break_impulse is not None and movers(joint):
            self._gauges[joint] = Gauge(joint, self._world.model.stated_step or _USUAL_STEP)

    def carry_along(self) -> None:
        """What is joined to a teleported body goes with it, unless something that stayed holds it.

        This waits for the next step or save, since the other bodies may yet be teleported too.
        """
        if not self._jumps:
            return
        jumps = dict(self._jumps)
        linkage = Linkage(joint for joint in self._joints.values() if not joint.broken)
        placed = set(jumps)
        for body, was_at in jumps.items():
            side = linkage.around(body)
            if all(end.body in jumps for end in side.holds):
                shift = body.pose.compose(was_at.relative(IDENTITY))
                self._shift([other for other in side.bodies if other not in placed], shift)
                placed.update(side.bodies)
        self._jumps.clear()

    def _shift(self, bodies: Iterable[LiveBody], shift: Pose) -> None:
        for body in bodies:
            self._world.teleport(body.id, shift.compose(body.pose))


def _outline(joint: Joint) -> tuple[object, ...]:
    """What decides which parts a joint has in the solver."""
    stated = (joint.min, joint.max, joint.swing, joint.break_impulse)
    has_gains = (joint.stiffness or 0) > 0 or (joint.damping or 0) > 0
    return (
        *(value is None for value in stated),
        joint.min == joint.max,
        has_gains,
        locking_kind(joint),
        joint.collide_connected,
    )


def _depth(joint: LiveJoint) -> int:
    depth = 0
    while joint.leader:
        joint, depth = joint.leader, depth + 1
    return depth
