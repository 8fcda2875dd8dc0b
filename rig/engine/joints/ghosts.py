"""Keeps the links of an articulation without `selfCollide` from colliding."""

from collections.abc import Iterable, Mapping

import rapier3d as rp

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider

_SOLVE = rp.SolverFlags.default_()


class Ghosts:
    def __init__(self, colliders: Mapping[int, LiveCollider]) -> None:
        self._colliders = colliders  # by handle index
        self._groups: dict[LiveBody, str] = {}

    def __bool__(self) -> bool:
        return bool(self._groups)

    def add(self, link: LiveBody, colliders: Iterable[LiveCollider], articulation: str) -> None:
        self._groups[link] = articulation
        for collider in colliders:
            collider.raw.active_hooks |= rp.ActiveHooks.FILTER_CONTACT_PAIRS

    def forget(self, body: LiveBody) -> None:
        self._groups.pop(body, None)

    def filter_contact_pair(self, context: rp.PairFilterContext) -> rp.SolverFlags | None:
        first = self._groups.get(self._colliders[context.collider1.index].body)
        second = self._groups.get(self._colliders[context.collider2.index].body)
        return None if first is not None and first == second else _SOLVE
