"""The velocities that joints give their bodies at the start."""

from collections.abc import Sequence

import rapier3d as rp

from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.joints.ends import SPANS
from rig.engine.rapier.joints.linkage import Linkage
from rig.engine.rapier.joints.live import LiveJoint


def start_moving(joints: Sequence[LiveJoint]) -> None:
    """Everything beyond a joint moves with it, so that the joints further out keep their own rates."""
    stated = [j for j in joints if j.model.velocity is not None and j.model.kind not in ("fixed", "ball")]
    if not stated:
        return
    linkage = Linkage(joints)
    for joint in stated:
        if joint.ends.a.mover and _has_own_velocity(joint.ends.a.mover):
            continue
        a, b = linkage.sides(joint)
        if a.holds and not b.holds:
            _set_rate(joint, b.bodies, -1.0)
        elif a.bodies:
            _set_rate(joint, a.bodies[:1] if a.holds else a.bodies, 1.0)
        else:
            _set_rate(joint, b.bodies[:1], -1.0)


def _set_rate(joint: LiveJoint, bodies: list[RapierBody], sign: float) -> None:
    ends = joint.ends
    along = ends.direction() * (joint.model.velocity or 0.0)
    if ends.kind in SPANS:
        spin, slip = rp.Vec3.zeros(), along - ends.direction() * ends.rate()
    elif ends.kind == "hinge":
        spin, slip = along - ends.spin(), -ends.slip()
    else:
        spin, slip = -ends.spin(), along - ends.slip()
    anchor = ends.a.placed().translation
    for body in bodies:
        if not _has_own_velocity(body):
            change = slip + spin.cross(body.raw.center_of_mass.coords - anchor)
            body.set_velocity((body.raw.linvel + change * sign).to_tuple())
            body.set_angular_velocity((body.raw.angvel + spin * sign).to_tuple())


def _has_own_velocity(body: RapierBody) -> bool:
    return "velocity" in body.model.stated or "angularVelocityDegrees" in body.model.stated
