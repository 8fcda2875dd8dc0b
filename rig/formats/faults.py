"""The faults that the readers of other formats share."""

from rig.findings import Rule

INVALID_FILE = Rule(
    "invalid-file",
    "error",
    """A Godot, glTF, URDF or MJCF file cannot be read as its format says.

    The file is damaged, its instances or includes form a circle, or it names a path that leaves its
    project. The finding points at the place, and says what is wrong there.
    """,
)

APPROXIMATED = Rule(
    "approximated",
    "note",
    """A part of a glTF or MJCF file runs a little differently from how it is written.

    Examples are a cone that collides as its hull, a `staticFriction` that differs from the `dynamicFriction`,
    and an actuator that runs without its lag. Checks are still judged. It is a warning where the file is
    probably at fault, as with a collision name on a node that has no mesh, or a sphere that is scaled
    unevenly. What cannot be run at all is `not-read`.

    Bad:
        ```xml
        <mujoco><worldbody><body>
          <joint type="ball" range="0 60"/><geom size="0.1"/></body></worldbody></mujoco>
        ```

    Good:
        ```xml
        <mujoco><worldbody><body>
          <joint type="hinge" range="0 60"/><geom size="0.1"/></body></worldbody></mujoco>
        ```
    """,
)
