"""What the solver's restitution lacks: thresholds, and an even rebound from a flat face."""

from collections.abc import Iterable, Mapping

import rapier3d as rp

from rig.engine.colliders import LiveCollider
from rig.model.hosts import Host
from rig.model.shapes import Sphere
from rig.model.surfaces import contact_between

#: Slower than this (m/s), a face is settling and needs all its corners.
_LEAST_BLOW = 0.1
#: A blow is square if it is within this share of being so.
_SQUARE = 0.01


class Bounces:
    """Corrects contacts in a solver hook.

    The hook is exact but slow, so only colliders that could meet a bounce get it: those that could meet a
    threshold too and, with `evens_out`, those that can land flat.
    """

    def __init__(self, colliders: Mapping[int, LiveCollider], host: Host, *, evens_out: bool) -> None:
        self._colliders = colliders  # by handle index
        self._host = host
        self._evens_out = evens_out
        self._any_bounce = False
        self.is_needed = False

    def watch(self, colliders: Iterable[LiveCollider]) -> None:
        """Takes in new or changed colliders."""
        colliders = list(colliders)
        if not self._any_bounce and any(collider.model.surface.restitution for collider in colliders):
            self._any_bounce = True
            colliders = list(self._colliders.values())
        for collider in filter(self._needs_hook, colliders) if self._any_bounce else ():
            collider.raw.active_hooks |= rp.ActiveHooks.MODIFY_SOLVER_CONTACTS
            self.is_needed = True

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        if not context.restitution or not (contacts := context.solver_contacts):
            return
        a, b = self._colliders[context.collider1.index], self._colliders[context.collider2.index]
        threshold = contact_between(a.model.surface, b.model.surface, self._host).bounce_threshold
        first, second, normal = context.bodies[a.body.handle], context.bodies[b.body.handle], context.normal
        motions = [first.velocity_at_point(c.point) - second.velocity_at_point(c.point2) for c in contacts]
        speeds = [motion.dot(normal) for motion in motions]
        if threshold and max(speeds) < threshold:
            context.restitution = 0.0
            return
        is_flat = len(speeds) > 1 and min(speeds) > max(_LEAST_BLOW, (1 - _SQUARE) * max(speeds))
        is_braked = context.friction and motions[0].cross(normal).norm() > _SQUARE * speeds[0]
        if self._evens_out and is_flat and not is_braked:
            _merge(context, [body for body in (first, second) if body.is_dynamic])

    def _needs_hook(self, collider: LiveCollider) -> bool:
        surface = collider.model.surface
        if surface.bounce_threshold or (surface.restitution and self._host.bounce_threshold):
            return True
        has_faces = collider.body.model.type == "dynamic" and not isinstance(collider.model.shape, Sphere)
        return self._evens_out and has_faces


def _merge(context: rp.ContactModificationContext, movers: list[rp.RigidBody]) -> None:
    """The solver bounces a face's corners one after another, which spins it. One point amid them does not."""
    contacts = context.solver_contacts
    middle = sum((each.point.coords for each in contacts), rp.Vec3.zeros()) / len(contacts)
    shift = middle - contacts[0].point.coords
    levers = ((body.center_of_mass.coords - middle).cross(context.normal).norm() for body in movers)
    if max(levers) < _SQUARE * shift.norm():
        context.set_solver_contact(0, point=middle, point2=contacts[0].point2.coords + shift)
        for number in range(len(contacts) - 1, 0, -1):
            context.remove_solver_contact(number)
