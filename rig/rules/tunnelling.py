"""Bodies that may step right over the first thing in their path."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rig.findings import Finding, finding
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.components import BODY
from rig.model.model import Model
from rig.model.shapes import Box, Capsule, Concave, Cylinder, Shape, Sphere
from rig.model.surfaces import contact_between
from rig.model.vectors import ZERO, Vec3, across, add, conjugate, dot, length, rotate, scaled, sub
from rig.rules.flights import Leg, flight, slide
from rig.rules.pairs import RESTING_GAP, grown
from rig.rules.registry import rule
from rig.rules.subject import Subject
from rig.rules.table import Floats, Table
from rig.rules.wording import setting

if TYPE_CHECKING:
    from rig.engine.overlaps import Hit, Obstacles

#: Up to this many flights, obstacles are gathered along each; beyond, in one box round them all.
_FEW_FLIGHTS = 8


class _Flight(NamedTuple):
    body: Body
    solids: list[Collider]
    legs: list[Leg]


@rule("tunnelling-risk")
def tunnelling_risk(subject: Subject) -> Iterator[Finding]:
    """In one step, a body travels farther than its own thickness plus that of the first thing in its path.

    Hosts that test for contact only at the end of each step may never see the two touch. The speed is the
    starting velocity plus what the fall adds, less drag. rig sweeps fast bodies against static shapes in
    any case, so its own run may look fine. Bodies on joints are not checked. The unsafe fix sets
    `continuous`.

    Bad:
        pane: position: [5, 0, 0], collider: {kind: box, halfExtents: [0.05, 2, 2]}
        shot: body: {velocity: [60, 0, 0]}, collider: {kind: sphere, radius: 0.1}

    Good:
        wall: position: [5, 0, 0], collider: {kind: box, halfExtents: [0.5, 2, 2]}
        shot: body: {velocity: [60, 0, 0]}, collider: {kind: sphere, radius: 0.1}
    """
    table = subject.shared(Table)
    flights = list(_fast_flights(table, subject))
    obstacles = _obstacles(table, flights) if flights else None
    for each in flights if obstacles else ():
        if obstacles and (arrival := _arrival(each, obstacles, table)):
            yield from _risk(each, *arrival, obstacles, table.model)


def _fast_flights(table: Table, subject: Subject) -> Iterator[_Flight]:
    """Those that could be fast enough for the thinnest solid, were it at the far end of the scene."""
    free = table.solid & table.of_type("dynamic") & ~table.on_bodies(table.attached)
    if not free.any() or not (table.solid & table.placed).any():
        return
    thickness = np.zeros(len(table.bodies))
    np.maximum.at(thickness, table.body[free], table.thickness[free])
    numbers = np.flatnonzero(thickness)
    falls, corners = table.accelerations[numbers], table.body_bounds[numbers]
    low, high = table.extent[0] - corners[:, 1], table.extent[1] - corners[:, 0]
    energies = np.maximum(falls * low, falls * high).sum(axis=1)  # per kg, to be gained
    squares = 2 * energies
    if "velocity" in subject.stated_fields(BODY):
        squares += np.array([length(body.velocity) for body in table.bodies])[numbers] ** 2
    thinnest = table.thickness[table.solid & table.placed].min()
    model, across_scene = table.model, _diagonal(table)
    for place in np.flatnonzero(np.sqrt(squares) * model.step > thickness[numbers] + thinnest).tolist():
        body = table.bodies[numbers[place]]
        gravity = body.acceleration(model.gravity)
        reach = float(energies[place]) / length(gravity) if any(gravity) else across_scene
        if not body.continuous and (legs := list(flight(body, gravity, reach))):
            solids = [collider for id in body.colliders if not (collider := model.colliders[id]).sensor]
            yield _Flight(body, solids, legs)


def _diagonal(table: Table) -> float:
    return float(np.linalg.norm(table.extent[1] - table.extent[0]))


def _obstacles(table: Table, flights: Sequence[_Flight]) -> "Obstacles | None":
    """The solids near the flights. Loads the solver only if there are any."""
    bounds = table.model.bounds
    own = [table.row_of[collider.id] for each in flights for collider in each.solids]
    boxes = np.array([_swept(each, table) for each in flights])
    if len(boxes) > _FEW_FLIGHTS:
        boxes = np.array([[boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]])
    near = [((bounds[:, 0] <= high) & (bounds[:, 1] >= low)).all(axis=1) for low, high in boxes]
    rows = np.flatnonzero(np.any(near, axis=0) & table.solid & table.placed)
    if len(np.unique(table.owner[[*rows.tolist(), *own]])) < 2:
        return None
    from rig.engine.overlaps import Obstacles, Shapes

    places = [(table.colliders[row], box) for row in rows[table.is_mesh[rows]].tolist() for box in boxes]
    places += [(table.colliders[row], grown(bounds[row], RESTING_GAP)) for row in own if table.is_mesh[row]]
    return Obstacles([table.colliders[row] for row in rows.tolist()], Shapes(places))


def _swept(each: _Flight, table: Table) -> Floats:
    """A box round the flight, or the slide that may replace it, with a step's travel to spare."""
    body, last = each.body, each.legs[-1]
    stops = [*(leg.start for leg in each.legs), add(last.start, last.move)]
    if any(body.velocity):
        stops.append(slide(ZERO, body.velocity, 0, _diagonal(table)).move)
    corners = table.body_bounds[table.body[table.row_of[each.solids[0].id]]]
    travel = max(length(body.velocity), length(last.end_velocity)) * table.model.step
    return grown(corners + np.array([np.min(stops, axis=0), np.max(stops, axis=0)]), travel)


