"""The rules that only a URDF can break, and the list in which the reader collects its findings."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from rig.document.source import Span, placed
from rig.findings import Finding, Rule
from rig.formats.faults import INVALID_FILE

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

STARTS_AT_LIMIT = Rule(
    "starts-at-limit",
    "note",
    """The limits of a robot's joint leave out 0, so it starts at the nearer of them.

    A scenario's `pose` chooses another start.

    Bad:
        ```urdf
        <robot name="r"><link name="base"/><link name="shin"/>
          <joint name="knee" type="revolute"><parent link="base"/><child link="shin"/>
            <limit lower="-2.7" upper="-0.9" effort="10" velocity="2"/></joint></robot>
        ```

    Good:
        ```urdf
        <robot name="r"><link name="base"/><link name="shin"/>
          <joint name="knee" type="revolute"><parent link="base"/><child link="shin"/>
            <limit lower="-2.7" upper="0" effort="10" velocity="2"/></joint></robot>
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


class Faults:
    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._spans: list[Span] = []
        self.is_damaged = False  # no scene can be made of the file

    def add(self, rule: Rule, span: Span, message: str, hint: str, **details: Any) -> None:
        self._findings.append(rule.finding(message, hint=hint, **details))
        self._spans.append(span)

    def damage(self, span: Span, message: str, hint: str) -> None:
        self.add(INVALID_FILE, span, message, hint)
        self.is_damaged = True

    def located(self) -> tuple[Finding, ...]:
        """Of the notes of one kind, the first stands for all."""
        kinds: dict[object, list[Finding]] = defaultdict(list)
        for number, found in enumerate(placed(self._findings, self._spans)):
            kinds[(found.rule, found.variant) if found.severity == "note" else number].append(found)
        return tuple(_first_of(same) for same in kinds.values())


def _first_of(same: list[Finding]) -> Finding:
    others = dict.fromkeys(each.entity for each in same if each.entity != same[0].entity)
    return replace(same[0], count=len(same), related=tuple(filter(None, others)))
