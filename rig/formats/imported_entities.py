"""Writes a model's bodies, colliders and joints as Rig entities."""

from collections import Counter, defaultdict
from typing import Any

from rig.document.entity import Ids
from rig.formats.fields import cylinder_components, mesh_fields, rounded_vector, transform_fields
from rig.formats.imported_model import (
    ImportedBody,
    ImportedCollider,
    ImportedJoint,
    ImportedJointEnd,
    ImportedModel,
)
from rig.formats.losses import Losses
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, MeshShape, Sphere
from rig.geometry.vectors import IDENTITY, ZERO, Pose, add, conjugate, length, rotate, scaled
from rig.model import components as keys
from rig.text import rounded

Entities = dict[str, dict[str, Any]]

#: A centre of mass this close to a body's origin, as a fraction of the body's size, is at it.
_CENTRED = 0.01


def entities_of(imported: ImportedModel, ids: Ids, losses: Losses) -> Entities:
    """The components of each entity, by id, in the order of the model's nodes."""
    return _EntityBuilder(imported, ids, losses).entities


class _EntityBuilder:
    def __init__(self, imported: ImportedModel, ids: Ids, losses: Losses) -> None:
        self._ids, self._losses = ids, losses
        shapes = [collider.shape for collider in imported.colliders]
        self._uses = Counter(shape.mesh for shape in shapes if isinstance(shape, MeshShape))
        self._shared: dict[Mesh, str] = {}
        colliders_of = defaultdict(list)
        for collider in imported.colliders:
            colliders_of[collider.body].append(collider)
        on_bodies = {
            own: body for body in imported.bodies if (own := _own_collider(body, colliders_of[body]))
        }
        apart = [collider for collider in imported.colliders if collider not in on_bodies]
        things: list[ImportedBody | ImportedCollider] = [*imported.bodies, *apart]
        things.sort(key=lambda thing: thing.order)
        named: list[ImportedBody | ImportedCollider | ImportedJoint] = [*things, *imported.joints]
        self._id_of = dict(zip(named, ids.claim_all([thing.name for thing in named]), strict=True))
        self.entities: Entities = {id: {} for id in self._id_of.values()}
        for body in imported.bodies:
            self._write_body(body, colliders_of[body])
        for collider in imported.colliders:
            self._write_collider(collider, on_bodies.get(collider))
        for joint in imported.joints:
            self._write_joint(joint)

    def _add(self, name: str, components: dict[str, Any]) -> str:
        id = self._ids.claim(name)
        self.entities[id] = components
        return id

    def _placed(self, thing: ImportedBody | ImportedCollider, parent: ImportedBody | None) -> dict[str, Any]:
        components = self.entities[self._id_of[thing]]
        if transform := transform_fields(parent.pose.relative(thing.pose) if parent else thing.pose):
            components[keys.TRANSFORM] = transform
        if parent:
            components[keys.RELATIONSHIP] = {"parent": self._id_of[parent]}
        return components

    def _write_body(self, body: ImportedBody, colliders: list[ImportedCollider]) -> None:
        components = self._placed(body, body.carrier)
        components[keys.BODY] = body.fields
        if body.articulation is not None:
            components[keys.ARTICULATION] = body.articulation
        is_unstated = "mass" in body.fields and "centerOfMass" not in body.fields
        if is_unstated and _is_off_centre(body, colliders):
            message = "with no centerOfMass, it is taken from the shapes; some hosts take the body's origin"
            self._losses.add(body.name, message)

    def _write_collider(self, collider: ImportedCollider, on_body: ImportedBody | None) -> None:
        offset = {}
        if on_body:
            self._id_of[collider] = self._id_of[on_body]
            components = self.entities[self._id_of[collider]]
            if position := transform_fields(on_body.pose.relative(collider.pose)).get("position"):
                offset = {"offset": position}
        else:
            components = self._placed(collider, collider.body)
        shape, geometry = self._shape(collider)
        sensor = {"sensor": True} if collider.sensor else {}
        components[keys.COLLIDER] = shape | offset | sensor | collider.fields
        components |= geometry

    def _shape(self, collider: ImportedCollider) -> tuple[dict[str, Any], dict[str, Any]]:
        """The collider's own fields, and the other components that its shape needs."""
        match collider.shape:
            case Sphere(radius):
                return {"kind": "sphere", "radius": rounded(radius)}, {}
            case Box(half_extents):
                return {"kind": "box", "halfExtents": [rounded(half) for half in half_extents]}, {}
            case Capsule(radius, height):
                sizes = {"radius": rounded(radius), "height": max(rounded(height), 2 * rounded(radius))}
                return {"kind": "capsule", **sizes}, {}
            case Cylinder(radius, height):
                return {"kind": "mesh"}, cylinder_components(rounded(radius), rounded(height))
        mesh = collider.shape.mesh
        is_static = collider.body is None or collider.body.type == "static"
        by_default = Concave if is_static and not collider.sensor else Convex
        is_implied = isinstance(collider.shape, by_default) or (by_default is Convex and mesh.hull is None)
        choice = {} if is_implied else {keys.SHAPE: {"type": collider.shape.kind}}
        if self._uses[mesh] == 1:
            return {"kind": "mesh"}, {**choice, keys.MESH: mesh_fields(mesh)}
        if mesh not in self._shared:
            geometry = {keys.VISIBILITY: {"visible": False}, keys.MESH: mesh_fields(mesh)}
            self._shared[mesh] = self._add(f"{collider.name}_mesh", geometry)
        return {"kind": "mesh", "mesh": self._shared[mesh]}, choice

    def _write_joint(self, joint: ImportedJoint) -> None:
        id = self._id_of[joint]
        fields: dict[str, Any] = {"kind": joint.kind}
        fields |= {
            key: end.holder and self._id_of[end.holder] for key, end in (("a", joint.a), ("b", joint.b))
        }
        for key, end in (("anchorA", joint.a), ("anchorB", joint.b)):
            fields[key] = rounded_vector(_pose_of(end).local(end.anchor), length(end.anchor))
        if joint.axis:
            fields["axis"] = rounded_vector(rotate(conjugate(_pose_of(joint.a).rotation), joint.axis))
        if joint.leader:
            fields["mimic"] = self._id_of[joint.leader]
        self.entities[id][keys.JOINT] = fields | joint.fields
        for name, actuator in joint.actuators:
            component = {keys.ACTUATOR: {"joint": id, **actuator}}
            if name == joint.name and keys.ACTUATOR not in self.entities[id]:
                self.entities[id] |= component
            else:
                self._add(name, component)


def _own_collider(body: ImportedBody, colliders: list[ImportedCollider]) -> ImportedCollider | None:
    """The collider that can go on the body's own entity: it has the body's name and rotation."""
    alike = (each for each in colliders if each.name == body.name)
    aligned = (each for each in alike if "rotation" not in transform_fields(body.pose.relative(each.pose)))
    return min(aligned, key=lambda each: each.sensor, default=None)


def _pose_of(end: ImportedJointEnd) -> Pose:
    return end.holder.pose if end.holder else IDENTITY


def _is_off_centre(body: ImportedBody, colliders: list[ImportedCollider]) -> bool:
    moment, volume = ZERO, 0.0
    for collider in colliders:
        if not collider.sensor and (solid := collider.shape.solid):
            moment = add(moment, scaled(body.pose.local(collider.pose.apply(solid.centroid)), solid.volume))
            volume += solid.volume
    return length(moment) > _CENTRED * float(volume ** (4 / 3))
