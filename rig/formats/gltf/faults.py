"""The rules that only a glTF file can break."""

from rig.findings import Rule

APPROXIMATED = Rule(
    "approximated",
    "note",
    """A part of a glTF file runs a little differently from how it is written.

    Examples are a cone that collides as its hull, and a `staticFriction` that differs from the
    `dynamicFriction`. It is a warning where the file is probably at fault, as with a collision name on a node
    that has no mesh, or a sphere that is scaled unevenly. What cannot be run at all is `not-read`.
    """,
)

UNMARKED_COLLISION = Rule(
    "unmarked-collision",
    "note",
    """A glTF file does not say what collides, so every mesh does.

    Each mesh is then static and collides with all its triangles, and an animated one is kinematic. Once the
    file has a physics extension on some node, or a name such as `Floor-col` or `UCX_Crate`, the other meshes
    are decoration.
    """,
)
