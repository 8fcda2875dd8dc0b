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


class Bounces:
    """Corrects contacts in a solver hook.

    The hook is exact but slow, so only colliders that could meet a threshold keep it. With `merges_faces`,
    those that could land flat have it too, until they first tumble or settle. The solver reuses no contact of
    a hooked collider, so only a collider's own settings may decide whether it is hooked.
    """

    def __init__(self, colliders: ColliderIndex, host: Host, *, merges_faces: bool) -> None:
        self._colliders = colliders
        self._host = host
        self._merges_faces = merges_faces
        # Each by handle index.
        self._thresholds: set[int] = set()
        self._flat: set[int] = set()
        self._landed: set[int] = set()

    @property
    def is_needed(self) -> bool:
        return bool(self._thresholds or self._flat)

    def watch(self, colliders: Collection[LiveCollider]) -> None:
        """Takes in new or changed colliders."""
        for collider in colliders:
            surface, shape = collider.model.surface, collider.model.shape
            if collider.model.sensor:
                continue
            if surface.bounce_threshold or (surface.restitution and self._host.bounce_threshold):
                self._thresholds.add(collider.handle.index)
            elif self._merges_faces and collider.body.raw.is_dynamic and not isinstance(shape, Sphere):
                self._flat.add(collider.handle.index)

    def forget(self, collider: LiveCollider) -> None:
        self._thresholds.discard(collider.handle.index)
        self._flat.discard(collider.handle.index)

    def hooks(self, index: int) -> bool:
        return index in self._thresholds or index in self._flat

    def after_step(self) -> set[int]:
        """Returns the colliders that have landed, and so may no longer need the hook."""
        landed, self._landed = self._landed, set()
        self._flat -= landed
        return landed

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        indices = context.collider1.index, context.collider2.index
        flat = self._flat.intersection(indices)
        if not (flat or (context.restitution and not self._thresholds.isdisjoint(indices))):
            return
        contacts = context.solver_contacts
        if not contacts:
            return
        a, b = self._colliders[indices[0]], self._colliders[indices[1]]
        bodies, normal = context.bodies, context.normal
        first, second = bodies[a.body.handle], bodies[b.body.handle]
        motions = [first.velocity_at_point(c.point) - second.velocity_at_point(c.point2) for c in contacts]
        speeds = [motion.dot(normal) for motion in motions]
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
