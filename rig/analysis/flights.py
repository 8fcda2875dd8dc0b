"""The path of a body that nothing has touched yet, as straight legs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rig.geometry.vectors import ZERO, Vec3, add, cross, dot, length, normalized, scaled, sub
from rig.model.bodies import Body

_LEGS = 16
#: Drag makes a flight last longer; it is followed for at most this many times as long.
_PATIENCE = 4


class Leg(NamedTuple):
    start: Vec3  # from where the body is at load
    move: Vec3
    velocity: Vec3  # at the start
    end_velocity: Vec3

    def velocity_at(self, fraction: float) -> Vec3:
        """Under a steady force, the speed's square changes in step with the distance."""
        first, last = length(self.velocity), length(self.end_velocity)
        speed = math.sqrt(max(first**2 + fraction * (last**2 - first**2), 0))
        heading = add(scaled(self.velocity, 1 - fraction), scaled(self.end_velocity, fraction))
        return scaled(normalized(heading), speed)


def flight(body: Body, gravity: Vec3, reach: float) -> Iterator[Leg]:
    """Until the body has fallen by `reach`, or without gravity, has gone that far."""
    velocity, pull = body.velocity, length(gravity)
    heading = normalized(gravity if pull else velocity)
    sinking = dot(velocity, heading)
    if body.drag >= 1 or heading == ZERO or reach <= 0:
        return
    seconds = (math.sqrt(sinking**2 + 2 * pull * reach) - sinking) / pull if pull else reach / sinking
    is_straight = not body.drag and sinking >= 0 and length(cross(velocity, heading)) <= 1e-9 * sinking
    legs = 1 if is_straight else _LEGS
    start, decay = ZERO, -math.log1p(-body.drag)
    for _ in range(legs * _PATIENCE if body.drag else legs):
        leg = _leg(start, velocity, gravity, decay, seconds / legs)
        yield leg
        start, velocity = add(start, leg.move), leg.end_velocity
        if dot(start, heading) >= reach:
            return


def _leg(start: Vec3, velocity: Vec3, gravity: Vec3, decay: float, seconds: float) -> Leg:
    if decay * seconds < 1e-6:
        end = add(velocity, scaled(gravity, seconds))
        return Leg(start, scaled(add(velocity, end), seconds / 2), velocity, end)
    terminal, left = scaled(gravity, 1 / decay), math.exp(-decay * seconds)
    excess = sub(velocity, terminal)
    move = add(scaled(terminal, seconds), scaled(excess, (1 - left) / decay))
    return Leg(start, move, velocity, add(terminal, scaled(excess, left)))


def slide(start: Vec3, velocity: Vec3, braking: float, reach: float) -> Leg:
    """Along a surface, losing `braking` m/s each second, for at most `reach`."""
    speed = length(velocity)
    distance = min(reach, speed**2 / (2 * braking)) if braking else reach
    end_speed = math.sqrt(max(speed**2 - 2 * braking * distance, 0))
    heading = normalized(velocity)
    return Leg(start, scaled(heading, distance), velocity, scaled(heading, end_speed))
