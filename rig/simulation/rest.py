"""Since when each body has been at rest."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.world import World
from rig.geometry.inertia import principal
from rig.geometry.vectors import length

REST_SPEED = 0.05  # m/s
REST_SPIN = math.radians(5)  # per second
REST_SECONDS = 0.5


class Rest:
    """Kinetic energy, which is cheap to read, settles the question for all but a few bodies."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.last_moved: dict[str, float] = {}  # of the bodies that are slow now
        self._moving: set[LiveBody] = set()
        self._limits: dict[str, tuple[float, float]] = {}
        self._awake: Sequence[LiveBody] = ()
        self._low = self._high = np.empty(0)

    def add(self, body: LiveBody, time: float) -> None:
        """Takes in a new body, or one whose mass has changed."""
        self.last_moved.setdefault(body.id, time)
        moments = principal(body.model.inertia)[0]
        linear = body.model.mass * REST_SPEED**2 / 2
        slowest = min(linear, min(moments) * REST_SPIN**2 / 2)
        fastest = linear + max(moments) * REST_SPIN**2 / 2
        self._limits[body.id] = (slowest, fastest) if body.model.type == "dynamic" else (-math.inf, math.inf)
        self._awake = ()

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self.last_moved.pop(id, None)
            self._limits.pop(id, None)
        self._moving = {body for body in self._moving if body.id not in ids}

    def slow_since(self) -> dict[str, float]:
        moving = {body.id for body in self._moving}
        return {id: time for id, time in self.last_moved.items() if id not in moving}

    def update(self, step_start: float) -> None:
        awake = self._world.awake()
        if awake is not self._awake:
            self._awake = awake
            self._low, self._high = np.array([self._limits[body.id] for body in awake]).reshape(-1, 2).T
        energies = self._world.kinetic_energies()
        moving = set(map(awake.__getitem__, np.flatnonzero(energies > self._high).tolist()))
        unsure = np.flatnonzero((energies >= self._low) & (energies <= self._high)).tolist()
        moving.update(filter(_is_moving, map(awake.__getitem__, unsure)))
        for body in self._moving - moving:
            self.last_moved[body.id] = step_start
        self._moving = moving

    def since(self, body: LiveBody, time: float) -> float | None:
        """When the body came to rest, if it is resting at `time`."""
        if body.model.type == "static":
            return 0.0
        if body in self._moving or _is_moving(body):
            return None
        stopped = self.last_moved[body.id]
        return stopped if time - stopped >= REST_SECONDS - 1e-9 else None


def _is_moving(body: LiveBody) -> bool:
    return length(body.velocity) >= REST_SPEED or length(body.angular_velocity) >= REST_SPIN
