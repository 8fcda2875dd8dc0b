"""How many substeps and iterations the solver must spend on each set of joined bodies.

At Rapier's own rate, pendulums and springs lose their energy, chains stretch and motors sag.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.drives import RIGID
from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.corrections.multibodies import Multibody, multibody_candidates
from rig.engine.rapier.joints.constraints import DISTANCE_KINDS, MotorConditions
from rig.engine.rapier.joints.joint import LiveJoint
from rig.engine.rapier.joints.linkage import connected_sets, linkage_of, sides_of
from rig.engine.rapier.joints.masses import inertia_between, mass_matrix_about, mobility, twist_of
from rig.geometry.inertia import principal_axes

# Work is counted in iterations a second. Each lets a motor bring the inertia that it feels to a stop once.
_WORK_PER_MASS_RATIO = 400.0
_DRIVEN_WORK_PER_MASS_RATIO = 1500.0
_ROD_WORK_PER_MASS_RATIO = 8000.0  # with less, a chain of rods gains energy
_LEAST_DRIVEN_ITERATIONS = 4  # in a substep, for a limit to answer a motor
_WORK_PER_LEVERAGE = 100.0
#: What all the joints of a world may spend on holding together.
_HOLDING_BUDGET = 8_000_000.0
#: With this many times the work that just matches its damping, a motor is within 2% of it.
_MARGIN = 4.0
#: A motor that does not give way is to cancel a disturbance at this rate (1/s).
_RIGID_RESPONSE = 120.0
_MOST_WORK = 500_000.0
_MECHANISM_BUDGET = 4_000_000.0
#: Beyond this, a mechanism that stands on something uses multibodies. They keep momentum less well, so one
#: that floats waits until it needs the most work.
_WORTH_A_MULTIBODY = 30_000.0
#: A multibody would snap a wider gap shut (m), whatever is in the way.
_WIDEST_GAP = 1e-3

#: Substeps a second. A few joints may have up to the most, and many share the budget.
_LEAST_RATE = 960
_MOST_RATE = 7680
_BUDGET = 46_080
#: A body that swings round a joint loses speed² × substep / 2 of its speed each second. It may lose this.
_LOSS_PER_SECOND = 0.004
#: The solver rotates a body a little less than its spin says: by 0.1% at this many substeps to a radian.
_SUBSTEPS_PER_RADIAN = 10.0
_SUBSTEPS_PER_RADIAN_OF_WOBBLE = 2.0
#: How often the drives of a mechanism are tuned again (s).
_RETUNING_PERIOD = 0.25


class Lever(NamedTuple):
    """A body with several joints."""

    body: RapierBody
    arm: float  # from its centre of mass to the furthest
    moment: float


def _levers(joints: list[LiveJoint]) -> Iterator[Lever]:
    arms = defaultdict(list)
    for joint in joints:
        for end in (joint.ends.a, joint.ends.b):
            if end.dynamic_body:
                anchor = (joint.ends.a if joint.model.kind == "slider" else end).placed().translation
                arms[end.dynamic_body].append(math.dist(anchor, end.dynamic_body.center_of_mass))
    for body, lengths in arms.items():
        if len(lengths) > 1 and not body.model.lock_rotation:
            yield Lever(body, max(lengths), max(sorted(principal_axes(body.model.inertia)[0])[1], 1e-30))


class Mechanism:
    def __init__(self, world: rp.PhysicsWorld, joints: list[LiveJoint]) -> None:
        self._world = world
        self.joints = joints
        self.bodies = list(dict.fromkeys(body for joint in joints for body in joint.ends.dynamic_bodies))
        self.multibodies: list[Multibody] = []
        self._linkage = linkage_of(joints)
        self._motors = {joint: sides_of(self._linkage, joint) for joint in joints if joint.has_motor}
        self._is_driven = any(joint.is_driven for joint in joints)
        self.is_changing = self._is_driven  # in ways that change the work it needs
        self._is_floating = all(len(joint.ends.dynamic_bodies) == 2 for joint in joints)
        self._most_work = min(_MOST_WORK, _MECHANISM_BUDGET / len(joints))
        self._mass = sum(body.model.mass for body in self.bodies)
        self._levers = list(_levers(joints))
        self._branches: list[list[LiveJoint]] | None = None
        self._felt: dict[LiveJoint, float] = {}  # the mobility that the solver sees at each motor

    def dismantle(self) -> None:
        for multibody in self.multibodies:
            multibody.dismantle()
        for body in self.bodies:
            body.raw.additional_solver_iterations = body.raw.additional_pgs_iterations = 0
            body.wake()

    def tune(self, substep: float, more_substeps: int, all_joints: int) -> None:
        """Fits the work to the gains and the pose, and starts to use multibodies where that saves much."""
        for joint in self.joints:
            joint.conditions = MotorConditions(substep)
        self._weigh(substep)
        needed = max(map(self._work_for, self._motors), default=0.0)
        if needed > (self._most_work if self._is_floating else _WORTH_A_MULTIBODY):
            self._make_multibodies()
        links = {link for multibody in self.multibodies for link in multibody.links}
        for multibody in self.multibodies:
            self._felt |= multibody.mobilities()
        for joint in self._motors:
            joint.set_conditions(
                joint.conditions._replace(touches_multibody=not links.isdisjoint(joint.ends.dynamic_bodies))
            )
        holding = min(self._work_to_hold(links), _HOLDING_BUDGET / all_joints)
        needed = max([holding, *map(self._work_for, self._motors)])
        iterations = math.ceil(min(needed, self._most_work) * substep)
        iterations = max(iterations, _LEAST_DRIVEN_ITERATIONS * self._is_driven)
        least = self._world.integration_parameters.num_internal_pgs_iterations
        for body in self.bodies:
            body.raw.additional_solver_iterations = more_substeps
            body.raw.additional_pgs_iterations = max(iterations - least, 0)

    @property
    def awaits_multibodies(self) -> bool:
        return bool(self._branches)

    def too_soft(self) -> list[LiveJoint]:
        """The drives that give way noticeably more than they should, even with the most work."""
        return [
            joint
            for joint in self._motors
            if joint.is_driven
            and min(joint.resistance(), joint.conditions.inertia * 30) * self._felt[joint] > self._most_work
        ]

    def take_velocities(self, dirty: Collection[str]) -> None:
        for multibody in self.multibodies:
            if any(link.id in dirty for link in multibody.links):
                multibody.take_velocities()

    def wobble(self, gravity: float) -> float:
        """The highest angular frequency of a body between joints that carry the whole mechanism."""
        return math.sqrt(
            self._mass * gravity * max((each.arm / each.moment for each in self._levers), default=0)
        )

    def _work_to_hold(self, links: Collection[RapierBody]) -> float:
        """The solver passes a load slowly through a body that is light, or that its joints easily rotate."""
        per_ratio = _DRIVEN_WORK_PER_MASS_RATIO if self._is_driven else _WORK_PER_MASS_RATIO
        if any(joint.is_rod for joint in self.joints):
            per_ratio = _ROD_WORK_PER_MASS_RATIO
        by_mass = per_ratio / min(body.model.mass for body in self.bodies)
        leverages = (each.arm**2 / each.moment for each in self._levers if each.body not in links)
        return self._mass * max(by_mass, _WORK_PER_LEVERAGE * max(leverages, default=0))

    def _weigh(self, substep: float) -> None:
        if not self._motors:
            return
        point = np.array(self.bodies[0].center_of_mass)
        masses = {body: mass_matrix_about(body, point) for body in self.bodies}
        for joint, sides in self._motors.items():
            moved = [side for side in sides if not side.holds] or [next(s for s in sides if s.bodies)]
            lumps = [np.sum([masses[body] for body in side.bodies], axis=0) for side in moved]
            inertia = inertia_between(twist_of(joint.ends, point), lumps)
            self._felt[joint] = mobility(joint.ends)
            joint.conditions = MotorConditions(substep, inertia, self._felt[joint])

    def _work_for(self, joint: LiveJoint) -> float:
        resistance, conditions = joint.resistance(), joint.conditions
        fastest = _RIGID_RESPONSE if resistance >= RIGID else 1 / conditions.substep
        return _MARGIN * min(resistance, conditions.inertia * fastest) * self._felt[joint]

    def _make_multibodies(self) -> None:
        if self._branches is None:
            self._branches = multibody_candidates(self.joints, self._linkage)
        for branch in list(self._branches):
            if all(joint.separation() < _WIDEST_GAP for joint in branch):
                self._branches.remove(branch)
                self.multibodies.append(Multibody(self._world, branch))


class SubstepScheduler:
    """Mechanisms that touch are solved at the finer of their substeps, and a motor must know its own."""

    def __init__(self, world: rp.PhysicsWorld) -> None:
        self._world = world
        self._parameters = world.integration_parameters
        self._of_body: dict[RapierBody, Mechanism] = {}
        self._all: list[Mechanism] = []
        self._count = 0  # of their joints
        self._loose: dict[LiveJoint, None] = {}
        self._rate = float(_LEAST_RATE)
        self._substeps = (0, 0)  # of other bodies, and of jointed ones, in each solver step
        self._untuned_seconds = 0.0

    def regroup(self, joint: LiveJoint) -> None:
        """Has the mechanism of a new or changed joint built again before the next step."""
        for body in joint.ends.dynamic_bodies:
            self._loose[joint] = None
            if mechanism := self._of_body.get(body):
                mechanism.dismantle()
                self._all.remove(mechanism)
                self._loose |= dict.fromkeys(mechanism.joints)
                for member in mechanism.bodies:
                    del self._of_body[member]

    def release(self, joint: LiveJoint) -> None:
        self.regroup(joint)
        self._loose.pop(joint, None)

    def keep_tuned(self, joint: LiveJoint) -> None:
        """For a joint whose gains or limits have changed, and so may again."""
        for body in joint.ends.dynamic_bodies:
            body.raw.wake_up()
            if mechanism := self._of_body.get(body):
                mechanism.is_changing = True

    def settle(self) -> None:
        fresh = [Mechanism(self._world, joints) for joints in connected_sets(self._loose)]
        self._loose.clear()
        self._all += fresh
        self._count = sum(len(mechanism.joints) for mechanism in self._all)
        for mechanism in fresh:
            self._of_body |= dict.fromkeys(mechanism.bodies, mechanism)
            self._raise_rate(mechanism.wobble(self._world.gravity.norm()) * _SUBSTEPS_PER_RADIAN_OF_WOBBLE)
            self._raise_rate(max(map(_rate_for_speed, mechanism.joints)))
        self._tune(fresh)

    def too_soft(self, joints: Iterable[LiveJoint]) -> list[LiveJoint]:
        bodies = [body for joint in joints for body in joint.ends.dynamic_bodies]
        mechanisms = dict.fromkeys(self._of_body[body] for body in bodies)
        return [joint for mechanism in mechanisms for joint in mechanism.too_soft()]

    def before_step(self, dirty: Collection[str]) -> None:
        if self._loose or self._substeps != self._wanted_substeps():
            self.settle()
        if self._untuned_seconds >= _RETUNING_PERIOD:
            self._untuned_seconds = 0.0
            self._tune([each for each in self._all if each.is_changing or each.awaits_multibodies])
        if dirty:
            for mechanism in self._all:
                mechanism.take_velocities(dirty)

    def after_round(self, seconds: float) -> None:
        self._untuned_seconds += seconds
        can_raise_rate = self._rate < self._most_rate()
        for mechanism in self._all:
            if mechanism.bodies[0].raw.is_sleeping:
                continue
            for joint in mechanism.joints:
                if joint.model.kind == "hinge":
                    joint.measure()  # counts its revolutions
            for multibody in mechanism.multibodies:
                if multibody.has_drag:
                    multibody.take_velocities(seconds)
            if can_raise_rate:
                self._raise_rate(max(map(_rate_for_speed, mechanism.joints)))

    def _most_rate(self) -> float:
        return min(max(_BUDGET // max(self._count, 1) // _LEAST_RATE, 1) * _LEAST_RATE, _MOST_RATE)

    def _raise_rate(self, rate: float) -> None:
        while self._rate < rate and self._rate < _MOST_RATE:
            self._rate *= 2

    def _wanted_substeps(self) -> tuple[int, int]:
        usual = self._parameters.num_solver_iterations
        if usual == 1:  # breakable joints need the impulse of every substep
            return 1, 1
        return usual, max(math.ceil(self._parameters.dt * self._rate - 1e-2), usual)

    def _tune(self, mechanisms: list[Mechanism]) -> None:
        self._rate = min(self._rate, self._most_rate())
        usual, ours = wanted = self._wanted_substeps()
        if wanted != self._substeps:
            mechanisms = self._all
        for mechanism in mechanisms:
            mechanism.tune(self._parameters.dt / ours, ours - usual, self._count)
        self._substeps = wanted


def _rate_for_speed(joint: LiveJoint) -> float:
    ends, spin, swing = joint.ends, 0.0, 0.0
    if joint.model.kind not in DISTANCE_KINDS:
        for end in (ends.a, ends.b):
            spin = max(spin, end.raw.angvel.norm())
            if end.dynamic_body:
                arm = end.placed().translation - end.raw.center_of_mass.coords
                swing = max(swing, end.raw.angvel.cross(arm).norm() / (arm.norm() + 1e-3))
    elif joint.model.max is not None or joint.is_rod:
        swing = ends.slip().norm() / (ends.reading() + 1e-3)
    return max(spin * _SUBSTEPS_PER_RADIAN, swing**2 / 2 / _LOSS_PER_SECOND)
