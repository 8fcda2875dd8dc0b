"""Refuses a scene whose contacts would not fit in memory, before the solver tries to store them."""

from collections.abc import Iterable

import rapier3d as rp

from rig.document.limits import CONTACTS_PER_COLLIDER, MAX_CONTACTS
from rig.engine.collision.bodies import LiveCollider, found_by
from rig.engine.collision.world import CollisionWorld
from rig.engine.protocol import TooManyContactsError


class ContactLimit:
    """The solver keeps some kilobytes for each pair of colliders whose bounds overlap."""

    def __init__(self, collision: CollisionWorld) -> None:
        self._collision = collision
        self._counters = collision.raw.physics_pipeline.counters
        self._placed: dict[int, LiveCollider] = {}  # since the last step, by handle index

    def watch(self, colliders: Iterable[LiveCollider]) -> None:
        """Takes in new or teleported colliders."""
        for collider in colliders:
            if collider.body.model.type == "dynamic" and not collider.model.sensor:
                self._placed[collider.handle.index] = collider

    def forget(self, collider: LiveCollider) -> None:
        self._placed.pop(collider.handle.index, None)

    def check(self) -> None:
        """Raises `TooManyContactsError` if the next step would pass the limit, or the last one has."""
        count = len(self._collision.live_colliders)
        limit = MAX_CONTACTS + CONTACTS_PER_COLLIDER * count
        if count * (count - 1) // 2 > limit:
            if self._counters.cd.ncontact_pairs > limit:
                raise TooManyContactsError(limit, None)
            if len(self._placed) * count > limit:
                self._count_new_pairs(limit)
        self._placed.clear()

    def _count_new_pairs(self, limit: int) -> None:
        query = self._collision.queries().intersect_aabb_conservative
        pairs, most, crowded = 0, 0, None
        for index, collider in self._placed.items():
            raw, flags = collider.raw, rp.QueryFilterFlags.EXCLUDE_SENSORS
            others = rp.QueryFilter(flags, raw.collision_groups, exclude_rigid_body=collider.body.handle)
            near = found_by(query, raw.compute_aabb(), wanted=others)
            pairs += sum(other > index or other not in self._placed for other in near)
            if len(near) > most:
                most, crowded = len(near), collider.id
            if pairs > limit:
                raise TooManyContactsError(limit, crowded)
