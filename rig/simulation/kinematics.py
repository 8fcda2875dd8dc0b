"""Moves kinematic bodies by their velocities."""

from dataclasses import dataclass

from rig.engine.bodies import LiveBody
from rig.model.vectors import (
    ZERO,
    Pose,
    Vec3,
    add,
    from_rotation_vector,
    multiply,
    rotate,
    scaled,
    sub,
    unit_quat,
)


@dataclass(slots=True)
class Mover:
    body: LiveBody
    pose: Pose  # kept here in full precision
    velocity: Vec3
    angular_velocity: Vec3


class Kinematics:
    def __init__(self) -> None:
        self.movers: dict[str, Mover] = {}

    def add(self, body: LiveBody) -> None:
        model = body.model
        self.movers[body.id] = Mover(body, model.pose, model.velocity, model.angular_velocity)

    def before_step(self, dt: float) -> None:
        for mover in self.movers.values():
            if mover.velocity == ZERO and mover.angular_velocity == ZERO:
                continue
            centre = mover.body.model.center_of_mass
            turn = from_rotation_vector(scaled(mover.angular_velocity, dt))
            rotation = unit_quat(multiply(turn, mover.pose.rotation))
            moved_centre = add(mover.pose.apply(centre), scaled(mover.velocity, dt))
            mover.pose = Pose(sub(moved_centre, rotate(rotation, centre)), rotation)
            mover.body.move_to(mover.pose)
