"""A robot's SRDF: the pairs of links that may touch, and its named poses."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rig.document.document import Files, NamedPose
from rig.document.source import SourceFile
from rig.document.values import shown
from rig.errors import RigError
from rig.formats.faults import Faults
from rig.formats.packages import Packages
from rig.formats.urdf.faults import IGNORED_XML
from rig.formats.urdf.kinematics import rig_units
from rig.formats.urdf.robot import ElementReader, Robot
from rig.formats.xml_tree import Element, parse_xml
from rig.geometry.vectors import Pose, as_vec3, unit_quat
from rig.text import listed


class Srdf(NamedTuple):
    file: SourceFile
    may_touch: dict[str, list[str]] | None  # each pair once; None if it says nothing of collisions
    poses: dict[str, NamedPose]


def read_srdf(robot: Robot, path: str, packages: Packages, files: Files, faults: Faults) -> Srdf | None:
    """None if the robot has none. Raises `XmlError`."""
    candidates = map(packages.shown_path, _candidates(robot, path, packages))
    found = next(filter(files.exists, candidates), None)
    if found is None:
        return None
    try:
        data = files.read_bytes(found)
    except RigError as error:
        faults.damage(robot.element.span, f"the robot's SRDF is not read: {error}", "mend it, or remove it")
        return None
    root = parse_xml(data, found, "robot")
    return Srdf(root.file, _may_touch(root, robot, faults), _poses(root, robot, faults))


def _candidates(robot: Robot, path: str, packages: Packages) -> Iterator[Path]:
    """It is named for the file or for the robot."""
    name, here = robot.element.attributes.get("name", ""), packages.folder
    stem = Path(Path(path).name.removesuffix(".xacro").removesuffix(".urdf")).name
    folders = [here, here / "srdf", here.parent / "srdf", here.parent / "config"]
    folders += [folder / "config" for folder in packages.folders_of(f"{name}_moveit_config")]
    for each in dict.fromkeys((stem, name)):
        if each and Path(each).name == each:
            yield from (folder / f"{each}.srdf" for folder in folders)


def _may_touch(root: Element, robot: Robot, faults: Faults) -> dict[str, list[str]] | None:
    read, unknown = ElementReader(faults), dict[str, tuple[Element, str]]()

    def links(tag: str, *attributes: str) -> Iterator[tuple[str, ...]]:
        for element in root.find_all(tag):
            names = {attribute: read.text(element, attribute) for attribute in attributes}
            absent = {name: (element, key) for key, name in names.items() if name not in robot.links}
            unknown.update(absent | {name: unknown[name] for name in absent if name in unknown})
            if not absent:
                yield tuple(sorted(names.values()))

    pairs = set(links("disable_collisions", "link1", "link2"))
    solid = sorted(name for name, link in robot.links.items() if link.collisions)
    for (name,) in links("disable_default_collisions", "link"):
        pairs.update(tuple(sorted((name, other))) for other in solid)
    pairs -= set(links("enable_collisions", "link1", "link2"))
    _report_unknown("link", unknown, faults)
    may_touch = defaultdict(list)
    for a, b in sorted(pairs):
        if a != b and robot.links[a].collisions and robot.links[b].collisions:
            may_touch[a].append(b)
    return dict(may_touch) if pairs else None


def _poses(root: Element, robot: Robot, faults: Faults) -> dict[str, NamedPose]:
    """States of several groups that share a name make one pose."""
    read, unknown = ElementReader(faults), dict[str, tuple[Element, str]]()
    poses: dict[str, NamedPose] = {}
    for state in root.find_all("group_state"):
        pose = poses.setdefault(read.text(state, "name"), NamedPose({}, {}))
        for element in state.find_all("joint"):
            name, values = read.text(element, "name"), read.numbers(element, "value", None)
            joint = robot.joints.get(name)
            if len(values) == 7 and any(values[3:]) and (joint is None or joint.type == "floating"):
                place = Pose(as_vec3(values[:3]), unit_quat(values[3:]))  # of a virtual joint, if None
                pose.places[joint.child if joint else robot.root] = (
                    joint.origin.compose(place) if joint else place
                )
            elif joint is None:
                unknown.setdefault(name, (element, "name"))
            elif joint.has_position and len(values) == 1:
                pose.positions[name] = values[0] * rig_units(joint)
            elif joint.type == "continuous" and len(values) == 2:  # Pinocchio's cosine and sine
                pose.positions[name] = math.degrees(math.atan2(values[1], values[0]))
            elif joint.type != "fixed":
                message = f"this is no position of the {joint.type} joint {shown(name)}, so it is ignored"
                faults.add(IGNORED_XML, element.span_of("value"), message, "check the count of numbers")
    _report_unknown("joint", unknown, faults)
    return poses


def _report_unknown(kind: str, unknown: dict[str, tuple[Element, str]], faults: Faults) -> None:
    if unknown:
        element, attribute = next(iter(unknown.values()))
        message = (
            f"the SRDF names {kind}s that the robot does not have: {listed(map(shown, unknown), most=3)}"
        )
        hint = "rig skips them; check their spelling, unless they belong to another variant of the robot"
        faults.add(IGNORED_XML, element.span_of(attribute), message, hint, severity="note", variant=kind)
