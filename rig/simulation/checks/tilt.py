"""`tiltDegrees`: how far the axis that started against gravity has turned."""

import math
from typing import NamedTuple

from rig.geometry.vectors import (
    Y_AXIS,
    ZERO,
    Quat,
    Vec3,
    angle_between,
    conjugate,
    normalized,
    rotate,
    rotation_between,
    scaled,
    to_rotation_vector,
)
from rig.simulation.stage import Stage


class Upright(NamedTuple):
    axis: Vec3  # in the entity's frame
    up: Vec3  # where that pointed at the start, in the world

    def tilt(self, rotation: Quat) -> Vec3:
        """As a rotation vector, in degrees."""
        now = rotate(rotation, self.axis)
        if angle_between(self.up, now) < 1e-6:
            return ZERO
        return scaled(to_rotation_vector(rotation_between(self.up, now)), 180 / math.pi)


def upright_of(id: str, stage: Stage) -> Upright:
    """By the gravity of the entity's body, or else the world's. With neither, the axis is local +Y."""
    if id not in stage.nodes:
        return Upright(Y_AXIS, Y_AXIS)
    body, start = stage.bodies.get(stage.owners[id] or ""), stage.start_rotation(id)
    gravity = body.gravity if body and body.type == "dynamic" and any(body.gravity or ()) else None
    up = scaled(normalized(gravity or stage.engine.gravity), -1.0)
    return Upright(rotate(conjugate(start), up), up) if any(up) else Upright(Y_AXIS, rotate(start, Y_AXIS))
