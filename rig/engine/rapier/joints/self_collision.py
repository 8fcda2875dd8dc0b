"""Keeps the links of an articulation without `selfCollide` from colliding."""

from collections.abc import Iterable, Mapping

import rapier3d as rp

from rig.engine.collision.parts import ColliderIndex, LiveCollider
from rig.engine.rapier.joints.live import LiveJoint

_SOLVE = rp.SolverFlags.default_()


class Ghosts:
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

    def split(self, link: str | None, joints_on: Mapping[str | None, list[LiveJoint]]) -> None:
        """After a joint has gone: what still hangs on one of its ends becomes a group of its own."""
        old, new, waiting = self._groups.get(link), object(), [link]
        for body in waiting if old is not None else ():
            if self._groups.get(body) == old:
                self._groups[body] = new
                waiting += [end for joint in joints_on[body] for end in (joint.model.a, joint.model.b)]

    def filter_contact_pair(self, context: rp.PairFilterContext) -> rp.SolverFlags | None:
        first = self._groups.get(self._colliders[context.collider1.index].body.id)
        second = self._groups.get(self._colliders[context.collider2.index].body.id)
        return None if first is not None and first == second else _SOLVE
