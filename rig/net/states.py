"""The state of each body as clients know it, and which states they need anew."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np

from rig.engine.rapier.bodies import LiveBody
from rig.net.protocol import RECORD, Records
from rig.simulation.stage import Stage

#: A body that rests, but is not asleep, may tremble by this much without being sent: m, quaternion, m/s, °/s.
_TREMBLE = np.repeat([1e-4, 1e-4, 0.02, 2.0], [3, 4, 3, 3])


class States:
    """Looks only at bodies that may have changed, so that a large scene at rest costs nothing."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.numbers: dict[LiveBody, int] = {}
        self.table: Records = np.zeros(0, RECORD)  # as last sent, in order of number
        self._next_number = 0
        self._suspects: set[LiveBody] = set()
        self._awake: Sequence[LiveBody] = ()
        per_metre = 1 / stage.model.unit.metres
        self._to_scene = np.repeat([per_metre, 1, per_metre, 180 / math.pi], [3, 4, 3, 3])
        self._tremble = _TREMBLE * np.repeat([per_metre, 1, per_metre, 1], [3, 4, 3, 3])

    def add(self, bodies: Sequence[LiveBody]) -> None:
        fresh = np.zeros(len(bodies), RECORD)
        fresh["number"] = numbers = range(self._next_number, self._next_number + len(bodies))
        fresh["resting_since"] = -1  # no state has this, so the first one is always sent
        self._next_number += len(bodies)
        self.numbers.update(zip(bodies, numbers, strict=True))
        self.table = np.concatenate([self.table, fresh])
        self._suspects.update(bodies)

    def remove(self, bodies: Collection[LiveBody]) -> None:
        numbers = [self.numbers.pop(body) for body in bodies]
        self.table = self.table[~np.isin(self.table["number"], numbers)]

    def after_step(self, displaced: Iterable[LiveBody]) -> None:
        self._suspects.update(displaced)
        awake = self._stage.world.awake()
        if awake is not self._awake:
            self._suspects.update(self._awake)
            self._awake = awake

    def take_changes(self) -> Records:
        """The records that differ from the last ones taken."""
        awake = [body for body in self._awake if body in self.numbers]
        bodies = [*awake, *(body for body in self._suspects.difference(awake) if body in self.numbers)]
        now = self._read(bodies)
        rows = np.searchsorted(self.table["number"], now["number"])
        before = self.table[rows]
        is_resting = ~np.isnan(now["resting_since"])
        may_tremble = is_resting & (np.arange(len(bodies)) < len(awake))
        has_moved = (np.abs(now["motion"] - before["motion"]) > may_tremble[:, None] * self._tremble).any(1)
        is_as_restful = np.isclose(now["resting_since"], before["resting_since"], 0, 0, equal_nan=True)
        is_news = (has_moved | ~is_as_restful) & np.isfinite(now["motion"]).all(axis=1)
        news: Records = now[is_news]
        self.table[rows[is_news]] = news
        # One that sleeps before it counts as resting has that change still to come.
        self._suspects = {bodies[row] for row in np.flatnonzero(~is_resting).tolist()}
        return news

    def _read(self, bodies: Sequence[LiveBody]) -> Records:
        time, since, velocities_of = self._stage.time, self._stage.rest.since, self._stage.velocities_of
        vectors = [vector for body in bodies for vector in (*body.pose, *velocities_of(body.id))]
        motion = np.fromiter(chain.from_iterable(vectors), np.float64, 13 * len(bodies)).reshape(-1, 13)
        records = np.empty(len(bodies), RECORD)
        records["number"] = [self.numbers[body] for body in bodies]
        with np.errstate(over="ignore"):
            records["motion"] = motion * self._to_scene
        records["resting_since"] = np.array([since(body, time) for body in bodies], np.float64)
        return records
