"""The names that reading and writing glTF physics share."""

from rig.formats.gltf.objects import GltfObject

BODY = "OMI_physics_body"
SHAPE = "OMI_physics_shape"
JOINT = "OMI_physics_joint"
GRAVITY = "OMI_physics_gravity"

#: What the extensions have no field for is kept under this key of `extras`, in SI units and radians.
EXTRAS = "rigsim"
#: Stated in the extras of the glTF scene.
EXTRAS_VERSION = 1

#: Rig's layers as collision systems.
LAYER_PREFIX = "layer"
#: An empty list means every system, so a mask without layers names one that nothing is in.
NO_SYSTEM = "nothing"


def extras_of(owner: GltfObject) -> GltfObject:
    """Other tools may put anything in `extras`."""
    is_object = isinstance(owner.fields.get("extras"), dict)
    return owner.record("extras").record(EXTRAS) if is_object else GltfObject()
