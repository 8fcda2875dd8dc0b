"""A set of joined bodies, and how much work the solver must spend on it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.drives import RIGID
from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.corrections.multibodies import Tree, branches
from rig.engine.rapier.joints.linkage import Linkage, movers
from rig.engine.rapier.joints.live import LiveJoint
from rig.engine.rapier.joints.masses import inertia_between, mass_matrix_about, mobility, twist_of
from rig.engine.rapier.joints.motors import Setting
from rig.geometry.inertia import principal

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
#: Beyond this, a mechanism that stands on something uses trees. They keep momentum less well, so one that
#: floats waits until it needs the most work.
_WORTH_A_TREE = 30_000.0
#: A tree would snap a wider gap shut (m), whatever is in the way.
_WHOLE = 1e-3


class Lever(NamedTuple):
    """A body with several joints."""

    body: RapierBody
    arm: float  # from its centre of mass to the furthest
    moment: float


def _levers(joints: list[LiveJoint]) -> Iterator[Lever]:
    arms = defaultdict(list)
    for joint in joints:
        for end in (joint.ends.a, joint.ends.b):
            if end.mover:
                anchor = (joint.ends.a if joint.model.kind == "slider" else end).placed().translation
                arms[end.mover].append(math.dist(anchor, end.mover.center_of_mass))
    for body, lengths in arms.items():
        if len(lengths) > 1 and not body.model.lock_rotation:
            yield Lever(body, max(lengths), max(sorted(principal(body.model.inertia)[0])[1], 1e-30))


class Mechanism:
    def __init__(self, world: rp.PhysicsWorld, joints: list[LiveJoint]) -> None:
        self._world = world
        self.joints = joints
        self.bodies = list(dict.fromkeys(body for joint in joints for body in movers(joint)))
        self.trees: list[Tree] = []
        self._linkage = Linkage(joints)
        self._motors = {joint: self._linkage.sides(joint) for joint in joints if joint.has_motor}
        self._is_driven = any(joint.is_driven for joint in joints)
        self.is_changing = self._is_driven  # in ways that change the work it needs
        self._floats = all(len(movers(joint)) == 2 for joint in joints)
        self._most_work = min(_MOST_WORK, _MECHANISM_BUDGET / len(joints))
        self._mass = sum(body.model.mass for body in self.bodies)
        self._levers = list(_levers(joints))
        self._branches: list[list[LiveJoint]] | None = None
        self._felt: dict[LiveJoint, float] = {}  # the mobility that the solver sees at each motor

    def dismantle(self) -> None:
        for tree in self.trees:
            tree.dismantle()
        for body in self.bodies:
            body.raw.additional_solver_iterations = body.raw.additional_pgs_iterations = 0
            body.wake()

    def tune(self, substep: float, more_substeps: int, all_joints: int) -> None:
        """Fits the work to the gains and the pose, and starts to use trees where that saves much."""
        for joint in self.joints:
            joint.setting = Setting(substep)
        self._weigh(substep)
        needed = max(map(self._work_for, self._motors), default=0.0)
        if needed > (self._most_work if self._floats else _WORTH_A_TREE):
            self._plant()
        links = {link for tree in self.trees for link in tree.links}
        for tree in self.trees:
            self._felt |= tree.mobilities()
        for joint in self._motors:
            joint.work_under(joint.setting._replace(touches_tree=not links.isdisjoint(movers(joint))))
        holding = min(self._work_to_hold(links), _HOLDING_BUDGET / all_joints)
        needed = max([holding, *map(self._work_for, self._motors)])
        iterations = math.ceil(min(needed, self._most_work) * substep)
        iterations = max(iterations, _LEAST_DRIVEN_ITERATIONS * self._is_driven)
        least = self._world.integration_parameters.num_internal_pgs_iterations
        for body in self.bodies:
            body.raw.additional_solver_iterations = more_substeps
            body.raw.additional_pgs_iterations = max(iterations - least, 0)

    @property
    def awaits_trees(self) -> bool:
        return bool(self._branches)

    def too_soft(self) -> list[LiveJoint]:
        """The drives that give way noticeably more than they should, even with the most work."""
        return [
            joint
            for joint in self._motors
            if joint.is_driven
            and min(joint.resistance(), joint.setting.inertia * 30) * self._felt[joint] > self._most_work
        ]

    def take_velocities(self, stirred: Collection[str]) -> None:
        for tree in self.trees:
            if any(link.id in stirred for link in tree.links):
                tree.take_velocities()

    def wobble(self, gravity: float) -> float:
        """The angular frequency of the twitchiest body between joints that carry the whole mechanism."""
        return math.sqrt(
            self._mass * gravity * max((each.arm / each.moment for each in self._levers), default=0)
        )

    def _work_to_hold(self, links: Collection[RapierBody]) -> float:
        """A load gets through a body slowly if that is light, or turns easily for the span of its joints."""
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
            joint.setting = Setting(substep, inertia, self._felt[joint])

    def _work_for(self, joint: LiveJoint) -> float:
        resistance, setting = joint.resistance(), joint.setting
        fastest = _RIGID_RESPONSE if resistance >= RIGID else 1 / setting.substep
        return _MARGIN * min(resistance, setting.inertia * fastest) * self._felt[joint]

    def _plant(self) -> None:
        if self._branches is None:
            self._branches = branches(self.joints, self._linkage)
        for branch in list(self._branches):
            if all(joint.separation() < _WHOLE for joint in branch):
                self._branches.remove(branch)
                self.trees.append(Tree(self._world, branch))
