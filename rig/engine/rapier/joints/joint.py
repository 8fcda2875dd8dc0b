"""One joint inside Rapier: its limits and motors, and what can be read from it."""

import math
from dataclasses import replace

import rapier3d as rp

from rig.engine.drives import RIGID, SATURATED, Drive, DriveState, MimicController, MotorCommand
from rig.engine.protocol import JointReading
from rig.engine.rapier.joints.constraints import (
    DISTANCE_KINDS,
    Ends,
    JointLimits,
    Motor,
    MotorConditions,
    limits_of,
)
from rig.geometry.vectors import dot, sub
from rig.model.joints import Joint

#: A rod takes this many substeps to undo an error. Any faster, and a chain of rods gains energy.
_ROD_SUBSTEPS = 32
_ROD_STIFFNESS = 1e12
#: A rod of the wrong length comes right at this speed at most (m/s), so as not to fling its bodies.
_ROD_RETURN = 3.0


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
        self._world = world
        self._rate = ends.rate()
        self._unseen = 0.0  # seconds since the last measurement
        self._mimic = MimicController()
        self._command = MotorCommand()
        self._commanded_in: DriveState | None = None
        self._driver: Motor | None = None
        self._spring: Motor | None = None
        self._constraint: JointLimits | None = None
        self.measure()

    def build(self) -> None:
        """Puts the joint into the solver, as its model, drive and leader now stand."""
        self.dismantle()
        self.measure()
        self._driver = Motor(self._world, self.ends) if self.drive or self.leader else None
        self._spring = Motor(self._world, self.ends) if self.is_rod or any(self.gains) else None
        self._constraint = JointLimits(self._world, self.ends, self._limited())
        self.configure(self.model)

    def dismantle(self) -> None:
        for part in (self._driver, self._spring, self._constraint):
            if part:
                part.remove()
        self._driver = self._spring = self._constraint = None

    def configure(self, joint: Joint) -> None:
        """Takes in new values of fields that were stated before."""
        self.model = joint
        self._limits = limits_of(joint)
        if self._constraint:
            self._constraint.configure(self._limited(), self.position - joint.zero)
        self._set_spring()

    def set_conditions(self, conditions: MotorConditions) -> None:
        self.conditions = conditions
        self._set_spring()

    def lock(self, on: bool) -> None:
        if self._constraint:
            self._constraint.lock(on)

    @property
    def is_rod(self) -> bool:
        joint = self.model
        is_free = self.drive is None and joint.mimic is None
        return joint.kind == "distance" and joint.min == joint.max and is_free

    @property
    def is_driven(self) -> bool:
        return self._driver is not None

    @property
    def has_motor(self) -> bool:
        return self._driver is not None or self._spring is not None

    @property
    def needs_steering(self) -> bool:
        is_wound = self._spring is not None and self.model.kind == "hinge" and self.gains[0] > 0
        is_off_length = self.is_rod and self.separation() > self._rod_lead
        needs_aim = self._constraint is not None and self._constraint.needs_aim
        return self.is_driven or is_wound or is_off_length or needs_aim

    @property
    def gains(self) -> tuple[float, float]:
        """The joint's own stiffness and damping."""
        if self.model.kind == "fixed" or self.is_rod:
            return 0.0, 0.0
        return max(self.model.stiffness or 0.0, 0.0), max(self.model.damping or 0.0, 0.0)

    @property
    def rest(self) -> float:
        """The coordinate that a spring or a rod pulls towards."""
        joint = self.model
        if joint.spring_rest is not None:
            return joint.spring_rest
        if self.is_rod and joint.min is not None:
            return self._limits[0]
        if joint.kind == "slider":
            return joint.zero + dot(sub(joint.anchor_a, joint.anchor_b), joint.axis)
        return joint.zero + (joint.rest_length if joint.kind in DISTANCE_KINDS else 0.0)

    def resistance(self) -> float:
        """The damping, in effort per speed, that the solver must be able to bring to bear."""
        stiffness, damping = self.gains
        if self.leader:
            return RIGID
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

    def steer(self, dt: float) -> None:
        """Readies the motors and limits for one solver step. A leader is steered before its followers."""
        self.measure()
        if self._constraint and self._constraint.needs_aim:
            self._constraint.aim(self.position - self.model.zero)
        if self.model.kind == "hinge" or self.is_rod:
            self._set_spring(is_steered=True)
        if self._driver is None:
            return
        now = DriveState(
            self.position, self._rate, self._effort(), *self._limits, self.conditions.inertia, dt
        )
        self._commanded_in = now
        if self.leader:
            self._command = self._follow(self.leader, now)
        elif self.drive:
            self._command = self.drive.command(now)
        self._driver.apply(self._command, self.position, self.model.zero, self.conditions)
        for end in (self.ends.a, self.ends.b):
            if end.dynamic_body:
                end.raw.wake_up()

    def state(self) -> JointReading:
        if self.broken:
            return JointReading(self.position, 0.0, 0.0, True)
        if self.model.kind in ("fixed", "ball"):
            return JointReading(0.0, 0.0, 0.0, False)
        self.measure()
        effort, before, cap = self._effort(), self._commanded_in, self._command.cap
        is_rigid = self._command.damping >= RIGID and abs(effort) < SATURATED * cap
        if self._driver and before and is_rigid and before.dt > 1.5 * self.conditions.substep:
            # Such a motor changes its speed in the first substep, which the solver does not report.
            effort = min(max(effort + before.inertia * (self._rate - before.rate) / before.dt, -cap), cap)
        return JointReading(self.position, self._rate, effort + 0.0, False)

    def impulses(self) -> list[float]:
        """Those of `JointLimits.impulses`, and then the motors', with the same sign."""
        motors = sum(motor.impulse() for motor in (self._driver, self._spring) if motor)
        return [*self._constraint.impulses(), -motors] if self._constraint else []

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

    def _limited(self) -> Joint:
        """A rod is held by a motor, which loses no energy as it swings, and not by its limits."""
        return replace(self.model, min=None, max=None) if self.is_rod else self.model

    def _follow(self, leader: "LiveJoint", now: DriveState) -> MotorCommand:
        leader.measure()
        multiplier = self.model.mimic_multiplier
        goal = leader.position * multiplier + self.model.mimic_offset
        rate = leader._command.speed if leader.leader else leader._rate
        return self._mimic.command(goal, rate * multiplier, now)

    def _effort(self) -> float:
        """In the last substep."""
        motor = self._driver or self._spring
        return motor.impulse() / self.conditions.substep if motor else 0.0

    def _set_spring(self, *, is_steered: bool = False) -> None:
        if self._spring is None:
            return
        goal, (stiffness, damping) = self.rest, self.gains
        if self.is_rod:
            if is_steered and abs(goal - self.position) > self._rod_lead:
                goal = self.position + math.copysign(self._rod_lead, goal - self.position)
            stiffness, damping = _ROD_STIFFNESS, _ROD_STIFFNESS * _ROD_SUBSTEPS * self.conditions.substep
        command = MotorCommand(goal, stiffness, 0.0, damping)
        self._spring.apply(command, self.position, self.model.zero, self.conditions)
