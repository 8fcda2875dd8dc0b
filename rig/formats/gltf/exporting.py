"""Exports a model as glTF with the OMI physics extensions.

The layout is what Godot reads: no node is scaled, each shape is on its body's node or a direct child
of it, and a capsule has one `radius` and a `height` from end to end.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rig.formats.fields import hulls_of, rounded_vector
from rig.formats.gltf import extensions as omi
from rig.formats.gltf.writer import GltfWriter
from rig.formats.losses import Losses
from rig.geometry.inertia import principal_axes
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, Decomposed, Shape, Sphere
from rig.geometry.tessellation import tessellate
from rig.geometry.vectors import IDENTITY, NO_ROTATION, Pose, dot, length, normalized, scaled
from rig.model import components as keys
from rig.model.bodies import Body
from rig.model.colliders import ALL_LAYERS, LAYER_COUNT, Collider, layer_numbers
from rig.model.hosts import REFERENCE
from rig.model.joints import Actuator, Articulation, Joint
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
_DROPPED = (keys.ACTIONS, keys.EXCLUDE, keys.EXPECT, keys.STATE)

_Object = dict[str, Any]

_ALL_AXES, _OFF_AXIS = [0, 1, 2], [1, 2]  # a joint's frame has X along its axis


def gltf_of(model: Model, losses: Losses) -> GltfWriter:
    return _Exporter(model, losses).writer


class _Exporter:
    def __init__(self, model: Model, losses: Losses) -> None:
        self._model, self._losses = model, losses
        self.writer = GltfWriter()
        self._nodes: dict[str, int] = {}  # of each body, and of each collider on no body
        self._tables: dict[str, dict[str, int]] = {}
        self._shapes: dict[Shape, list[int]] = {}
        self._visuals: dict[tuple[Shape, str], int] = {}
        self._materials: dict[str, int] = {}
        self._has_filters = any(
            each.layers != 1 or each.mask != ALL_LAYERS for each in model.colliders.values()
        )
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
        self.writer.extension(omi.OMI_BODY, self.writer.node(node))["motion"] = _motion_of(body, model)
        extras = _body_extras(body, self._articulations.get(id))
        self._add_extras(id, node, extras, lost=extras)
        if body.type == "character":
            self._losses.add(id, "the character became a kinematic body, which neither walks nor falls")

    def _add_collider(self, collider: Collider) -> None:
        body = None if collider.body is None else self._model.bodies[collider.body]
        own = None if body is None else self._body_node(body.id)
        if not collider.layers:
            self._losses.add(
                collider.id, "it is on no layer, which glTF cannot say: other shapes will meet it"
            )
        for number, shape in enumerate(self._shape_numbers(collider)):
            if body and own is not None and (body.id, body.pose, number) == (collider.id, collider.pose, 0):
                node = own
            else:
                name = f"{collider.id}_hull{number + 1}" if number else collider.id
                node = self._add_node(name, collider.pose, collider.body)
            self._nodes.setdefault(collider.owner, node)
            self._describe(collider, node, shape)
            if not number and not collider.sensor:
                self.writer.add_node(f"{collider.id}_mesh", parent=node, mesh=self._visual(collider))

    def _describe(self, collider: Collider, node: int, shape: int) -> None:
        fields = {"shape": shape}
        if not collider.sensor:
            fields["physicsMaterial"] = self._table_index(
                omi.OMI_BODY, "physicsMaterials", _material_of(collider)
            )
        if self._has_filters:
            fields["collisionFilter"] = self._table_index(
                omi.OMI_BODY, "collisionFilters", _filter_of(collider)
            )
        role = "trigger" if collider.sensor else "collider"
        self.writer.extension(omi.OMI_BODY, self.writer.node(node))[role] = fields
        if (threshold := collider.surface.bounce_threshold) is not None:
            extras = {"restitutionThreshold": threshold}
            self._add_extras(collider.id, node, extras, lost=extras)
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
            self._shapes[shape] = [
                self._table_index(omi.OMI_SHAPE, "shapes", self._shape(part)) for part in parts
            ]
        if isinstance(shape, Decomposed):
            self._losses.add(collider.id, "the decomposed mesh became one collider for each of its hulls")
        return self._shapes[shape]

    def _shape(self, shape: Shape) -> _Object:
        match shape:
            case Sphere(radius):
                return {"type": "sphere", "sphere": {"radius": radius}}
            case Box(half_extents):
                return {"type": "box", "box": {"size": scaled(half_extents, 2)}}
            case Capsule(radius, height) | Cylinder(radius, height):
                return {"type": shape.kind, shape.kind: {"radius": radius, "height": height}}
        kind = "trimesh" if isinstance(shape, Concave) else "convex"
        return {"type": kind, kind: {"mesh": self.writer.add_mesh(shape.mesh, normals=False)}}

    def _visual(self, collider: Collider) -> int:
        """A visible mesh, so that the file shows something in any viewer."""
        kind = self._model.type_of(collider).replace("character", "kinematic")
        if kind not in self._materials:
            self._materials[kind] = self.writer.add_material(kind, _COLOURS[kind])
        if (key := (collider.shape, kind)) not in self._visuals:
            self._visuals[key] = self.writer.add_mesh(tessellate(collider.shape), self._materials[kind])
        return self._visuals[key]

    def _add_joint(self, joint: Joint, actuators: list[Actuator]) -> None:
        """The joint's node goes on `b`, because glTF measures the connected node from it."""
        connected, node = (
            self.writer.add_node(name, frame, parent=None if owner is None else self._nodes[owner])
            for name, frame, owner in (
                (f"{joint.id}_end", joint.frame_a, joint.a),
                (joint.id, joint.frame_b, joint.b),
            )
        )
        settings = self._table_index(omi.OMI_JOINT, "physicsJoints", _joint_settings(joint, actuators))
        fields = self.writer.extension(omi.OMI_JOINT, self.writer.node(node))
        fields |= {"joint": settings, "connectedNode": connected}
        if joint.collide_connected:
            fields["enableCollision"] = True
        self._add_extras(joint.id, node, *_joint_extras(joint, actuators))

    def _add_world(self) -> None:
        model = self._model
        if model.gravity != (0, -REFERENCE.gravity, 0):
            gravity = self.writer.extension(omi.OMI_GRAVITY)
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

    def _add_extras(self, id: str, node: int, extras: _Object, lost: Iterable[str]) -> None:
        """`lost` names what other hosts miss, because they do not read `extras`."""
        if extras:
            self.writer.node(node).setdefault("extras", {}).setdefault(omi.EXTRAS, {}).update(extras)
        for what in lost:
            self._losses.add(id, _ONLY_RIG.format(what))

    def _table_index(self, extension: str, table: str, item: _Object) -> int:
        """The index of `item` in one of the file's tables, which holds equal items once."""
        numbers, key = self._tables.setdefault(table, {}), json.dumps(item)
        if key not in numbers:
            numbers[key] = len(numbers)
            self.writer.extension(extension).setdefault(table, []).append(item)
        return numbers[key]


