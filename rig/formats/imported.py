"""What a model file holds, already placed in the scene's world and in the scene's unit."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.document.files import FileFaultError
from rig.geometry.frames import UNSTRETCHED, Frame, Stretch
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Shape
from rig.geometry.vectors import NO_TURN, Pose, Quat, Vec3
from rig.model.mesh_reading import MeshReader
from rig.model.shape_reading import LARGEST_SIZE

#: About as many as fit in the largest scene that rig reads.
MAX_TRIANGLES = 5_000_000


class Placement(NamedTuple):
    """Where a model goes."""

    at: Vec3
    turn: Quat = NO_TURN
    length: float = 1.0  # of one unit of the model, in the scene's unit
    metre: float = 1.0  # in the scene's unit, for gravity and thresholds, which no scale applies to

    @property
    def frame(self) -> Frame:
        stretch = UNSTRETCHED if self.length == 1 else Stretch(self.length, self.length, self.length)
        return Frame(Pose(self.at, self.turn), stretch)


class Piece(NamedTuple):
    """A visible mesh."""

    name: str
    mesh: Mesh
    frame: Frame
    is_covered: bool = False  # whether there is physics on its node, above it, or beside it


class Filter(NamedTuple):
    systems: frozenset[str]
    only: frozenset[str]  # empty: every system
    never: frozenset[str]


@dataclass(eq=False)
class SourceBody:
    name: str
    pose: Pose
    fields: dict[str, Any]  # of `rig.sim.rigidbody`
    carrier: "SourceBody | None" = None
    articulation: dict[str, bool] | None = None
    order: int = -1  # its node's number

    @property
    def type(self) -> str:
        return str(self.fields["bodyType"])


@dataclass(eq=False)
class Part:
    """A collider."""

    name: str
    shape: Shape
    pose: Pose
    body: SourceBody | None = None
    sensor: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # of `rig.sim.collider`: its surface and layers
    filter: Filter | None = None
    order: int = 0


class JointEnd(NamedTuple):
    holder: SourceBody | Part | None  # None: the world
    anchor: Vec3


@dataclass(eq=False)
class SourceJoint:
    name: str
    kind: str
    a: JointEnd
    b: JointEnd
    axis: Vec3 | None
    fields: dict[str, Any]  # the rest of `rig.sim.joint`
    actuators: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # by name
    leader: "SourceJoint | None" = None


@dataclass
class ImportedModel:
    name: str
    pieces: list[Piece] = field(default_factory=list)
    bodies: list[SourceBody] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    joints: list[SourceJoint] = field(default_factory=list)
    #: A static body for each compound trigger, and the nodes that it lists.
    compounds: dict[SourceBody, set[int]] = field(default_factory=dict)
    world: dict[str, Any] = field(default_factory=dict)  # of `rig.sim.world`


def require_few_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise FileFaultError(f"it has over {MAX_TRIANGLES:,} triangles, which is the limit: simplify it")


def checked_mesh(vertices: NDArray[Any], triangles: NDArray[Any], called: str) -> Mesh:
    require_few_triangles(len(triangles))
    with np.errstate(invalid="ignore"):
        mesh = Mesh(np.asarray(vertices, np.float64), np.asarray(triangles, np.int64))
    if not (np.abs(mesh.vertices) <= LARGEST_SIZE).all():
        raise FileFaultError(f"it is damaged: {called} has a vertex that is not finite, or absurdly far away")
    if ((mesh.triangles < 0) | (mesh.triangles >= len(vertices))).any():
        raise FileFaultError(f"it is damaged: {called} uses a vertex beyond its {len(vertices):,}")
    return mesh


def polygon_mesh(vertices: NDArray[Any], loops: NDArray[Any], sizes: NDArray[Any]) -> Mesh:
    """`loops` holds the vertex numbers of one polygon after another, and `sizes` how many each has."""
    if (sizes < 3).any():
        raise FileFaultError("it is damaged: a face has fewer than three corners")
    require_few_triangles(len(loops) - 2 * len(sizes))
    if (sizes == 3).all():
        return checked_mesh(vertices, loops.reshape(-1, 3), "its mesh")
    points = checked_mesh(vertices, np.empty((0, 3)), "its mesh").vertices
    if not ((loops >= 0) & (loops < len(points))).all():
        raise FileFaultError(f"it is damaged: its mesh uses a vertex beyond its {len(points):,}")
    mesh = MeshReader(1.0).read(
        {
            "mode": "triangles",
            "positions": points.ravel().tolist(),
            "loops": loops.tolist(),
            "loopSizes": sizes.tolist(),
        }
    )
    assert isinstance(mesh, Mesh)  # each fault that it could find is refused above
    return mesh
