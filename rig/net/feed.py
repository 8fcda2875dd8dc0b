"""Turns a running stage into updates: the same bytes for every client."""

from collections.abc import Iterable, Sequence

from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.colliders import LiveCollider
from rig.geometry.meshes import Mesh
from rig.geometry.vectors import Pose
from rig.model.components import REPLICA
from rig.net.protocol import Message, encode, pack_update
from rig.net.shapes import mesh_json, pose_json, shape_json
from rig.net.states import States
from rig.simulation.results import Event
from rig.simulation.stage import Stage


class Feed:
    """A `snapshot` followed by every later update leaves a client with what all the others have."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._metres = stage.model.unit.metres
        self._states = States(stage)
        self._mounts: dict[LiveCollider, Pose] = {}
        self._revision: int | None = None
        self._displaced: set[str] = set()
        self._events: list[Event] = []
        self._roster: bytes | None = None  # what a snapshot adds, for as long as that stays the same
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
        changes = {**self._take_stock(), "moved": self._take_moves()}
        if any(changes.values()):
            self._roster = None
        changes["events"] = list(map(_event_json, self._events))
        self._events = []
        records, text = self._states.take_changes(), _encoded(changes)
        return pack_update(self._time, records, text) if len(records) or text else None

    def heartbeat(self) -> bytes:
        """An update that holds only the time."""
        return pack_update(self._time, self._states.table[:0])

    def snapshot(self) -> bytes:
        """An update that adds everything, as of the last one."""
        if self._roster is None:
            self._roster = _encoded(self._additions(self._states.numbers, self._mounts))
        return pack_update(self._time, self._states.table, self._roster)

    def _take_stock(self) -> Message:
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


def _event_json(event: Event) -> Message:
    fields = {"time": event.time, "kind": event.kind, "a": event.a, "b": event.b}
    return fields if event.speed is None else fields | {"speed": event.speed, "sounds": event.sounds}


def _encoded(changes: Message) -> bytes:
    kept = {key: items for key, items in changes.items() if items}
    return encode(kept).encode() if kept else b""
