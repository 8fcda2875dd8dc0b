"""Gives an engine the protocol's joints, over a solver that has only constraints and motors."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Protocol

import numpy as np

from rig.engine.common.joints import MotorRole, TrackedJoint
from rig.engine.common.linkage import RigidLinks
from rig.engine.common.stand_ins import StandInWatch
from rig.engine.drives import Drive, DryFriction, MotorCommand
from rig.engine.gears import Gear, command_gears
from rig.engine.protocol import Engine, EngineEvent, JointReading, Unexpressed
from rig.engine.wrapper import EngineWrapper
from rig.geometry.vectors import Pose, Vec3
from rig.model.bodies import Body
from rig.model.joints import Actuator, Joint, joint_graph
from rig.model.model import Model

#: The time over which `breakForce` is summed if the scene states no step (s).
_USUAL_STEP = 1 / 60
#: How often the inertia that a drive works against is worked out again (s).
_INERTIA_SECONDS = 0.25


class JointSolver(Protocol):
    def add_joint(self, joint: TrackedJoint) -> None:
        """Builds its constraint, with a motor for each of its `commands`, and wakes its bodies."""

    def remove_joint(self, joint: TrackedJoint) -> None:
        """Also wakes its bodies."""

    def steer_joint(self, joint: TrackedJoint) -> None:
        """Before each step: applies its present limits and `commands`."""

    def motor_effort(self, joint: TrackedJoint, role: MotorRole) -> float:
        """The mean over the last step. That of a rod is asked for as a spring's."""

    def joint_impulse(self, joint: TrackedJoint) -> Vec3:
        """The linear impulse through a joint that can break, in the last step."""

    def set_link_group(self, body: str, group: int) -> None:
        """Bodies of one group do not collide with each other."""

    def wake(self, id: str) -> None: ...


