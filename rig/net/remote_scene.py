"""A client's copy of the served scene, kept up to date from the server's updates."""

import math
from typing import NamedTuple, get_args

import numpy as np

from rig.geometry.shapes import Shape
from rig.geometry.vectors import Pose, scaled
from rig.model.bodies import BodyType
from rig.model.units import Unit
from rig.net.protocol import (
    POSITION,
    RECORD,
    ROTATION,
    SPIN,
    VELOCITY,
    Message,
    Records,
    Update,
    finite,
    read_mesh,
    read_pose,
    read_shape,
    text,
)
from rig.simulation.results import BodyState


class RemoteBody(NamedTuple):
    number: int
    type: BodyType
    mass: float  # kg


class RemoteCollider(NamedTuple):
    """In metres."""

    shape: Shape
    body: str | None
    sensor: bool
    mount: Pose  # relative to `body`, or to the world


class RemoteScene(NamedTuple):
    """Never changed, so other threads can read one while the next is made.

    `bodies` and `colliders` stay the same objects until their content changes.
    """

    unit: Unit
    time: float
    bodies: dict[str, RemoteBody]
    colliders: dict[str, RemoteCollider]
    records: Records  # of `bodies`, in their order, which is that of their numbers

    @classmethod
    def empty(cls, unit: Unit) -> "RemoteScene":
        return cls(unit, 0.0, {}, {}, np.zeros(0, RECORD))

    def after(self, update: Update) -> "RemoteScene":
        """Trusts nothing: a malformed update raises one of `MALFORMED`."""
        scene, changes = self, update.changes
        if changes.keys() & {"removedBodies", "bodies"}:
            scene = scene._with_bodies(changes)
        if changes.keys() & {"removedBodies", "removedColliders", "colliders", "moved"}:
            scene = scene._with_colliders(changes)
        return scene._replace(time=finite(update.time), records=_merged(scene.records, update.records))

    def states(self) -> dict[str, BodyState]:
        motions, rests = self.records["motion"].tolist(), self.records["resting_since"].tolist()
        return {
            id: BodyState(
                tuple(motion[POSITION]),
                tuple(motion[ROTATION]),
                tuple(motion[VELOCITY]),
                tuple(motion[SPIN]),
                not math.isnan(since),
                None if math.isnan(since) else since,
                body.type,
            )
            for (id, body), motion, since in zip(self.bodies.items(), motions, rests, strict=True)
        }

    def pose_of(self, id: str) -> Pose:
        """Of a body, or else of a collider's centre, in metres."""
        if id not in self.bodies:
            _, body, _, mount = self.colliders[id]
            return mount if body is None else self.pose_of(body).compose(mount)
        row = np.searchsorted(self.records["number"], self.bodies[id].number)
        motion = self.records["motion"][row].tolist()
        return Pose(scaled(motion[POSITION], self.unit.metres), tuple(motion[ROTATION]))

    def _with_bodies(self, changes: Message) -> "RemoteScene":
        bodies = dict(self.bodies)
        gone = [bodies.pop(id).number for id in changes.get("removedBodies", ())]
        added = changes.get("bodies", ())
        bodies.update({text(fields["id"]): _read_body(fields) for fields in added})
        fresh = np.zeros(len(added), RECORD)
        fresh["number"] = [fields["number"] for fields in added]
        records = np.concatenate([self.records[~np.isin(self.records["number"], gone)], fresh])
        if len(records) != len(bodies) or (records["number"][1:] <= records["number"][:-1]).any():
            raise ValueError("a body was added twice")
        return self._replace(bodies=bodies, records=records)

    def _with_colliders(self, changes: Message) -> "RemoteScene":
        colliders, metres = dict(self.colliders), self.unit.metres
        for id in changes.get("removedColliders", ()):
            del colliders[id]
        meshes = [read_mesh(fields, metres) for fields in changes.get("meshes", ())]
        for fields in changes.get("colliders", ()):
            shape, mount = read_shape(fields["shape"], metres, meshes), read_pose(fields, metres)
            colliders[text(fields["id"])] = RemoteCollider(shape, fields["body"], fields["sensor"], mount)
        for fields in changes.get("moved", ()):
            colliders[fields["id"]] = colliders[fields["id"]]._replace(mount=read_pose(fields, metres))
        if not all(each.body is None or each.body in self.bodies for each in colliders.values()):
            raise ValueError("a collider has no body")
        return self._replace(colliders=colliders)


def _read_body(fields: Message) -> RemoteBody:
    if fields["type"] not in get_args(BodyType) or type(fields["number"]) is not int:
        raise ValueError("a body is damaged")
    return RemoteBody(fields["number"], fields["type"], finite(fields["mass"]))


def _merged(known: Records, changed: Records) -> Records:
    if not len(changed):
        return known
    rows = np.searchsorted(known["number"], changed["number"])
    is_sound = np.isfinite(changed["motion"]).all() and not np.isinf(changed["resting_since"]).any()
    if not is_sound or (known["number"][rows] != changed["number"]).any():
        raise ValueError("a state is damaged")
    merged = known.copy()
    merged[rows] = changed
    return merged
