"""The solid of one CSG node, with the facets that Godot gives it."""

import math

import numpy as np

from rig.formats.godot import meshes
from rig.formats.godot.nodes import SceneNode
from rig.formats.godot.paths import frames_along
from rig.formats.godot.project import Project, UnreadError
from rig.formats.godot.sections import RefusalError
from rig.formats.godot.shapes import GodotShape, box, mesh_shape, polygon_of
from rig.geometry.meshes import Mesh, Points

BAKE = 'select the top CSG node, choose "Bake Collision Shape" in the CSG menu, and use that shape'
_SQUARE = (0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0)
_DEPTH, _SPIN, _PATH = 0, 1, 2
_MOST_SIDES, _MOST_VERTICES = 256, 1_000_000


def solid_key(node: SceneNode) -> object:
    """The same for the instances of one node, unless its solid depends on another node."""
    if node.type == "CSGPolygon3D" and node.integer("mode", _DEPTH) == _PATH:
        return node, "solid"
    return node.type, *(stated for name, stated in node.properties.items() if name != "transform")


def own_solid(node: SceneNode, project: Project) -> list[GodotShape]:
    shape: GodotShape | None = None
    if node.type == "CSGBox3D":
        shape = box(node)
    elif node.type == "CSGCylinder3D":
        shape = mesh_shape("convex", node, _cylinder(node), "radius")
    elif node.type == "CSGSphere3D":
        shape = mesh_shape("convex", node, _sphere(node), "radius")
    elif node.type == "CSGTorus3D":
        shape = mesh_shape("concave", node, _torus(node), "outer_radius")
    elif node.type == "CSGPolygon3D":
        shape = _polygon(node, project)
    elif node.type == "CSGMesh3D" and (mesh := project.resource_of(node, "mesh")):
        if mesh.type != "BoxMesh":
            raise UnreadError("the mesh of a CSGMesh3D", BAKE)
        shape = box(mesh)
    elif node.type not in ("CSGCombiner3D", "CSGMesh3D"):
        raise UnreadError(f"a {node.type}", BAKE)
    return [shape] if shape else []


def _count(node: SceneNode, name: str, default: int, least: int = 3) -> int:
    count = node.integer(name, default)
    if count < least:
        raise RefusalError(node.span_of(name), f"{name} must be at least {least}")
    if count > _MOST_SIDES:
        raise UnreadError(f"a {node.type} with over {_MOST_SIDES} {name}", f"use fewer {name}")
    return count


def _profile(radii: Points, heights: Points) -> Points:
    return np.column_stack([radii, heights, np.zeros(len(radii))])


def _cylinder(node: SceneNode) -> Mesh:
    radius, half = node.number("radius", 0.5), node.number("height", 2.0) / 2
    radii = np.array([0, radius, 0 if node.flag("cone") else radius, 0])
    return meshes.spun(_profile(radii, np.array([-half, -half, half, half])), _count(node, "sides", 8))


def _sphere(node: SceneNode) -> Mesh:
    """Its first meridian lies along Z, and not along X as that of the other round solids does."""
    radius, angles = node.number("radius", 0.5), np.linspace(0, math.pi, _count(node, "rings", 6, 1) + 1)
    profile = _profile(radius * np.sin(angles), radius * np.cos(angles))
    mesh = meshes.spun(profile, _count(node, "radial_segments", 12))
    return Mesh(mesh.vertices[:, ::-1] * (-1, 1, 1), mesh.triangles)


def _torus(node: SceneNode) -> Mesh:
    inner, outer = sorted((node.number("inner_radius", 0.5), node.number("outer_radius", 1.0)))
    angles = np.linspace(0, 2 * math.pi, _count(node, "ring_sides", 6), endpoint=False)
    tube = (outer - inner) / 2
    profile = _profile(inner + tube + tube * np.cos(angles), tube * np.sin(angles))
    return meshes.spun(profile, _count(node, "sides", 8))


def _polygon(node: SceneNode, project: Project) -> GodotShape | None:
    polygon, mode = polygon_of(node, _SQUARE), node.integer("mode", _DEPTH)
    if polygon is None:
        return None
    if mode == _DEPTH:
        kind = "convex" if meshes.is_convex(polygon) else "concave"
        return mesh_shape(kind, node, meshes.extruded(polygon, 0.0, -node.number("depth", 1.0)), "polygon")
    if mode == _SPIN:
        mesh = meshes.spun(polygon, _count(node, "spin_sides", 8), node.number("spin_degrees", 360.0))
        return mesh_shape("concave", node, mesh, "polygon")
    path = node.find(node.text("path_node"))
    curve = project.resource_of(path, "curve") if path and path.type == "Path3D" else None
    frames = frames_along(node, path, curve) if path and curve else []
    if len(frames) * len(polygon) > _MOST_VERTICES:
        raise UnreadError(f"a CSGPolygon3D of over {_MOST_VERTICES:,} vertices", "raise path_interval")
    if not frames:
        return None
    return mesh_shape(
        "concave", node, meshes.laid_along(polygon, frames, node.flag("path_joined")), "polygon"
    )
