"""How many substeps and iterations the solver must spend on each set of joined bodies.

At Rapier's own rate, pendulums and springs lose their energy, chains stretch and motors sag.
Each mechanism gets what it needs itself, so that it neither depends on far bodies nor changes them.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from rig.engine.collision.bodies import LiveBody
from rig.engine.collision.world import CollisionWorld
from rig.engine.drives import RIGID
from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.corrections.flight import FreeFlight
from rig.engine.rapier.corrections.multibodies import Multibody, Tree, multibody_candidates, shaft_of
from rig.engine.rapier.corrections.tyres import inflate, tyres_of
from rig.engine.rapier.joints.constraints import MotorConditions, SubstepProbe
from rig.engine.rapier.joints.excluded_pairs import ExcludedPairs
from rig.engine.rapier.joints.joint import LiveJoint
from rig.engine.rapier.joints.linkage import JointSide, linkage_of, sides_of
from rig.engine.rapier.joints.masses import inertia_between, mass_matrix_about, mobility, twist_of
from rig.engine.rapier.joints.meter import ImpulseMeter
from rig.engine.rapier.joints.self_collision import SelfCollisionFilter
from rig.geometry.inertia import principal_axes
from rig.model.joints import DISTANCE_KINDS

# Work is counted in iterations a second. Each lets a motor bring the inertia that it feels to a stop once.
_WORK_PER_MASS_RATIO = 400.0
_DRIVEN_WORK_PER_MASS_RATIO = 1500.0
_ROD_WORK_PER_MASS_RATIO = 8000.0  # with less, a chain of rods gains energy
_LEAST_DRIVEN_ITERATIONS = 4  # in a substep, for a limit to answer a motor
#: With fewer iterations, a multibody with so many drives without gains trembles against what is fixed.
_ARM_DRIVES, _LEAST_ARM_ITERATIONS = 3, 24
_WORK_PER_LEVERAGE = 100.0
#: What the joints of one mechanism may spend on holding together.
_HOLDING_BUDGET = 8_000_000.0
#: With this many times the work that just matches its damping, a motor is within 2% of it.
_MARGIN = 4.0
#: A coupled follower takes this many iterations in a substep for each time that its shaft is heavier.
_COUPLING_MARGIN = 1.5
#: A follower that is not coupled can stop a leader that feels this many times as heavy.
_MOST_DAMPED_RATIO = 200.0
#: A motor that does not give way is to cancel a disturbance at this rate (1/s).
_RIGID_RESPONSE = 120.0
_LEAST_RESPONSE = 30.0
_MOST_WORK = 500_000.0
#: A driven mechanism whose joints need more than this in all runs several times faster as a multibody.
_COSTLY_WORK = 1_000_000.0
#: A mechanism that nothing holds may stand on legs if it has this many drives without gains.
_LEGGED_DRIVES = 4
_MECHANISM_BUDGET = 4_000_000.0
#: A multibody would snap a wider gap shut (m), whatever is in the way.
_WIDEST_GAP = 1e-3
#: A driven multibody sleeps once it has been slower than this (m/s, rad/s) for so long (s).
_STILL_SPEED, _STILL_SPIN, _SECONDS_TO_SLEEP = 5e-4, 2e-3, 0.5

#: Substeps a second. A few joints may have up to the most, and many share the budget.
_LEAST_RATE = 960
_MOST_RATE = 7680
_BUDGET = 46_080
#: A body that swings round a joint loses speed² × substep / 2 of its speed each second. It may lose this.
_LOSS_PER_SECOND = 0.004
#: The solver rotates a body a little less than its spin says: by 0.1% at this many substeps to a radian.
_SUBSTEPS_PER_RADIAN = 10.0
_SUBSTEPS_PER_RADIAN_OF_WOBBLE = 2.0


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


def _reach(joint: LiveJoint, sides: list[JointSide]) -> float:
    """The lever with which the lighter side could push the whole off the ground."""
    if joint.model.kind != "hinge":
        return 1.0
    limb = min(sides, key=lambda side: sum(body.model.mass for body in side.bodies))
    anchor, axis = joint.ends.a.placed().translation, joint.ends.direction()
    solids = [collider for body in limb.bodies for collider in body.solids]
    arms = (
        (each.raw.position.translation - anchor).cross(axis).norm() + each.model.shape.half_size
        for each in solids
    )
    return max(arms, default=0.0)


class Mechanism:
    def __init__(
        self, collision: CollisionWorld, joints: list[LiveJoint], self_collision: SelfCollisionFilter
    ) -> None:
        self._world = world = collision.raw
        self._excluded = ExcludedPairs(collision, self_collision)
        self.joints = joints
        self.bodies = list(dict.fromkeys(body for joint in joints for body in joint.ends.dynamic_bodies))
        self.multibodies: list[Multibody] = []
        self._links: set[LiveBody] = set()  # the bodies in its multibodies
        self.has_lost_multibody = False  # whether it gave one up as ill-conditioned
        self._linkage = linkage_of(joints)
        self._motors = {joint: sides_of(self._linkage, joint) for joint in joints if joint.has_motor}
        self._is_driven = any(joint.is_driven for joint in joints)
        self._followers = [joint for joint in joints if joint.leader]
        self.is_changing = self._is_driven  # whether the work that it needs may change
        self._most_work = min(_MOST_WORK, _MECHANISM_BUDGET / len(joints))
        self._most_rate = min(max(_BUDGET // len(joints) // _LEAST_RATE, 1) * _LEAST_RATE, _MOST_RATE)
        self._mass = sum(body.model.mass for body in self.bodies)
        self._levers = list(_levers(joints))
        self._trees: list[Tree] | None = None  # the candidates that are not multibodies yet
        self._felt: dict[LiveJoint, float] = {}  # the mobility that the solver sees at each motor
        self._has_new_gears = any(joint.gear for joint in joints)  # their inertia is known after a step
        self._substep = 1 / _LEAST_RATE
        self._is_untouched = False  # whether it has left its bodies as the last solver step did
        self._still_seconds = 0.0  # how long it has held still, and touched only what is static
        self.rate = _LEAST_RATE  # the substeps that it asks for in a second
        self._raise_rate(self._wobble() * _SUBSTEPS_PER_RADIAN_OF_WOBBLE)
        self._keep_up()
        is_metered = any(j.is_driven or j.is_rod or j.model.break_impulse is not None for j in joints)
        self.meter = ImpulseMeter(collision, joints, self._links) if is_metered else None
        self._tyres = tyres_of(joints, self._linkage)
        inflate(self._tyres, True)
        self._probe = SubstepProbe(world, joints[0].ends) if is_metered or self._motors else None
        is_floating = all(len(joint.ends.dynamic_bodies) == 2 for joint in joints)
        can_drift = is_floating and self._is_driven and FreeFlight.suits(self.bodies)
        self._flight = FreeFlight(world, self.bodies) if can_drift else None

    def dismantle(self) -> None:
        for multibody in self.multibodies:
            multibody.dismantle()
        self._excluded.remove()
        if self._probe:
            self._probe.remove()
        inflate(self._tyres, False)
        self.ask_for(0, 0)
        for body in self.bodies:
            body.wake()

    def ask_for(self, more_substeps: int, more_iterations: int) -> None:
        """Asks the solver for work beyond what the world gives every body."""
        for body in self.bodies:
            body.raw.additional_solver_iterations = more_substeps
            body.raw.additional_pgs_iterations = more_iterations

    def tune(self, substep: float, allows_multibodies: bool) -> int:
        """Returns the iterations that a substep needs, for the gains and the pose as they are."""
        self._substep, self._is_untouched = substep, False
        for joint in self.joints:
            joint.conditions = MotorConditions(substep)
        self._weigh(substep)
        if allows_multibodies and self._wants_multibodies():
            self._make_multibodies()
        for multibody in list(self.multibodies):
            if (mobilities := multibody.mobilities()) is None:
                self._dissolve(multibody)
                self.has_lost_multibody = True
            else:
                self._felt |= mobilities
        self._excluded.find_among(dict.fromkeys(body for body in self.bodies if body in self._links))
        for shaft in (shaft_of(joint) for joint in self._motors if not joint.is_coupled):
            inertia = sum(scale**2 * joint.conditions.inertia for joint, scale in shaft.items())
            for joint, scale in shaft.items():
                joint.conditions = joint.conditions._replace(inertia=inertia / scale**2)
        for joint in self.joints:
            touches = not self._links.isdisjoint(joint.ends.dynamic_bodies)
            joint.set_conditions(joint.conditions._replace(touches_multibody=touches))
        needed = self._needed_work()
        iterations = math.ceil(min(needed, self._most_work) * substep)
        rigid = [
            j for j in self._motors if j.is_link and j.drive and j.drive.is_servo and not j.conditions.bulk
        ]
        if len(rigid) >= _ARM_DRIVES:
            return max(iterations, _LEAST_ARM_ITERATIONS)
        return max(iterations, _LEAST_DRIVEN_ITERATIONS * self._is_driven)

    @property
    def is_due(self) -> bool:
        """Whether it may need other work than when it was last tuned."""
        if self.bodies[0].raw.is_sleeping:
            return False
        return self.is_changing or bool(self.multibodies or (self._trees and self._wants_multibodies()))

    def before_step(self, dirty: Collection[str]) -> None:
        """`dirty` are the bodies that something was done to."""
        if self.meter:
            # First, so that it sees a multibody share a kick out.
            self.meter.before_step(self._is_untouched and not dirty)
        is_disturbed = bool(dirty) and any(body.id in dirty for body in self.bodies)
        if is_disturbed:
            self._still_seconds = 0.0
            for multibody in self.multibodies:
                multibody.take_velocities()
        if self._flight:
            self._flight.before_step(is_disturbed)

    def after_step(self, dt: float) -> None:
        self._is_untouched = True
        if self._probe is None or self.bodies[0].raw.is_sleeping:
            return
        substep = self._probe.substep()
        if substep and not math.isclose(substep, self._substep, rel_tol=1e-4):
            self._substep = substep
            for joint in self.joints:
                joint.set_conditions(joint.conditions._replace(substep=substep))
        for multibody in self.multibodies:
            multibody.after_step(dt)
        for joint in self._motors:
            joint.after_step()
        record = self.meter.after_step() if self.meter else None
        if record and any(touch.pusher is None or not touch.pusher.raw.is_fixed for touch in record.touches):
            self._still_seconds = 0.0
        if self._flight:
            self._flight.after_step(record, dt, self._substep)

    def after_round(self, seconds: float) -> bool:
        """Returns whether it must be tuned again at once."""
        self._is_untouched = False
        if self.bodies[0].raw.is_sleeping:
            return False
        for joint in self.joints:
            if joint.model.kind == "hinge" and not joint.is_link:
                joint.measure()  # counts its revolutions
        for multibody in self.multibodies:
            if multibody.has_drag:
                multibody.take_velocities(seconds)
        if self._flight:
            self._flight.after_round(self.multibodies)
        self._still_seconds = self._still_seconds + seconds if self._is_holding_still() else 0.0
        if self._still_seconds > _SECONDS_TO_SLEEP:  # Rapier never would, as each command wakes it
            self._still_seconds = 0.0
            for multibody in self.multibodies:
                multibody.sleep()
        before, has_new_gears, self._has_new_gears = self.rate, self._has_new_gears, False
        self._keep_up()
        return self.rate > before or has_new_gears or self._can_couple_more()

    def too_soft(self) -> list[LiveJoint]:
        """The drives, rotors and followers that give way noticeably, even with the most work."""
        return [
            joint
            for joint in self._motors
            if self._least_work_for(joint) > self._most_work or _may_chatter(joint)
        ]

    def _is_holding_still(self) -> bool:
        if (
            not self.meter
            or len(self._links) < len(self.bodies)
            or any(j.must_stay_awake for j in self.joints)
        ):
            return False
        if any(end.raw.is_kinematic for joint in self.joints for end in (joint.ends.a, joint.ends.b)):
            return False
        return all(
            body.model.can_sleep
            and body.raw.linvel.norm() < _STILL_SPEED
            and body.raw.angvel.norm() < _STILL_SPIN
            and not body.is_loaded
            for body in self.bodies
        )

    def _least_work_for(self, joint: LiveJoint) -> float:
        conditions = joint.conditions
        drive = min(joint.resistance(), conditions.inertia * _LEAST_RESPONSE) if joint.is_driven else 0.0
        rotor = 0.0 if joint.is_link else joint.model.armature * 2 * _RIGID_RESPONSE
        return max(drive, rotor) * self._felt[joint]

    def _keep_up(self) -> None:
        if self.rate < self._most_rate and not self.multibodies:  # multibodies all run at one rate
            self._raise_rate(max(map(_rate_for_speed, self.joints)))

    def _raise_rate(self, rate: float) -> None:
        while self.rate < min(rate, self._most_rate):
            self.rate = min(2 * self.rate, self._most_rate)

    def _wobble(self) -> float:
        """The highest angular frequency of a body between joints that carry the whole mechanism."""
        return math.sqrt(
            self._mass
            * self._world.gravity.norm()
            * max((each.arm / each.moment for each in self._levers), default=0)
        )

    def _work_to_hold(self) -> float:
        """The solver passes a load slowly through a body that is light, or that its joints easily rotate."""
        per_ratio = _DRIVEN_WORK_PER_MASS_RATIO if self._is_driven else _WORK_PER_MASS_RATIO
        if any(joint.is_rod for joint in self.joints):
            per_ratio = _ROD_WORK_PER_MASS_RATIO
        loose = [body for body in self.bodies if body not in self._links]
        by_mass = per_ratio / min((body.model.mass for body in loose), default=self._mass)
        leverages = (each.arm**2 / each.moment for each in self._levers if each.body not in self._links)
        return self._mass * max(by_mass, _WORK_PER_LEVERAGE * max(leverages, default=0))

    def _weigh(self, substep: float) -> None:
        if not self._motors:
            return
        point = np.array(self.bodies[0].center_of_mass)
        masses = {body: mass_matrix_about(body, point) for body in self.bodies}
        for joint, sides in self._motors.items():
            moved = [side for side in sides if not side.holds] or [next(s for s in sides if s.bodies)]
            lumps = [np.sum([masses[body] for body in side.bodies], axis=0) for side in moved]
            twist, armature = twist_of(joint.ends, point), joint.model.armature
            inertia = inertia_between(twist, lumps) + armature
            bulk = inertia + self._mass * _reach(joint, moved) ** 2 if len(moved) == 2 else None
            self._felt[joint] = mobility(joint.ends)
            joint.conditions = MotorConditions(substep, inertia, self._felt[joint], bulk)

    def _work_for(self, joint: LiveJoint) -> float:
        resistance, conditions = joint.resistance(), joint.conditions
        fastest = _RIGID_RESPONSE if resistance >= RIGID else 1 / conditions.substep
        damping = min(resistance, (conditions.bulk or conditions.inertia) * fastest)
        if joint.model.armature and not joint.is_link:  # a stiff damper then stands for it
            damping = max(damping, conditions.inertia * _RIGID_RESPONSE)
        return _MARGIN * damping * self._felt[joint]

    def _work_for_gear(self, joint: LiveJoint) -> float:
        """A contact must stop a whole shaft at once, and a drive outdo the damper that stands for one."""
        if joint.is_coupled:
            return _COUPLING_MARGIN * joint.conditions.inertia * self._felt[joint] / self._substep
        if joint.gear is None or joint.drive is None:
            return 0.0
        return _MARGIN * _RIGID_RESPONSE * joint.gear.inertia * self._felt[joint]

    def _needed_work(self) -> float:
        holding = min(self._work_to_hold(), _HOLDING_BUDGET / len(self.joints))
        return max([holding, *map(self._work_for, self._motors), *map(self._work_for_gear, self._motors)])

    def _candidates(self) -> list[Tree]:
        if self._trees is None:
            self._trees = multibody_candidates(self.joints, self._linkage)
        return self._trees

    def _can_couple_more(self) -> bool:
        if all(joint.is_coupled for joint in self._followers):
            return False
        waiting = [*(self._trees or ()), *(multibody.tree for multibody in self.multibodies)]
        return any(not joint.is_coupled for tree in waiting for joint in tree.couplable())

    def _wants_multibodies(self) -> bool:
        if self.multibodies or max(map(self._work_for, self._motors), default=0.0) > self._most_work:
            return True
        if self._followers and any(tree.couplable() for tree in self._candidates()):
            return True
        # Legs need the friction that comes with shared iterations, or they slowly push against each other.
        if (
            sum(bool(j.drive and j.drive.is_servo and j.conditions.bulk) for j in self._motors)
            >= _LEGGED_DRIVES
        ):
            return True
        can_break = self.meter is not None and self.meter.can_break
        return self._is_driven and not can_break and self._needed_work() * len(self.joints) > _COSTLY_WORK

    def _make_multibodies(self) -> None:
        trees = self._candidates()
        for multibody in list(self.multibodies):
            if multibody.can_couple_more:
                self._dissolve(multibody)
                trees.append(multibody.tree)
        for tree in list(trees):
            if all(joint.separation() < _WIDEST_GAP for joint in tree.joints.values()):
                trees.remove(tree)
                self.multibodies.append(Multibody(self._world, tree))
                self._links.update(self.multibodies[-1].links)

    def _dissolve(self, multibody: Multibody) -> None:
        multibody.dismantle()
        self.multibodies.remove(multibody)
        self._links.difference_update(multibody.links)


def _may_chatter(joint: LiveJoint) -> bool:
    """Whether it follows through a damper, can hit something, and is far too light to stop its leader."""
    if joint.is_coupled or not (joint.leader and joint.can_couple and joint.model.mimic_multiplier):
        return False
    ratio = joint.leader.conditions.inertia / joint.conditions.inertia / joint.model.mimic_multiplier**2
    can_move = bool(joint.leader.ends.dynamic_bodies)
    return can_move and ratio > _MOST_DAMPED_RATIO and any(body.solids for body in joint.ends.dynamic_bodies)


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
