"""One collider inside the solver."""

from dataclasses import dataclass

import rapier3d as rp

from rig.engine.conversions import from_isometry, to_groups, to_isometry, to_shape
from rig.engine.rapier.bodies import LiveBody
from rig.geometry.vectors import IDENTITY, Pose
from rig.model.colliders import Collider
from rig.model.hosts import Combine, Host

_RULES: dict[Combine, rp.CoefficientCombineRule] = {
    "average": rp.CoefficientCombineRule.AVERAGE,
    "minimum": rp.CoefficientCombineRule.MIN,
    "multiply": rp.CoefficientCombineRule.MULTIPLY,
    "maximum": rp.CoefficientCombineRule.MAX,
    "geometric mean": rp.CoefficientCombineRule.GEOMETRIC_MEAN,
    "clamped sum": rp.CoefficientCombineRule.CLAMPED_SUM,
}


@dataclass(slots=True, eq=False)
class LiveCollider:
    id: str
    model: Collider
    body: LiveBody
    local: Pose  # relative to `body`
    handle: rp.ColliderHandle
    raw: rp.Collider

    @property
    def pose(self) -> Pose:
        return from_isometry(self.raw.position)

    def configure(self, model: Collider, host: Host) -> None:
        """Applies the surface and filter of `model`; not its shape or pose."""
        self.model, raw, surface = model, self.raw, model.surface
        raw.friction = surface.friction
        raw.restitution = surface.restitution
        raw.friction_combine_rule = _RULES[surface.friction_combine]
        raw.restitution_combine_rule = _RULES[surface.restitution_combine]
        raw.collision_groups = to_groups(model.layer, model.mask, host)


def attach(world: rp.PhysicsWorld, collider: Collider, body: LiveBody, host: Host) -> LiveCollider:
    """Adds `collider` to a body that is still at its model's pose. The body's mass is set apart from this."""
    local = IDENTITY if collider.pose is body.model.pose else body.model.pose.relative(collider.pose)
    builder = rp.Collider.new(to_shape(collider.shape)).density(0.0).sensor(collider.sensor)
    if collider.sensor:
        builder = builder.active_collision_types(
            rp.ActiveCollisionTypes.empty()
        )  # `Sensors` does the looking
    handle = world.add_collider(builder.position(to_isometry(local)), body.handle)
    live = LiveCollider(collider.id, collider, body, local, handle, world.colliders[handle])
    live.configure(collider, host)
    return live
