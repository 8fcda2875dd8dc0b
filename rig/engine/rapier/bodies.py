"""A body that Rapier moves, and what can be done to it."""

import math
from collections.abc import Iterator, Mapping

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.geometry.vectors import ZERO, Vec3, add, scaled, sub
from rig.model.bodies import Body
from rig.model.hosts import Combine

_FULL_DAMPING = 1e12

_COMBINE_RULES: dict[Combine, rp.CoefficientCombineRule] = {
    "average": rp.CoefficientCombineRule.AVERAGE,
    "minimum": rp.CoefficientCombineRule.MIN,
    "multiply": rp.CoefficientCombineRule.MULTIPLY,
    "maximum": rp.CoefficientCombineRule.MAX,
    "geometric mean": rp.CoefficientCombineRule.GEOMETRIC_MEAN,
    "clamped sum": rp.CoefficientCombineRule.CLAMPED_SUM,
}


class RapierBody(LiveBody):
    __slots__ = ("_dirty", "_own_weight")

    def __init__(self, world: rp.PhysicsWorld, model: Body, is_pinned: bool, dirty: set[str]) -> None:
        """`dirty` gets the body's id whenever something is done to it."""
        super().__init__(world, model, _builder(model, is_pinned))
        self._dirty = dirty
        self._own_weight = ZERO

    def configure(self, dt: float) -> None:
        """Applies the drag, gravity and switches of its model; not the mass, pose or velocities."""
        model, raw = self.model, self.raw
        if model.type != "dynamic":
            return
        raw.linear_damping = _damping(model.drag, dt)
        raw.angular_damping = _damping(model.angular_drag, dt)
        is_stuck = model.drag >= 1  # damping comes after the move, so such a body would still creep
        raw.gravity_scale = model.gravity_scale if model.gravity is None and not is_stuck else 0.0
        raw.locked_axes = rp.LockedAxes.ROTATION_LOCKED if model.lock_rotation else rp.LockedAxes.empty()
        if model.lock_rotation:
            raw.angvel = rp.Vec3.zeros()
        raw.ccd_enabled = model.continuous
        weight = ZERO if is_stuck else scaled(model.gravity or ZERO, model.mass)
        raw.add_force(sub(weight, self._own_weight))
        self._own_weight = weight
        activations = rp.RigidBodyActivation
        raw.activation = activations.active() if model.can_sleep else activations.cannot_sleep()

    def set_velocity(self, velocity: Vec3) -> None:
        self.raw.linvel = rp.Vec3(*velocity)
        self.wake()

    def set_angular_velocity(self, velocity: Vec3) -> None:
        self.raw.angvel = rp.Vec3(*(ZERO if self.model.lock_rotation else velocity))
        self.wake()

    def set_load(self, force: Vec3, torque: Vec3) -> None:
        self.raw.reset_forces()
        self.raw.reset_torques()
        self.raw.add_force(add(force, self._own_weight))
        self.raw.add_torque(torque)
        self.wake()

    @property
    def is_loaded(self) -> bool:
        """Whether a force or a torque acts on it, other than its weight."""
        force = self.raw.user_force - rp.Vec3(*self._own_weight)
        return force.norm() + self.raw.user_torque.norm() > 0

    def wake(self) -> None:
        self.raw.wake_up()
        self._dirty.add(self.id)


class KinematicPaths:
    """Takes bodies evenly to their goals. The bindings read tuples several times as fast as whole poses."""

    def __init__(self, goals: Mapping[LiveBody, rp.Isometry3]) -> None:
        self._moves = []
        self._turns = []
        for body, goal in goals.items():
            start = body.raw.position
            self._moves.append((body.raw, start.translation.to_tuple(), goal.translation.to_tuple()))
            if not start.rotation.bitwise_equal(goal.rotation):
                self._turns.append((body, start, goal))

    def starting_to_turn(self) -> Iterator[LiveBody]:
        for body, start, goal in self._turns:
            if body.raw.angvel.norm() == 0 and (goal.rotation.inverse() * start.rotation).angle > 0:
                yield body

    def go_to(self, done: float) -> None:
        """Has the next solver step end at this fraction of the way."""
        left = 1 - done
        for raw, (x, y, z), (to_x, to_y, to_z) in self._moves:
            raw.set_next_kinematic_translation(
                (x * left + to_x * done, y * left + to_y * done, z * left + to_z * done)
            )
        for body, start, goal in self._turns:
            body.raw.set_next_kinematic_rotation(start.lerp_slerp(goal, done).rotation.to_tuple())


def apply_surface(collider: LiveCollider) -> None:
    raw, surface = collider.raw, collider.model.surface
    raw.friction = surface.friction
    raw.restitution = surface.restitution
    raw.friction_combine_rule = _COMBINE_RULES[surface.friction_combine]
    raw.restitution_combine_rule = _COMBINE_RULES[surface.restitution_combine]


def _builder(body: Body, is_pinned: bool) -> rp.RigidBodyBuilder:
    if body.type == "static" or is_pinned:
        return rp.RigidBody.fixed()
    if body.type != "dynamic":
        return rp.RigidBody.kinematic_position_based()
    builder = rp.RigidBody.dynamic().linvel(ZERO if body.drag >= 1 else body.velocity)
    return builder.angvel(ZERO if body.lock_rotation else body.angular_velocity)


def _damping(drag: float, dt: float) -> float:
    """The solver divides a velocity by 1 + damping·dt each step; that must leave (1 − drag)^dt of it."""
    return _FULL_DAMPING if drag >= 1 else math.expm1(min(-dt * math.log1p(-drag), 25.0)) / dt
