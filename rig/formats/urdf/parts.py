"""How much room each link takes, as far as its `<collision>` shapes and its joints tell."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from rig.document.values import shown
from rig.formats.urdf.faults import DETACHED_LINK, NO_COLLISION, Faults
from rig.formats.urdf.robot import Geometry, Link, Robot, UrdfJoint
from rig.formats.xml_tree import Element
from rig.geometry.meshes import Mesh, Points
from rig.geometry.vectors import IDENTITY, ZERO, Pose, axes_of
from rig.text import number_text

_CORNERS: Points = np.array(list(product((-1.0, 1.0), repeat=3)))
#: A shape under this size (m) only marks a place.
_MARKER_SIZE = 0.011
#: A welded link with less than this fraction of the mass and inertia of the largest in its group is a marker.
_NEGLIGIBLE = 0.05


class Part(NamedTuple):
    """A box in the link's frame. Unless its shapes are a likeness, it also holds its group and joints."""

    low: Points
    high: Points
    is_likeness: bool
    is_negligible: bool

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.high - self.low))

    def distance_to(self, point: Points) -> float:
        return float(np.linalg.norm(point - np.clip(point, self.low, self.high)))


def measure_parts(robot: Robot, meshes: Mapping[Element, Mesh], faults: Faults) -> dict[str, Part]:
    """For each link that has a shape. `meshes` are by their `<mesh>`."""
    below: dict[str, list[UrdfJoint]] = defaultdict(list)
    for joint in robot.joints.values():
        below[joint.parent].append(joint)
    own = {name: _corners(link, meshes) for name, link in robot.links.items()}
    parts: dict[str, Part] = {}
    waiting: list[tuple[UrdfJoint | None, Points]] = [(None, np.empty((0, 3)))]
    for above, neighbour in waiting:
        poses = _welded_to(above.child if above else robot.root, below)
        shapes = np.concatenate([_moved(own[name], pose) for name, pose in poses.items()])
        moving = [(each, pose.compose(each.origin)) for name, pose in poses.items() for each in below[name]]
        moving = [(joint, pose) for joint, pose in moving if joint.type != "fixed"]
        waiting += [(joint, _moved(shapes, pose.relative(IDENTITY))) for joint, pose in moving]
        whole = _box_of(np.concatenate([shapes, [ZERO], *([pose.position] for _, pose in moving)]))
        links = [robot.links[name] for name in poses]
        largest = np.max([_bulk(link) for link in links], axis=0)
        for link in (link for link in links if len(own[link.name])):
            is_likeness = _is_likeness(link, own[link.name])
            points = own[link.name] if is_likeness else _moved(whole, poses[link.name].relative(IDENTITY))
            is_negligible = bool((_bulk(link) < _NEGLIGIBLE * largest).all())
            parts[link.name] = Part(points.min(axis=0), points.max(axis=0), is_likeness, is_negligible)
        if above and above.type in ("revolute", "continuous"):
            _report_gap(above, neighbour, shapes, faults)
        bare = [link for link in links if link.visuals and not link.collisions]
        if bare and (not any(link.collisions for link in links) or (above and bare[0] is links[0])):
            _report_no_collision(bare[0], faults)
    return parts


def _welded_to(root: str, below: Mapping[str, list[UrdfJoint]]) -> dict[str, Pose]:
    poses, names = {root: IDENTITY}, [root]
    for name in names:
        for joint in (each for each in below[name] if each.type == "fixed"):
            poses[joint.child] = poses[name].compose(joint.origin)
            names.append(joint.child)
    return poses


def _is_likeness(link: Link, corners: Points) -> bool:
    """Boxes and spheres round a drawn mesh are chosen for contact, and say little of where its mass is."""
    if any(each.shape.tag == "mesh" for each in link.collisions):
        return True
    is_marker = np.ptp(corners, axis=0).max() <= _MARKER_SIZE
    return not is_marker and all(each.shape.tag != "mesh" for each in link.visuals)


def _bulk(link: Link) -> Points:
    return np.array((link.inertial.mass, sum(map(abs, link.inertial.inertia))) if link.inertial else (0, 0))


def _corners(link: Link, meshes: Mapping[Element, Mesh]) -> Points:
    """Those of a box round each shape. Drawn boxes and spheres count too, since they cost nothing to read."""
    shapes = [*link.collisions, *link.visuals] if link.collisions else []
    boxes = [_moved(_corners_of(each, meshes.get(each.shape)), each.origin) for each in shapes]
    return np.concatenate([np.empty((0, 3)), *boxes])


def _corners_of(geometry: Geometry, mesh: Mesh | None) -> Points:
    tag, sizes = geometry.shape.tag, geometry.sizes
    if tag == "mesh":
        return _box_of(np.array(mesh.extremes) * sizes) if mesh else np.empty((0, 3))
    if tag == "box":
        return np.asarray(_CORNERS * sizes) / 2
    radius, length = (*sizes, 0.0)[:2]
    return np.asarray(_CORNERS * (radius, radius, length / 2 + (0 if tag == "cylinder" else radius)))


def _box_of(points: Points) -> Points:
    return np.asarray(np.where(_CORNERS < 0, points.min(axis=0), points.max(axis=0)))


def _moved(points: Points, pose: Pose) -> Points:
    return np.asarray(points @ np.array(axes_of(pose.rotation)) + pose.position)


def _report_gap(joint: UrdfJoint, parent: Points, child: Points, faults: Faults) -> None:
    """Both are in the child's frame."""
    if not len(parent) or not len(child):
        return
    sizes = [float(np.linalg.norm(np.ptp(each, axis=0))) for each in (parent, child)]
    gaps = np.maximum(parent.min(axis=0) - child.max(axis=0), child.min(axis=0) - parent.max(axis=0))
    to_joint = np.maximum(parent.min(axis=0), -parent.max(axis=0))  # a rod may be left undrawn
    gap = min(float(np.linalg.norm(each.clip(0))) for each in (gaps, to_joint))
    if gap > max(2 * max(sizes), 0.1):
        message = (
            f"link {shown(joint.child)} is {number_text(gap)} m from {shown(joint.parent)}, which holds it"
        )
        hint = "lengths are in metres: check this <origin>, and those of the two links' <collision> shapes"
        faults.add(DETACHED_LINK, joint.part("origin").span_of("xyz"), message, hint, entity=joint.child)


def _report_no_collision(link: Link, faults: Faults) -> None:
    message = f"link {shown(link.name)} has a <visual> but no <collision>, so nothing can touch it"
    hint = "add one if it should meet anything, or show in rig's pictures"
    faults.add(NO_COLLISION, link.element.span, message, hint, entity=link.name)
