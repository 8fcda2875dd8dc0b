"""One body inside the solver, and what can be done to it."""

import math
from typing import NamedTuple

import rapier3d as rp

from rig.engine.conversions import from_isometry, to_isometry
from rig.geometry.inertia import principal
from rig.geometry.vectors import ZERO, Pose, Vec3, add, length, scaled
from rig.model.bodies import Body

#: The solver would put a body that drifts at 5 cm/s to sleep. Ours must be all but still (m/s).
_SLEEP_SPEED = 0.002
#: Nor may a body sleep at a speed that its gravity gives it in this many seconds.
_SLEEP_FALL_SECONDS = 2e-4
_SLEEP_SPIN_PER_SPEED = 5.0  # rad/m
_FULL_DAMPING = 1e12


def new_body(body: Body, is_pinned: bool) -> rp.RigidBodyBuilder:
    if body.type == "static" or is_pinned:
        builder = rp.RigidBody.fixed()
    elif body.type == "dynamic":
        builder = rp.RigidBody.dynamic().allow_fast_rotation(True)
        builder = builder.linvel(ZERO if body.drag >= 1 else body.velocity)
        builder = builder.angvel(ZERO if body.lock_rotation else body.angular_velocity)
    else:
        builder = rp.RigidBody.kinematic_position_based()
    return builder.position(to_isometry(body.pose))


class Changes(NamedTuple):
    """What was done to bodies since the last step."""

    stirred: set[str]
    goals: dict["LiveBody", rp.Isometry3]  # where kinematic bodies are to be after the next step


class LiveBody:
    """Everything is in the world frame."""

    __slots__ = ("_goals", "_own_weight", "_stirred", "handle", "id", "model", "raw")

    def __init__(self, model: Body, handle: rp.RigidBodyHandle, raw: rp.RigidBody, changes: Changes) -> None:
        self.id = model.id
        self.model = model
        self.handle = handle
        self.raw = raw
        self._stirred, self._goals = changes
        self._own_weight = ZERO

    def configure(self, model: Body, world: rp.PhysicsWorld, dt: float) -> None:
        """Applies the mass, drag, gravity and switches of `model`; not its pose or velocities."""
        self.model, raw = model, self.raw
        moments, (x, y, z, w) = principal(model.inertia)
        mass = rp.MassProperties(model.center_of_mass, model.mass, moments, rp.Rotation3(w, x, y, z))
        raw.set_additional_mass_properties(mass)
        raw.recompute_mass_properties_from_colliders(world.colliders)  # else a first impulse is lost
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
        raw.add_force(add(weight, scaled(self._own_weight, -1)))
        self._own_weight = weight
        activation = (
            rp.RigidBodyActivation.active() if model.can_sleep else rp.RigidBodyActivation.cannot_sleep()
        )
        if model.can_sleep:
            fall = length(model.acceleration(world.gravity.to_tuple())) * _SLEEP_FALL_SECONDS
            activation.linear_threshold = min(_SLEEP_SPEED, fall + 1e-9)
            activation.angular_threshold = activation.linear_threshold * _SLEEP_SPIN_PER_SPEED
        raw.activation = activation

    @property
    def pose(self) -> Pose:
        return from_isometry(self.raw.position)

    @property
    def center_of_mass(self) -> Vec3:
        return self.pose.apply(self.model.center_of_mass)

    @property
    def velocity(self) -> Vec3:
        return self.raw.linvel.to_tuple()

    @property
    def angular_velocity(self) -> Vec3:
        return self.raw.angvel.to_tuple()

    def velocity_at(self, point: Vec3) -> Vec3:
        return self.raw.velocity_at_point(point).to_tuple()

    def set_velocity(self, velocity: Vec3) -> None:
        """Of a dynamic body, as are all the verbs up to `move_to`."""
        self.raw.linvel = rp.Vec3(*velocity)
        self.wake()

    def set_angular_velocity(self, velocity: Vec3) -> None:
        self.raw.angvel = rp.Vec3(*(ZERO if self.model.lock_rotation else velocity))
        self.wake()

    def apply_impulse(self, impulse: Vec3, point: Vec3 | None = None) -> None:
        if point is None:
            self.raw.apply_impulse(impulse)
        else:
            self.raw.apply_impulse_at_point(impulse, point)
        self.wake()

    def apply_angular_impulse(self, impulse: Vec3) -> None:
        self.raw.apply_torque_impulse(impulse)
        self.wake()

    def set_load(self, force: Vec3, torque: Vec3) -> None:
        """A force through the centre of mass and a torque, which act until they are set again."""
        self.raw.reset_forces()
        self.raw.reset_torques()
        self.raw.add_force(add(force, self._own_weight))
        self.raw.add_torque(torque)
        self.wake()

    def move_to(self, pose: Pose) -> None:
        """Has a kinematic body or character travel to `pose` in the next step, pushing what it meets."""
        self._goals[self] = to_isometry(pose)
        self.wake()

    def wake(self) -> None:
        self.raw.wake_up()
        self._stirred.add(self.id)


def _damping(drag: float, dt: float) -> float:
    """The solver divides a velocity by 1 + damping·dt each step; that must leave (1 − drag)^dt of it."""
    return _FULL_DAMPING if drag >= 1 else math.expm1(min(-dt * math.log1p(-drag), 25.0)) / dt
