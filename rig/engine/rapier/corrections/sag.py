"""Takes the sag of a rolling body out of the velocity that is read from it."""

import rapier3d as rp

from rig.engine.collision.bodies import ColliderIndex, LiveBody
from rig.geometry.shapes import Capsule, Cylinder, Sphere
from rig.geometry.vectors import length

#: A body that spins slower than this (rad/s) does not sag.
_LEAST_SPIN = 0.1
#: A capsule or a cylinder is on its side while the sine of its tilt is below this.
_MOST_TILT = 0.01
#: A sag is no faster than a fall of this many solver steps.
_MOST_STEPS = 2

_AXIS = rp.Vec3(0, 1, 0)


def sag_of(body: LiveBody, world: rp.PhysicsWorld, colliders: ColliderIndex) -> rp.Vec3 | None:
    """The part of a round body's velocity that leads into the ground which carries it.

    Within a solver step a contact point turns with its body, and so lifts off the ground. The body sags after
    it, and the next step lifts it back. It stays level, but each step ends while it is on its way down.
    """
    if body.model.type != "dynamic" or body.raw.angvel.norm() < _LEAST_SPIN:
        return None
    sag, raw = rp.Vec3.zeros(), body.raw
    pull = length(body.model.acceleration(world.gravity.to_tuple()))
    most = _MOST_STEPS * pull * world.integration_parameters.dt
    for own in body.solids:
        shape = own.model.shape
        if not isinstance(shape, Sphere | Capsule | Cylinder):
            continue
        pose, index = own.raw.position, own.handle.index
        for pair in world.narrow_phase.contact_pairs_with(own.handle):
            ground = colliders.get(pair.collider1.index + pair.collider2.index - index)
            push = pair.total_impulse()
            if not (ground and ground.body.model.type != "dynamic" and push.norm()):
                continue
            down = push.normalize() if pair.collider1.index == index else -push.normalize()
            if isinstance(shape, Sphere) or abs(down.dot(pose.transform_vector(_AXIS))) < _MOST_TILT:
                foot = pose.translation + down * shape.radius
                motion = raw.velocity_at_point(foot) - sag - ground.body.raw.velocity_at_point(foot)
                if 0 < motion.dot(down) <= most:
                    sag += down * motion.dot(down)
    return sag
