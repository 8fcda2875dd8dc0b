"""How far groups of colliders have moved from one look to the next, worked out for all of them at once."""

from collections.abc import Collection, Sequence

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.collision.bodies import LiveCollider
from rig.geometry.arrays import Floats
from rig.geometry.bounds import lever_of

Poses = dict[LiveCollider, rp.Isometry3]
Numbers = NDArray[np.floating]

#: What `Isometry3.to_bytes` writes. No other way to read a pose is nearly as quick.
_POSE = np.dtype([("header", "V8"), ("numbers", "<f4", 7)])
#: Adds up the numbers of the quaternion, and those of the position.
_PARTS = np.repeat(np.eye(2), (4, 3), axis=0)


class Travel:
    """Reads each collider once, however many groups it is in. Those on static bodies are not read."""

    def __init__(self, groups: Sequence[Collection[LiveCollider]]) -> None:
        members = [
            (number, each)
            for number, group in enumerate(groups)
            for each in group
            if each.body.model.type != "static"
        ]
        self._colliders = list(dict.fromkeys(each for _, each in members))
        rows = {each: row for row, each in enumerate(self._colliders)}
        self._groups = np.array([number for number, _ in members], np.intp)
        self._rows = np.array([rows[each] for _, each in members], np.intp)
        self._levers = np.array([lever_of(each.model.shape) for each in self._colliders])
        self._count = len(groups)
        #: At the last look, and at the one before it.
        self.now: Poses = {}
        self.before: Poses = {}
        self.restart()

    def restart(self) -> None:
        """The next move starts where the colliders are now, so a teleport is no part of it."""
        poses = [each.raw.position for each in self._colliders]
        self.now, self._numbers = dict(zip(self._colliders, poses, strict=True)), as_numbers(poses)

    def look(self) -> Floats:
        """For each group, the farthest that any point of it can have moved."""
        self.before, old = self.now, self._numbers
        self.restart()
        moves, turns = moves_and_turns(old, self._numbers)
        travels = moves + turns * self._levers
        farthest = np.zeros(self._count)
        np.maximum.at(farthest, self._groups, travels[self._rows])
        return farthest


def as_numbers(poses: Sequence[rp.Isometry3]) -> Numbers:
    """For each pose, its quaternion and then its position."""
    return np.frombuffer(b"".join(map(rp.Isometry3.to_bytes, poses)), _POSE)["numbers"]


def moves_and_turns(starts: Numbers, ends: Numbers) -> tuple[Floats, Floats]:
    """From each start to its end: the distance, and no less than the angle."""
    turns, moves = np.sqrt(np.square(ends - starts) @ _PARTS).T
    # Two quaternions are 2·sin(angle/4) apart, which is never less than angle/π.
    return moves, np.pi * turns
