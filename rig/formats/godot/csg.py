"""The colliders of a tree of CSG nodes with `use_collision`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rig.formats.godot.csg_solids import BAKE, own_solid, solid_key
from rig.formats.godot.nodes import SceneNode
from rig.formats.godot.project import Project, UnreadError
from rig.formats.godot.shapes import GodotShape, ShapeTranslator, mesh_shape
from rig.geometry.meshes import Mesh
from rig.geometry.tessellation import box_mesh
from rig.geometry.vectors import as_vec3

_UNION, _INTERSECTION = 0, 1
_FLIPPED = "flip_faces in a tree of CSG nodes"


def is_csg_top(node: SceneNode) -> bool:
    """Only the top node of a CSG tree says whether the tree collides."""
    return node.is_csg and not (node.parent and node.parent.is_csg) and node.flag("use_collision")


def csg_colliders(
    top: SceneNode, shapes: ShapeTranslator, project: Project
) -> Iterator[tuple[SceneNode, GodotShape | UnreadError]]:
    """Each node's solid, or why it is left out.

    Solids that are only added stay apart, under their own names. A node that is cut becomes one mesh with its
    children up to the last that cuts it.
    """
    waiting = [top]
    while waiting:
        node = waiting.pop()
        parts = _parts(node)
        cuts = (number for number, part in enumerate(parts, 1) if part.integer("operation", _UNION) != _UNION)
        count = max(cuts, default=0)
        waiting += parts[count:]
        try:
            if node.flag("flip_faces") and node is top and not parts:
                solids = shapes.shared((solid_key(node), "flipped"), partial(_flipped, node, project))
            elif node.flag("flip_faces"):
                raise UnreadError(_FLIPPED, BAKE)
            elif count:
                solids = _cut_solid(node, parts[:count], shapes, project)
            else:
                solids = shapes.shared(solid_key(node), partial(own_solid, node, project))
        except UnreadError as error:
            yield node, error
        else:
            yield from ((node, solid) for solid in solids)


def _parts(node: SceneNode) -> list[SceneNode]:
    return [child for child in node.children.values() if child.is_csg and child.flag("visible", True)]


def _flipped(node: SceneNode, project: Project) -> list[GodotShape]:
    """A room: it keeps things in, and lets them in from outside."""
    rooms = (Mesh(mesh.vertices, mesh.triangles[:, ::-1]) for mesh in map(_mesh_of, own_solid(node, project)))
    return [GodotShape("concave", node, {}, room, node.span_of("flip_faces"), True) for room in rooms]


def _cut_solid(
    top: SceneNode, parts: list[SceneNode], shapes: ShapeTranslator, project: Project
) -> list[GodotShape]:
    members = [(top, parts)]
    for _, children in members:
        members += [(child, _parts(child)) for child in children]

    key = tuple((solid_key(node), len(own), node is top or node.local) for node, own in members)
    return shapes.shared(key, partial(_combined, members, shapes, project))


def _combined(
    members: list[tuple[SceneNode, list[SceneNode]]], shapes: ShapeTranslator, project: Project
) -> list[GodotShape]:
    """`members` are nodes with their parts, parents first. Godot cuts its solids with the same library."""
    from manifold3d import Manifold, ManifoldError, Mesh64

    top, solids = members[0][0], {}
    try:
        for node, parts in reversed(members):
            own = shapes.shared(solid_key(node), partial(own_solid, node, project))
            solids[node] = Manifold(Mesh64(*_arrays(_mesh_of(own[0])))) if own else Manifold()
            for part in parts:
                solids[node] = _applied(solids[node], solids.pop(part), part)
        result = solids[top].to_mesh64()
    except ManifoldError as error:
        raise UnreadError("a CSG operation on a solid that is not closed", BAKE) from error
    mesh = Mesh(np.array(result.vert_properties), np.array(result.tri_verts, dtype=np.int64))
    shape = mesh_shape("concave", top, mesh, "")
    return [shape] if shape else []


def _mesh_of(shape: GodotShape) -> Mesh:
    return shape.mesh or box_mesh(as_vec3(map(abs, shape.sizes["halfExtents"][0])))


def _arrays(mesh: Mesh) -> tuple[Any, Any]:
    return np.array(mesh.vertices, order="C"), np.array(mesh.triangles, dtype=np.uint64, order="C")


def _applied(solid: Any, other: Any, node: SceneNode) -> Any:
    """`other` is the solid of `node`, in that node's own frame."""
    origin, *axes = (np.array(node.local.apply(as_vec3(point))) for point in np.eye(4, 3, -1).tolist())
    other = other.transform(np.column_stack([*(axis - origin for axis in axes), origin]))
    operation = node.integer("operation", _UNION)
    if operation == _UNION:
        return solid + other
    return solid ^ other if operation == _INTERSECTION else solid - other
