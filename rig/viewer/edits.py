"""What the viewer's editor offers for a shape, and the change to the scene that each control makes."""

import math

from rig.authoring.entity import Entity
from rig.authoring.scene import Scene
from rig.document.values import shown
from rig.errors import RigError
from rig.geometry.bounds import world_bounds
from rig.geometry.frames import ORIGIN, UNSTRETCHED, Frame
from rig.geometry.vectors import (
    ZERO,
    Pose,
    Quat,
    Vec3,
    add,
    as_vec3,
    axes_of,
    conjugate,
    from_axes,
    length,
    multiply,
    orthonormal_axes,
    rotation_vector_between,
    sub,
)
from rig.model import components as keys
from rig.model.model import Model
from rig.model.nodes import Node
from rig.text import rounded

NONE = "none"
BODY_TYPES = (NONE, "static", "dynamic", "kinematic")
_PRIMITIVES = ("box", "sphere", "capsule")
_MESH_TYPES = ("auto", "convex", "concave", "decompose")
_BODY_NUMBERS = {"mass": "mass", "gravity_scale": "gravityScale"}
#: A gizmo's position is rounded to about this many metres, and a smaller rotation (radians) is none.
_GRAIN = 1e-5

#: A field's value, and its options if it is a choice.
EditorFields = dict[str, tuple[str, tuple[str, ...]]]


def handles_of(model: Model, id: str) -> list[str]:
    """What can be moved in order to move `id`: its body first, then itself and all above it.

    Copies are left out, because the file does not hold them.
    """
    chain = [id, *model.tree.ancestors(id)]
    owner = model.owners.get(id)
    first = chain.index(owner) if owner in chain else 0
    return [each for each in chain[first:] + chain[:first] if not model.nodes[each].is_copy]


def carried_by(model: Model, handle: str) -> set[str]:
    return {id for id in model.tree.subtree(handle) if id in model.colliders or id in model.bodies}


def fields_of(model: Model, id: str) -> EditorFields:
    """The fields that apply to the collider `id` and its body."""
    node, holder = model.nodes[id], _body_holder(model, id)
    fields: EditorFields = {}
    if keys.CHARACTER not in holder.components:
        body = holder.components.get(keys.BODY)
        fields["body"] = (NONE if body is None else body.get("bodyType", "dynamic"), BODY_TYPES)
        if body is not None and fields["body"][0] == "dynamic":
            fields |= {name: (str(body.get(key, "")), ()) for name, key in _BODY_NUMBERS.items()}
    if keys.COLLIDER in node.components:
        fields["shape"] = (_shape_type(node), _shape_types(node))
        material = node.components.get(keys.MATERIAL, {}).get("id", NONE)
        fields["material"] = (material, (NONE, *model.context.materials))
    return fields


def set_field(scene: Scene, model: Model, id: str, name: str, value: str) -> None:
    """For a copy, this changes its template."""
    offered = fields_of(model, id).get(name) if id in model.nodes else None
    if offered is None or (offered[1] and value not in offered[1]):
        raise RigError(f"{shown(id)} cannot take {shown(value)} there")
    if value == offered[0]:
        return
    entity, holder = scene[model.nodes[id].entity.id], scene[_body_holder(model, id).entity.id]
    if name == "shape":
        _reshape(entity, model, model.nodes[id], value)
    elif name == "material":
        entity.material(None if value == NONE else value)
    elif name != "body":
        holder.update(keys.BODY, {_BODY_NUMBERS[name]: _number(value)})
    elif value == NONE:
        holder.discard(keys.BODY)
    else:
        holder.update(keys.BODY, {"bodyType": value})


def move(scene: Scene, model: Model, id: str, pose: Pose) -> None:
    """Gives `id` this pose in the world, and leaves alone the numbers that need not change."""
    parent_id, old = model.nodes[id].parent, model.frames[id].pose
    parent = ORIGIN if parent_id is None else model.frames[parent_id]
    if length(sub(pose.position, old.position)) > _GRAIN:
        stated = model.nodes[id].components.get(keys.TRANSFORM, {}).get("position", ZERO)
        wanted = model.unit.vector(parent.local(pose.position))
        grain = _GRAIN / (model.unit.metres * max(*parent.stretch.magnitudes, _GRAIN))
        digits = round(-math.log10(grain))
        pairs = zip(stated, wanted, strict=True)
        scene[id].place([was if abs(now - was) < grain else round(now, digits) + 0.0 for was, now in pairs])
    if length(rotation_vector_between(old.rotation, pose.rotation)) > _GRAIN:
        scene[id].place(rotation=[round(part, 6) + 0.0 for part in _local_rotation(parent, pose.rotation)])


