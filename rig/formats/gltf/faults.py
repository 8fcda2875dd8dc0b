"""The rules that only a glTF file can break."""

from rig.findings import Rule

UNMARKED_COLLISION = Rule(
    "unmarked-collision",
    "note",
    """A glTF file does not say what collides, so every mesh does.

    Each mesh is then static and collides with all its triangles, and an animated one is kinematic. Once the
    file has a physics extension on some node, or a name such as `Floor-col` or `UCX_Crate`, the other meshes
    are decoration.
    """,
)
