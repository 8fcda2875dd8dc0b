"""Which bodies may be moving, and their kinetic energies."""

import math
from collections.abc import Collection, Mapping
from operator import attrgetter

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveBody

#: With more than this many bodies awake, and this fraction of all, counting all as awake is the cheapest.
_MANY, _NEARLY_ALL = 100, 0.9
_UPDATES_WITHOUT_ASKING = 15

_index = attrgetter("index")


class AwakeBodies:
    """Rapier has no bulk read, so this asks as seldom as it can."""

    def __init__(
        self, world: rp.PhysicsWorld, bodies: Mapping[str, LiveBody], dirty: Collection[str]
    ) -> None:
        self._world = world
        self._all = bodies
        self._dirty = dirty  # Rapier lists a body that was woken only after its next step
        self._indices: list[int] | None = None
        self._raws: list[rp.RigidBody] = []
        self._updates_to_skip = 0
        self.body_at: dict[int, LiveBody] = {}  # all bodies, by handle index
        self.bodies: list[LiveBody] = []
        self.ids: tuple[str, ...] = ()
        self.energies = np.empty(0)
        self.is_stale = True

    def add(self, body: LiveBody) -> None:
        self.body_at[body.handle.index] = body

    def remove(self, bodies: Collection[LiveBody]) -> None:
        for body in bodies:
            del self.body_at[body.handle.index]
        self._indices, self.is_stale = None, True

    def update(self) -> None:
        if not (self.is_stale or self._dirty):
            return
        indices = self._active_indices()
        if indices != self._indices:
            self._indices = indices
            self.bodies = [
                body for body in map(self.body_at.get, indices) if body and body.model.type != "static"
            ]
            self.ids = tuple([body.id for body in self.bodies])
            self._raws = [body.raw for body in self.bodies]
        self.energies = np.fromiter(map(rp.RigidBody.kinetic_energy, self._raws), np.float64)
        self.is_stale = False

    def too_fast(self) -> list[str]:
        """The bodies whose speed overflows when it is squared. The solver would silently stop them."""
        if math.isfinite(np.add.reduce(self.energies)):
            return []
        return [body.id for body in self.bodies if not math.isfinite(body.raw.linvel.norm_squared())]

    def _active_indices(self) -> list[int]:
        if self._updates_to_skip and self._indices is not None and not self._dirty:
            self._updates_to_skip -= 1
            return self._indices
        indices = list(map(_index, self._world.active_bodies()))
        is_mostly_awake = len(indices) > max(_MANY, _NEARLY_ALL * len(self.body_at))
        self._updates_to_skip = _UPDATES_WITHOUT_ASKING if is_mostly_awake else 0
        if is_mostly_awake:
            return list(self.body_at)
        if self._dirty:
            indices += sorted({self._all[id].handle.index for id in self._dirty}.difference(indices))
        return indices
