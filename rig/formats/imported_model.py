"""What a model file holds, already placed in the scene's world and in the scene's unit."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rig.geometry.frames import UNSTRETCHED, Frame, Stretch
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Shape
from rig.geometry.vectors import NO_ROTATION, Pose, Quat, Vec3


class ImportTransform(NamedTuple):
    """Where a model goes."""

    position: Vec3
    rotation: Quat = NO_ROTATION
    length: float = 1.0  # of one unit of the model, in the scene's unit
    metre: float = 1.0  # in the scene's unit, for gravity and thresholds, which no scale applies to

    @property
    def frame(self) -> Frame:
        stretch = UNSTRETCHED if self.length == 1 else Stretch(self.length, self.length, self.length)
        return Frame(Pose(self.position, self.rotation), stretch)


class VisualMesh(NamedTuple):
    name: str
    mesh: Mesh
    frame: Frame
    is_covered: bool = False  # whether there is physics on its node, above it, or beside it


class CollisionFilter(NamedTuple):
    systems: frozenset[str]
    only: frozenset[str]  # empty: every system
    never: frozenset[str]


@dataclass(eq=False)
class ImportedBody:
    name: str
    pose: Pose
    fields: dict[str, Any]  # of `rig.sim.rigidbody`
    carrier: "ImportedBody | None" = None
    articulation: dict[str, bool] | None = None
    order: int = -1  # its node's number

    @property
    def type(self) -> str:
        return str(self.fields["bodyType"])


@dataclass(eq=False)
class ImportedCollider:
    name: str
    shape: Shape
    pose: Pose
    body: ImportedBody | None = None
    sensor: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # of `rig.sim.collider`: its surface and layers
    filter: CollisionFilter | None = None
    order: int = 0


class ImportedJointEnd(NamedTuple):
    holder: ImportedBody | ImportedCollider | None  # None: the world
    anchor: Vec3


@dataclass(eq=False)
class ImportedJoint:
    name: str
    kind: str
    a: ImportedJointEnd
    b: ImportedJointEnd
    axis: Vec3 | None
    fields: dict[str, Any]  # the rest of `rig.sim.joint`
    actuators: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # by name
    leader: "ImportedJoint | None" = None


@dataclass
class ImportedModel:
    name: str
    visuals: list[VisualMesh] = field(default_factory=list)
    bodies: list[ImportedBody] = field(default_factory=list)
    colliders: list[ImportedCollider] = field(default_factory=list)
    joints: list[ImportedJoint] = field(default_factory=list)
    #: A static body for each compound trigger, and the nodes that it lists.
    compounds: dict[ImportedBody, set[int]] = field(default_factory=dict)
    world: dict[str, Any] = field(default_factory=dict)  # of `rig.sim.world`
