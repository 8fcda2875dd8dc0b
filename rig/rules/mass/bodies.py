"""Bodies as a whole: their shape, size and place."""

import math
from collections.abc import Iterator

import numpy as np

from rig.analysis.context import LintContext
from rig.geometry.vectors import length
from rig.model.model import Model
from rig.model.units import UNITS, Unit
from rig.rules.rule import Problem, about_part, position_pointer, rule
from rig.text import nearest

_SMALLEST, _LARGEST = 0.005, 100.0  # m
_FARTHEST = 2000.0  # m
_ROUNDING = 1e-6
_MOST_GUESSES = 100


@rule("body-without-collider", "warning")
def body_without_collider(context: LintContext) -> Iterator[Problem]:
    """A dynamic body has no solid collider.

    It falls through everything, and turns like a ball of 1 m unless it states its inertia. A collider
    belongs to the nearest body on or above its entity. Sensors do not count.

    Bad:
        crate: body: {}
        crate-shape: collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        crate: body: {}
        crate-shape: parent: crate, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """
    arrays = context.arrays
    has_solid = np.zeros(len(arrays.bodies) + 1, np.bool_)
    has_solid[arrays.body[arrays.solid]] = True
    awaiting = _awaiting_parts(context.model)
    for number in np.flatnonzero(~has_solid[:-1]).tolist():
        body = arrays.bodies[number]
        is_part = body.is_massless or body.id in context.model.weld_roots
        if body.type == "dynamic" and body.id not in awaiting and not is_part:
            has = "only sensors" if body.colliders else "no collider"
            message = f'dynamic body "{body.id}" has {has}, so nothing can stop it'
            hint = 'add a solid collider to it or to a child, or set "bodyType": "kinematic"'
            yield about_part(body, "", message, hint, related=body.colliders, variant=has)


def _awaiting_parts(model: Model) -> set[str | None]:
    """The bodies that a broken instance, or a part with a misspelt parent, was probably meant for."""
    broken = [model.nodes[id] for id in sorted(model.unresolved) if id in model.nodes]
    awaiting = {model.owners.get(node.id) for node in broken}
    lost = [node.parent for node in broken if node.parent is not None and node.parent not in model.nodes]
    bare = [id for id, body in model.bodies.items() if not body.colliders] if lost else []
    return awaiting.union(*(nearest(parent, bare[:_MOST_GUESSES]) for parent in lost[:_MOST_GUESSES]))


@rule("implausible-size", "warning")
def implausible_size(context: LintContext) -> Iterator[Problem]:
    """A moving body is under 5 mm or over 100 m across.

    Solvers are tuned for everyday sizes, and such a body is most often written in another unit than
    `document.defaultUnit` says. The size is that of all its solids together.

    Bad:
        crate: body: {}, collider: {kind: box, halfExtents: [250, 250, 250]}

    Good:
        document: defaultUnit: mm
        crate: body: {}, collider: {kind: box, halfExtents: [250, 250, 250]}
    """
    arrays, unit = context.arrays, context.unit
    sizes = (arrays.body_bounds[:, 1] - arrays.body_bounds[:, 0]).max(axis=1)
    odd = (sizes > 0) & ((sizes < _SMALLEST * (1 - _ROUNDING)) | (sizes > _LARGEST * (1 + _ROUNDING)))
    for number in np.flatnonzero(odd).tolist():
        body, size = arrays.bodies[number], float(sizes[number])
        if body.type != "static" and not (size < 1 and body.id in context.model.weld_roots):
            how = f"under {unit.length_text(_SMALLEST)}" if size < 1 else f"over {unit.length_text(_LARGEST)}"
            message = f'{body.type} body "{body.id}" is {unit.length_text(size)} across, {how}'
            variant = f"{'small' if size < 1 else 'large'} {body.type}"
            yield about_part(body, "", message, _unit_hint(size / unit.metres, unit), variant=variant)


def _unit_hint(number: float, unit: Unit) -> str:
    metric = [each for each in UNITS if each.name in ("m", "cm", "mm") and each != unit]
    likely = min(metric, key=lambda each: abs(math.log(number * each.metres)))
    if not _SMALLEST <= number * likely.metres <= _LARGEST:
        return "check its sizes, the scales above it and document.defaultUnit"
    return f'if the scene is in {likely.name}, write "document": {{"defaultUnit": "{likely.name}"}}'


@rule("far-from-origin", "warning")
def far_from_origin(context: LintContext) -> Iterator[Problem]:
    """A moving body starts over 2 km from the origin.

    Solvers keep positions in 32-bit floats, which lose small moves as the distance grows: slow bodies
    first drift off their course, then stop moving at all. Static scenery may be anywhere.

    Bad:
        ball: position: [5000, 0, 0], body: {}, collider: {kind: sphere, radius: 0.5}

    Good:
        hill: position: [5000, 0, 0], collider: {kind: sphere, radius: 50}
    """
    arrays, unit = context.arrays, context.unit
    for body in arrays.bodies:
        if math.hypot(*body.pose.position) > _FARTHEST and body.type != "static":
            yield Problem(
                f'"{body.id}" starts {unit.length_text(length(body.pose.position))} from the origin, '
                f"where 32-bit floats lose small moves",
                hint=f"keep what moves within {unit.length_text(_FARTHEST)}, or check document.defaultUnit",
                entity=body.id,
                pointer=position_pointer(body) or body.pointer(),
            )
