"""Where the colliders of a body touch others, in a Rapier world that is being stepped."""

from functools import reduce

import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveBody
from rig.engine.protocol import ContactPoint
from rig.geometry.vectors import add, dot, scaled, sub

#: Rapier also keeps contacts that it only expects. Those with a wider gap than this (m) must press to count.
_TOUCHING_GAP = 1e-3


def contact_points(world: rp.PhysicsWorld, body: LiveBody, colliders: ColliderIndex) -> list[ContactPoint]:
    """The middle of each patch of contact."""
    found = []
    for own in body.colliders:
        index, pose = own.handle.index, own.raw.position
        for pair in world.narrow_phase.contact_pairs_with(own.handle):
            if not pair.has_any_active_contact:
                continue
            is_first = (first := pair.collider1.index) == index
            if (other := colliders.get(pair.collider2.index if is_first else first)) is None:
                continue
            for manifold in pair.manifolds:
                points = [
                    (each.local_p1 if is_first else each.local_p2).to_tuple()
                    for each in manifold.points
                    if each.dist < _TOUCHING_GAP or each.impulse > 0
                ]
                if points:
                    middle = points[0] if len(points) == 1 else scaled(reduce(add, points), 1 / len(points))
                    normal = -manifold.data.normal if is_first else manifold.data.normal
                    point = pose.transform_point(middle).to_tuple()
                    found.append(ContactPoint(own.id, other.id, point, normal.to_tuple()))
    return found


def depth_of(world: rp.PhysicsWorld, pair: rp.ContactPair) -> float:
    """How far two colliders in contact are inside each other now."""
    manifolds, bodies, deepest = pair.manifolds, world.rigid_bodies, 0.0
    for manifold in manifolds:
        data = manifold.data
        # Depths are stale in a reused contact, but points are not.
        if len(manifolds) == 1:
            ends = [data.solver_contact_world_points(each, bodies) for each in data.solver_contacts]
        else:  # the solver merges these, and does not show its own points
            first, second = world.colliders[pair.collider1].position, world.colliders[pair.collider2].position
            ends = [
                (first.transform_point(each.local_p1), second.transform_point(each.local_p2))
                for each in manifold.points
            ]
        normal = data.normal.to_tuple()  # which is quicker to work with than the bindings' vector
        for p, q in ends:
            deepest = max(deepest, dot(sub(p.to_tuple(), q.to_tuple()), normal))
    return deepest
