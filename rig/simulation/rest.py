"""Since when each body has been at rest."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from rig.document.entity import Fields
from rig.geometry.arrays import Flags
from rig.geometry.inertia import principal_axes
from rig.geometry.vectors import length
from rig.model.bodies import Body
from rig.model.model import Model
from rig.model.state import SavedState
from rig.simulation.stage import Stage
from rig.simulation.system import System

REST_SPEED = 0.05  # m/s
REST_SPIN = math.radians(5)  # per second
REST_SECONDS = 0.5
#: Takes the squares in a velocity and a spin to the squares of their sizes over those limits.
_OVER_LIMITS = np.repeat(np.diag([REST_SPEED**-2, REST_SPIN**-2]), 3, axis=0)


class Rest(System):
    """Rapier gives velocities one by one. Kinetic energy is cheaper, and settles all but a few bodies."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._last_moved: dict[str, float] = {}  # of the bodies that are slow now
        self._moving: set[str] = set()
        self._limits: dict[str, tuple[float, float]] = {}
        self._awake: tuple[str, ...] | None = None
        self._is_moving = np.empty(0, bool)  # for each of `_awake`
        self._low = self._high = np.empty(0)

    def add(self, model: Model) -> None:
        for body in model.bodies.values():
            if body.type != "static":
                self._last_moved[body.id] = self._stage.time
                self.follow_mass(body)

    def follow_mass(self, body: Body) -> None:
        moments = principal_axes(body.inertia)[0]
        linear = body.mass * REST_SPEED**2 / 2
        slowest = min(linear, min(moments) * REST_SPIN**2 / 2)
        fastest = linear + max(moments) * REST_SPIN**2 / 2
        self._limits[body.id] = (slowest, fastest) if body.type == "dynamic" else (-math.inf, math.inf)
        self._awake = None

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self._last_moved.pop(id, None)
            self._limits.pop(id, None)
        self._moving.difference_update(ids)
        self._awake = None

    def after_step(self, step_start: float) -> None:
        awake = self._stage.engine.awake()
        if awake != self._awake:
            self._awake = awake
            for id in self._moving.difference(awake):
                self._stop(id, step_start)
            self._is_moving = np.array([id in self._moving for id in awake], bool)
            self._low, self._high = np.array([self._limits[id] for id in awake]).reshape(-1, 2).T
        if not awake:
            return
        is_moving = self._are_fast(awake)
        for row in (is_moving != self._is_moving).nonzero()[0].tolist():
            if is_moving[row]:
                self._moving.add(awake[row])
            else:
                self._stop(awake[row], step_start)
        self._is_moving = is_moving

    def _are_fast(self, awake: Sequence[str]) -> Flags:
        engine = self._stage.engine
        if self._stage.collision.is_copy:  # such an engine has all its velocities in one array
            squares = np.square(engine.states(awake)[:, 7:]) @ _OVER_LIMITS
            return np.asarray(np.maximum(squares[:, 0], squares[:, 1]) >= 1)
        energies = engine.kinetic_energies()
        is_fast = energies > self._high
        for row in ((energies >= self._low) & ~is_fast).nonzero()[0].tolist():
            is_fast[row] = self.is_fast(awake[row])
        return is_fast

    def _stop(self, id: str, time: float) -> None:
        self._moving.remove(id)
        self._last_moved[id] = time

    def since(self, id: str) -> float | None:
        """When a body came to rest, if it is resting."""
        if id not in self._last_moved:  # it is static
            return 0.0
        if id in self._moving or self.is_fast(id):
            return None
        stopped = self._last_moved[id]
        return stopped if self._stage.time - stopped >= REST_SECONDS - 1e-9 else None

    def is_fast(self, id: str) -> bool:
        engine = self._stage.engine
        return length(engine.velocity(id)) >= REST_SPEED or length(engine.angular_velocity(id)) >= REST_SPIN

    def saved_state(self) -> Fields:
        return {"slowSince": {id: time for id, time in self._last_moved.items() if id not in self._moving}}

    def restore(self, state: SavedState) -> None:
        for id, time in state.slow_since.items():
            if id in self._last_moved:
                self._last_moved[id] = min(time, self._stage.time)
