"""Where a robot's joints start, and where that puts their links."""

import math

from rig.document.values import shown
from rig.formats.faults import STARTS_AT_LIMIT, Faults
from rig.formats.urdf.robot import Robot, UrdfJoint
from rig.geometry.vectors import ZERO, Pose, from_rotation_vector, normalized, scaled
from rig.text import number_text


def rig_units(joint: UrdfJoint) -> float:
    """What one of URDF's radians or metres is in rig's degrees or metres."""
    return 1.0 if joint.type == "prismatic" else 180 / math.pi


def position_text(joint: UrdfJoint, position: float) -> str:
    return f"{number_text(position)} {'m' if joint.type == 'prismatic' else 'rad'}"


def start_positions(robot: Robot, faults: Faults) -> dict[str, float]:
    """Each joint is as near 0 as its limits allow, and each follower where its leader puts it."""
    positions: dict[str, float] = {}
    for joint in robot.joints.values():
        followers: dict[str, UrdfJoint] = {}
        leader = joint
        while leader.has_position and leader.leader:
            if leader.name in positions or leader.name in followers:
                break
            followers[leader.name] = leader
            leader = robot.joints[leader.leader]
        if leader.name not in positions:
            positions[leader.name] = _nearest_zero(leader, faults)
        position = positions[leader.name]
        for follower in reversed(followers.values()):
            position = positions[follower.name] = position * follower.multiplier + follower.offset
    return {name: position if math.isfinite(position) else 0.0 for name, position in positions.items()}


def _nearest_zero(joint: UrdfJoint, faults: Faults) -> float:
    lower, upper = joint.limits or (0, 0)
    if lower <= 0 <= upper or lower > upper:
        return 0.0
    key, position = ("lower", lower) if lower > 0 else ("upper", upper)
    message = (
        f"the limits of {shown(joint.name)} leave out 0, so it starts at {position_text(joint, position)}"
    )
    hint = 'a scenario\'s "pose" chooses another start'
    faults.add(STARTS_AT_LIMIT, joint.part("limit").span_of(key), message, hint, entity=joint.name)
    return position


def child_pose(joint: UrdfJoint, position: float) -> Pose:
    """Where the child link is in its parent."""
    motion = scaled(normalized(joint.axis), position)
    is_slider = joint.type == "prismatic"
    return joint.origin.compose(Pose(motion) if is_slider else Pose(ZERO, from_rotation_vector(motion)))
