"""The names that reading and writing glTF physics share."""

import json
from collections.abc import Iterator

from rig.formats.gltf.objects import GltfObject

OMI_BODY = "OMI_physics_body"
OMI_SHAPE = "OMI_physics_shape"
OMI_JOINT = "OMI_physics_joint"
OMI_GRAVITY = "OMI_physics_gravity"
OMI_COLLIDER = "OMI_collider"
KHR_BODY = "KHR_physics_rigid_bodies"
KHR_SHAPE = "KHR_implicit_shapes"
KHR_DRAFT_SHAPE = "KHR_collision_shapes"
INSTANCING = "EXT_mesh_gpu_instancing"

#: Those that give a node physics.
NODE_PHYSICS = (KHR_BODY, OMI_BODY, OMI_SHAPE, OMI_COLLIDER, OMI_JOINT)

UNKNOWN_HINT = "the extension has no such property: check its spelling, and the exporter's version"
_MOTION = (
    *("mass", "centerOfMass", "inertiaDiagonal", "inertiaOrientation", "inertiaTensor"),
    *("linearVelocity", "angularVelocity", "gravityFactor"),
)

#: What the extensions have no field for is kept under this key of `extras`, in SI units and radians.
EXTRAS = "rigsim"
#: Stated in the extras of the glTF scene.
EXTRAS_VERSION = 1
#: Its keys on a node that are no component: of bodies, of colliders and of joints.
EXTRAS_FIELDS = {
    *("drag", "angularDrag", "gravity", "lockRotation", "canSleep", "continuous", "articulation"),
    *("isStatic", "isBodiless", "restitutionThreshold"),
    *("kind", "min", "max", "swing", "zero", "velocity", "stiffness", "damping", "breakForce"),
    *("mimic", "actuators", "isReversed"),
}
#: In the scene's extras. An export without it has Rig's combine modes, which rank as they do in Rig.
RANKS_AS_GLTF = "ranksAsGltf"
#: A half turn about Y, by which both nodes of a joint that `isReversed` have X against its axis.
REVERSAL = (0.0, 1.0, 0.0, 0.0)

#: Rig's layers as collision systems.
LAYER_PREFIX = "layer"
#: An empty list means every system, so a mask without layers names one that nothing is in.
NO_SYSTEM = "nothing"


def physics_of(node: GltfObject) -> tuple[GltfObject, bool]:
    """A node's motion, collider and trigger, and whether they are KHR's. Of the two, KHR's count."""
    khr = node.extension(KHR_BODY)
    return (khr, True) if khr.fields else (node.extension(OMI_BODY), False)


def unknown_properties(node: GltfObject) -> Iterator[tuple[GltfObject, str]]:
    """Those in a node's physics that no version of the extension has, each with its object."""
    physics, is_khr = physics_of(node)
    motion = (*_MOTION, "isKinematic" if is_khr else "type")
    contact = ("geometry", "shape", "physicsMaterial", "collisionFilter")
    parts = {"motion": motion, "collider": contact, "trigger": (*contact, "nodes")}
    # A draft of OMI's has the motion's properties on the extension itself.
    own = (*parts, "joint", *(() if is_khr else motion))
    for record, known in ((physics, own), *((physics.record(key), known) for key, known in parts.items())):
        yield from ((record, key) for key in record.other_keys(known))


def has_physics(node: GltfObject) -> bool:
    return any(node.extension(name).fields for name in NODE_PHYSICS if name in node.record("extensions"))


def extras_of(owner: GltfObject) -> GltfObject:
    """Other tools may put anything in `extras`. A custom property that is typed in Blender is text."""
    if not isinstance(owner.fields.get("extras"), dict):
        return GltfObject()
    extras = owner.record("extras")
    if not isinstance(text := extras.fields.get(EXTRAS), str):
        return extras.record(EXTRAS)
    try:
        return GltfObject({EXTRAS: json.loads(text)}, extras.place).record(EXTRAS)
    except (ValueError, RecursionError) as error:
        raise extras.fault(EXTRAS, f"an object, or the JSON text of one ({error})") from error
