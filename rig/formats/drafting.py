"""Writes a model's bodies, colliders and joints as Rig entities."""

from collections import Counter, defaultdict
from typing import Any

from rig.document.entity import Ids
from rig.formats.fields import cylinder_components, mesh_fields, tidy, tidy_vector, transform_fields
from rig.formats.imported import ImportedModel, JointEnd, Part, SourceBody, SourceJoint
from rig.formats.naming import Losses
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, MeshShape, Sphere
from rig.geometry.vectors import IDENTITY, ZERO, Pose, add, conjugate, length, rotate, scaled
from rig.model import components as keys

Entities = dict[str, dict[str, Any]]

#: A centre of mass this close to a body's origin, as a share of the body's size, is at it.
_CENTRED = 0.01


def draft_entities(source: ImportedModel, ids: Ids, losses: Losses) -> Entities:
    """The components of each entity, by id, in the order of the model's nodes."""
    return _Drafter(source, ids, losses).entities


class _Drafter:
    def __init__(self, source: ImportedModel, ids: Ids, losses: Losses) -> None:
        self._ids, self._losses = ids, losses
        self._uses = Counter(part.shape.mesh for part in source.parts if isinstance(part.shape, MeshShape))
        self._shared: dict[Mesh, str] = {}
        parts_of = defaultdict(list)
        for part in source.parts:
            parts_of[part.body].append(part)
        on_bodies = {own: body for body in source.bodies if (own := _own_part(body, parts_of[body]))}
        things: list[SourceBody | Part] = [*source.bodies, *(p for p in source.parts if p not in on_bodies)]
        things.sort(key=lambda thing: thing.order)
        named: list[SourceBody | Part | SourceJoint] = [*things, *source.joints]
        self._id_of = dict(zip(named, ids.claim_all([thing.name for thing in named]), strict=True))
        self.entities: Entities = {id: {} for id in self._id_of.values()}
        for body in source.bodies:
            self._write_body(body, parts_of[body])
        for part in source.parts:
            self._write_part(part, on_bodies.get(part))
        for joint in source.joints:
            self._write_joint(joint)

    def _add(self, name: str, components: dict[str, Any]) -> str:
        id = self._ids.claim(name)
        self.entities[id] = components
        return id

    def _placed(self, thing: SourceBody | Part, parent: SourceBody | None) -> dict[str, Any]:
        components = self.entities[self._id_of[thing]]
        if transform := transform_fields(parent.pose.relative(thing.pose) if parent else thing.pose):
            components[keys.TRANSFORM] = transform
        if parent:
            components[keys.RELATIONSHIP] = {"parent": self._id_of[parent]}
        return components

    def _write_body(self, body: SourceBody, parts: list[Part]) -> None:
        components = self._placed(body, body.carrier)
        components[keys.BODY] = body.fields
        if body.articulation is not None:
            components[keys.ARTICULATION] = body.articulation
        is_unstated = "mass" in body.fields and "centerOfMass" not in body.fields
        if is_unstated and _is_off_centre(body, parts):
            message = "with no centerOfMass, it is taken from the shapes; some hosts take the body's origin"
            self._losses.add(body.name, message)

    def _write_part(self, part: Part, on_body: SourceBody | None) -> None:
        offset = {}
        if on_body:
            self._id_of[part] = self._id_of[on_body]
            components = self.entities[self._id_of[part]]
            if position := transform_fields(on_body.pose.relative(part.pose)).get("position"):
                offset = {"offset": position}
        else:
            components = self._placed(part, part.body)
        shape, geometry = self._shape(part)
        components[keys.COLLIDER] = shape | offset | ({"sensor": True} if part.sensor else {}) | part.fields
        components |= geometry

    def _shape(self, part: Part) -> tuple[dict[str, Any], dict[str, Any]]:
        """The collider's own fields, and the other components that its shape needs."""
        match part.shape:
            case Sphere(radius):
                return {"kind": "sphere", "radius": tidy(radius)}, {}
            case Box(half_extents):
                return {"kind": "box", "halfExtents": [tidy(half) for half in half_extents]}, {}
            case Capsule(radius, height):
                sizes = {"radius": tidy(radius), "height": max(tidy(height), 2 * tidy(radius))}
                return {"kind": "capsule", **sizes}, {}
            case Cylinder(radius, height):
                return {"kind": "mesh"}, cylinder_components(tidy(radius), tidy(height))
        mesh = part.shape.mesh
        by_default = Concave if not part.sensor and (not part.body or part.body.type == "static") else Convex
        is_implied = isinstance(part.shape, by_default) or (by_default is Convex and mesh.hull is None)
        choice = {} if is_implied else {keys.SHAPE: {"type": part.shape.kind}}
        if self._uses[mesh] == 1:
            return {"kind": "mesh"}, {**choice, keys.MESH: mesh_fields(mesh)}
        if mesh not in self._shared:
            geometry = {keys.VISIBILITY: {"visible": False}, keys.MESH: mesh_fields(mesh)}
            self._shared[mesh] = self._add(f"{part.name}_mesh", geometry)
        return {"kind": "mesh", "mesh": self._shared[mesh]}, choice

    def _write_joint(self, joint: SourceJoint) -> None:
        id = self._id_of[joint]
        fields: dict[str, Any] = {"kind": joint.kind}
        fields |= {
            key: end.holder and self._id_of[end.holder] for key, end in (("a", joint.a), ("b", joint.b))
        }
        for key, end in (("anchorA", joint.a), ("anchorB", joint.b)):
            fields[key] = tidy_vector(_pose_of(end).local(end.anchor), length(end.anchor))
        if joint.axis:
            fields["axis"] = tidy_vector(rotate(conjugate(_pose_of(joint.a).rotation), joint.axis))
        if joint.leader:
            fields["mimic"] = self._id_of[joint.leader]
        self.entities[id][keys.JOINT] = fields | joint.fields
        for name, actuator in joint.actuators:
            component = {keys.ACTUATOR: {"joint": id, **actuator}}
            if name == joint.name and keys.ACTUATOR not in self.entities[id]:
                self.entities[id] |= component
            else:
                self._add(name, component)


def _own_part(body: SourceBody, parts: list[Part]) -> Part | None:
    """The part that can be the collider of the body's own entity: it has its name, and is not turned."""
    alike = (part for part in parts if part.name == body.name)
    unturned = (part for part in alike if "rotation" not in transform_fields(body.pose.relative(part.pose)))
    return min(unturned, key=lambda part: part.sensor, default=None)


def _pose_of(end: JointEnd) -> Pose:
    return end.holder.pose if end.holder else IDENTITY


def _is_off_centre(body: SourceBody, parts: list[Part]) -> bool:
    moment, volume = ZERO, 0.0
    for part in parts:
        if not part.sensor and (solid := part.shape.solid):
            moment = add(moment, scaled(body.pose.local(part.pose.apply(solid.centroid)), solid.volume))
            volume += solid.volume
    return length(moment) > _CENTRED * float(volume ** (4 / 3))
