"""Keeps the links of an articulation without `selfCollide` from colliding."""

from collections.abc import Iterable

import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveCollider
from rig.model.joints import Joint, joint_graph

_SOLVE = rp.SolverFlags.default_()


class SelfCollisionFilter:
    def __init__(self, colliders: ColliderIndex) -> None:
        self._colliders = colliders
        self._groups: dict[str | None, object] = {}  # by body

    def __bool__(self) -> bool:
        return bool(self._groups)

    def add(self, link: str, colliders: Iterable[LiveCollider], articulation: str) -> None:
        self._groups[link] = articulation
        for collider in colliders:
            collider.raw.active_hooks |= rp.ActiveHooks.FILTER_CONTACT_PAIRS

    def forget(self, link: str) -> None:
        self._groups.pop(link, None)

    def split(self, broken: Joint, holding: Iterable[Joint]) -> None:
        """What still hangs on each end of a broken joint becomes a group of its own."""
        links = [end for end in (broken.a, broken.b) if end in self._groups]
        if not links:
            return
        graph = joint_graph(holding)
        for link in links:
            members = {body for body, group in self._groups.items() if group == self._groups[link]}
            self._groups |= dict.fromkeys(graph.connected(link, members.__contains__), object())

    def filter_contact_pair(self, context: rp.PairFilterContext) -> rp.SolverFlags | None:
        first = self._groups.get(self._colliders[context.collider1.index].body.id)
        second = self._groups.get(self._colliders[context.collider2.index].body.id)
        return None if first is not None and first == second else _SOLVE
