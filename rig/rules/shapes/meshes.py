"""Meshes, and the hulls that stand in for them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rig.analysis.context import LintContext
from rig.findings import Fix
from rig.geometry.hulls import MAX_HULL_VERTICES
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Concave, Convex
from rig.model.colliders import Collider
from rig.model.components import CAD_SOLIDS, COLLIDER, MESH, SHAPE
from rig.model.nodes import Node
from rig.rules.rule import FieldPath, Problem, about, about_part, rule, setting
from rig.text import number_text

_GEOMETRY = ("mode", "positions", "indices", "loops", "loopSizes")
_MOST_HULL_GROWTH = 1.5
#: A triangle lower than this fraction of its longest edge has no normal in 32-bit floats.
_SLIVER = 1e-7


class MeshUse(NamedTuple):
    holder: Node  # the entity with the mesh
    mesh: Mesh  # unscaled
    colliders: list[Collider]


def mesh_uses(context: LintContext) -> list[MeshUse]:
    """Each mesh that built colliders take their shape from."""
    if not context.authored(MESH):
        return []
    shapes = context.at_load.context.shapes
    users: dict[int, list[Collider]] = defaultdict(list)
    holders = {}
    for collider in context.model.colliders.values():
        holder = shapes.geometry_of(collider.node) if collider.stated.get("kind") == "mesh" else None
        if holder and holder.components.keys().isdisjoint(CAD_SOLIDS):
            holders[holder.entity.number] = context.nodes[holder.entity.id]
            users[holder.entity.number].append(collider)
    meshes = {number: shapes.mesh_of(holder) for number, holder in holders.items()}
    return [MeshUse(holders[number], mesh, users[number]) for number, mesh in meshes.items() if mesh]


@rule("invalid-mesh", "error")
def invalid_mesh(context: LintContext) -> Iterator[Problem]:
    """The arrays of a mesh do not fit together, or a collider's mesh has no triangles.

    `positions` holds three numbers for each vertex, `indices` three vertex numbers for each triangle,
    counted from 0, and `loopSizes` adds up to the length of `loops`. `normals` holds three numbers and
    `texcoords` two for each vertex, or for each corner.

    Bad:
        floor: mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 1, 1, 0, 0], indices: [1, 2, 3]}

    Good:
        floor: mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 1, 1, 0, 0], indices: [0, 1, 2]}
    """
    reader, empty = context.at_load.context.shapes.meshes, set()
    for entity in context.authored(MESH):
        if any(entity.is_damaged(MESH, name) for name in _GEOMETRY):
            continue
        fields = entity.components[MESH]
        read = reader.read(fields)
        if not isinstance(read, Mesh):
            for fault in read:
                message, path = f'mesh "{entity.id}" {fault.problem}', (MESH, *fault.path)
                yield about(entity, path, message, fault.remedy, count=fault.repeats, variant=fault.variant)
            continue
        if not len(read.triangles) and entity.components.keys().isdisjoint(CAD_SOLIDS):
            empty.add(entity.id)
        counts = (0, len(read.vertices), len(fields.get("indices", ())), len(fields.get("loops", ())))
        for name, width in (("normals", 3), ("texcoords", 2)):
            if len(fields.get(name, ())) / width not in counts:
                message = (
                    f'mesh "{entity.id}" has {len(fields[name])} numbers in {name} for {counts[1]} vertices'
                )
                hint = f"give {width} for each vertex, {width * counts[1]} in all, or leave {name} out"
                yield about(entity, (MESH, name), message, hint, variant=name)
    if not empty:
        return
    for entity in context.authored(COLLIDER):
        fields = entity.components[COLLIDER]
        holder = entity.id if fields.get("mesh") is None else fields["mesh"]
        if fields.get("kind") == "mesh" and holder in empty:
            message = f'mesh "{holder}" has no triangles, so collider "{entity.id}" has no shape'
            hint = 'a collider needs a mesh with the mode "triangles" and at least one of them'
            related = () if holder == entity.id else (entity.id,)
            yield about(context.nodes[holder], (MESH,), message, hint, related=related, variant="empty")


@rule("degenerate-triangles", "warning")
def degenerate_triangles(context: LintContext) -> Iterator[Problem]:
    """A collider's mesh has triangles without area.

    Such a triangle has no normal, so a contact with it may push in any direction, and some hosts refuse
    the whole mesh. The unsafe fix takes them out of `indices`.

    Bad:
        floor: collider: {kind: mesh},
            mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 4, 4, 0, 0], indices: [0, 1, 2, 0, 0, 1]}

    Good:
        floor: collider: {kind: mesh},
            mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 4, 4, 0, 0], indices: [0, 1, 2]}
    """
    for holder, mesh, colliders in context.shared(mesh_uses):
        areas = np.einsum("ij,ij->i", mesh.area_normals, mesh.area_normals) ** 0.5
        small = np.flatnonzero(areas <= 3 * _SLIVER * mesh.size**2)
        corners = mesh.vertices[mesh.triangles[small]]
        longest = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(axis=2).max(axis=1, initial=0)
        empty = small[areas[small] <= _SLIVER * longest]
        if not len(empty):
            continue
        fields, fix = holder.components[MESH], None
        path: FieldPath = (MESH, "loops" if fields.get("loops") else "positions")
        if fields.get("indices"):
            path = (MESH, "indices", 3 * int(empty[0]))
            if len(empty) < len(areas) and not (fields.get("faceColors") or fields.get("facePalette")):
                kept = np.delete(mesh.triangles, empty, axis=0).ravel().tolist()
                fix = setting(holder, path[:2], kept, "remove the triangles without area")
        message = f'mesh "{holder.id}" has triangles without area: {len(empty):,} of {len(areas):,}'
        hint = "remove them, or merge the vertices that coincide"
        related = tuple(collider.id for collider in colliders if collider.id != holder.id)
        yield about(holder, path, message, hint, count=len(empty), related=related, fix=fix)


def _asked_shape(collider: Collider) -> str:
    asked: str = collider.node.components.get(SHAPE, {}).get("type", "auto")
    return asked


def _shape_fix(collider: Collider, type: str) -> Fix:
    return setting(collider.node, (SHAPE,), {"type": type}, f'set the shape to "{type}"')


def _uses_as(context: LintContext, kind: type) -> Iterator[tuple[MeshUse, Collider]]:
    uses = context.shared(mesh_uses)
    return ((use, collider) for use in uses for collider in use.colliders if isinstance(collider.shape, kind))


@rule("misused-concave", "error")
def misused_concave(context: LintContext) -> Iterator[Problem]:
    """A dynamic body or a sensor asks for a concave shape.

    A concave shape is only its triangles. It has no inside, so it gives a body no mass and a sensor
    nothing to contain. `decompose` keeps the hollows with several hulls, and is the unsafe fix.

    Bad:
        rock: body: {}, collider: {kind: mesh}, shape: {type: concave}, mesh: {mode: triangles,
            positions: [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], indices: [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]}

    Good:
        rock: body: {bodyType: kinematic}, collider: {kind: mesh}, shape: {type: concave},
            mesh: {mode: triangles,
            positions: [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1], indices: [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]}
    """
    for use, collider in _uses_as(context, Concave):
        is_dynamic = context.model.type_of(collider) == "dynamic"
        if _asked_shape(collider) == "concave" and (collider.sensor or is_dynamic):
            role = "a sensor" if collider.sensor else "on a dynamic body"
            message = f'"{collider.id}" asks for a concave shape, which has no inside, but it is {role}'
            hint = 'use "decompose" to keep its hollows, or "convex" for its hull'
            fix = _shape_fix(collider, "decompose") if use.mesh.hull else None
            yield about(collider.node, (SHAPE, "type"), message, hint, fix=fix, variant=role)


@rule("flat-hull", "error")
def flat_hull(context: LintContext) -> Iterator[Problem]:
    """A solid mesh on a dynamic body is flat.

    A moving mesh collides as its convex hull, and a flat mesh has none: no volume, no mass, no inertia.
    Static meshes and sensors may be flat.

    Bad:
        leaf: body: {}, collider: {kind: mesh},
            mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 1, 1, 0, 0]}

    Good:
        leaf: collider: {kind: mesh}, mesh: {mode: triangles, positions: [0, 0, 0, 0, 0, 1, 1, 0, 0]}
    """
    for use, collider in _uses_as(context, Concave):
        is_dynamic = context.model.type_of(collider) == "dynamic"
        if is_dynamic and not collider.sensor and _asked_shape(collider) != "concave":
            message = (
                f'the mesh of "{collider.id}" is flat, so it has no hull for a dynamic body to collide with'
            )
            yield _of_hull(use, collider, message, "give the mesh some thickness, or use a thin box")


@rule("hull-fills-cavity", "warning")
def hull_fills_cavity(context: LintContext) -> Iterator[Problem]:
    """A mesh collides as a hull that has over 1.5 times its volume.

    A mesh that moves or senses becomes its convex hull, which closes cups, doorways and the space under a
    table. `x.rigsim.shape` with the type `decompose` keeps them open, and is the unsafe fix. Only closed
    meshes have a volume to compare.

    Bad:
        dart: body: {}, collider: {kind: mesh}, mesh: {mode: triangles,
            positions: [0, 0, 0, 1, 0, 0, 0, 0, 1, 0.3, 1, 0.3, 0.3, 0.8, 0.3],
            indices: [0, 2, 3, 2, 1, 3, 1, 0, 3, 2, 0, 4, 1, 2, 4, 0, 1, 4]}

    Good:
        dart: body: {}, collider: {kind: mesh}, mesh: {mode: triangles,
            positions: [0, 0, 0, 1, 0, 0, 0, 0, 1, 0.3, 1, 0.3, 0.3, 0.2, 0.3],
            indices: [0, 2, 3, 2, 1, 3, 1, 0, 3, 2, 0, 4, 1, 2, 4, 0, 1, 4]}
    """
    for use, collider in _uses_as(context, Convex):
        solid, hull = use.mesh.solid, use.mesh.hull
        if solid and hull and (growth := hull.signed_volume / solid.volume) > _MOST_HULL_GROWTH:
            message = (
                f'"{collider.id}" collides as its convex hull, which fills its hollows: '
                f"{number_text(round(growth, 2))} times the mesh's volume"
            )
            hint = (
                f'keep them open with "{SHAPE}": {{"type": "decompose"}}, or build it from several colliders'
            )
            yield _of_hull(use, collider, message, hint, _shape_fix(collider, "decompose"))


@rule("complex-hull", "warning")
def complex_hull(context: LintContext) -> Iterator[Problem]:
    """The convex hull of a mesh has over 255 vertices.

    Several hosts cap a hull at about that size and simplify or refuse a larger one, and it is slow on all
    of them. It is usually the drawn mesh, used where a coarse one or a primitive would do.
    """
    for use, collider in _uses_as(context, Convex):
        if use.mesh.hull and (count := len(use.mesh.hull.vertices)) > MAX_HULL_VERTICES:
            message = f'the hull of "{collider.id}" has {count:,} vertices, more than {MAX_HULL_VERTICES}'
            hint = 'name a coarser mesh in the collider\'s "mesh", or use a sphere, a box or a capsule'
            yield _of_hull(use, collider, message, hint)


def _of_hull(use: MeshUse, collider: Collider, message: str, hint: str, fix: Fix | None = None) -> Problem:
    related = () if use.holder.entity is collider.node.entity else (use.holder.id,)
    return about_part(collider, "mesh" if related else "kind", message, hint, related=related, fix=fix)
