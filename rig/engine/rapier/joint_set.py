"""All the joints of a world. It combines the parts in `joints` with the corrections that build on them."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import rapier3d as rp

from rig.engine.collision.conversions import to_isometry
from rig.engine.collision.world import CollisionWorld
from rig.engine.drives import Drive
from rig.engine.gears import command_gears
from rig.engine.protocol import JointReading
from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.corrections.scheduler import SubstepScheduler
from rig.engine.rapier.corrections.tyres import is_on_axis
from rig.engine.rapier.joints.constraints import End, Ends
from rig.engine.rapier.joints.joint import LiveJoint
from rig.engine.rapier.joints.linkage import linkage_of, side_of, start_moving
from rig.engine.rapier.joints.self_collision import SelfCollisionFilter
from rig.geometry.vectors import IDENTITY, Pose
from rig.model.joints import Actuator, Joint, locking_kind
from rig.model.model import Model

#: The time over which `breakForce` is summed if the scene states no step, and the longest round (s).
_USUAL_STEP = 1 / 60


class JointSet:
    """Work that need not be done in every solver step is done once a round, at least 60 times a second."""

    def __init__(self, collision: CollisionWorld, bodies: Mapping[str, RapierBody], model: Model) -> None:
        self._world = collision.raw
        self._bodies = bodies
        self._step = collision.step_seconds
        self._break_window = model.stated_step or _USUAL_STEP
        self._ground = collision.raw.add_body(rp.RigidBody.fixed())  # what an end in the world holds on to
        self.by_id: dict[str, LiveJoint] = {}
        self.drives: dict[str, Drive] = {}  # by actuator
        self._on_body: dict[str | None, list[LiveJoint]] = {}  # those that are not broken
        self._steered: list[LiveJoint] | None = None
        self.self_collision = SelfCollisionFilter(collision.collider_at)
        self._scheduler = SubstepScheduler(collision, self.self_collision, model.shared_iterations)
        self._jumps: dict[RapierBody, Pose] = {}  # where bodies were before a teleport
        self._round = self._step / max(math.ceil(self._step / _USUAL_STEP - 1e-2), 1)
        self._elapsed = 0.0

    @property
    def shared_iterations(self) -> int:
        return self._scheduler.shared_iterations

    @property
    def too_soft(self) -> list[Joint]:
        return list(self._scheduler.too_soft.values())

    def reading(self, id: str) -> JointReading:
        joint = self.by_id[id]
        mechanism = self._scheduler.mechanism_of(joint) if joint.is_driven or joint.is_rod else None
        return joint.state(mechanism.meter.effort(joint) if mechanism and mechanism.meter else None)

    def turntables(self, ids: Iterable[str]) -> Iterator[RapierBody]:
        """The dynamic bodies that the hinges among these joints turn about their middle."""
        for joint in filter(None, map(self.by_id.get, ids)):
            if joint.model.kind == "hinge":
                yield from (body for body in joint.ends.dynamic_bodies if is_on_axis(body, joint))

    def holds(self, body: str) -> bool:
        return bool(self._on_body.get(body))

    def on_body(self, body: str) -> list[LiveJoint]:
        """Those that are not broken."""
        return self._on_body.get(body, [])

    @property
    def links(self) -> set[RapierBody]:
        """The bodies in multibodies."""
        mechanisms = self._scheduler.mechanisms
        return {link for each in mechanisms for multibody in each.multibodies for link in multibody.links}

    def add(self, model: Model) -> None:
        if not model.joints:
            return
        added = [LiveJoint(self._world, joint, self._ends(joint)) for joint in model.joints.values()]
        self.by_id |= {joint.id: joint for joint in added}
        for actuator in model.actuators.values():
            joint = self.by_id[actuator.joint]
            joint.drive = self.drives[actuator.id] = Drive(actuator, joint.position, self._step)
        for joint in added:
            for owner in (joint.model.a, joint.model.b):
                self._on_body.setdefault(owner, []).append(joint)
            self._rebuild(joint)
        for id, articulation in model.no_self_collision.items():
            self.self_collision.add(id, self._bodies[id].colliders, articulation)
        start_moving(added)
        self._scheduler.settle()
        for joint in added:
            joint.measure()
        for mechanism in dict.fromkeys(filter(None, map(self._scheduler.mechanism_of, added))):
            self._scheduler.note_soft_joints(mechanism)

    def remove(self, ids: Collection[str]) -> None:
        """A joint also goes when either of its ends does."""
        for id in ids:
            self.self_collision.forget(id)
            drive = self.drives.pop(id, None)
            if drive and (driven := self.by_id.get(drive.actuator.joint)):
                driven.drive = None
                self._rebuild(driven)
        gone = set(ids)
        for joint in list(self.by_id.values()):
            if not gone.isdisjoint((joint.id, joint.model.a, joint.model.b)):
                self.break_joint(joint.id)
                del self.by_id[joint.id]
        self.drives = {id: drive for id, drive in self.drives.items() if drive.actuator.joint in self.by_id}
        self._jumps = {body: pose for body, pose in self._jumps.items() if body.id not in gone}

    def break_joint(self, id: str) -> None:
        joint = self.by_id[id]
        if joint.broken:
            return
        joint.measure()
        self._scheduler.release(joint)
        joint.dismantle()
        joint.broken = True
        self._steered = None
        for owner in (joint.model.a, joint.model.b):
            self._on_body[owner].remove(joint)
        holding = (each.model for each in self.by_id.values() if not each.broken)
        self.self_collision.split(joint.model, holding)
        leader = joint.leader
        joint.follow(None)
        for other in filter(None, (leader, *joint.followers)):
            self._rebuild(other)

    def place(self, id: str, position: float) -> None:
        joint = self.by_id[id]
        joint.measure()
        joint.position = position
        if joint.drive:
            joint.drive = self.drives[joint.drive.actuator.id] = Drive(
                joint.drive.actuator, position, self._step
            )
        self._rebuild(joint)

    def update_actuator(self, actuator: Actuator) -> None:
        if (drive := self.drives.get(actuator.id)) and drive.actuator != actuator:
            drive.configure(actuator)
            for body in self.by_id[actuator.joint].ends.dynamic_bodies:
                body.raw.wake_up()

    def update_joint(self, changed: Joint) -> None:
        joint = self.by_id.get(changed.id)
        if joint is None or joint.model == changed:
            return
        is_alike = _outline(joint.model) == _outline(changed)
        joint.configure(changed)
        self._steered = None
        if not is_alike:
            self._rebuild(joint)
        self._scheduler.keep_tuned(joint)

    def disturb(self, body: RapierBody, was_at: Pose | None = None) -> None:
        """To be told before a body's mass or switches change, or before it is teleported from `was_at`."""
        for joint in self._on_body.get(body.id, ()):
            self._scheduler.regroup(joint)
            if was_at:
                self._jumps.setdefault(body, was_at)
                self._steered = None

    def begin_scene_step(self) -> None:
        for mechanism in self._scheduler.mechanisms:
            if mechanism.meter:
                mechanism.meter.begin_scene_step()
        for joint in self.by_id.values():
            joint.efforts.clear()
        for drive in self.drives.values():
            drive.begin_scene_step()

    def before_step(self, dt: float, dirty: Collection[str]) -> None:
        if not self.by_id:
            return
        self._scheduler.before_step()
        for mechanism in self._scheduler.mechanisms:
            mechanism.before_step(dirty)
        if self._steered is None:
            self._steered = sorted((j for j in self.by_id.values() if j.needs_steering), key=_depth)
        for joint in self._steered:
            joint.prepare(dt)
        command_gears(joint.gear for joint in self._steered if joint.gear)
        for joint in self._steered:
            joint.steer(dt)

    def read_step(self, dt: float) -> None:
        """Takes in what the solver has just done. Then comes `after_step`."""
        for joint in self.by_id.values():
            joint.pass_time(dt)
        for mechanism in self._scheduler.mechanisms:
            mechanism.after_step(dt)

    def after_step(self, dt: float) -> list[str]:
        """Returns the joints that broke."""
        if not self.by_id:
            return []
        self._elapsed += dt
        if self._elapsed < self._round - dt / 2:
            return []
        self._scheduler.after_round(self._elapsed)
        self._elapsed = 0.0
        meters = [mechanism.meter for mechanism in self._scheduler.mechanisms if mechanism.meter]
        broken = [joint.id for meter in meters for joint in meter.overloaded(self._break_window)]
        for id in broken:
            self.break_joint(id)
        return broken

    def _ends(self, joint: Joint) -> Ends:
        return Ends(joint.kind, self._end(joint.a, joint.frame_a), self._end(joint.b, joint.frame_b))

    def _end(self, owner: str | None, frame: Pose) -> End:
        body = None if owner is None else self._bodies[owner]
        handle = body.handle if body else self._ground
        return End(body, handle, self._world.rigid_bodies[handle], to_isometry(frame))

    def _rebuild(self, joint: LiveJoint) -> None:
        if joint.broken:
            return
        self._scheduler.regroup(joint)
        leader = self.by_id.get(joint.model.mimic or "")
        can_follow = leader and not leader.broken and joint.model.kind not in ("fixed", "ball")
        joint.follow(leader if can_follow else None)
        joint.build()
        self._steered = None
        if joint.leader and joint.leader.is_built:  # whose limits and motors depend on its followers
            self._rebuild(joint.leader)

    def carry_along(self, teleport: Callable[[str, Pose], None]) -> None:
        """What is joined to a teleported body goes with it, unless something that stayed holds it.

        This waits for the next step or save, since the other bodies may yet be teleported too.
        """
        if not self._jumps:
            return
        jumps = dict(self._jumps)
        linkage = linkage_of(joint for joint in self.by_id.values() if not joint.broken)
        placed = set(jumps)
        for body, was_at in jumps.items():
            side = side_of(linkage, body)
            if all(hold in jumps for hold in side.holds):
                shift = body.pose.compose(was_at.relative(IDENTITY))
                for other in side.bodies:
                    if other not in placed:
                        teleport(other.id, shift.compose(other.pose))
                placed.update(side.bodies)
        self._jumps.clear()


def _outline(joint: Joint) -> tuple[object, ...]:
    """What decides which parts a joint has in the solver."""
    stated = (joint.min, joint.max, joint.swing, joint.break_impulse)
    has_gains = (joint.stiffness or 0) > 0 or (joint.damping or 0) > 0
    return (
        *(value is None for value in stated),
        joint.min == joint.max,
        joint.friction > 0,
        joint.armature,
        joint.mimic and (joint.mimic_multiplier, joint.mimic_offset, joint.min, joint.max),
        has_gains,
        (joint.stiffness or 0) > 0,
        locking_kind(joint),
        joint.collide_connected,
    )


def _depth(joint: LiveJoint) -> int:
    depth = 0
    while joint.leader:
        joint, depth = joint.leader, depth + 1
    return depth
