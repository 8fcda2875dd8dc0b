"""Moves a collider within its body."""

from rig.engine.conversions import to_isometry
from rig.engine.rapier.world import World
from rig.geometry.vectors import Pose
from rig.model.colliders import Collider


def refit(world: World, changed: Collider, local: Pose) -> None:
    """Gives a collider its new surface and filter, and puts it at `local` in its body."""
    collider = world.colliders[changed.id]
    world.change_collider(changed)
    if local != collider.local:
        body = collider.body
        collider.local = local
        collider.raw.position_wrt_parent = to_isometry(local)
        if body.model.type == "static":
            world.teleport(body.id, body.pose)  # which brings the queries up to date
        else:
            collider.raw.position = to_isometry(body.pose.compose(local))
            body.wake()
