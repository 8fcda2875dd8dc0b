"""The tree of a glTF scene, with each node's place in the world."""

from typing import NamedTuple

from rig.document.files import FileFaultError
from rig.document.limits import MAX_ENTITIES
from rig.formats.fields import tidy_vector
from rig.formats.gltf.values import Record
from rig.geometry.frames import UNSTRETCHED, Frame, Stretch
from rig.geometry.vectors import NO_TURN, ZERO, Pose, across, cross, dot, from_axes, normalized, scaled
from rig.model.frames import local_frame
from rig.model.shape_reading import LARGEST_SIZE

_NO_MATRIX = (1.0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)


class GltfNode(NamedTuple):
    number: int
    name: str
    record: Record
    parent: int | None
    frame: Frame


def default_scene(root: Record) -> Record:
    scenes = root.records("scenes")
    return scenes[root.optional_index("scene", len(scenes)) or 0] if scenes else Record()


def read_nodes(root: Record, origin: Frame, fallback_name: str) -> dict[int, GltfNode]:
    """The nodes of the default scene by their numbers, parents first."""
    records = root.records("nodes")
    if len(records) > MAX_ENTITIES:
        raise FileFaultError(f"it has over {MAX_ENTITIES:,} nodes, which is the limit")
    children = [record.indices("children", len(records)) for record in records]
    if root.records("scenes"):
        tops = default_scene(root).indices("nodes", len(records))
    else:
        tops = sorted(set(range(len(records))).difference(*children))
    nodes: dict[int, GltfNode] = {}
    waiting: list[tuple[int, int | None]] = [(top, None) for top in reversed(tops)]
    while waiting:
        number, parent = waiting.pop()
        record = records[number]
        if number in nodes:
            raise FileFaultError(f"it is damaged: {record.place} has two parents, or is its own ancestor")
        frame = (origin if parent is None else nodes[parent].frame).compose(_own_frame(record))
        if not all(abs(value) <= LARGEST_SIZE for value in (*frame.pose.position, *frame.stretch)):
            raise FileFaultError(f"{record.place} is absurdly large or far away once every scale applies")
        name = record.text("name", "").strip() or (fallback_name if len(records) == 1 else f"node{number}")
        nodes[number] = GltfNode(number, name, record, parent, _without_noise(frame))
        waiting += [(child, number) for child in reversed(children[number])]
    return nodes


def _own_frame(node: Record) -> Frame:
    if "matrix" not in node:
        scale = {"scale": node.vector("scale")} if "scale" in node else {}
        pose = {"position": node.vector("translation"), "rotation": node.numbers("rotation", NO_TURN)}
        return local_frame(pose | scale, 1.0)
    matrix = node.numbers("matrix", _NO_MATRIX)
    x, y, z, position = (scaled(matrix[first : first + 3], 1.0) for first in (0, 4, 8, 12))
    ex = normalized(x)
    ey = normalized(across(y, ex))
    ez = cross(ex, ey)
    stretch = Stretch(dot(ex, x), dot(ey, y), dot(ez, z), dot(ex, y), dot(ex, z), dot(ey, z))
    return Frame(Pose(position, NO_TURN if ez == ZERO else from_axes(ex, ey, ez)), stretch)


def _without_noise(frame: Frame) -> Frame:
    """Equal stretches must compare equal, for nodes to share a mesh."""
    if frame.stretch is UNSTRETCHED:
        return frame
    stretch = Stretch(*tidy_vector(frame.stretch))
    return Frame(frame.pose, UNSTRETCHED if stretch == UNSTRETCHED else stretch)
