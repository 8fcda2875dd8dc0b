"""Solids that start inside each other."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from rig.findings import Finding, finding
from rig.model.colliders import Collider
from rig.model.components import TRANSFORM
from rig.model.model import Model
from rig.model.shapes import Box
from rig.model.vectors import dot, scaled
from rig.rules.pairs import deeper_than, near_pairs, shapes_for
from rig.rules.registry import rule
from rig.rules.subject import Subject
from rig.rules.table import Floats, Rows, Table

if TYPE_CHECKING:
    from rig.engine.overlaps import Touch

_DEEPEST = 0.005  # m
_SHARE_OF_SHAPE = 0.1
_ROUNDING = 1 + 1e-4
#: In a crowd, a body is looked at until it is known to overlap this many others; in a large one, one other.
_MOST_EACH, _LARGE_CROWD = 8, 20_000


@rule("initial-overlap")
def initial_overlap(subject: Subject) -> Iterator[Finding]:
    """Two solids start over 5 mm inside each other, or over a tenth of a small one's size.

    The solver pushes them apart in the first steps, and each host does so at its own speed. Only pairs
    that collide count, and only if one of them can move. The usual causes are a full size given as
    `halfExtents`, and an origin taken to be at the foot of a shape, not its centre.

    Bad:
        floor: position: [0, -0.5, 0], collider: {kind: box, halfExtents: [5, 0.5, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [1, 1, 1]}

    Good:
        floor: position: [0, -0.5, 0], collider: {kind: box, halfExtents: [5, 0.5, 5]}
        crate: position: [0, 0.496, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """
    table = subject.shared(Table)
    a, b, allowed = _candidates(table)
    if not len(a):
        return
    shapes, model, colliders = shapes_for(table, a, b), table.model, table.colliders
    most = 1 if len(a) > _LARGE_CROWD else _MOST_EACH
    deepest: dict[tuple[int, int], tuple[Touch, Collider, Collider]] = {}
    counts = [0] * (int(table.owner.max()) + 1)
    columns = (a, b, table.owner[a], table.owner[b], allowed)
    for row, other_row, owner, other_owner, depth in zip(*(each.tolist() for each in columns), strict=True):
        if counts[owner] >= most and counts[other_owner] >= most:
            continue
        one, other = colliders[row], colliders[other_row]
        touch = None if model.barrier(one, other) else shapes.touch(one, other)
        if touch and touch.depth > depth:
            pair = (min(owner, other_owner), max(owner, other_owner))
            if pair not in deepest:
                counts[owner] += 1
                counts[other_owner] += 1
            if pair not in deepest or touch.depth > deepest[pair][0].depth:
                deepest[pair] = (touch, one, other)
    for touch, one, other in deepest.values():
        is_free = model.type_of(other) in ("dynamic", "character") and other.owner not in table.held
        if is_free and dot(touch.normal, model.gravity) > 0:  # moving the upper one is the likelier remedy
            touch, one, other = touch._replace(normal=scaled(touch.normal, -1)), other, one
        yield _overlap(one, other, touch, model)


def _candidates(table: Table) -> tuple[Rows, Rows, Floats]:
    """Pairs whose first can move, and how deep each may overlap."""
    movers = table.of_type("dynamic", "character") & table.solid & ~table.on_bodies(table.held)
    # A thin wall is not a small shape.
    sizes = np.where(movers, table.thickness, table.breadth)
    allowances = np.where(sizes > 0, np.minimum(_DEEPEST, _SHARE_OF_SHAPE * sizes), _DEEPEST) * _ROUNDING
    a, b = near_pairs(table, movers, table.solid, allowances.min(initial=_DEEPEST))
    # Of two that move, the later was probably put on the earlier.
    a, b = np.where(movers[b], b, a), np.where(movers[b], a, b)
    collide = table.masks_agree(a, b) if len(a) else np.zeros(0, np.bool_)
    a, b = a[collide], b[collide]
    allowed = np.minimum(allowances[a], allowances[b])
    kept = deeper_than(table, a, b, allowed) if len(a) else a
    return a[kept], b[kept], allowed[kept]


def _overlap(one: Collider, other: Collider, touch: "Touch", model: Model) -> Finding:
    unit, body = model.unit, model.bodies[one.owner]
    hint = f'move "{body.id}" by {unit.vector_text(scaled(touch.normal, touch.depth))}'
    if isinstance(one.shape, Box) and any(
        abs(2 * touch.depth / half - 1) < 0.02 for half in one.shape.half_extents
    ):
        hint += ", or halve its halfExtents if they are full sizes"
    is_positioned = "position" in body.node.entity.components.get(TRANSFORM, ()) and not body.node.is_copy
    return finding(
        "initial-overlap",
        f'"{one.id}" starts {unit.length_text(touch.depth)} inside "{other.id}"',
        hint=hint,
        entity=one.id,
        related=(other.id,),
        pointer=body.node.pointer(TRANSFORM, "position") if is_positioned else one.pointer(),
    )
