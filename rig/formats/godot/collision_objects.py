"""The bodies of a scene with their colliders: collision objects, GridMaps and CSG trees."""

from rig.formats.godot.bodies import BodyTranslator
from rig.formats.godot.colliders import Colliders
from rig.formats.godot.csg import csg_colliders
from rig.formats.godot.entities import Entities
from rig.formats.godot.grid_maps import cell_shapes
from rig.formats.godot.mistakes import MISSING_SHAPE, SCALED_COLLISION, STATIC_ONLY_SHAPE
from rig.formats.godot.nodes import COLLISION_OBJECTS, SHAPE_NODES, UNKNOWN, SceneNode
from rig.formats.godot.project import Project, UnreadError
from rig.formats.godot.shapes import GodotShape, ShapeTranslator
from rig.formats.godot.transforms import is_uneven, scale_text
from rig.geometry.frames import UNSTRETCHED
from rig.model.components import BODY

_STATIC_ONLY = ("ConcavePolygonShape3D", "HeightMapShape3D", "WorldBoundaryShape3D")
_ROUND = ("sphere", "capsule", "cylinder")


class CollisionObjects:
    def __init__(self, project: Project, entities: Entities) -> None:
        self._project, self._entities = project, entities
        self._shapes, self._bodies = ShapeTranslator(project, entities), BodyTranslator(project, entities)
        self._colliders = Colliders(project)

    def put(self, node: SceneNode) -> None:
        """`node` has a `motion`."""
        if node.type in COLLISION_OBJECTS:
            self._put_body(node)
            return
        self._entities.of[node].put(BODY, {"bodyType": node.motion})
        if node.type == "GridMap":
            self._put_cells(node)
        else:
            self._put_csg(node)

    def finish(self) -> None:
        self._colliders.note_unread()

    def _put_body(self, node: SceneNode) -> None:
        entity, children = self._entities.of[node], node.children.values()
        shape_nodes = [child for child in children if child.type in SHAPE_NODES]
        if not shape_nodes and not any(child.type == UNKNOWN for child in children):
            message = f'{node.type} "{node.id}" has no shape, so it meets nothing'
            hint = "add a CollisionShape3D as a direct child"
            severity = "note" if node.get("script") else "warning"
            self._entities.report(MISSING_SHAPE, node, message, hint, severity=severity, variant="body")
        parts = [(child, shape) for child in shape_nodes for shape in self._put_shapes(child, node)]
        self._check_scale(node, [shape for _, shape in parts])
        if node.motion == "character" and parts:
            self._bodies.put_character(node, entity, parts)
        else:
            node.motion = "kinematic" if node.motion == "character" else node.motion
            self._bodies.put(node, entity)

    def _put_shapes(self, node: SceneNode, body: SceneNode) -> list[GodotShape]:
        if node.flag("disabled"):
            return []
        entity, name = self._entities.of[node], "shape" if node.type == "CollisionShape3D" else "polygon"
        try:
            shapes = self._shapes.of_node(node)
        except UnreadError as error:
            # Nothing is seen to touch a shape that is not there, so any body may depend on it.
            is_ray = "SeparationRay" in error.what
            entity.unread(error.what, "body" if is_ray else "world", error.hint, node.span_of(name))
            return []
        if not shapes:
            self._report_empty(node, body, name)
        self._check_scale(node, shapes)
        is_free, is_area = body.motion in ("dynamic", "character"), body.type == "Area3D"
        for number, shape in enumerate(shapes):
            part = self._entities.add(f"{node.id}:{number + 1}", node.span, node.id) if number else entity
            self._shapes.put(shape, part, is_solid=is_free or is_area)
            self._colliders.fill(part, body, self._entities.of[body])
            if is_free and shape.source.type in _STATIC_ONLY:
                self._report_static_only(node, body, shape)
            elif is_area and shape.kind == "concave":
                hint = "in Godot only its surface detects, and in rig its whole hull: use convex shapes"
                entity.unread("the concave shape of an Area3D", "body", hint, node.span_of(name))
        return shapes

    def _put_cells(self, node: SceneNode) -> None:
        entity = self._entities.of[node]
        try:
            for name, frame, shape in cell_shapes(node, self._shapes, self._project):
                cell = self._entities.add(f"{node.id}:{name}", node.span_of("data"), node.id, frame)
                self._shapes.put(shape, cell)
                self._colliders.fill(cell, node, entity)
        except UnreadError as error:
            entity.unread(error.what, "world", error.hint, node.span_of("mesh_library"))

    def _put_csg(self, top: SceneNode) -> None:
        for node, solid in csg_colliders(top, self._shapes, self._project):
            if (part := self._entities.of.get(node)) is None:
                continue
            if isinstance(solid, UnreadError):
                part.unread(solid.what, "world", solid.hint, node.span)
            else:
                self._shapes.put(solid, part)
                self._colliders.fill(part, top, self._entities.of[top])

    def _check_scale(self, node: SceneNode, shapes: list[GodotShape]) -> None:
        """Godot's editor always objects, but its engines go wrong only on round shapes."""
        stretch = node.local.stretch
        if stretch is UNSTRETCHED or stretch.is_flat or not is_uneven(stretch.magnitudes):
            return
        if ("uneven-scale", node.id) in self._entities.explained or not shapes:
            return
        message = (
            f'"{node.id}" is scaled unevenly, {scale_text(stretch.magnitudes)}, which Godot does not support'
        )
        hint = "keep its scale at 1, and change the size of the shape"
        severity = "warning" if any(shape.kind in _ROUND for shape in shapes) else "note"
        self._entities.report(SCALED_COLLISION, node, message, hint, "transform", severity=severity)
        self._entities.explained.add(("uneven-scale", node.id))

    def _report_empty(self, node: SceneNode, body: SceneNode, name: str) -> None:
        lacks = f"no {name}" if node.get(name) is None else f"an empty {name}"
        message = f'{node.type} "{node.id}" has {lacks}, so it meets nothing'
        severity = "note" if node.get("script") or body.get("script") else "warning"
        self._entities.report(
            MISSING_SHAPE, node, message, f"give it a {name}, or remove it", name, severity=severity
        )

    def _report_static_only(self, node: SceneNode, body: SceneNode, shape: GodotShape) -> None:
        message = f'{body.type} "{body.id}" has a {shape.source.type}, which is meant for static bodies'
        hint = "use primitive or convex shapes, or make it a StaticBody3D"
        self._entities.report(STATIC_ONLY_SHAPE, node, message, hint, "shape")
        self._entities.of[node].unread(f"the {shape.source.type}", "body", hint, node.span_of("shape"))
        self._entities.explained |= {("not-read", node.id), ("character-shape", body.id)}
