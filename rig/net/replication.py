"""Turns a running scene into updates: the same bytes for every client."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rig.geometry.meshes import Mesh
from rig.geometry.vectors import Pose
from rig.model.components import REPLICA
from rig.net.protocol import (
    RECORD,
    SPIN,
    VELOCITY,
    Message,
    Records,
    encode,
    event_json,
    mesh_json,
    pack_update,
    pose_json,
    shape_json,
)
from rig.simulation.loop import StepLoop
from rig.simulation.results import Event

#: A body that rests, but is not asleep, may jitter by this much without being sent: m, quaternion, m/s, °/s.
_JITTER = np.repeat([1e-4, 1e-4, 0.02, 2.0], [3, 4, 3, 3])


class Replicator:
    """A `snapshot` followed by every later update leaves a client with what all the others have."""

    def __init__(self, loop: StepLoop) -> None:
        self._stage = loop.stage
        self._metres = loop.stage.model.unit.metres
        self._states = _SentStates(loop)
        self._mounts: dict[str, Pose] = {}  # of each collider, as last sent
        self._revision: int | None = None
        self._displaced: set[str] = set()
        self._events: list[Event] = []
        self._snapshot_changes: bytes | None = None  # kept for as long as they stay the same
        self.after_step(())
        self.take_update()

    def after_step(self, events: Sequence[Event]) -> None:
        self._events += events
        self._displaced.update(self._stage.displaced)
        self._states.after_step()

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
        colliders = stage.collision.colliders
        gone_bodies = [id for id in known if id not in stage.bodies]
        gone_colliders = sorted(self._mounts.keys() - colliders.keys())
        new_bodies = [id for id in stage.bodies if id not in known]
        new_colliders = [id for id in colliders if id not in self._mounts]
        self._states.remove(gone_bodies)
        self._states.add(new_bodies)
        for id in gone_colliders:
            del self._mounts[id]
        self._mounts.update({id: self._mount_of(id) for id in new_colliders})
        removals = {"removedBodies": gone_bodies, "removedColliders": gone_colliders}
        return removals | self._additions(new_bodies, new_colliders)

    def _take_moves(self) -> list[Message]:
        moves = []
        for id in sorted(self._displaced & self._mounts.keys()):
            if (mount := self._mount_of(id)) != self._mounts[id]:
                self._mounts[id] = mount
                moves.append({"id": id, **pose_json(mount, self._metres)})
        self._displaced.clear()
        return moves

    def _mount_of(self, id: str) -> Pose:
        """A collider's pose relative to its body, or to the world if it is on none."""
        collision = self._stage.collision
        local = collision.local_pose(id)
        is_on_body = collision.colliders[id].body is not None
        return local if is_on_body else self._stage.engine.pose(id).compose(local)

    def _additions(self, bodies: Iterable[str], colliders: Iterable[str]) -> Message:
        meshes: dict[Mesh, int] = {}
        return {
            "bodies": list(map(self._body_json, bodies)),
            "colliders": [self._collider_json(id, meshes) for id in colliders],
            "meshes": [mesh_json(mesh, self._metres) for mesh in meshes],
        }

    def _body_json(self, id: str) -> Message:
        body = self._stage.collision.bodies[id]
        fields = {"id": id, "number": self._states.numbers[id], "type": body.type, "mass": body.mass}
        replica = body.node.components.get(REPLICA)
        return fields if replica is None else fields | {"replica": replica}

    def _collider_json(self, id: str, meshes: dict[Mesh, int]) -> Message:
        collider = self._stage.collision.colliders[id]
        return {
            "id": id,
            "body": collider.body,
            "sensor": collider.sensor,
            "shape": shape_json(collider.shape, self._metres, meshes),
            **pose_json(self._mounts[id], self._metres),
        }


def _encoded(changes: Message) -> bytes:
    kept = {key: items for key, items in changes.items() if items}
    return encode(kept).encode() if kept else b""


class _SentStates:
    """The state of each body as clients know it.

    It looks only at bodies that may have changed, so that a large scene at rest costs nothing.
    """

    def __init__(self, loop: StepLoop) -> None:
        self._loop, self._stage = loop, loop.stage
        self.numbers: dict[str, int] = {}
        self.table: Records = np.zeros(0, RECORD)  # as last sent, in order of number
        self._next_number = 0
        self._dirty: set[str] = set()
        self._awake: Sequence[str] = ()
        per_metre = 1 / loop.stage.model.unit.metres
        self._to_scene = np.repeat([per_metre, 1, per_metre, 180 / math.pi], [3, 4, 3, 3])
        self._jitter = _JITTER * np.repeat([per_metre, 1, per_metre, 1], [3, 4, 3, 3])

    def add(self, bodies: Sequence[str]) -> None:
        fresh = np.zeros(len(bodies), RECORD)
        fresh["number"] = numbers = range(self._next_number, self._next_number + len(bodies))
        fresh["resting_since"] = -1  # no state has this, so the first one is always sent
        self._next_number += len(bodies)
        self.numbers.update(zip(bodies, numbers, strict=True))
        self.table = np.concatenate([self.table, fresh])
        self._dirty.update(bodies)

    def remove(self, bodies: Collection[str]) -> None:
        numbers = [self.numbers.pop(body) for body in bodies]
        self.table = self.table[~np.isin(self.table["number"], numbers)]

    def after_step(self) -> None:
        self._dirty.update(self._stage.displaced)
        awake = self._stage.engine.awake()
        if awake != self._awake:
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

    def _read(self, bodies: Sequence[str]) -> Records:
        stage = self._stage
        motion = stage.engine.states(bodies)
        for row, body in enumerate(bodies):
            if stage.bodies[body].type != "dynamic":  # the simulation moves it, and knows how fast
                motion[row, VELOCITY], motion[row, SPIN] = stage.velocities_of(body)
        records = np.empty(len(bodies), RECORD)
        records["number"] = [self.numbers[body] for body in bodies]
        with np.errstate(over="ignore"):
            records["motion"] = motion * self._to_scene
        records["resting_since"] = np.array(list(map(self._loop.rest.since, bodies)), np.float64)
        return records
