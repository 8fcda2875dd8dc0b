"""How far a body can go in a straight line."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.conversions import guarded, to_isometry, to_shape
from rig.engine.queries import filter_by
from rig.engine.world import World
from rig.model.meshes import Mesh
from rig.model.model import masks_agree
from rig.model.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.model.vectors import Pose, Vec3, conjugate, dot, length, normalized, rotate

#: The shape that is cast is this much thinner (m), or it would catch on every seam of the floor it rests on.
_SKIN = 0.002
#: The gap (m) that a blocked body leaves.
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
    left_behind: set[LiveCollider] = set()  # it starts deep inside these, and is not going deeper

    def is_solid(other: LiveCollider) -> bool:
        if other.model.sensor or other.body is own.body or other.body.id in passed or other in left_behind:
            return False
        return masks_agree(own.model, other.model, world.model.host)

    shape, pose, direction = own.model.shape, start.compose(own.local), normalized(motion)
    skin = min(_SKIN, shape.half_size / 10) or _SKIN
    options = rp.ShapeCastOptions(
        max_time_of_impact=length(motion) + skin / _GRAZING, stop_at_penetration=False
    )
    cast = (to_isometry(pose), direction, _thinned(shape, skin), options, filter_by(world, is_solid))
    while found := world.queries().cast_shape(*cast):
        other, hit = world.collider_at[found[0].index], found[1]
        normal = hit.normal1.to_tuple()
        lean = -dot(normal, direction)
        if hit.time_of_impact > 0 or lean > _GRAZING:
            is_round = isinstance(shape, Sphere | Capsule)
            thickness = skin if is_round else skin * sum(map(abs, rotate(conjugate(pose.rotation), normal)))
            free = hit.time_of_impact - thickness / max(lean, _GRAZING)
            return Block(max(free - _GAP, 0.0), own.id, other.id) if free < length(motion) else None
        left_behind.add(other)
    return None


@lru_cache(maxsize=256)
def _thinned(shape: Shape, skin: float) -> rp.SharedShape:
    match shape:
        case Sphere():
            return to_shape(Sphere(shape.radius - skin))
        case Box():
            x, y, z = shape.half_extents
            return to_shape(Box((x - skin, y - skin, z - skin)))
        case Capsule() | Cylinder():
            return to_shape(type(shape)(shape.radius - skin, shape.height - 2 * skin))
    low, high = np.array(shape.mesh.extremes)
    centre, shares = (low + high) / 2, 1 - skin / np.maximum((high - low) / 2, 2 * skin)
    return to_shape(type(shape)(Mesh(centre + (shape.mesh.vertices - centre) * shares, shape.mesh.triangles)))
