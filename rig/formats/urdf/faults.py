"""The rules that only a URDF can break."""

from rig.findings import Rule

IGNORED_XML = Rule(
    "ignored-xml",
    "warning",
    """A part of a URDF or SRDF has no effect, although it looks as if it should.

    URDF parsers skip what they do not know, so a misspelt `<colision>` or a second `<origin>` goes unnoticed.
    Friction for Gazebo or PyBullet, and names in an SRDF that the robot lacks, get only a note.

    Bad:
        ```urdf
        <robot name="r"><link name="base"><colision/></link></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base"><drake:note/></link></robot>
        ```
    """,
)

IMPLAUSIBLE_LIMIT = Rule(
    "implausible-limit",
    "warning",
    """A URDF joint's `<limit>` locks it, leaves it without a drive, or looks like degrees.

    `lower` and `upper` are in radians and default to 0, and CAD exporters write 0 for every limit that was
    not filled in. A joint with an `effort` of 0 has no drive, which may be meant, so that is only a note.

    Bad:
        ```urdf
        <robot name="r"><link name="base"/><link name="arm"/>
          <joint name="elbow" type="revolute"><parent link="base"/><child link="arm"/>
            <limit lower="-90" upper="90" effort="10" velocity="2"/></joint></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base"/><link name="arm"/>
          <joint name="elbow" type="revolute"><parent link="base"/><child link="arm"/>
            <limit lower="-1.57" upper="1.57" effort="10" velocity="2"/></joint></robot>
        ```
    """,
)

MISSING_VISUAL = Rule(
    "missing-visual",
    "note",
    """The mesh file of a URDF `<visual>` cannot be found.

    rig draws and collides only `<collision>` shapes, so no result changes. RViz needs the file.

    Bad:
        ```urdf
        <robot name="r"><link name="base">
          <visual><geometry><mesh filename="package://r/base.dae"/></geometry></visual></link></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base">
          <visual><geometry><sphere radius="0.1"/></geometry></visual></link></robot>
        ```
    """,
)

NO_COLLISION = Rule(
    "no-collision",
    "note",
    """A URDF link has a `<visual>`, but no `<collision>`.

    It passes through everything, which is often meant for small parts inside a joint. A link on a fixed joint
    is reported only if nothing that is welded to it has a `<collision>` either.

    Bad:
        ```urdf
        <robot name="r"><link name="base">
          <visual><geometry><sphere radius="0.1"/></geometry></visual></link></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base">
          <collision><geometry><sphere radius="0.1"/></geometry></collision></link></robot>
        ```
    """,
)

DETACHED_LINK = Rule(
    "detached-link",
    "warning",
    """A URDF link turns far from the link that holds it.

    The gap between their shapes is over 10 cm, and over twice the size of either. The usual cause is an
    `<origin>` in millimetres or centimetres.

    Bad:
        ```urdf
        <robot name="r">
          <link name="base"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
          <link name="lid"><collision><geometry><box size="1 1 0.1"/></geometry></collision></link>
          <joint name="hinge" type="continuous"><parent link="base"/><child link="lid"/>
            <origin xyz="0 0 55"/></joint></robot>
        ```

    Good:
        ```urdf
        <robot name="r">
          <link name="base"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
          <link name="lid"><collision><geometry><box size="1 1 0.1"/></geometry></collision></link>
          <joint name="hinge" type="continuous"><parent link="base"/><child link="lid"/>
            <origin xyz="0 0 0.55"/></joint></robot>
        ```
    """,
)

VISUAL_MISMATCH = Rule(
    "visual-mismatch",
    "warning",
    """A URDF link's `<collision>` or `<inertia>` does not fit what its `<visual>` draws.

    Either its collision shapes lie well clear of its visual, its centre of mass and its next joints, or it
    has no collision shape, and its inertia needs mass far outside its visual. The usual causes are a wrong
    `<origin>`, and a placeholder such as 1, 1, 1.

    Bad:
        ```urdf
        <robot name="r"><link name="base">
          <visual><geometry><sphere radius="0.1"/></geometry></visual>
          <collision><origin xyz="1 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
        </link></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base">
          <visual><geometry><sphere radius="0.1"/></geometry></visual>
          <collision><geometry><sphere radius="0.1"/></geometry></collision>
        </link></robot>
        ```
    """,
)
