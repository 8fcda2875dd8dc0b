"""Groups joints into mechanisms, and sets the substep that they all share."""

import math
from collections.abc import Collection, Iterable

import rapier3d as rp

from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.corrections.mechanisms import Mechanism
from rig.engine.rapier.joints.ends import SPANS
from rig.engine.rapier.joints.linkage import connected_sets, movers
from rig.engine.rapier.joints.live import LiveJoint

#: Substeps a second. A few joints may have up to the most, and many share the budget.
_LEAST_RATE = 960
_MOST_RATE = 7680
_BUDGET = 46_080
#: A body that swings round a joint loses speed² × substep / 2 of its speed each second. This share is let go.
_LOSS_PER_SECOND = 0.004
#: The solver turns a body a little less than its spin says: by 0.1% at this many substeps to a radian.
_SUBSTEPS_PER_RADIAN = 10.0
_SUBSTEPS_PER_RADIAN_OF_WOBBLE = 2.0
#: How often the drives of a mechanism are weighed again (s).
_RETUNING_PERIOD = 0.25


class Mechanisms:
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
        for body in movers(joint):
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
        for body in movers(joint):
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
            self._hasten(mechanism.wobble(self._world.gravity.norm()) * _SUBSTEPS_PER_RADIAN_OF_WOBBLE)
            self._hasten(max(map(_rate_for_speed, mechanism.joints)))
        self._tune(fresh)

    def too_soft(self, joints: Iterable[LiveJoint]) -> list[LiveJoint]:
        mechanisms = dict.fromkeys(self._of_body[body] for joint in joints for body in movers(joint))
        return [joint for mechanism in mechanisms for joint in mechanism.too_soft()]

    def before_step(self, stirred: Collection[str]) -> None:
        if self._loose or self._substeps != self._wanted_substeps():
            self.settle()
        if self._untuned_seconds >= _RETUNING_PERIOD:
            self._untuned_seconds = 0.0
            self._tune(
                [mechanism for mechanism in self._all if mechanism.is_changing or mechanism.awaits_trees]
            )
        for mechanism in self._all if stirred else ():
            mechanism.take_velocities(stirred)

    def after_round(self, seconds: float) -> None:
        self._untuned_seconds += seconds
        can_hasten = self._rate < self._most_rate()
        for mechanism in self._all:
            if mechanism.bodies[0].raw.is_sleeping:
                continue
            for joint in mechanism.joints:
                if joint.model.kind == "hinge":
                    joint.measure()  # counts its turns
            for tree in mechanism.trees:
                if tree.has_drag:
                    tree.take_velocities(seconds)
            if can_hasten:
                self._hasten(max(map(_rate_for_speed, mechanism.joints)))

    def _most_rate(self) -> float:
        return min(max(_BUDGET // max(self._count, 1) // _LEAST_RATE, 1) * _LEAST_RATE, _MOST_RATE)

    def _hasten(self, rate: float) -> None:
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
        for mechanism in mechanisms if wanted == self._substeps else self._all:
            mechanism.tune(self._parameters.dt / ours, ours - usual, self._count)
        self._substeps = wanted


def _rate_for_speed(joint: LiveJoint) -> float:
    ends, spin, swing = joint.ends, 0.0, 0.0
    if joint.model.kind not in SPANS:
        for end in (ends.a, ends.b):
            spin = max(spin, end.raw.angvel.norm())
            if end.mover:
                arm = end.placed().translation - end.raw.center_of_mass.coords
                swing = max(swing, end.raw.angvel.cross(arm).norm() / (arm.norm() + 1e-3))
    elif joint.model.max is not None or joint.is_rod:
        swing = ends.slip().norm() / (ends.reading() + 1e-3)
    return max(spin * _SUBSTEPS_PER_RADIAN, swing**2 / 2 / _LOSS_PER_SECOND)
