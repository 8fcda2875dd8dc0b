"""Reads a glTF scene's meshes and physics."""

from pathlib import Path
from typing import NamedTuple

from rig.formats.fields import tidy, tidy_vector
from rig.formats.gltf import omi
from rig.formats.gltf.file import GltfFile
from rig.formats.gltf.nodes import GltfNode, default_scene, read_nodes
from rig.formats.gltf.omi_bodies import read_body, read_filter, read_surface
from rig.formats.gltf.omi_joints import JointReader
from rig.formats.gltf.omi_shapes import ShapeTable
from rig.formats.gltf.values import Record
from rig.formats.imported import ImportedModel, Part, Piece, Placement, SourceBody
from rig.formats.naming import Losses
from rig.geometry.vectors import normalized, rotate, scaled

GLTF_SUFFIXES = (".gltf", ".glb")

_READ = (omi.BODY, omi.SHAPE, omi.JOINT, omi.GRAVITY)
#: An extension with one of these in its name bears on physics or on where things are.
_RELEVANT = ("physics", "collider", "collision", "shapes", "rigid", "vehicle", "instancing")
#: A model that needs one of these still has the shapes that rig reads.
_LOOKS = ("material", "texture", "light", "quantization")


class _Inherited(NamedTuple):
    """What a node takes over from those above it."""

    body: SourceBody | None = None
    part: Part | None = None
    material: int | None = None
    filter: int | None = None


def read_gltf(path: Path, name: str, placement: Placement, losses: Losses) -> ImportedModel:
    return _Reader(GltfFile(path), name, placement, losses).read()


class _Reader:
    def __init__(self, file: GltfFile, name: str, placement: Placement, losses: Losses) -> None:
        self._file, self._placement, self._losses = file, placement, losses
        self._nodes = read_nodes(file.root, placement.frame, name)
        self._node_count = len(file.root.records("nodes"))
        self._shapes = ShapeTable(file, losses)
        self._materials = file.root.extension(omi.BODY).records("physicsMaterials")
        self._filters = [
            read_filter(each) for each in file.root.extension(omi.BODY).records("collisionFilters")
        ]
        tops = [node for node in self._nodes.values() if node.parent is None]
        self._source = ImportedModel(tops[0].name if len(tops) == 1 and "name" in tops[0].record else name)

    def read(self) -> ImportedModel:
        source, root = self._source, self._file.root
        states: dict[int, _Inherited] = {}
        for node in self._nodes.values():
            states[node.number] = self._add_physics(
                node, _Inherited() if node.parent is None else states[node.parent]
            )
        holders = {number: state.body or state.part for number, state in states.items()}
        beside_parts = {self._nodes[part.order].parent for part in source.parts} - {None}
        for node in self._nodes.values():
            self._add_piece(node, bool(holders[node.number] or beside_parts & {node.number, node.parent}))
        source.joints = JointReader(root, self._nodes, holders, self._placement, self._losses).read()
        self._add_world(root)
        self._note_unread(root)
        return source

    def _add_physics(self, node: GltfNode, state: _Inherited) -> _Inherited:
        physics = node.record.extension(omi.BODY)
        if "motion" in physics or physics.fields.get("type") not in (None, "trigger"):
            motion = physics.record("motion") if "motion" in physics else physics
            body = read_body(node, motion, self._placement, self._losses)
            body.carrier = state.body if body.type == "kinematic" else None
            self._source.bodies.append(body)
            state = _Inherited(body)
        above = state
        for key in ("trigger", "collider"):
            if key in physics:
                state = self._add_part(node, physics.record(key), key == "trigger", above)
        if omi.GRAVITY in node.record.record("extensions"):
            self._losses.add(node.name, "Rig has no gravity volumes, so its gravity is dropped")
        return state

    def _add_part(self, node: GltfNode, record: Record, sensor: bool, state: _Inherited) -> _Inherited:
        material = record.optional_index("physicsMaterial", len(self._materials))
        material = state.material if material is None else material
        filter = record.optional_index("collisionFilter", len(self._filters))
        filter = state.filter if filter is None else filter
        placed = self._shapes.shape_of(record, node)
        if placed is None:  # it may group the shapes below it
            if members := record.indices("nodes", self._node_count):
                group = SourceBody(node.name, node.frame.pose, {"bodyType": "static"}, order=node.number)
                self._source.compounds[group] = set(members)
            return state._replace(material=material, filter=filter)
        pose = node.frame.pose.compose(placed.pose)
        part = Part(node.name, placed.shape, pose, state.body, sensor, order=node.number)
        part.filter = None if filter is None else self._filters[filter]
        if material is not None and not sensor:
            part.fields = read_surface(self._materials[material], node.name, self._losses)
        if (threshold := omi.extras_of(node.record).optional("restitutionThreshold")) is not None:
            part.fields["restitutionThreshold"] = tidy(threshold * self._placement.metre)
        self._source.parts.append(part)
        return state._replace(part=part)

    def _add_piece(self, node: GltfNode, is_covered: bool) -> None:
        index = node.record.optional_index("mesh", len(self._file.meshes))
        if index is None:
            return
        mesh = self._file.mesh(index)
        if mesh is None or node.frame.stretch.is_flat:
            self._losses.add(node.name, "dropped: the mesh has no triangles, or a scale of 0")
            return
        self._source.pieces.append(Piece(node.name, mesh, node.frame, is_covered))
        primitives = self._file.meshes[index].records("primitives")
        if "skin" in node.record or any(primitive.records("targets") for primitive in primitives):
            self._losses.add(node.name, "skins and morph targets are dropped: the mesh is taken at rest")

    def _add_world(self, root: Record) -> None:
        world, gravity = self._source.world, root.extension(omi.GRAVITY)
        if "gravity" in gravity:
            direction = rotate(
                self._placement.turn, normalized(gravity.vector("direction", (0.0, -1.0, 0.0)))
            )
            world["gravity"] = tidy_vector(
                scaled(direction, gravity.number("gravity") * self._placement.metre)
            )
        extras = omi.extras_of(default_scene(root))
        if "stepSeconds" in extras:
            world["stepSeconds"] = extras.number("stepSeconds")
        if extras.number("version", omi.EXTRAS_VERSION) > omi.EXTRAS_VERSION:
            self._losses.add(None, "a newer rig wrote this model, and what this one does not know is dropped")

    def _note_unread(self, root: Record) -> None:
        used, needed = root.texts("extensionsUsed"), root.texts("extensionsRequired")
        relevant = [name for name in used if any(word in name.lower() for word in _RELEVANT)]
        for name in relevant + [name for name in needed if not any(word in name for word in _LOOKS)]:
            if name not in _READ:
                self._losses.add(name, "rig does not read this extension, so what it describes is dropped")
        for number, animation in enumerate(root.records("animations")):
            self._losses.add(animation.text("name", "") or f"animation{number}", "animations are dropped")
        if len(root.records("scenes")) > 1:
            self._losses.add(None, "the model has several scenes, and only its default one is imported")
