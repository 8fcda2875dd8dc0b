"""Rotations, scales and the scene's unit."""

import math
from collections.abc import Iterator

from rig.analysis.context import LintContext
from rig.findings import Fix
from rig.geometry.frames import UNSTRETCHED
from rig.geometry.shapes import Capsule, Cylinder, MeshShape, Sphere
from rig.geometry.vectors import NO_ROTATION, Vec3, unit_quat
from rig.model.colliders import Collider
from rig.model.components import CHARACTER, PHYSICAL, TRANSFORM
from rig.model.graph import Ancestry
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.transforms import is_unit_quaternion
from rig.model.units import UNITS, unit_named
from rig.rules.rule import Problem, about, rule, setting
from rig.text import listed, number_text, rounded, suggestion

#: Exporters leave scales this far from even.
_EVEN_WITHIN = 1.01


@rule("non-unit-quaternion", "error")
def non_unit_quaternion(context: LintContext) -> Iterator[Problem]:
    """A rotation is not a unit quaternion.

    A rotation is `[x, y, z, w]` with a length of 1, give or take 0.01. Other lengths scale or skew the
    entity on some hosts. They often come from angles written in place of a quaternion. The unsafe fix
    scales the quaternion to length 1.

    Bad:
        door: rotation: [0, 1, 0, 1]

    Good:
        door: rotation: [0, 0.707, 0, 0.707]
    """
    for component in (TRANSFORM, "rig.anim.bind"):
        for entity in context.stating(component, "rotation"):
            rotation = entity.components[component]["rotation"]
            if is_unit_quaternion(rotation):
                continue
            size, path = math.hypot(*rotation), (component, "rotation")
            unit = [rounded(round(value, 7)) for value in unit_quat(rotation)]
            hint = (
                f"the same turn at length 1 is {unit}"
                if size
                else f"no turn is {list(map(int, NO_ROTATION))}"
            )
            fix: Fix | None = setting(entity, path, unit, "scale the rotation to length 1")
            if max(map(abs, rotation)) > 2:
                hint, fix = "for a turn of a about a unit axis, write axis × sin(a/2), then cos(a/2)", None
            message = f'the rotation of "{entity.id}" has length {number_text(size)}, not 1'
            yield about(entity, path, message, hint, fix=fix)


def _scale(node: Node) -> Vec3:
    scale: Vec3 = node.components.get(TRANSFORM, {}).get("scale", (1, 1, 1))
    return scale


def _scale_text(node: Node) -> str:
    return "[" + ", ".join(map(number_text, _scale(node))) + "]"


@rule("zero-scale", "error")
def zero_scale(context: LintContext) -> Iterator[Problem]:
    """A scale of 0 flattens a collider, a body or a character.

    The scale may be on the entity or above it. A flattened shape has no volume and no inertia. Entities
    without physics may have any scale.

    Bad:
        floor: scale: [10, 0, 10], collider: {kind: box, halfExtents: [1, 1, 1]}

    Good:
        floor: scale: [10, 0.1, 10], collider: {kind: box, halfExtents: [1, 1, 1]}
    """
    if not any(0 in entity.components[TRANSFORM]["scale"] for entity in context.stating(TRANSFORM, "scale")):
        return
    nodes = context.nodes
    zeros = Ancestry(nodes, lambda node: 0 in _scale(node))
    flattened: dict[int, tuple[Node, list[str]]] = {}
    for id, node in nodes.items():
        if not node.components.keys().isdisjoint(PHYSICAL) and (cause := zeros.nearest(id)):
            flattened.setdefault(cause.entity.number, (cause, []))[1].append(id)
    for cause, ids in flattened.values():
        below = tuple(id for id in ids if id != cause.id)
        what = "its shape" if cause.id in ids else f'"{ids[0]}" below it'
        message = f'"{cause.id}" has the scale {_scale_text(cause)}, which flattens {what}'
        hint = "give every axis a scale other than 0"
        yield about(
            cause,
            (TRANSFORM, "scale"),
            message,
            hint,
            related=below,
            variant="own" if cause.id in ids else "below",
        )


def _differ(*sizes: float) -> bool:
    return max(map(abs, sizes)) > _EVEN_WITHIN * min(map(abs, sizes))


def _stretched_colliders(context: LintContext) -> list[Collider]:
    if context.stated_fields(TRANSFORM).isdisjoint(("scale", "shear")):
        return []
    model = context.model
    return [each for each in model.colliders.values() if model.frames[each.id].stretch is not UNSTRETCHED]


