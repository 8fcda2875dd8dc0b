"""Writes a model as glTF with the OMI physics extensions.

The layout is what Godot reads: no node is scaled, each shape is on its body's node or a direct child
of it, and a capsule has one `radius` and a `height` from end to end.
"""

import json
from collections import defaultdict
from typing import Any

from rig.formats.fields import hulls_of
from rig.formats.gltf import omi
from rig.formats.gltf.omi_fields import (
    body_extras,
    filter_of,
    joint_extras,
    joint_settings,
    material_of,
    motion_of,
)
from rig.formats.gltf.writer import GltfWriter
from rig.formats.naming import Losses
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, Decomposed, Shape, Sphere
from rig.geometry.tessellation import triangles_of
from rig.geometry.vectors import IDENTITY, Pose, length, normalized, scaled
from rig.model import components as keys
from rig.model.actuators import Actuator
from rig.model.colliders import ALL_LAYERS, Collider
from rig.model.hosts import REFERENCE
from rig.model.joints import Joint
from rig.model.model import Model

_COLOURS = {"static": (0.62, 0.64, 0.68), "dynamic": (0.93, 0.55, 0.2), "kinematic": (0.25, 0.55, 0.9)}
_ONLY_RIG = "glTF has no field for {}: rig import restores it from extras, and other hosts ignore it"
_WRITTEN = {
    keys.WORLD,
    keys.COLLIDER,
    keys.BODY,
    keys.JOINT,
    keys.ACTUATOR,
    keys.ARTICULATION,
    keys.CHARACTER,
}
_DROPPED_FAMILIES = ("rig.sim.", "rig.anim.", "rig.sensor.", "rig.ai.", "rig.play.")
_DROPPED = (keys.ACTIONS, keys.EXPECT, keys.STATE)


def gltf_of(model: Model, losses: Losses) -> GltfWriter:
    return _Exporter(model, losses).writer