def delete(scene: Scene, id: str) -> tuple[tuple[str, ...], list[str]]:
    """Returns the entities that are gone, and those that have lost a reference to them."""
    before = {entity.id: list(map(entity.get, entity.components)) for entity in scene}
    gone = scene.remove(id, cascade=True)
    return gone, [each.id for each in scene if before[each.id] != list(map(each.get, each.components))]


def _local_rotation(parent: Frame, rotation: Quat) -> Quat:
    """The inverse of what `Frame.compose` does to a rotation, also under uneven or mirrored scale."""
    stretch = parent.stretch
    x, y, _ = map(stretch.undo, axes_of(multiply(conjugate(parent.pose.rotation), rotation)))
    return from_axes(*orthonormal_axes(x, y, (stretch.xx, stretch.yy)))


def _body_holder(model: Model, id: str) -> Node:
    return model.nodes[model.owners.get(id) or id]


def _number(text: str) -> float | None:
    """None, for the default, if `text` is empty."""
    if not text.strip():
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise RigError(f"{shown(text)} is not a number: write one such as 2.5, or nothing for the default")
    return rounded(number, 17)  # every digit, and a whole number without its point


def _shape_type(node: Node) -> str:
    collider = node.components[keys.COLLIDER]
    if collider["kind"] != "mesh":
        return str(collider["kind"])
    if keys.CAD_CYLINDER in node.components and "mesh" not in collider:
        return "cylinder"
    return f"mesh: {node.components.get(keys.SHAPE, {}).get('type', 'auto')}"


def _shape_types(node: Node) -> tuple[str, ...]:
    """A cylinder is stored as the entity's geometry, so it is not offered in place of another one."""
    components = node.components
    has_own = not components.keys().isdisjoint((keys.MESH, *keys.CAD_SOLIDS))
    types = [*_PRIMITIVES]
    if keys.CAD_CYLINDER in components or not has_own:
        types.append("cylinder")
    if "mesh" in components[keys.COLLIDER] or (has_own and keys.CAD_CYLINDER not in components):
        types += [f"mesh: {kind}" for kind in _MESH_TYPES]
    return tuple(dict.fromkeys([*types, _shape_type(node)]))


def _reshape(entity: Entity, model: Model, node: Node, wanted: str) -> None:
    """The new shape takes the place and the extents of the old one."""
    collider = node.components[keys.COLLIDER]
    centre, (x, y, z) = _extents(model, node)
    if wanted.startswith("mesh: "):
        sizes = dict.fromkeys(("radius", "height", "halfExtents"))
        entity.update(keys.COLLIDER, {"kind": "mesh", **sizes}).discard(keys.SHAPE)
        if (kind := wanted.removeprefix("mesh: ")) != "auto":
            entity.set(keys.SHAPE, {"type": kind})
        as_mesh = node._replace(components={**node.components, keys.COLLIDER: {**collider, "kind": "mesh"}})
        centre = sub(centre, _extents(model, as_mesh)[0])
    elif wanted == "box":
        entity.box(2 * x, 2 * y, 2 * z)
    elif wanted == "sphere":
        entity.sphere(max(x, y, z))
    elif wanted == "capsule":
        entity.capsule(max(x, z), 2 * max(x, y, z))
    else:
        entity.cylinder(max(x, z), 2 * y)
    if any(centre):
        offset = _tidy(add(collider.get("offset", ZERO), centre))
        entity.update(keys.COLLIDER, {"offset": offset if any(offset) else None})


def _extents(model: Model, node: Node) -> tuple[Vec3, Vec3]:
    """The centre and half sizes of a collider's shape before scale and offset, in the scene's unit."""
    placed = model.context.shapes.read(node, UNSTRETCHED, True)
    if placed is None:
        raise RigError(f"{shown(node.id)} has no sound geometry to take a shape from")
    low, high = world_bounds([placed.shape], [placed.pose])[0] / model.unit.metres
    halves = (high - low) / 2
    return _tidy((low + halves).tolist()), _tidy(halves.clip(halves.max() / 1000).tolist())


def _tidy(vector: Vec3) -> Vec3:
    return as_vec3(rounded(round(value, 9), 7) for value in vector)