class JointedEngine(EngineWrapper):
    """Passes every other call on to an engine that holds the bodies of `model`, and none of its joints."""

    def __init__(self, engine: Engine, solver: JointSolver, model: Model, step_seconds: float) -> None:
        self._engine = engine
        self._solver = solver
        self._dt = step_seconds
        self._break_steps = (model.stated_step or _USUAL_STEP) / step_seconds
        self._dynamic: dict[str, Body] = {}
        self._joints: dict[str, TrackedJoint] = {}
        self._drives: dict[str, Drive] = {}  # by actuator
        self._holding: dict[str | None, set[str]] = {}  # the unbroken joints on each body
        self._groups: dict[str | None, int] = {}  # of the links that must not collide
        self._group_numbers = count(1)
        self._jumps: dict[str, Pose] = {}  # where bodies were before a teleport
        self._links: RigidLinks | None = None
        self._inertia_age = math.inf
        self._watches: dict[str, StandInWatch] = {}
        self._unexpressed: dict[Unexpressed, None] = {}
        self._add_joints(model)

    def step(self) -> list[EngineEvent]:
        self.finish_teleports()
        joints = [joint for joint in self._joints.values() if not joint.broken]
        self._steer(joints)
        starts = {joint: joint.position for joint in joints if joint.gear or joint.drive}
        events = self._engine.step()
        for joint in joints:
            joint.measure(self._dt)
            joint.take_efforts({role: self._solver.motor_effort(joint, role) for role in joint.roles})
        for joint, began_at in starts.items():
            for what in self._watches[joint.id].failures(began_at):
                self._unexpressed[Unexpressed(joint.id, what)] = None
        for joint in list(filter(self._is_overloaded, joints)):
            self.break_joint(joint.id)
            events.append(EngineEvent("break", joint.id))
        return events

    def unexpressed(self) -> Sequence[Unexpressed]:
        self._unexpressed |= dict.fromkeys(self._engine.unexpressed())
        return list(self._unexpressed)

    def add(self, model: Model) -> None:
        self._engine.add(model)
        self._add_joints(model)

    def remove(self, ids: Collection[str]) -> None:
        gone = set(ids)
        for joint in list(self._joints.values()):
            if not gone.isdisjoint((joint.id, joint.model.a, joint.model.b)):
                self.break_joint(joint.id)
                del self._joints[joint.id]
                del self._watches[joint.id]
        for id, drive in list(self._drives.items()):
            if id in gone or drive.actuator.joint not in self._joints:
                del self._drives[id]
                if driven := self._joints.get(drive.actuator.joint):
                    driven.drive = None
                    self._rebuild(driven)
        for id in ids:
            for table in (self._dynamic, self._holding, self._groups, self._jumps):
                table.pop(id, None)
        self._engine.remove(ids)

    def update(self, part: Body | Joint | Actuator) -> None:
        if isinstance(part, Body):
            self._engine.update(part)
            if part.id in self._dynamic:
                self._dynamic[part.id] = part
        elif isinstance(part, Actuator):
            if part.id in self._drives:
                self._drives[part.id].configure(part)
        elif (joint := self._joints.get(part.id)) and joint.model != part:
            joint.model = part
            self._rebuild(joint)

    def teleport(self, id: str, pose: Pose) -> None:
        if self.is_jointed(id):
            self._jumps.setdefault(id, self._engine.pose(id))
        self._engine.teleport(id, pose)

    def finish_teleports(self) -> None:
        if self._jumps:
            self._rigid_links().carry_along(self._jumps)
            for id in self._jumps:
                for joint in self._holding[id]:
                    self._wake(self._joints[joint])
            self._jumps = {}

    def place_joint(self, id: str, position: float) -> None:
        joint = self._joints[id]
        joint.position = position
        joint.measure()
        joint.gear, joint.dry_friction = None, DryFriction(joint.model.kind == "hinge")
        if joint.drive:
            actuator = joint.drive.actuator
            joint.drive = self._drives[actuator.id] = Drive(actuator, position, self._dt)
        self._rebuild(joint)

    def joint(self, id: str) -> JointReading:
        joint = self._joints[id]
        if joint.broken:
            return JointReading(joint.position, 0.0, 0.0, True)
        if joint.model.kind in ("fixed", "ball"):
            return JointReading(0.0, 0.0, 0.0, False)
        joint.measure()
        role: MotorRole = "gear" if joint.leader else "drive" if joint.drive else "spring"
        return JointReading(joint.position, joint.rate, joint.efforts.get(role, 0.0) + 0.0, False)

    def joint_motion(self, id: str) -> tuple[float, float]:
        return self.joint(id)[:2]

    def is_broken(self, id: str) -> bool:
        return self._joints[id].broken

    def joint_gap(self, id: str) -> float:
        return self._joints[id].gap()

    def is_jointed(self, id: str) -> bool:
        return bool(self._holding.get(id))

    def break_joint(self, id: str) -> None:
        joint = self._joints.get(id)
        if joint is None or joint.broken:
            return
        joint.measure()
        self._solver.remove_joint(joint)
        joint.broken, self._links = True, None
        for end in (joint.model.a, joint.model.b):
            self._holding[end].discard(id)
            self._split_group(end)
        others = [joint.leader, *joint.followers]
        self._find_leader(joint)
        for other in filter(None, others):
            self._rebuild(other)

    def spring_energy(self, id: str) -> float:
        return self._joints[id].spring_energy()

    def soft_joints(self) -> Sequence[Joint]:
        """None: where such a solver gives way, that is its own result."""
        return ()

    def drive_target(self, actuator: str) -> float:
        return self._drives[actuator].target

    def servo_plans(self) -> dict[str, list[float]]:
        return {id: drive.plan() for id, drive in self._drives.items() if drive.has_plan}

    def resume_servos(self, plans: Mapping[str, Sequence[float]]) -> None:
        for id in plans.keys() & self._drives.keys():
            self._drives[id].resume(plans[id])

    def _add_joints(self, model: Model) -> None:
        for id, body in model.bodies.items():
            if body.type == "dynamic" and id not in model.pinned:
                self._dynamic[id] = body
        if not model.joints:
            return
        added = [TrackedJoint(joint, self._engine) for joint in model.joints.values()]
        self._joints |= {joint.id: joint for joint in added}
        self._watches |= {joint.id: StandInWatch(joint, self._dt) for joint in added}
        self._links = None
        for id, actuator in model.actuators.items():
            joint = self._joints[actuator.joint]
            joint.drive = self._drives[id] = Drive(actuator, joint.position, self._dt)
        for joint in added:
            self._find_leader(joint)
        for joint in added:
            for end in (joint.model.a, joint.model.b):
                self._holding.setdefault(end, set()).add(joint.id)
            self._build(joint)
            self._rigid_links().start_moving(joint)
        for articulation in model.articulations.values():
            if not articulation.self_collide:
                self._set_group(sorted(articulation.links))

    def _find_leader(self, joint: TrackedJoint) -> None:
        if joint.leader:
            joint.leader.followers.remove(joint)
        leader = self._joints.get(joint.model.mimic or "")
        can_follow = (
            leader and not (leader.broken or joint.broken) and joint.model.kind not in ("fixed", "ball")
        )
        joint.leader = leader if can_follow else None
        if joint.leader:
            joint.leader.followers.append(joint)

    def _build(self, joint: TrackedJoint) -> None:
        model = joint.model
        needs: dict[MotorRole, object] = {
            "drive": joint.drive and not joint.leader,
            "spring": any(joint.gains),
            "friction": model.friction,
            "gear": (joint.followers or joint.leader or model.armature)
            and model.kind not in ("fixed", "ball"),
        }
        joint.commands = {role: MotorCommand(cap=0.0) for role, is_needed in needs.items() if is_needed}
        if needs["spring"]:
            joint.commands["spring"] = joint.spring
        if not needs["gear"]:
            joint.gear = None
        elif joint.gear is None:
            can_move = model.a in self._dynamic or model.b in self._dynamic
            joint.gear = Gear(model.kind == "hinge", can_move, joint.now("gear", self._dt))
        self._inertia_age = math.inf
        self._solver.add_joint(joint)

    def _rebuild(self, joint: TrackedJoint) -> None:
        if not joint.broken:
            self._solver.remove_joint(joint)
            self._find_leader(joint)
            self._build(joint)
            if joint.leader:  # whose limits depend on its followers'
                self._rebuild(joint.leader)

    def _steer(self, joints: list[TrackedJoint]) -> None:
        dt = self._dt
        if self._inertia_age >= _INERTIA_SECONDS:
            self._inertia_age = 0.0
            for joint in joints:
                if joint.drive or joint.gear:
                    joint.inertia = self._rigid_links().inertia(joint) + joint.model.armature
        self._inertia_age += dt
        for joint in joints:
            if joint.commands:
                joint.measure()  # an action may have changed a velocity
        geared = sorted((joint for joint in joints if joint.gear), key=_depth)
        command_gears([_readied(joint, joint.gear, dt) for joint in geared if joint.gear])
        for joint in joints:
            joint.command_motors(dt)
            if joint.drive or joint.leader:
                self._wake(joint)
            self._solver.steer_joint(joint)

    def _is_overloaded(self, joint: TrackedJoint) -> bool:
        """Sums the impulses of the steps in the window. The oldest may lie only partly in it."""
        if joint.model.break_impulse is None:
            return False
        joint.impulses.appendleft(self._solver.joint_impulse(joint))
        if len(joint.impulses) > math.ceil(self._break_steps):
            joint.impulses.pop()
        shares = np.minimum(self._break_steps - np.arange(len(joint.impulses)), 1.0)
        return bool(np.linalg.norm(shares @ np.array(joint.impulses)) > joint.model.break_impulse)

    def _wake(self, joint: TrackedJoint) -> None:
        for end in (joint.model.a, joint.model.b):
            if end in self._dynamic:
                self._solver.wake(end)

    def _rigid_links(self) -> RigidLinks:
        if self._links is None:
            self._links = RigidLinks(self._joints.values(), self._dynamic, self._engine)
        return self._links

    def _set_group(self, links: Sequence[str | None]) -> None:
        group = next(self._group_numbers)
        for link in filter(None, links):
            self._groups[link] = group
            self._solver.set_link_group(link, group)

    def _split_group(self, link: str | None) -> None:
        """What still hangs on the end of a broken joint becomes a group of its own."""
        if group := self._groups.get(link):
            graph = joint_graph(joint.model for joint in self._joints.values() if not joint.broken)
            self._set_group(graph.connected(link, lambda id: self._groups.get(id) == group))


def _readied(joint: TrackedJoint, gear: Gear, dt: float) -> Gear:
    gear.now, gear.effort = joint.now("gear", dt), joint.efforts.get("gear", 0.0)
    gear.leader = joint.leader.gear if joint.leader else None
    gear.multiplier, gear.offset = joint.model.mimic_multiplier, joint.model.mimic_offset
    gear.armature = joint.model.armature
    return gear


def _depth(joint: TrackedJoint) -> int:
    """How many leaders there are above it."""
    return 1 + _depth(joint.leader) if joint.leader else 0