def _motion_of(body: Body, model: Model) -> _Object:
    kind = "static" if body.id in model.pinned else body.type.replace("character", "kinematic")
    motion: _Object = {"type": kind}
    if body.type in ("dynamic", "kinematic"):
        # A stated zero matters: it overrides the velocity of a joint.
        if "velocity" in body.stated:
            motion["linearVelocity"] = body.velocity
        if "angularVelocityDegrees" in body.stated:
            motion["angularVelocity"] = body.angular_velocity
    if body.type != "dynamic":
        return motion
    motion["mass"] = body.mass
    solids = [model.colliders[id] for id in body.colliders if not model.colliders[id].sensor]
    is_plain = len(solids) == 1 and not isinstance(solids[0].shape, Decomposed)
    if any(body.center_of_mass) or "centerOfMass" in body.stated or not is_plain:
        motion["centerOfMass"] = body.center_of_mass
    if "inertia" in body.stated or not is_plain:
        xx, yy, zz, xy, xz, yz = rounded_vector(body.inertia)
        motion["inertiaDiagonal"], rotation = principal_axes((xx, yy, zz, xy, xz, yz))
        motion |= {} if rotation == NO_ROTATION else {"inertiaOrientation": rotation}
    factor = body.gravity_scale
    if body.gravity is not None:
        factor = dot(body.gravity, model.gravity) / (dot(model.gravity, model.gravity) or 1)
    return motion | ({} if factor == 1 else {"gravityFactor": factor})


def _body_extras(body: Body, articulation: Articulation | None) -> _Object:
    values: list[tuple[str, Any, Any]] = [
        ("drag", body.drag, 0),
        ("angularDrag", body.angular_drag, 0),
        ("gravity", body.gravity, None),
        ("lockRotation", body.lock_rotation, False),
        ("canSleep", body.can_sleep, True),
        ("continuous", body.continuous, False),
    ]
    extras = {key: value for key, value, default in values if value != default}
    if articulation:
        flags = {"fixedBase": articulation.fixed_base, "selfCollide": articulation.self_collide}
        extras["articulation"] = flags | {"rootType": body.type.replace("character", "kinematic")}
    return extras


def _material_of(collider: Collider) -> _Object:
    surface = collider.surface
    friction = {"staticFriction": surface.friction, "dynamicFriction": surface.friction}
    modes = {"frictionCombine": surface.friction_combine, "restitutionCombine": surface.restitution_combine}
    # In glTF a stated average wins over every other mode, and in Rig it gives way to them.
    stated = {key: mode for key, mode in modes.items() if mode != "average"}
    return {**friction, "restitution": surface.restitution, **stated}


