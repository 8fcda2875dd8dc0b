"""The faults that the readers of other formats share."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from rig.document.source import Span, placed
from rig.findings import Finding, Rule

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
