"""Keeps the contact points of rolling capsules and cylinders fresh."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.conversions import to_isometry
from rig.model.shapes import Capsule, Cylinder
from rig.model.vectors import ZERO, Pose, from_rotation_vector

_TWIST = Pose(ZERO, from_rotation_vector((0.0, 0.06, 0.0)))
#: Slower than this (m/s), a body is left in peace to fall asleep.
_LEAST_SPEED = 0.002


class Rolling:
    """The solver reuses a contact until its shapes have turned by 1°.

    Under a round shape that point trails behind the true one, so a barrel on a level floor would roll ever
    faster. Twisting the shape to and fro about its own axis changes nothing, but has the contact found anew.
    """

    def __init__(self) -> None:
        self._round: dict[LiveBody, list[tuple[rp.Collider, rp.Isometry3, rp.Isometry3]]] = {}
        self._awake: Sequence[LiveBody] = ()
        self._least_energies = np.empty(0)
        self._is_twisted = False

    def watch(self, body: LiveBody, colliders: Iterable[LiveCollider]) -> None:
        """Takes in a new or changed body. Without colliders, forgets it."""
        self._awake = ()
        self._round.pop(body, None)
        for each in colliders if body.model.type == "dynamic" else ():
            if isinstance(each.model.shape, Capsule | Cylinder) and not each.model.sensor:
                twists = to_isometry(each.local), to_isometry(each.local.compose(_TWIST))
                self._round.setdefault(body, []).append((each.raw, *twists))

    def before_step(self, awake: Sequence[LiveBody], energies: NDArray[np.float64]) -> None:
        if not self._round:
            return
        if awake is not self._awake:
            self._awake = awake
            masses = np.array([body.model.mass if body in self._round else np.inf for body in awake])
            self._least_energies = masses * _LEAST_SPEED**2 / 2
        self._is_twisted = not self._is_twisted
        for body in compress(awake, (energies > self._least_energies).tolist()):
            for raw, straight, twisted in self._round[body]:
                raw.position_wrt_parent = twisted if self._is_twisted else straight
