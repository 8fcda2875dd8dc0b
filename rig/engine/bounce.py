"""Restitution thresholds, which the solver lacks."""

from collections.abc import Iterable, Mapping

import rapier3d as rp

from rig.engine.colliders import LiveCollider
from rig.model.hosts import Host
from rig.model.surfaces import contact_between


class BounceThresholds:
    """Takes the bounce out of slow contacts in a solver hook.

    The hook is exact but slow, so only colliders that could meet both a bounce and a threshold get it.
    """

    def __init__(self, colliders: Mapping[int, LiveCollider], host: Host) -> None:
        self._colliders = colliders  # by handle index
        self._host = host
        self._any_bounce = False
        self.is_needed = False

    def watch(self, colliders: Iterable[LiveCollider]) -> None:
        """Takes in new or changed colliders."""
        colliders = list(colliders)
        if not self._any_bounce and any(collider.model.surface.restitution for collider in colliders):
            self._any_bounce = True
            colliders = list(self._colliders.values())
        for collider in colliders if self._any_bounce else ():
            surface = collider.model.surface
            if surface.bounce_threshold or (surface.restitution and self._host.bounce_threshold):
                collider.raw.active_hooks |= rp.ActiveHooks.MODIFY_SOLVER_CONTACTS
                self.is_needed = True

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        if not context.restitution:
            return
        a, b = self._colliders[context.collider1.index], self._colliders[context.collider2.index]
        threshold = contact_between(a.model.surface, b.model.surface, self._host).bounce_threshold
        first, second, normal = context.bodies[a.body.handle], context.bodies[b.body.handle], context.normal
        for contact in context.solver_contacts:
            relative = first.velocity_at_point(contact.point) - second.velocity_at_point(contact.point2)
            if relative.dot(normal) >= threshold:
                return
        context.restitution = 0.0