def _arrival(each: _Flight, obstacles: "Obstacles", table: Table) -> "tuple[Hit, Vec3] | None":
    """The first hit, and the velocity there. A body that starts along a surface slides on it."""
    body, model = each.body, table.model
    arrival = _first_hit(each, each.legs, obstacles, model)
    if arrival is None:
        return None
    hit, leg = arrival
    skims = abs(dot(body.velocity, hit.normal)) < 0.05 * length(body.velocity)
    is_near = -dot(leg.move, hit.normal) * hit.share <= RESTING_GAP
    if skims and is_near and leg is each.legs[0]:
        friction = contact_between(each.solids[0].surface, hit.collider.surface, model.host).friction
        braking = friction * abs(dot(body.acceleration(model.gravity), hit.normal))
        lifted = scaled(hit.normal, RESTING_GAP)
        leg = slide(lifted, across(body.velocity, hit.normal), braking, _diagonal(table))
        arrival = _first_hit(each, [leg], obstacles, model)
    return arrival and (arrival[0], arrival[1].velocity_at(arrival[0].share))


def _first_hit(
    each: _Flight, legs: Iterable[Leg], obstacles: "Obstacles", model: Model
) -> "tuple[Hit, Leg] | None":
    def sweep(mover: Collider, leg: Leg) -> "Hit | None":
        def counts(other: Collider) -> bool:
            theirs = _velocity(other, model)
            keeps_ahead = any(theirs) and dot(sub(each.body.velocity, theirs), theirs) <= 0
            is_fleeing = keeps_ahead and dot(theirs, leg.move) > 0 and model.type_of(other) == "dynamic"
            return not is_fleeing and model.barrier(mover, other) is None

        return obstacles.sweep(mover, add(mover.pose.position, leg.start), leg.move, counts)

    for leg in legs:
        if hits := [hit for mover in each.solids if (hit := sweep(mover, leg))]:
            return min(hits, key=lambda hit: hit.share), leg
    return None


def _velocity(collider: Collider, model: Model) -> Vec3:
    return ZERO if model.type_of(collider) == "static" else model.bodies[collider.owner].velocity


def _risk(
    each: _Flight, hit: "Hit", velocity: Vec3, obstacles: "Obstacles", model: Model
) -> Iterator[Finding]:
    body, other, unit = each.body, hit.collider, model.unit
    speed = -dot(sub(velocity, _velocity(other, model)), hit.normal)
    travel, own = speed * model.step, _width(each.solids, hit.normal)
    is_swept = model.type_of(other) == "dynamic" and model.bodies[other.owner].continuous
    if travel <= own or is_swept:
        return
    thickness = _thickness(hit, travel, obstacles, model)
    if travel > own + thickness:
        a_step, body_text, other_text = map(unit.length_text, (travel, own, thickness))
        yield finding(
            "tunnelling-risk",
            f'"{body.id}" meets "{other.id}" at {unit.speed_text(speed)}, or {a_step} a step: '
            f"more than its own {body_text} plus the {other_text} it has to cross",
            hint=f'set "continuous": true on the body, thicken "{other.id}", or shorten the step',
            entity=body.id,
            related=(other.id,),
            pointer=body.pointer("velocity"),
            fix=setting(body.node, (BODY, "continuous"), True, "set continuous"),
        )


def _thickness(hit: "Hit", most: float, obstacles: "Obstacles", model: Model) -> float:
    """Of what was hit, along the normal. It need not be exact beyond `most`."""
    shape = hit.collider.shape
    if shape.kind not in ("concave", "compound"):
        is_dynamic = model.type_of(hit.collider) == "dynamic"
        ids = model.bodies[hit.collider.owner].colliders if is_dynamic else (hit.collider.id,)
        return _width([model.colliders[id] for id in ids if not model.colliders[id].sensor], hit.normal)
    if isinstance(shape, Concave) and not (shape.mesh.is_closed and shape.mesh.signed_volume > 0):
        return 0.0
    return obstacles.way_through(hit, most) or most


def _width(colliders: Iterable[Collider], direction: Vec3) -> float:
    ends = []
    for collider in colliders:
        centre, local = (
            dot(collider.pose.position, direction),
            rotate(conjugate(collider.pose.rotation), direction),
        )
        ends += [centre + _reach(collider.shape, local), centre - _reach(collider.shape, scaled(local, -1))]
    return max(ends) - min(ends)


def _reach(shape: Shape, direction: Vec3) -> float:
    x, y, z = map(abs, direction)
    match shape:
        case Sphere():
            return shape.radius
        case Box():
            return dot(shape.half_extents, (x, y, z))
        case Capsule():
            return shape.half_segment * y + shape.radius
        case Cylinder():
            return shape.height / 2 * y + shape.radius * length((x, 0, z))
    return float((shape.mesh.used_vertices @ direction).max())
