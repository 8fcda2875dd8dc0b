"""Turns a running scene into updates: the same bytes for every client."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np

from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.colliders import LiveCollider
from rig.geometry.meshes import Mesh
from rig.geometry.vectors import Pose
from rig.model.components import REPLICA
from rig.net.protocol import (
    RECORD,
    Message,
    Records,
    encode,
    event_json,
    mesh_json,
    pack_update,
    pose_json,
    shape_json,
)
from rig.simulation.results import Event
from rig.simulation.stage import Stage

#: A body that rests, but is not asleep, may jitter by this much without being sent: m, quaternion, m/s, °/s.
_JITTER = np.repeat([1e-4, 1e-4, 0.02, 2.0], [3, 4, 3, 3])


class Replicator:
    """A `snapshot` followed by every later update leaves a client with what all the others have."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._metres = stage.model.unit.metres
        self._states = _SentStates(stage)
        self._mounts: dict[LiveCollider, Pose] = {}
        self._revision: int | None = None
        self._displaced: set[str] = set()
        self._events: list[Event] = []
        self._snapshot_changes: bytes | None = (
            None  # what a snapshot adds, for as long as that stays the same
        )
        self._states.after_step(())
        self.take_update()

    def after_step(self, events: Sequence[Event]) -> None:
        bodies, displaced = self._stage.world.bodies, self._stage.displaced
        self._events += events
        self._displaced.update(displaced)
        self._states.after_step(bodies[id] for id in displaced if id in bodies)

    def take_update(self) -> bytes | None:
        """What has changed since the last update, if anything has."""
        self._time = self._stage.time
        changes = {**self._take_arrivals_and_departures(), "moved": self._take_moves()}
        if any(changes.values()):
            self._snapshot_changes = None
        changes["events"] = list(map(event_json, self._events))
        self._events = []
        records, text = self._states.take_changes(), _encoded(changes)
        return pack_update(self._time, records, text) if len(records) or text else None

    def heartbeat(self) -> bytes:
        """An update that holds only the time."""
        return pack_update(self._time, self._states.table[:0])

    def snapshot(self) -> bytes:
        """An update that adds everything, as of the last one."""
        if self._snapshot_changes is None:
            self._snapshot_changes = _encoded(self._additions(self._states.numbers, self._mounts))
        return pack_update(self._time, self._states.table, self._snapshot_changes)

    def _take_arrivals_and_departures(self) -> Message:
        stage, known = self._stage, self._states.numbers
        if stage.revision == self._revision:
            return {}
        self._revision = stage.revision
        bodies = [stage.world.bodies[id] for id in stage.bodies]
        gone_bodies = sorted(known.keys() - bodies, key=known.__getitem__)
        gone_colliders = self._mounts.keys() - stage.world.colliders.values()
        new_bodies = [body for body in bodies if body not in known]
        new_colliders = [each for each in stage.world.colliders.values() if each not in self._mounts]
        self._states.remove(gone_bodies)
        self._states.add(new_bodies)
        for collider in gone_colliders:
            del self._mounts[collider]
        self._mounts.update({collider: _mount_of(collider) for collider in new_colliders})
        return {
            "removedBodies": [body.id for body in gone_bodies],
            "removedColliders": sorted(collider.id for collider in gone_colliders),
            **self._additions(new_bodies, new_colliders),
        }

    def _take_moves(self) -> list[Message]:
        world, moves = self._stage.world, []
        for id in sorted(self._displaced):
            collider = world.colliders.get(id)
            if collider and (mount := _mount_of(collider)) != self._mounts[collider]:
                self._mounts[collider] = mount
                moves.append({"id": id, **pose_json(mount, self._metres)})
        self._displaced.clear()
        return moves

    def _additions(self, bodies: Iterable[LiveBody], colliders: Iterable[LiveCollider]) -> Message:
        meshes: dict[Mesh, int] = {}
        return {
            "bodies": list(map(self._body_json, bodies)),
            "colliders": [self._collider_json(collider, meshes) for collider in colliders],
            "meshes": [mesh_json(mesh, self._metres) for mesh in meshes],
        }

    def _body_json(self, live: LiveBody) -> Message:
        body = live.model
        fields = {"id": body.id, "number": self._states.numbers[live], "type": body.type, "mass": body.mass}
        replica = body.node.components.get(REPLICA)
        return fields if replica is None else fields | {"replica": replica}

    def _collider_json(self, live: LiveCollider, meshes: dict[Mesh, int]) -> Message:
        return {
            "id": live.id,
            "body": live.model.body,
            "sensor": live.model.sensor,
            "shape": shape_json(live.model.shape, self._metres, meshes),
            **pose_json(self._mounts[live], self._metres),
        }