@rule("uneven-scale", "warning")
def uneven_scale(context: LintContext) -> Iterator[Problem]:
    """A round shape is scaled unevenly, but stays round.

    A sphere takes the largest of its three scales. The radius of a capsule or a cylinder takes the larger
    of X and Z, and a capsule is never shorter than it is wide. The collider then differs from what is
    drawn, and from what other hosts make of it. The finding points at the scale that causes it.

    Bad:
        shelf: scale: [3, 1, 1]
        ball: parent: shelf, collider: {kind: sphere, radius: 0.5}

    Good:
        post: scale: [1, 3, 1], collider: {kind: capsule, radius: 0.2, height: 1}
    """
    model = context.model
    sideways = Ancestry(model.nodes, lambda node: _differ(_scale(node)[0], _scale(node)[2]))
    any_way = Ancestry(
        model.nodes,
        lambda node: _differ(*_scale(node)) or any(node.components.get(TRANSFORM, {}).get("shear", ())),
    )
    for collider in context.shared(_stretched_colliders):
        if not (outcome := _rounded_off(collider, model)):
            continue
        kind, result = outcome
        cause = None if isinstance(collider.shape, Sphere) else sideways.nearest(collider.id)
        cause = cause or any_way.nearest(collider.id) or collider.node
        scale = " × ".join(map(number_text, model.frames[collider.id].stretch.magnitudes))
        through = "" if cause.id == collider.id else f' through "{cause.id}"'
        yield Problem(
            f'{collider.shape.kind} "{collider.id}" is scaled {scale}{through}, but {result}',
            hint="scale it evenly and set its size in its own fields, or use a mesh collider",
            entity=collider.id,
            related=(cause.id,) if through else (),
            pointer=_cause_pointer(cause, "scale" if _differ(*_scale(cause)) else "shear", collider),
            variant=f"{collider.shape.kind} {kind} {'inherited' if through else 'own'}",
        )


def _rounded_off(collider: Collider, model: Model) -> tuple[str, str] | None:
    """In a word and in full, what becomes of a shape that cannot follow its scale."""
    shape, unit = collider.shape, model.unit
    if not isinstance(shape, Sphere | Capsule | Cylinder):
        return None
    x, y, z = model.frames[collider.id].stretch.magnitudes
    if _differ(x, z) or (isinstance(shape, Sphere) and _differ(x, y, z)):
        return "round", f"stays round, with a radius of {unit.length_text(shape.radius)}"
    stated = collider.stated or collider.node.components.get(CHARACTER, {})
    if isinstance(shape, Capsule) and _differ(shape.height, stated["height"] * unit.metres * y):
        return "tall", f"stays as tall as it is wide, {unit.length_text(shape.height)}"
    return None


def _cause_pointer(cause: Node, field: str, collider: Collider) -> str:
    stated = field in cause.entity.components.get(TRANSFORM, ())
    return cause.pointer(TRANSFORM, field) if stated else collider.pointer()


@rule("mirrored-mesh", "note")
def mirrored_mesh(context: LintContext) -> Iterator[Problem]:
    """A negative scale mirrors a mesh collider.

    rig restores the winding of the triangles. Hosts that do not will see the mesh inside out, and some
    refuse negative scales on colliders altogether.

    Bad:
        ramp: scale: [-1, 1, 1], collider: {kind: mesh},
            mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 4, 4, 1, 0]}

    Good:
        ramp: scale: [-1, 1, -1], collider: {kind: mesh},
            mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 4, 4, 1, 0]}
    """
    model = context.model
    mirrors = Ancestry(model.nodes, lambda node: math.prod(_scale(node)) < 0)
    for collider in context.shared(_stretched_colliders):
        is_mesh = isinstance(collider.shape, MeshShape) and collider.stated.get("kind") == "mesh"
        if is_mesh and model.frames[collider.id].stretch.is_mirrored:
            cause = mirrors.nearest(collider.id) or collider.node
            through = "" if cause.id == collider.id else f' of "{cause.id}"'
            yield Problem(
                f'the mesh of "{collider.id}" is mirrored by the scale {_scale_text(cause)}{through}',
                hint="to be safe on every host, mirror the mesh's vertices and keep the scale positive",
                entity=collider.id,
                related=(cause.id,) if through else (),
                pointer=_cause_pointer(cause, "scale", collider),
                variant="inherited" if through else "own",
            )


@rule("unknown-unit", "warning")
def unknown_unit(context: LintContext) -> Iterator[Problem]:
    """A scene with physics has a `defaultUnit` that is not a known length.

    The units are m, cm, mm, km, in and ft, in any letter case or spelt out. Any other is read as metres,
    which decides how fast things seem to fall.

    Bad:
        document: defaultUnit: px
        floor: collider: {kind: box, halfExtents: [400, 10, 400]}

    Good:
        document: defaultUnit: Centimetres
        floor: collider: {kind: box, halfExtents: [400, 10, 400]}
    """
    header = context.document.value.get("document") if isinstance(context.document.value, dict) else None
    name = header.get("defaultUnit") if isinstance(header, dict) else None
    if isinstance(name, str) and unit_named(name) is None and any(map(context.authored, PHYSICAL)):
        spelt_out = ("metres", "centimetres", "millimetres", "kilometres", "inches")
        hint = suggestion(name, spelt_out, f"use {listed((unit.name for unit in UNITS), 'or')}")
        message = f'the unit "{name}" is not a known length, so it is read as metres'
        yield Problem(message, hint=hint, pointer="/document/defaultUnit")
