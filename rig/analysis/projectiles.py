"""The bodies that fly freely, and could be fast enough to step over the thinnest solid of the scene."""

from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np

from rig.analysis.arrays import ColliderArrays, Flags, Floats
from rig.analysis.context import LintContext
from rig.analysis.flights import Leg, flight
from rig.analysis.prototypes import spawned
from rig.geometry.vectors import length
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.components import BODY
from rig.model.joints import joint_graph


class Projectile(NamedTuple):
    body: Body
    members: Set[str]  # the body, and those that are jointed to it
    solids: list[Collider]  # of them all
    bounds: Floats
    room: float  # how far it can go before it has left everything behind
    legs: list[Leg]
    spawner: str | None


def projectiles(context: LintContext) -> Iterator[Projectile]:
    """Those of the scene, and those of each spawner's clone under their authored ids."""
    arrays = context.arrays
    if not (obstacles := arrays.solid & arrays.placed).any() or not arrays.of_type("dynamic").any():
        return
    thinnest = float(arrays.thickness[obstacles].min())
    is_thrown = "velocity" in context.stated_fields(BODY)
    yield from _fast(arrays, obstacles, arrays.extent, thinnest, None, is_thrown)
    for spawner, clone in spawned(context.model):
        # The clone shares its ids with the scene's model, which must know them all.
        if clone.colliders and clone.bodies.keys() <= arrays.model.bodies.keys():
            parts = ColliderArrays(clone)
            yield from _fast(parts, parts.solid, arrays.extent, thinnest, spawner, is_thrown)


def _fast(
    arrays: ColliderArrays,
    solids: Flags,
    extent: Floats,
    thinnest: float,
    spawner: str | None,
    is_thrown: bool,
) -> Iterator[Projectile]:
    """Takes the thinnest solid to be at the far end of the scene."""
    model, free = arrays.model, solids & arrays.of_type("dynamic")
    thickness = np.zeros(len(arrays.bodies))
    np.maximum.at(thickness, arrays.body[free], arrays.thickness[free])
    numbers = np.flatnonzero(thickness)
    falls, corners = arrays.accelerations[numbers], arrays.body_bounds[numbers]
    low = np.minimum(extent[0], corners[:, 0]) - corners[:, 1]
    high = np.maximum(extent[1], corners[:, 1]) - corners[:, 0]
    energies = np.maximum(falls * low, falls * high).sum(axis=1)  # per kg, to be gained
    squares = 2 * energies
    if is_thrown:
        squares += np.array([length(body.velocity) for body in arrays.bodies])[numbers] ** 2
    places = np.flatnonzero(np.sqrt(squares) * model.step > thickness[numbers] + thinnest).tolist()
    if not places:
        return
    joints, seen = joint_graph(model.joints.values()), set[str | None]()
    for place in places:
        body = arrays.bodies[numbers[place]]
        if body.id in seen:
            continue
        ends = set(joints.connected(body.id))
        seen |= ends
        gravity, room = (
            body.acceleration(model.gravity),
            length(np.maximum(-low[place], high[place]).tolist()),
        )
        reach = float(energies[place]) / length(gravity) if any(gravity) else room
        if all(_flies_like(body, id, arrays) for id in ends) and (legs := list(flight(body, gravity, reach))):
            members = set(filter(None, ends))
            ids = [id for member in sorted(members) for id in model.bodies[member].colliders]
            parts = [model.colliders[id] for id in ids if not model.colliders[id].sensor]
            bounds = corners[place] if len(members) == 1 else _bounds(parts, arrays)
            yield Projectile(body, members, parts, bounds, room, legs, spawner)


def _flies_like(body: Body, id: str | None, arrays: ColliderArrays) -> bool:
    model = arrays.model
    other = model.bodies.get(id or "")
    if (
        other is None
        or other.type != "dynamic"
        or other.continuous
        or id in model.pinned
        or id in arrays.doubtful
    ):
        return False
    falls_alike = other.acceleration(model.gravity) == body.acceleration(model.gravity)
    return falls_alike and (other.velocity, other.drag) == (body.velocity, body.drag)


def _bounds(colliders: list[Collider], arrays: ColliderArrays) -> Floats:
    bounds = arrays.model.bounds[[arrays.row_of[collider.id] for collider in colliders]]
    return np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])
