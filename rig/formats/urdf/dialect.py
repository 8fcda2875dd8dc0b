"""Puts rig's findings into URDF's words and units, and drops what is normal in a robot."""

from dataclasses import dataclass
from typing import Any, ClassVar

from rig.findings import Finding
from rig.formats.urdf.entities import Translation
from rig.formats.urdf.robot import Robot

#: Meshes collide as hulls, limits are in radians, and an overlap of links is told in other words.
_NORMAL = frozenset(
    (
        "complex-hull",
        "degenerate-triangles",
        "hull-fills-cavity",
        "inverted-mesh",
        "mirrored-mesh",
        "limits-in-radians",
        "body-without-collider",
    )
)


@dataclass(frozen=True)
class UrdfDialect:
    tolerated: ClassVar = ("impossible-inertia",)

    @classmethod
    def of(cls, robot: Robot, scene: Translation) -> "UrdfDialect":
        return cls()

    def reword(self, found: Finding, value: Any) -> Finding | None:
        return None if found.rule in _NORMAL else found