def _filter_of(collider: Collider) -> _Object:
    systems = {"collisionSystems": [f"{omi.LAYER_PREFIX}{n}" for n in layer_numbers(collider.layers)]}
    if collider.mask == ALL_LAYERS:
        return systems
    lists_included = collider.mask.bit_count() <= LAYER_COUNT // 2
    names = [
        f"{omi.LAYER_PREFIX}{n}" for n in range(LAYER_COUNT) if bool(collider.mask >> n & 1) == lists_included
    ]
    return systems | {
        "collideWithSystems" if lists_included else "notCollideWithSystems": names or [omi.NO_SYSTEM]
    }


def _joint_settings(joint: Joint, actuators: Sequence[Actuator]) -> _Object:
    drives = [drive for actuator in actuators if (drive := _drive(joint, actuator))]
    return {"limits": _limits(joint)} | ({"drives": drives} if drives else {})


def _limits(joint: Joint) -> list[_Object]:
    def locked(key: str, axes: list[int]) -> _Object:
        return {key: axes, "min": 0, "max": 0}

    def ranged(key: str, axes: list[int]) -> list[_Object]:
        return [{key: axes, **span}] if (span := _span(joint)) else []

    no_translation, no_rotation = locked("linearAxes", _ALL_AXES), locked("angularAxes", _ALL_AXES)
    match joint.kind:
        case "fixed":
            return [no_translation, no_rotation]
        case "hinge":
            return [no_translation, locked("angularAxes", _OFF_AXIS), *ranged("angularAxes", [0])]
        case "slider":
            return [locked("linearAxes", _OFF_AXIS), no_rotation, *ranged("linearAxes", [0])]
        case "ball":
            cone = [] if joint.swing is None else [{"angularAxes": _OFF_AXIS, "min": 0, "max": joint.swing}]
            return [no_translation, *cone]
    rod = {"linearAxes": _ALL_AXES, "min": joint.rest_length, "max": joint.rest_length}
    if joint.kind == "spring":
        return [rod | _stated({"stiffness": joint.stiffness, "damping": joint.damping})]
    return ranged("linearAxes", _ALL_AXES) or [rod]


def _span(joint: Joint) -> _Object:
    """The limits as glTF measures them, which is without the joint's `zero`."""
    return {key: end - joint.zero for key, end in _stated({"min": joint.min, "max": joint.max}).items()}


def _drive(joint: Joint, actuator: Actuator) -> _Object | None:
    """None unless a spring and a damper along one axis describe the actuator."""
    gain = {"position": actuator.stiffness, "velocity": actuator.damping}.get(actuator.mode)
    if not gain or joint.kind not in ("hinge", "slider"):
        return None
    drive: _Object = {"type": "angular" if joint.kind == "hinge" else "linear", "mode": "force", "axis": 0}
    if actuator.mode == "position":
        target = joint.position if actuator.target is None else actuator.target
        drive |= {"positionTarget": target - joint.zero, "stiffness": actuator.stiffness}
    velocity = actuator.target if actuator.mode == "velocity" else None
    return drive | _stated(
        {"velocityTarget": velocity or 0, "damping": actuator.damping, "maxForce": actuator.effort}
    )


def _joint_extras(joint: Joint, actuators: Sequence[Actuator]) -> tuple[_Object, list[str]]:
    """What the joint's settings leave out, and the names of those parts that change its motion."""
    extras = _stated({"velocity": joint.velocity, "breakForce": joint.break_impulse})
    if joint.mimic is not None:
        extras["mimic"] = {
            "joint": joint.mimic,
            "multiplier": joint.mimic_multiplier,
            "offset": joint.mimic_offset,
        }
    gains = _stated({"stiffness": joint.stiffness, "damping": joint.damping})
    lost = [f"a joint's {key}" for key in extras | (_span(joint) if joint.kind == "spring" else gains)]
    extras |= gains | ({"zero": joint.zero} if joint.zero else {})
    if joint.kind == "spring" or _looks_like_another_kind(joint):
        extras |= {"kind": joint.kind, **_span(joint), **_stated({"swing": joint.swing})}
    if actuators:
        extras["actuators"] = [_actuator(each) for each in actuators]
    if any(not _drive(joint, each) or each.max_speed or each.damping is None for each in actuators):
        lost.append("an actuator's maxSpeed, effort mode or unstated gains")
    return extras, lost


def _looks_like_another_kind(joint: Joint) -> bool:
    """Limits that leave no room cannot say which freedom they have closed."""
    if joint.kind == "distance":
        return _span(joint).get("max", joint.rest_length) < 1e-6 or _span(joint) == {"min": 0}
    if joint.kind == "ball":
        return joint.swing is not None and joint.swing < 1e-6
    return joint.min is not None and joint.max is not None and joint.max - joint.min < 1e-6


def _actuator(actuator: Actuator) -> _Object:
    caps = {"target": actuator.target, "effort": actuator.effort, "maxSpeed": actuator.max_speed}
    gains = {"stiffness": actuator.stiffness, "damping": actuator.damping}
    return {"name": actuator.id, "mode": actuator.mode, **_stated(caps | gains)}


def _stated(fields: Mapping[str, float | None]) -> _Object:
    return {key: value for key, value in fields.items() if value is not None}
