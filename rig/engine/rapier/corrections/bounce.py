"""What the solver's restitution lacks: thresholds, and an even rebound from a flat face."""

from collections.abc import Collection

import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveCollider
from rig.geometry.shapes import Sphere
from rig.model.hosts import Host
from rig.model.surfaces import contact_between

#: Slower than this (m/s), a face is settling and needs all its corners.
_LEAST_IMPACT = 0.1
#: An impact is square if it is within this fraction of being so.
_SQUARE = 0.01
_HOOK = rp.ActiveHooks.MODIFY_SOLVER_CONTACTS


class Bounces:
    """Corrects contacts in a solver hook.

    The hook is exact but slow, so only colliders that could meet both a bounce and a threshold keep it. With
    `merges_faces`, those that could land flat have it too, until they first tumble or settle.
    """

    def __init__(self, colliders: ColliderIndex, host: Host, *, merges_faces: bool) -> None:
        self._colliders = colliders
        self._host = host
        self._merges_faces = merges_faces
        self._any_bounce = self._any_threshold = False
        self._flat: set[LiveCollider] = set()  # hooked for that alone
        self._landed: set[LiveCollider] = set()
        self.is_needed = False

    def watch(self, colliders: Collection[LiveCollider]) -> None:
        """Takes in new or changed colliders."""
        if not self._any_bounce and any(collider.model.surface.restitution for collider in colliders):
            self._any_bounce = True
            colliders = self._colliders.values()
        if not self._any_bounce:
            return
        for collider in colliders:
            surface, is_dynamic = collider.model.surface, collider.body.model.type == "dynamic"
            if surface.bounce_threshold or (surface.restitution and self._host.bounce_threshold):
                self._any_threshold = True
                self._flat.discard(collider)
            elif self._merges_faces and is_dynamic and not isinstance(collider.model.shape, Sphere):
                self._flat.add(collider)
            else:
                continue
            collider.raw.active_hooks |= _HOOK
            self.is_needed = True

    def forget(self, collider: LiveCollider) -> None:
        self._flat.discard(collider)

    def after_step(self) -> None:
        while self._landed:
            collider = self._landed.pop()
            self._flat.remove(collider)
            collider.raw.active_hooks = rp.ActiveHooks(collider.raw.active_hooks.bits & ~_HOOK.bits)

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        if not (context.restitution or self._flat):
            return
        a, b = self._colliders[context.collider1.index], self._colliders[context.collider2.index]
        flat = self._flat.intersection((a, b))
        if not (flat or (self._any_threshold and context.restitution)):
            return
        bodies, normal, contacts = context.bodies, context.normal, context.solver_contacts
        first, second = bodies[a.body.handle], bodies[b.body.handle]
        motions = [first.velocity_at_point(c.point) - second.velocity_at_point(c.point2) for c in contacts]
        speeds = [motion.dot(normal) for motion in motions]
        if not speeds:
            return
        threshold = contact_between(a.model.surface, b.model.surface, self._host).bounce_threshold
        if threshold and max(speeds) < threshold:
            context.restitution = 0.0
        if (
            len(speeds) == 1
            or max(speeds) - min(speeds) > _SQUARE * abs(speeds[0])
            or abs(speeds[0]) < _LEAST_IMPACT
        ):
            self._landed |= flat
        elif self._merges_faces and context.restitution and speeds[0] > 0:
            is_tipped = context.friction and motions[0].cross(normal).norm() > _SQUARE * speeds[0]
            if not is_tipped:
                _merge(context, [body for body in (first, second) if body.is_dynamic])


def _merge(context: rp.ContactModificationContext, dynamic_bodies: list[rp.RigidBody]) -> None:
    """The solver bounces a face's corners one after another, which spins it. One point amid them does not."""
    contacts = context.solver_contacts
    middle = sum((each.point.coords for each in contacts), rp.Vec3.zeros()) / len(contacts)
    shift = middle - contacts[0].point.coords
    levers = ((body.center_of_mass.coords - middle).cross(context.normal).norm() for body in dynamic_bodies)
    if max(levers) < _SQUARE * shift.norm():
        context.set_solver_contact(0, point=middle, point2=contacts[0].point2.coords + shift)
        for number in range(len(contacts) - 1, 0, -1):
            context.remove_solver_contact(number)