def _mount_of(collider: LiveCollider) -> Pose:
    """Relative to its body, or to the world if it is on none."""
    return collider.local if collider.model.body is not None else collider.body.pose.compose(collider.local)


def _encoded(changes: Message) -> bytes:
    kept = {key: items for key, items in changes.items() if items}
    return encode(kept).encode() if kept else b""


class _SentStates:
    """Looks only at bodies that may have changed, so that a large scene at rest costs nothing."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.numbers: dict[LiveBody, int] = {}
        self.table: Records = np.zeros(0, RECORD)  # as last sent, in order of number
        self._next_number = 0
        self._dirty: set[LiveBody] = set()
        self._awake: Sequence[LiveBody] = ()
        per_metre = 1 / stage.model.unit.metres
        self._to_scene = np.repeat([per_metre, 1, per_metre, 180 / math.pi], [3, 4, 3, 3])
        self._jitter = _JITTER * np.repeat([per_metre, 1, per_metre, 1], [3, 4, 3, 3])

    def add(self, bodies: Sequence[LiveBody]) -> None:
        fresh = np.zeros(len(bodies), RECORD)
        fresh["number"] = numbers = range(self._next_number, self._next_number + len(bodies))
        fresh["resting_since"] = -1  # no state has this, so the first one is always sent
        self._next_number += len(bodies)
        self.numbers.update(zip(bodies, numbers, strict=True))
        self.table = np.concatenate([self.table, fresh])
        self._dirty.update(bodies)

    def remove(self, bodies: Collection[LiveBody]) -> None:
        numbers = [self.numbers.pop(body) for body in bodies]
        self.table = self.table[~np.isin(self.table["number"], numbers)]

    def after_step(self, displaced: Iterable[LiveBody]) -> None:
        self._dirty.update(displaced)
        awake = self._stage.world.awake()
        if awake is not self._awake:
            self._dirty.update(self._awake)
            self._awake = awake

    def take_changes(self) -> Records:
        """The records that differ from the last ones taken."""
        awake = [body for body in self._awake if body in self.numbers]
        bodies = [*awake, *(body for body in self._dirty.difference(awake) if body in self.numbers)]
        now = self._read(bodies)
        rows = np.searchsorted(self.table["number"], now["number"])
        before = self.table[rows]
        is_resting = ~np.isnan(now["resting_since"])
        may_jitter = is_resting & (np.arange(len(bodies)) < len(awake))
        has_moved = (np.abs(now["motion"] - before["motion"]) > may_jitter[:, None] * self._jitter).any(1)
        is_rest_unchanged = np.isclose(now["resting_since"], before["resting_since"], 0, 0, equal_nan=True)
        is_changed = (has_moved | ~is_rest_unchanged) & np.isfinite(now["motion"]).all(axis=1)
        changed: Records = now[is_changed]
        self.table[rows[is_changed]] = changed
        # One that sleeps before it counts as resting has that change still to come.
        self._dirty = {bodies[row] for row in np.flatnonzero(~is_resting).tolist()}
        return changed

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
