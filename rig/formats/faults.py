"""The fault that the readers of all other formats share."""

from rig.findings import Rule

INVALID_FILE = Rule(
    "invalid-file",
    "error",
    """A Godot, glTF, URDF or MJCF file cannot be read as its format says.

    The file is damaged, its instances or includes form a circle, or it names a path that leaves its
    project. The finding points at the place, and says what is wrong there.
    """,
)
