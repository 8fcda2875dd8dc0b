"""Meshes that face the wrong way."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from rig.analysis.arrays import ColliderArrays, Floats, Rows
from rig.analysis.context import LintContext
from rig.findings import Fix
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Concave
from rig.geometry.vectors import ZERO, as_vec3, conjugate, normalized, rotate, scaled
from rig.model.colliders import Collider
from rig.model.components import MESH
from rig.model.nodes import Node
from rig.rules.rule import Problem, about, rule, setting
from rig.rules.shapes.meshes import MeshUse, mesh_uses

#: A sheet faces down when its triangles do, on average, by this cosine.
_DOWNWARD = 0.5
_FLIP = "reverse the order of each triangle's corners: seen from outside they run counter-clockwise"


@rule("inverted-mesh", "warning")
def inverted_mesh(context: LintContext) -> Iterator[Problem]:
    """A collider's mesh is inside out, or is a floor that faces down.

    rig treats triangles as solid from both sides, but many hosts let bodies through from behind. A closed
    mesh may face inwards if it is a room round a moving body. An open one is reported only when a moving
    body is above it, with nothing in between. The unsafe fix flips the triangles.

    Bad:
        floor: collider: {kind: mesh}, mesh: {mode: triangles, positions: [-5, 0, -5, 5, 0, -5, 0, 0, 5]}
        ball: position: [0, 1, 0], body: {}, collider: {kind: sphere, radius: 0.5}

    Good:
        ceiling: collider: {kind: mesh}, mesh: {mode: triangles, positions: [-5, 0, -5, 5, 0, -5, 0, 0, 5]}
        ball: position: [0, -1, 0], body: {}, collider: {kind: sphere, radius: 0.5}
    """
    for use in context.shared(mesh_uses):
        faults = list(_faults(use, context.arrays))
        # Flipping a mesh that is right for one of its colliders would only move the fault.
        fix = _flip(use.holder, use.mesh) if len(faults) == len(use.colliders) else None
        path = next(
            (MESH, key) for key in ("indices", "loops", "positions") if use.holder.components[MESH].get(key)
        )
        for variant, message, ids in faults:
            related = tuple(id for id in ids if id != use.holder.id)
            yield about(use.holder, path, message, _FLIP, related=related, fix=fix, variant=variant)


def _faults(use: MeshUse, arrays: ColliderArrays) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    mesh, name = use.mesh, f'mesh "{use.holder.id}"'
    if mesh.is_closed and mesh.signed_volume < 0 and mesh.solid:
        for collider in use.colliders:
            if not (isinstance(collider.shape, Concave) and _holds_mover(collider, arrays)):
                yield "inside out", f"{name} is inside out: its triangles face inwards", (collider.id,)
        return
    up = normalized(scaled(arrays.model.gravity, -1))
    if up == ZERO:
        return
    for collider in use.colliders:
        if isinstance(collider.shape, Concave) and not collider.sensor:
            normals = collider.shape.mesh.area_normals
            lift = (normals @ rotate(conjugate(collider.pose.rotation), up)).sum()
            faces_down = lift < 0 and lift < -_DOWNWARD * np.linalg.norm(normals, axis=1).sum()
            if faces_down and (body := _mover_above(collider, arrays, np.array(up))):
                message = f'{name} faces down, so on one-sided hosts "{body}" falls through it'
                yield "faces down", message, (collider.id, body)


def _movers(collider: Collider, arrays: ColliderArrays) -> tuple[Rows, Floats, Floats]:
    """The moving solids that can meet `collider`, their centres, and its own bounds."""
    rows, row = arrays.moving, np.full(len(arrays.moving), arrays.row_of[collider.id])
    rows = rows[arrays.masks_agree(rows, row) & (arrays.owner[rows] != arrays.owner[row])]
    return rows, arrays.model.bounds[rows].mean(axis=1), arrays.model.bounds[arrays.row_of[collider.id]]


def _holds_mover(room: Collider, arrays: ColliderArrays) -> bool:
    _, centres, (low, high) = _movers(room, arrays)
    return bool(((centres > low) & (centres < high)).all(axis=1).any())


def _mover_above(sheet: Collider, arrays: ColliderArrays, up: Floats) -> str | None:
    rows, centres, (low, high) = _movers(sheet, arrays)
    axis = int(np.abs(up).argmax())
    sign, sideways = np.sign(up[axis]), np.arange(3) != axis
    over = ((centres >= low) & (centres <= high))[:, sideways].all(axis=1)
    over &= arrays.of_type("dynamic", "character")[rows]
    heights = sign * centres[:, axis]
    bottom, top = sorted((sign * low[axis], sign * high[axis]))
    candidates = np.flatnonzero(over & (heights > bottom))
    if not len(candidates):
        return None
    bounds, is_fixed = (
        arrays.model.bounds,
        arrays.solid & arrays.placed & arrays.of_type("static", "kinematic"),
    )
    is_fixed[arrays.row_of[sheet.id]] = False
    tops, bottoms = (sign * bounds[:, :, axis]).max(axis=1), (sign * bounds[:, :, axis]).min(axis=1)
    # The lowest few decide: any others lie on the same floors, or higher ones.
    for number in candidates[np.argsort(heights[candidates])][:16].tolist():
        centre, height = centres[number], heights[number]
        covers = ((bounds[:, 0] <= centre) & (centre <= bounds[:, 1]))[:, sideways].all(axis=1)
        is_shielded = (is_fixed & covers & (tops >= top) & (bottoms <= height)).any()
        if not is_shielded and (height > top or _is_under(sheet, centre, up)):
            return arrays.colliders[int(rows[number])].owner
    return None


def _is_under(sheet: Collider, point: Floats, up: Floats) -> bool:
    """Whether the sheet's vertex nearest to the vertical through `point` is below it: hills, not a vault."""
    if not isinstance(sheet.shape, Concave):
        return False
    offsets = sheet.shape.mesh.used_vertices - sheet.pose.local(as_vec3(point.tolist()))
    heights = offsets @ rotate(conjugate(sheet.pose.rotation), as_vec3(up.tolist()))
    return bool(heights[((offsets**2).sum(axis=1) - heights**2).argmin()] < 0)


def _flip(holder: Node, mesh: Mesh) -> Fix:
    fields = holder.components[MESH]
    if fields.get("loops") and not fields.get("indices"):
        loops, sizes = fields["loops"], fields["loopSizes"]
        ends = zip(accumulate(sizes), sizes, strict=True)
        flipped = [corner for end, size in ends for corner in loops[end - size : end][::-1]]
        return setting(holder, (MESH, "loops"), flipped, "flip the polygons")
    return setting(
        holder, (MESH, "indices"), mesh.triangles[:, [0, 2, 1]].ravel().tolist(), "flip the triangles"
    )