class _Exporter:
    def __init__(self, model: Model, losses: Losses) -> None:
        self._model, self._losses = model, losses
        self.writer = GltfWriter()
        self._nodes: dict[str, int] = {}  # of each body, and of each collider on no body
        self._tables: dict[str, dict[str, int]] = {}
        self._shapes: dict[Shape, list[int]] = {}
        self._looks: dict[tuple[Shape, str], int] = {}
        self._paints: dict[str, int] = {}
        self._has_filters = any(each.layer or each.mask != ALL_LAYERS for each in model.colliders.values())
        self._articulations = {each.root: each for each in model.articulations.values()}
        for id in model.nodes:
            if id in model.bodies:
                self._body_node(id)
            if id in model.colliders:
                self._add_collider(model.colliders[id])
        actuators = defaultdict(list)
        for actuator in model.actuators.values():
            actuators[actuator.joint].append(actuator)
        for joint in model.joints.values():
            self._add_joint(joint, actuators[joint.id])
        self._add_world()
        self._note_dropped()

    def _body_node(self, id: str) -> int:
        """Adds the body if it is new, after the bodies that carry it."""
        chain: list[tuple[str, str | None]] = []
        above: str | None = id
        while above is not None and above not in self._nodes:
            body = self._model.bodies[above]
            above = body.carrier if body.type == "kinematic" else None
            chain.append((body.id, above))
        for each, carrier in reversed(chain):
            self._add_body(each, carrier)
        return self._nodes[id]

    def _add_body(self, id: str, carrier: str | None) -> None:
        model, body = self._model, self._model.bodies[id]
        self._nodes[id] = node = self._add_node(id, body.pose, carrier)
        self.writer.extension(omi.BODY, self.writer.node(node))["motion"] = motion_of(body, model)
        self._keep(id, node, body_extras(body, self._articulations.get(id)))
        if body.type == "character":
            self._losses.add(id, "the character became a kinematic body, which neither walks nor falls")

    def _add_collider(self, collider: Collider) -> None:
        body = None if collider.body is None else self._model.bodies[collider.body]
        own = None if body is None else self._body_node(body.id)
        for number, shape in enumerate(self._shape_numbers(collider)):
            if body and own is not None and (body.id, body.pose, number) == (collider.id, collider.pose, 0):
                node = own
            else:
                name = f"{collider.id}_hull{number + 1}" if number else collider.id
                node = self._add_node(name, collider.pose, collider.body)
            self._nodes.setdefault(collider.owner, node)
            self._describe(collider, node, shape)
            if not number and not collider.sensor:
                self.writer.add_node(f"{collider.id}_mesh", parent=node, mesh=self._look(collider))

    def _describe(self, collider: Collider, node: int, shape: int) -> None:
        fields = {"shape": shape}
        if not collider.sensor:
            fields["physicsMaterial"] = self._listed(omi.BODY, "physicsMaterials", material_of(collider))
        if self._has_filters:
            fields["collisionFilter"] = self._listed(omi.BODY, "collisionFilters", filter_of(collider))
        role = "trigger" if collider.sensor else "collider"
        self.writer.extension(omi.BODY, self.writer.node(node))[role] = fields
        if (threshold := collider.surface.bounce_threshold) is not None:
            self._keep(collider.id, node, {"restitutionThreshold": threshold})
        if collider.surface.material:
            self._losses.add(
                collider.id, "the material became plain values, without its id and impact profile"
            )

    def _shape_numbers(self, collider: Collider) -> list[int]:
        shape = collider.shape
        if shape not in self._shapes:
            parts = (
                [Convex(hull) for hull in hulls_of(shape.mesh)] if isinstance(shape, Decomposed) else [shape]
            )
            self._shapes[shape] = [self._listed(omi.SHAPE, "shapes", self._shape(part)) for part in parts]
        if isinstance(shape, Decomposed):
            self._losses.add(collider.id, "the decomposed mesh became one collider for each of its hulls")
        return self._shapes[shape]

    def _shape(self, shape: Shape) -> dict[str, Any]:
        match shape:
            case Sphere(radius):
                return {"type": "sphere", "sphere": {"radius": radius}}
            case Box(half_extents):
                return {"type": "box", "box": {"size": scaled(half_extents, 2)}}
            case Capsule(radius, height) | Cylinder(radius, height):
                return {"type": shape.kind, shape.kind: {"radius": radius, "height": height}}
        kind = "trimesh" if isinstance(shape, Concave) else "convex"
        return {"type": kind, kind: {"mesh": self.writer.add_mesh(shape.mesh, normals=False)}}

    def _look(self, collider: Collider) -> int:
        """A visible mesh, so that the file shows something in any viewer."""
        kind = self._model.type_of(collider).replace("character", "kinematic")
        if kind not in self._paints:
            self._paints[kind] = self.writer.add_material(kind, _COLOURS[kind])
        if (key := (collider.shape, kind)) not in self._looks:
            self._looks[key] = self.writer.add_mesh(triangles_of(collider.shape), self._paints[kind])
        return self._looks[key]

    def _add_joint(self, joint: Joint, actuators: list[Actuator]) -> None:
        """The joint's node goes on `b`, because glTF measures the connected node from it."""
        connected, node = (
            self.writer.add_node(name, frame, parent=None if owner is None else self._nodes[owner])
            for name, frame, owner in (
                (f"{joint.id}_end", joint.frame_a, joint.a),
                (joint.id, joint.frame_b, joint.b),
            )
        )
        settings = self._listed(omi.JOINT, "physicsJoints", joint_settings(joint, actuators))
        fields = self.writer.extension(omi.JOINT, self.writer.node(node))
        fields |= {"joint": settings, "connectedNode": connected}
        fields |= {"enableCollision": True} if joint.collide_connected else {}
        extras, unsaid = joint_extras(joint, actuators)
        self._keep(joint.id, node, extras, unsaid)

    def _add_world(self) -> None:
        model = self._model
        if model.gravity != (0, -REFERENCE.gravity, 0):
            gravity = self.writer.extension(omi.GRAVITY)
            gravity["gravity"] = length(model.gravity)
            gravity |= {"direction": normalized(model.gravity)} if any(model.gravity) else {}
        step = {} if model.stated_step is None else {"stepSeconds": model.stated_step}
        if step and model.step != REFERENCE.step:
            self._losses.add(None, _ONLY_RIG.format("stepSeconds"))
        self.writer.scene["extras"] = {omi.EXTRAS: {"version": omi.EXTRAS_VERSION, **step}}

    def _note_dropped(self) -> None:
        for component, nodes in self._model.by_component.items():
            if component in _DROPPED or (
                component.startswith(_DROPPED_FAMILIES) and component not in _WRITTEN
            ):
                for node in nodes:
                    self._losses.add(node.id, f"{component} is dropped: glTF physics has nothing like it")
        on_meshes = [each for each in self._model.colliders.values() if each.stated.get("kind") == "mesh"]
        used = {each.stated.get("mesh") or each.node.entity.id for each in on_meshes}
        for node in self._model.having(keys.MESH):
            if node.entity.id not in used:
                self._losses.add(node.id, "the mesh is dropped: only what collides is exported")

    def _add_node(self, name: str, pose: Pose, body: str | None) -> int:
        if body is None:
            return self.writer.add_node(name, pose)
        above = self._model.bodies[body].pose
        return self.writer.add_node(
            name, IDENTITY if above == pose else above.relative(pose), parent=self._nodes[body]
        )

    def _keep(self, id: str, node: int, extras: dict[str, Any], unsaid: list[str] | None = None) -> None:
        """`unsaid` names what other hosts miss, if that is not simply each of `extras`."""
        if extras:
            self.writer.node(node).setdefault("extras", {}).setdefault(omi.EXTRAS, {}).update(extras)
        for what in extras if unsaid is None else unsaid:
            self._losses.add(id, _ONLY_RIG.format(what))

    def _listed(self, extension: str, table: str, item: dict[str, Any]) -> int:
        """The index of `item` in one of the file's tables, which holds equal items once."""
        numbers, key = self._tables.setdefault(table, {}), json.dumps(item)
        if key not in numbers:
            numbers[key] = len(numbers)
            self.writer.extension(extension).setdefault(table, []).append(item)
        return numbers[key]
