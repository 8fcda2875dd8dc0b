"""One joint inside Rapier: its limits and motors, and what can be read from it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.drives import RIGID, SATURATED, Drive, DriveState, DryFriction, MotorCommand
from rig.engine.gears import Gear
from rig.engine.protocol import JointReading
from rig.engine.rapier.joints.boost import Boost
from rig.engine.rapier.joints.constraints import Ends, JointLimits, Motor, MotorConditions
from rig.model.joints import (
    DISTANCE_KINDS,
    Joint,
    gains_of,
    geared_limits,
    leader_limits,
    limits_of,
    rest_of,
    with_limits,
)

#: A rod takes this many substeps to undo an error. Any faster, and a chain of rods gains energy.
_ROD_SUBSTEPS = 32
_ROD_STIFFNESS = 1e12
#: A rod of the wrong length comes right at this speed at most (m/s), so as not to fling its bodies.
_ROD_RETURN = 3.0
#: A joint this near a limit (rad or m) may be leaning on it.
_AT_LIMIT = 1e-4
#: Slower than this (rad/s or m/s), a joint stands still.
_STANDSTILL = 1e-3
#: A blow is taken to change the rate of a link's hinge by no more than this (rad/s).
_FASTEST_JOLT = 60.0
#: A coupling would snap a follower into step (rad or m), whatever is in the way.
_IN_STEP = {"hinge": 0.01, "slider": 1e-3}

_is_sleeping = attrgetter("is_sleeping")


class JointSample(NamedTuple):
    """The forces in a joint at the end of a solver step."""

    effort: float  # of the motor that the joint reports
    cap: float  # the most that it could have been
    total: float  # of all its motors
    is_at_limit: bool
    reactions: Sequence[float]  # the forces that go with `JointLimits.impulses`, if they were asked for
    coupled_to: "LiveJoint | None" = None  # a leader that passes it an effort which nothing reports


_IDLE = JointSample(0.0, math.inf, 0.0, False, ())


class LiveJoint:
    def __init__(self, world: rp.PhysicsWorld, joint: Joint, ends: Ends) -> None:
        self.id = joint.id
        self.model = joint
        self.ends = ends
        self.position = joint.position
        self.conditions = MotorConditions()
        self.broken = False
        self.drive: Drive | None = None
        self.leader: LiveJoint | None = None
        self.gear: Gear | None = None
        self.followers: list[LiveJoint] = []
        self.is_link = False  # whether a multibody holds it, and carries its armature and its plain damping
        self.is_coupled = False  # whether its multibody also gears it to its leader
        self.link_damping = 0.0  # what a multibody is to damp it with
        self.recent_impulses = np.zeros((0, 3))  # through a breakable joint, for each solver step
        self.efforts: list[float] = []  # at the end of each solver step of the scene's last step
        self._world = world
        self._rate = ends.rate()
        self._limits = limits_of(joint)
        self._unseen = 0.0  # seconds since the last measurement
        self._dry_friction = DryFriction(joint.kind == "hinge")
        self._boost = Boost()
        self._carried = 0.0  # the effort of what a multibody carries for it, in the last solver step
        self._carried_damping = 0.0  # the damper's part of `_carried`
        self._undamped_from: DriveState | None = None  # its state when a step without its damper began
        self._taken_over = 0.0  # the effort that its drive spends on a damper that is switched off
        self._command = MotorCommand()
        self._driver: Motor | None = None
        self._spring: Motor | None = None
        self._brake: Motor | None = None  # for dry friction
        self._damper: Motor | None = None  # for its gear
        self._motors: list[Motor] = []  # those four, as far as it uses them
        self._parts: dict[str, Motor] = {}  # all its motors, also those that a multibody stands in for
        self._constraint: JointLimits | None = None
        self._is_far = False  # whether it is so far from its limits that they are out of the solver
        self._bodies: list[rp.RigidBody] = []  # the dynamic ones
        self.measure()

    def build(self) -> None:
        """Puts the joint into the solver, as its model, drive and leader now stand."""
        self.dismantle()
        needs = {
            "driver": self.drive and not self.leader,
            "brake": self.model.friction,
            "spring": self.is_rod or any(self.gains),
            "damper": self.leader or self.followers or self.model.armature,
        }
        self._parts = {name: Motor(self._world, self.ends) for name, is_needed in needs.items() if is_needed}
        self._driver, self._brake = self._parts.get("driver"), self._parts.get("brake")
        self._bodies = [body.raw for body in self.ends.dynamic_bodies]
        self._constraint = JointLimits(self._world, self.ends, self._limited())
        self.engage()

    def engage(self) -> None:
        """Uses those of its parts that no multibody stands in for. Removing the rest would reorder others."""
        self._undamped_from, self._taken_over = None, 0.0
        self._carried = self._carried_damping = 0.0
        self.measure()
        is_geared = (self.model.armature and not self.is_link) or any(
            each.leader and not each.is_coupled for each in (self, *self.followers)
        )
        self._spring = self._parts.get("spring") if self.gains[0] or not self.is_link else None
        self._damper = self._parts.get("damper") if is_geared else None
        self._motors = [motor for motor in (self._driver, self._brake, self._spring, self._damper) if motor]
        for motor in self._parts.values():
            if motor not in self._motors:
                motor.park()
        self.gear = (
            Gear(self.model.kind == "hinge", bool(self._bodies), self._now(1.0)) if is_geared else None
        )
        if self._constraint:
            if self.is_link:
                self._constraint.park()
            self._constraint.lock(not self.is_link)
        self.configure(self.model)

    def follow(self, leader: "LiveJoint | None") -> None:
        if self.leader:
            self.leader.followers.remove(self)
        self.leader = leader
        if leader:
            leader.followers.append(self)

    def dismantle(self) -> None:
        for part in (*self._parts.values(), self._constraint):
            if part:
                part.remove()
        self._driver = self._spring = self._brake = self._damper = self._constraint = self.gear = None
        self._parts, self._motors = {}, []

    def configure(self, joint: Joint) -> None:
        """Takes in new values of fields that were stated before."""
        self.model = joint
        self._limits, self._is_far = self._geared_limits(), False
        self.link_damping = 0.0 if self._spring else self.gains[1]
        if self._constraint:
            self._constraint.configure(self._limited(), self.position - joint.zero)
        self._set_spring()

    def set_conditions(self, conditions: MotorConditions) -> None:
        self.conditions = conditions
        self._set_spring()

    @property
    def is_built(self) -> bool:
        return self._constraint is not None

    @property
    def is_rod(self) -> bool:
        joint = self.model
        is_free = self.drive is None and joint.mimic is None
        return joint.kind == "distance" and joint.min == joint.max and is_free

    @property
    def is_driven(self) -> bool:
        return self._driver is not None or self.leader is not None

    @property
    def has_motor(self) -> bool:
        """Whether anything but a limit acts along its coordinate."""
        return bool(self._parts)

    @property
    def must_stay_awake(self) -> bool:
        """A drive may move slower than a body that falls asleep. A robot that holds its pose may sleep."""
        if self.leader:
            return not self.is_coupled
        return self.drive is not None and not (self.is_link and self.drive.is_settled(self.position))

    @property
    def can_couple(self) -> bool:
        """Whether it is in step with its leader, and the leader's limits keep it within its own."""
        if self.leader is None or self.model.kind not in ("hinge", "slider"):
            return False
        model, (low, high) = self.model, self.leader._limits
        least, most = leader_limits(model, *self._limits)
        error = self.leader.position * model.mimic_multiplier + model.mimic_offset - self.position
        return least <= low and high <= most and abs(error) < _IN_STEP[model.kind]

    @property
    def needs_steering(self) -> bool:
        is_wound = self._spring is not None and self.model.kind == "hinge" and self.gains[0] > 0
        is_off_length = self.is_rod and self.separation() > self._rod_lead
        needs_aim = self._constraint is not None and self._constraint.needs_aim
        is_geared = self.leader or self.followers or self.model.armature
        return bool(self._driver or self._brake or is_geared) or is_wound or is_off_length or needs_aim

    @property
    def gains(self) -> tuple[float, float]:
        return (0.0, 0.0) if self.is_rod else gains_of(self.model)

    @property
    def rest(self) -> float:
        """The coordinate that a spring or a rod pulls towards."""
        return self._limits[0] if self.is_rod and self.model.min is not None else rest_of(self.model)

    def resistance(self) -> float:
        """The damping, in effort per speed, that the solver must be able to bring to bear."""
        stiffness, damping = self.gains
        if self.leader or self.followers or self._brake:
            return RIGID
        if self._spring is None:
            damping = 0.0
        if self.drive:
            stiffness += self.drive.actuator.stiffness or 0.0
            damping += self.drive.damping(self.conditions.inertia)
        return damping + stiffness * self.conditions.substep

    def pass_time(self, seconds: float) -> None:
        self._unseen += seconds

    def measure(self) -> None:
        if self.broken or self.model.kind in ("fixed", "ball"):
            return
        position, rate = self.model.zero + self.ends.reading(), self.ends.rate()
        if not math.isfinite(position + rate):
            return
        if self.model.kind == "hinge":
            expected = self.position + (self._rate + rate) / 2 * self._unseen
            position = expected + math.remainder(position - expected, math.tau)
        self.position, self._rate, self._unseen = position, rate, 0.0

    def set_state(self, position: float, rate: float) -> None:
        """Takes the coordinate from its multibody, which costs less than measuring."""
        if math.isfinite(position + rate):
            self.position, self._rate, self._unseen = position, rate, 0.0

    def prepare(self, dt: float) -> None:
        """Readies the limits and the gear for one solver step. Then come `command_gears` and `steer`."""
        if not self.is_link:
            self.measure()
        if self._constraint and self._constraint.needs_aim:
            self._constraint.aim(self.position - self.model.zero)
        elif self._constraint and self.is_link and self.model.kind == "hinge":
            reach = (abs(self._rate) + _FASTEST_JOLT) * dt
            is_far = self._limits[0] + reach < self.position < self._limits[1] - reach
            if is_far and not self._is_far:
                self._constraint.park()
            elif self._is_far and not is_far:
                self.configure(self.model)
            self._is_far = is_far
        if self._spring and (self.is_rod or (self.model.kind == "hinge" and self.gains[0])):
            self._set_spring(is_steered=True)
        if gear := self.gear:
            gear.now, gear.leader = (
                self._now(dt),
                self.leader.gear if self.leader and not self.is_coupled else None,
            )
            gear.multiplier, gear.offset = self.model.mimic_multiplier, self.model.mimic_offset
            gear.armature = 0.0 if self.is_link else self.model.armature

    def steer(self, dt: float) -> None:
        if self.must_stay_awake:
            for body in self._bodies:
                body.wake_up()
        elif all(map(_is_sleeping, self._bodies)):
            return
        is_held_still = False
        if self._damper and self.gear:
            self._apply(self._damper, self.gear.command)
        if self._driver and self.drive:
            now = self._now(dt, self._driver)
            self._command = self.drive.command(
                now._replace(inertia=self.gear.inertia or now.inertia) if self.gear else now
            )
            if self.is_link and self._command.damping >= RIGID:
                self._command = self._boost.command(
                    self._command, now, self.drive.room(now), self.conditions.substep
                )
            self._apply(self._driver, self._command)
            if self._spring or self._brake:
                has_reserve = abs(now.effort) < SATURATED * self._command.cap
                is_rigid = has_reserve and self.drive.damping(now.inertia) >= RIGID
                is_held_still = is_rigid and abs(now.rate) < _STANDSTILL and not self.drive.means_to_move
                if self._spring:
                    self._take_over_damper(self._driver, now, is_rigid)
        if self._brake:
            # Statics does not say how friction and a rigid drive share a load. The drive is to take it all.
            friction = 0.0 if is_held_still else self.model.friction
            self._apply(self._brake, self._dry_friction.command(friction, self._now(dt, self._brake)))

    def after_link_step(self, position: float, rate: float, change: float, dt: float) -> None:
        """Takes in where its multibody has moved it, and the change in its rate. Then comes `after_step`."""
        self._carried_damping = self.link_damping * (self.position - position) / dt
        self._carried = self._carried_damping - self.model.armature * change / dt
        self.set_state(position, rate)

    def after_step(self) -> None:
        """Reads the efforts of a joint that has a motor."""
        for motor in self._motors:
            motor.read(self.conditions.substep)
        if gear := self.gear:
            self.measure()
            before, damping = gear.now, gear.command.damping
            gear.effort = self._damper.effort if self._damper else 0.0
            if damping < RIGID:  # from the effort at the last rate to that at the mean rate
                excess = self._rate - (self.position - before.position) / before.dt
                most = 2 * abs(self._rate - before.rate)  # a joint that is pressed still shows a false rate
                mean = gear.effort + damping * min(max(excess, -most), most)
                gear.effort = min(max(mean, -gear.command.cap), gear.command.cap)
        if start := self._undamped_from:
            self.measure()
            stiffness, damping = self.gains
            rate = (self.position - start.position) / start.dt
            self._taken_over = damping * rate + stiffness * (self.position - self.rest)
        self.efforts.append(self._reported_effort())

    def sample(self, with_reactions: bool) -> JointSample:
        if self.is_link and self.model.kind == "fixed":
            return _IDLE
        total = self._carried + (self.gear.effort if self.gear else 0.0)
        for motor in self._motors:
            if motor is not self._damper:
                total += motor.effort
        can_tell = with_reactions and not (self.is_link or self.conditions.touches_multibody)
        impulses = self._constraint.impulses() if self._constraint and can_tell else ()
        return JointSample(
            self._reported_effort(),
            self._command.cap if self._driver else math.inf,
            total,
            self._is_at_limit(),
            [impulse / self.conditions.substep for impulse in impulses] if impulses else (),
            self.leader if self.is_coupled else None,
        )

    def state(self, effort: float | None) -> JointReading:
        """`effort` is a better mean over the last step than the joint's own, if there is one."""
        if self.broken:
            return JointReading(self.position, 0.0, 0.0, True)
        if self.model.kind in ("fixed", "ball"):
            return JointReading(0.0, 0.0, 0.0, False)
        self.measure()
        if effort is None:
            effort = sum(self.efforts) / len(self.efforts) if self.efforts else self._reported_effort()
        return JointReading(self.position, self._rate, effort + 0.0, False)

    def separation(self) -> float:
        if self.broken:
            return 0.0
        kind, gap = self.model.kind, self.ends.offset().translation
        if kind not in ("slider", *DISTANCE_KINDS):
            return gap.norm()
        position = self.model.zero + self.ends.reading()
        low, high = (self.rest, self.rest) if self.is_rod else self._limits
        beyond = max(low - position, position - high, 0.0)
        return math.hypot(beyond, gap.y, gap.z) if kind == "slider" else beyond

    def stored_energy(self) -> float:
        stiffness = self.gains[0]
        if self.broken or not stiffness:
            return 0.0
        self.measure()
        if self.model.kind == "ball":
            return stiffness * math.remainder(self.ends.offset().rotation.angle, math.tau) ** 2 / 2
        return stiffness * (self.position - self.rest) ** 2 / 2

    @property
    def _rod_lead(self) -> float:
        """The error that a rod undoes at its top speed."""
        return _ROD_RETURN * (_ROD_SUBSTEPS + 1) * self.conditions.substep

    def _geared_limits(self) -> tuple[float, float]:
        return geared_limits(self.model, ((each.model, each._geared_limits()) for each in self.followers))

    def _limited(self) -> Joint:
        """A rod is held by a motor, which loses no energy as it swings, and a coupled joint by its leader."""
        if self.is_rod or self.is_coupled:
            return replace(self.model, min=None, max=None)
        return with_limits(self.model, self._limits)

    def _now(self, dt: float, motor: Motor | None = None) -> DriveState:
        effort, conditions = motor.effort if motor else 0.0, self.conditions
        return DriveState(
            self.position, self._rate, effort, *self._limits, conditions.inertia, dt, conditions.bulk
        )

    def _apply(self, motor: Motor, command: MotorCommand) -> None:
        motor.apply(command, self.position, self.model.zero, self.conditions)

    def _reported_effort(self) -> float:
        if self.leader:
            return self.gear.effort if self.gear and not self.is_coupled else 0.0
        motor = self._driver or self._spring
        return motor.effort + self._taken_over if motor else self._carried_damping

    def _is_at_limit(self) -> bool:
        if self._constraint is None or self._is_far or self.is_coupled or self.is_rod:
            return False
        low, high = self._limits
        return self._constraint.limit_impulse() != 0 or (
            self.has_motor and not low + _AT_LIMIT < self.position < high - _AT_LIMIT
        )

    def _take_over_damper(self, driver: Motor, now: DriveState, is_rigid: bool) -> None:
        """A stiff damper would overrule a rigid drive. So it is off while the drive can pay for it."""
        (stiffness, damping), command = self.gains, self._command
        was_off, self._undamped_from, self._taken_over = self._undamped_from is not None, None, 0.0
        if self._spring is None or damping * self.conditions.mobility * self.conditions.substep <= 1:
            if was_off:
                self._set_spring()
            return
        cost = damping * command.speed + stiffness * (self.position - self.rest)
        is_off = is_rigid and abs(now.effort) + abs(cost) < SATURATED * command.cap
        self._apply(
            self._spring, MotorCommand(self.rest, stiffness, 0.0, damping, 0.0 if is_off else math.inf)
        )
        if is_off:
            self._undamped_from = now
            self._apply(driver, command._replace(cap=command.cap - abs(cost)))

    def _set_spring(self, *, is_steered: bool = False) -> None:
        if self._spring is None:
            return
        goal, (stiffness, damping) = self.rest, self.gains
        if self.is_rod:
            if is_steered and abs(goal - self.position) > self._rod_lead:
                goal = self.position + math.copysign(self._rod_lead, goal - self.position)
            stiffness, damping = _ROD_STIFFNESS, _ROD_STIFFNESS * _ROD_SUBSTEPS * self.conditions.substep
        self._apply(self._spring, MotorCommand(goal, stiffness, 0.0, damping))
