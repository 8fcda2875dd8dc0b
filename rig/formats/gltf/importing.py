"""Imports a glTF scene's meshes and physics."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from rig.formats.fields import rounded_vector
from rig.formats.gltf import omi
from rig.formats.gltf.file import GltfFile
from rig.formats.gltf.nodes import GltfNode, default_scene, read_nodes
from rig.formats.gltf.objects import GltfObject
from rig.formats.gltf.omi_joints import JointReader
from rig.formats.gltf.omi_shapes import ShapeTable
from rig.formats.imported_model import (
    CollisionFilter,
    ImportedBody,
    ImportedCollider,
    ImportedModel,
    ImportTransform,
    VisualMesh,
)
from rig.formats.losses import Losses
from rig.geometry.inertia import from_matrix
from rig.geometry.vectors import NO_ROTATION, axes_of, normalized, rotate, scaled, unit_quat
from rig.model.colliders import ALL_LAYERS, LAYER_COUNT
from rig.text import rounded

_READ = (omi.BODY, omi.SHAPE, omi.JOINT, omi.GRAVITY)
#: An extension with one of these in its name bears on physics or on where things are.
_RELEVANT = ("physics", "collider", "collision", "shapes", "rigid", "vehicle", "instancing")
#: A model that needs one of these still has the shapes that rig reads.
_APPEARANCE = ("material", "texture", "light", "quantization", "compression")

#: The last three are from drafts of the extension, which Godot still reads.
_BODY_TYPES = {
    "static": "static",
    "kinematic": "kinematic",
    "dynamic": "dynamic",
    "rigid": "dynamic",
    "vehicle": "dynamic",
    "character": "kinematic",
}
_MODES = ("average", "minimum", "maximum", "multiply")
_DEFAULT_FRICTION = 0.6

Systems = frozenset[str]

_NAMED_LAYERS = {frozenset([f"{omi.LAYER_PREFIX}{layer}"]): layer for layer in range(LAYER_COUNT)}


class _Inherited(NamedTuple):
    """What a node takes over from those above it."""

    body: ImportedBody | None = None
    collider: ImportedCollider | None = None
    material: int | None = None
    filter: int | None = None


def read_gltf(file: GltfFile, name: str, transform: ImportTransform, losses: Losses) -> ImportedModel:
    file.open_buffers()
    return _SceneReader(file, name, transform, losses).read()


class _SceneReader:
    def __init__(self, file: GltfFile, name: str, transform: ImportTransform, losses: Losses) -> None:
        self._file, self._transform, self._losses = file, transform, losses
        self._nodes = read_nodes(file.root, transform.frame, name)
        self._node_count = len(file.root.records("nodes"))
        self._shapes = ShapeTable(file, losses)
        self._materials = file.root.extension(omi.BODY).records("physicsMaterials")
        self._filters = [
            _read_filter(each) for each in file.root.extension(omi.BODY).records("collisionFilters")
        ]
        tops = [node for node in self._nodes.values() if node.parent is None]
        self._imported = ImportedModel(tops[0].name if len(tops) == 1 and "name" in tops[0].record else name)

    def read(self) -> ImportedModel:
        imported, root = self._imported, self._file.root
        states: dict[int, _Inherited] = {}
        for node in self._nodes.values():
            states[node.number] = self._add_physics(
                node, _Inherited() if node.parent is None else states[node.parent]
            )
        holders = {number: state.body or state.collider for number, state in states.items()}
        beside_colliders = {self._nodes[collider.order].parent for collider in imported.colliders} - {None}
        for node in self._nodes.values():
            self._add_visual(
                node, bool(holders[node.number] or beside_colliders & {node.number, node.parent})
            )
        imported.joints = JointReader(root, self._nodes, holders, self._transform, self._losses).read()
        self._add_world(root)
        self._note_unread(root)
        return imported

    def _add_physics(self, node: GltfNode, state: _Inherited) -> _Inherited:
        physics = node.record.extension(omi.BODY)
        if "motion" in physics or physics.fields.get("type") not in (None, "trigger"):
            motion = physics.record("motion") if "motion" in physics else physics
            body = _read_body(node, motion, self._transform, self._losses)
            body.carrier = state.body if body.type == "kinematic" else None
            self._imported.bodies.append(body)
            state = _Inherited(body)
        above = state
        for key in ("trigger", "collider"):
            if key in physics:
                state = self._add_collider(node, physics.record(key), key == "trigger", above)
        if omi.GRAVITY in node.record.record("extensions"):
            self._losses.add(node.name, "Rig has no gravity volumes, so its gravity is dropped")
        return state

    def _add_collider(
        self, node: GltfNode, record: GltfObject, sensor: bool, state: _Inherited
    ) -> _Inherited:
        material = record.optional_index("physicsMaterial", len(self._materials))
        material = state.material if material is None else material
        filter = record.optional_index("collisionFilter", len(self._filters))
        filter = state.filter if filter is None else filter
        placed = self._shapes.shape_of(record, node)
        if placed is None:  # it may group the shapes below it
            if members := record.indices("nodes", self._node_count):
                group = ImportedBody(node.name, node.frame.pose, {"bodyType": "static"}, order=node.number)
                self._imported.compounds[group] = set(members)
            return state._replace(material=material, filter=filter)
        pose = node.frame.pose.compose(placed.pose)
        collider = ImportedCollider(node.name, placed.shape, pose, state.body, sensor, order=node.number)
        collider.filter = None if filter is None else self._filters[filter]
        if material is not None and not sensor:
            collider.fields = _read_surface(self._materials[material], node.name, self._losses)
        if (threshold := omi.extras_of(node.record).optional("restitutionThreshold")) is not None:
            collider.fields["restitutionThreshold"] = rounded(threshold * self._transform.metre)
        self._imported.colliders.append(collider)
        return state._replace(collider=collider)

    def _add_visual(self, node: GltfNode, is_covered: bool) -> None:
        index = node.record.optional_index("mesh", len(self._file.meshes))
        if index is None:
            return
        mesh = self._file.mesh(index)
        if mesh is None or node.frame.stretch.is_flat:
            self._losses.add(node.name, "dropped: the mesh has no triangles, or a scale of 0")
            return
        self._imported.visuals.append(VisualMesh(node.name, mesh, node.frame, is_covered))
        primitives = self._file.meshes[index].records("primitives")
        if "skin" in node.record or any(primitive.records("targets") for primitive in primitives):
            self._losses.add(node.name, "skins and morph targets are dropped: the mesh is taken at rest")

    def _add_world(self, root: GltfObject) -> None:
        world, gravity = self._imported.world, root.extension(omi.GRAVITY)
        if "gravity" in gravity:
            direction = rotate(
                self._transform.rotation, normalized(gravity.vector("direction", (0.0, -1.0, 0.0)))
            )
            world["gravity"] = rounded_vector(
                scaled(direction, gravity.number("gravity") * self._transform.metre)
            )
        extras = omi.extras_of(default_scene(root))
        if "stepSeconds" in extras:
            world["stepSeconds"] = extras.number("stepSeconds")
        if extras.number("version", omi.EXTRAS_VERSION) > omi.EXTRAS_VERSION:
            self._losses.add(None, "a newer rig wrote this model, and what this one does not know is dropped")

    def _note_unread(self, root: GltfObject) -> None:
        used, needed = root.texts("extensionsUsed"), root.texts("extensionsRequired")
        relevant = [name for name in used if any(word in name.lower() for word in _RELEVANT)]
        for name in relevant + [name for name in needed if not any(word in name for word in _APPEARANCE)]:
            if name not in _READ:
                self._losses.add(name, "rig does not read this extension, so what it describes is dropped")
        for number, animation in enumerate(root.records("animations")):
            self._losses.add(animation.text("name", "") or f"animation{number}", "animations are dropped")
        if len(root.records("scenes")) > 1:
            self._losses.add(None, "the model has several scenes, and only its default one is imported")


def _read_body(
    node: GltfNode, motion: GltfObject, transform: ImportTransform, losses: Losses
) -> ImportedBody:
    fields: dict[str, Any] = {"bodyType": _BODY_TYPES[motion.choice("type", _BODY_TYPES, "dynamic")]}
    extras = omi.extras_of(node.record)
    articulation = None
    if "articulation" in extras:
        articulation = {key: extras.record("articulation").flag(key) for key in ("fixedBase", "selfCollide")}
        if articulation["fixedBase"]:  # written as static, for other hosts
            fields["bodyType"] = extras.record("articulation").choice("rootType", _BODY_TYPES, "dynamic")
    if fields["bodyType"] != "static":
        for key, name, factor in (
            ("linearVelocity", "velocity", transform.length),
            ("angularVelocity", "angularVelocityDegrees", 180 / math.pi),
        ):
            if key in motion:
                fields[name] = rounded_vector(rotate(transform.rotation, scaled(motion.vector(key), factor)))
    if fields["bodyType"] == "dynamic":
        fields |= _mass_fields(node, motion, transform, losses)
        if "gravity" not in extras and motion.number("gravityFactor", 1) != 1:
            fields["gravityScale"] = motion.number("gravityFactor")
    fields |= {key: extras.number(key) for key in ("drag", "angularDrag") if key in extras}
    fields |= {key: extras.flag(key) for key in ("lockRotation", "canSleep", "continuous") if key in extras}
    if "gravity" in extras:
        fields["gravity"] = rounded_vector(
            rotate(transform.rotation, scaled(extras.vector("gravity"), transform.metre))
        )
    return ImportedBody(node.name, node.frame.pose, fields, articulation=articulation, order=node.number)


def _mass_fields(
    node: GltfNode, motion: GltfObject, transform: ImportTransform, losses: Losses
) -> dict[str, Any]:
    mass = motion.number("mass", 1.0)
    if mass <= 0:
        losses.add(node.name, "a mass of 0 or less became 1 kg")
    fields: dict[str, Any] = {"mass": rounded(mass) if mass > 0 else 1}
    if "centerOfMass" in motion:
        fields["centerOfMass"] = rounded_vector(node.frame.stretch.apply(motion.vector("centerOfMass")))
    moments = np.array(motion.vector("inertiaDiagonal")) * transform.length**2
    if moments.min() > 0 and 2 * moments.max() <= moments.sum() * (1 + 1e-6):
        axes = np.array(axes_of(unit_quat(motion.numbers("inertiaOrientation", NO_ROTATION))))
        axes *= np.where(np.array(node.frame.stretch[:3]) < 0, -1, 1)
        fields["inertia"] = rounded_vector(from_matrix(axes.T * moments @ axes))
    elif moments.any():
        losses.add(node.name, "no solid has the stated inertiaDiagonal, so the inertia comes from the shapes")
    return fields


def _read_surface(material: GltfObject, name: str, losses: Losses) -> dict[str, Any]:
    sticking = material.number("staticFriction", _DEFAULT_FRICTION)
    sliding = material.number("dynamicFriction", _DEFAULT_FRICTION)
    restitution = material.number("restitution", 0.0)
    if not math.isclose(sticking, sliding, rel_tol=1e-6):
        losses.add(name, "Rig has one friction, so dynamicFriction is used and staticFriction dropped")
    if sliding < 0 or not 0 <= restitution <= 1:
        losses.add(name, "friction is kept to 0 or more, and restitution between 0 and 1")
    fields: dict[str, Any] = {"friction": max(sliding, 0), "restitution": min(max(restitution, 0), 1)}
    modes = ("frictionCombine", "restitutionCombine")
    return fields | {key: material.choice(key, _MODES) for key in modes if key in material}


def _read_filter(record: GltfObject) -> CollisionFilter:
    keys = ("collisionSystems", "collideWithSystems", "notCollideWithSystems")
    return CollisionFilter(*(frozenset(record.texts(key)) for key in keys))


def assign_layers(colliders: Sequence[ImportedCollider], taken: Collection[int], losses: Losses) -> None:
    """Gives each distinct set of systems a layer that is not `taken`. Those in no system stay on 0."""
    filtered = [(collider, collider.filter) for collider in colliders if collider.filter]
    if _are_own_layers([each for _, each in filtered]):
        layers = _NAMED_LAYERS
    else:
        free = (layer for layer in range(1, LAYER_COUNT) if layer not in taken)
        wanted = dict.fromkeys(each.systems for _, each in filtered if each.systems)
        layers = dict(zip(wanted, free, strict=False))
    for collider, each in filtered:
        if layer := layers.get(each.systems):
            collider.fields["layer"] = layer
        elif each.systems and layer is None:
            losses.add(collider.name, f"all {LAYER_COUNT} layers are in use, so collisionSystems is dropped")
        if (mask := _mask(each, layers)) != ALL_LAYERS:
            collider.fields["mask"] = mask


def _are_own_layers(filters: list[CollisionFilter]) -> bool:
    """Whether the systems are named as `rig export` names them."""
    names = {omi.NO_SYSTEM}.union(*_NAMED_LAYERS)
    return all(each.systems in _NAMED_LAYERS and each.only | each.never <= names for each in filters)


def _mask(own: CollisionFilter, layers: dict[Systems, int]) -> int:
    def bits(names: Systems) -> int:
        return sum(1 << layer for systems, layer in layers.items() if systems & names)

    return (bits(own.only) if own.only else ALL_LAYERS) & ~bits(own.never)
