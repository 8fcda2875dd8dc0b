"""How far a body can go in a straight line."""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.conversions import guarded, to_isometry, to_shape
from rig.engine.surroundings import Surroundings
from rig.engine.world import World
from rig.model.meshes import Mesh
from rig.model.model import masks_agree
from rig.model.reach import reach_of
from rig.model.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.model.vectors import Pose, Vec3, add, conjugate, dot, length, normalized, rotate, scaled

#: The shape that is cast is this much thinner (m), or it would catch on every seam of the floor it rests on.
_SKIN = 0.002
#: The gap (m) that a blocked body leaves.
_GAP = 2e-4
#: A surface that leans against the motion by less than this sine is grazed, not hit.
_GRAZING = 0.02
#: A long way is cast in legs, so that each meets only what is near.
_LEG_PER_REACH, _MOST_LEGS = 10, 32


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
    def is_solid(other: LiveCollider) -> bool:
        if other.model.sensor or other.body is own.body or other.body.id in passed:
            return False
        return masks_agree(own.model, other.model, world.model.host)

    shape, pose, direction = own.model.shape, start.compose(own.local), normalized(motion)
    skin = min(_SKIN, shape.half_size / 10) or _SKIN
    way = length(motion) + skin / _GRAZING
    near = Surroundings(world, shape, is_solid)
    legs = min(math.ceil(way / (_LEG_PER_REACH * reach_of(shape))), _MOST_LEGS)
    left_behind: set[LiveCollider] = set()  # it starts deep inside these, and is not going deeper
    wanted = rp.QueryFilter(predicate=lambda handle, _: near.original_of(handle) not in left_behind)
    options = rp.ShapeCastOptions(max_time_of_impact=way / legs + skin, stop_at_penetration=False)
    for done in (way * leg / legs for leg in range(legs)):
        here = Pose(add(pose.position, scaled(direction, done)), pose.rotation)
        queries = near.queries(here.position, way / legs + skin)
        while found := queries.cast_shape(
            to_isometry(here), direction, _thinned(shape, skin), options, wanted
        ):
            other, hit = near.original_of(found[0]), found[1]
            normal = hit.normal1.to_tuple()
            lean = -dot(normal, direction)
            if hit.time_of_impact > 0 or lean > _GRAZING:
                is_round = isinstance(shape, Sphere | Capsule)
                across = 1.0 if is_round else sum(map(abs, rotate(conjugate(pose.rotation), normal)))
                free = done + hit.time_of_impact - skin * across / max(lean, _GRAZING)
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
