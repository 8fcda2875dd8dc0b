"""How far a body can go in a straight line."""

from collections.abc import Collection
from typing import NamedTuple

import rapier3d as rp

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.conversions import guarded, to_isometry
from rig.engine.queries import filter_by
from rig.engine.world import World
from rig.model.model import masks_agree
from rig.model.vectors import Pose, Vec3, dot, length, normalized

#: The gap (m) that a blocked body leaves, so that it can slide along the obstacle afterwards.
_GAP = 2e-4
#: A surface that leans against the motion by less than this sine is grazed, not hit.
_GRAZING = 0.02


class Block(NamedTuple):
    distance: float  # that is free
    collider: str  # of the moving body
    obstacle: str


def first_block(
    world: World, body: LiveBody, start: Pose, motion: Vec3, passed: Collection[str]
) -> Block | None:
    """The first solid that `body` meets on its way from `start`. The bodies in `passed` do not count."""
    solids = [collider for collider in world.colliders_of(body) if not collider.model.sensor]
    with guarded():
        blocks = [_block_of(world, solid, start, motion, passed) for solid in solids if any(motion)]
    return min(filter(None, blocks), default=None)


def _block_of(
    world: World, own: LiveCollider, start: Pose, motion: Vec3, passed: Collection[str]
) -> Block | None:
    grazed: set[LiveCollider] = set()

    def is_solid(other: LiveCollider) -> bool:
        if other.model.sensor or other.body is own.body or other.body.id in passed or other in grazed:
            return False
        return masks_agree(own.model, other.model, world.model.host)

    pose, direction = to_isometry(start.compose(own.local)), normalized(motion)
    options = rp.ShapeCastOptions(max_time_of_impact=length(motion), stop_at_penetration=False)
    while found := world.queries().cast_shape(
        pose, direction, own.raw.shape, options, filter_by(world, is_solid)
    ):
        other, hit = world.collider_at[found[0].index], found[1]
        if dot(hit.normal1.to_tuple(), direction) < -_GRAZING:
            return Block(max(hit.time_of_impact - _GAP, 0.0), own.id, other.id)
        grazed.add(other)
    return None
