"""A scenario's `pose`: puts joints at given positions, and moves the links that hang from them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rig.document.document import Document, NamedPose
from rig.document.scenario import INVALID_SCENARIO
from rig.document.values import is_number, shown
from rig.findings import Finding, pointer_to
from rig.formats.fields import transform_fields
from rig.geometry.frames import ORIGIN, Frame
from rig.geometry.vectors import (
    IDENTITY,
    ZERO,
    Pose,
    from_rotation_vector,
    length,
    rotation_vector_between,
    scaled,
    sub,
)
from rig.model.components import JOINT, TRANSFORM, UNREAD
from rig.model.graph import built_in_schemas
from rig.model.joints import Joint, joint_graph
from rig.model.model import Model
from rig.model.resolve import resolve
from rig.model.shape_reading import LARGEST_SIZE
from rig.schema.screening import screen
from rig.text import listed, number_text, rounded, suggestion

_POSED_KINDS = ("hinge", "slider")
#: How far (m and rad) a closed loop may be from closing, and a position past a limit.
_SLACK = 1e-3
_UNSET = "a pose cannot set it: set it in the scenario, or accept that by ignoring not-read"


class _PoseError(Exception):
    def __init__(self, message: str, hint: str, joint: str = "") -> None:
        super().__init__(message)
        self.hint, self.joint = hint, joint


def apply_pose(document: Document, scenario: Document) -> Document:
    """`document` is the scene with `scenario` merged in. Faults point into the scenario."""
    stated = scenario.value["pose"]
    screened = screen(document.value, built_in_schemas())
    model = resolve(screened.entities, screened.header)
    try:
        pose = _named(stated, document.poses) if isinstance(stated, str) else NamedPose(_mapping(stated), {})
        faults = [] if isinstance(stated, str) else list(_position_faults(pose.positions, model))
        if not faults:
            return _posed(document, model, pose)
    except _PoseError as error:
        faults = [error]
    found = scenario.locate(_finding(fault, stated) for fault in faults)
    return replace(document, findings=(*found, *document.findings))


def _finding(fault: _PoseError, stated: Any) -> Finding:
    path = ("pose", fault.joint) if isinstance(stated, dict) and fault.joint in stated else ("pose",)
    return INVALID_SCENARIO.finding(
        str(fault), hint=fault.hint, pointer=pointer_to(*path), variant=fault.joint
    )


def _named(name: str, poses: Mapping[str, NamedPose]) -> NamedPose:
    if name in poses:
        return poses[name]
    hint = 'a robot\'s SRDF names poses in <group_state>; or write {"elbow": 90}'
    if poses:
        hint = suggestion(name, poses, f"it has {listed(map(shown, poses), most=8)}")
    raise _PoseError(f"the scene has no pose named {shown(name)}", hint)


def _mapping(stated: Any) -> dict[str, float]:
    if isinstance(stated, dict):
        return stated
    message = f'"pose" must be a name, or an object of joints and their positions, not {shown(stated)}'
    raise _PoseError(message, 'write "pose": {"elbow": 90}')


def _position_faults(positions: Mapping[str, Any], model: Model) -> Iterator[_PoseError]:
    choices = [id for id, joint in model.joints.items() if joint.kind in _POSED_KINDS]
    for id, position in positions.items():
        joint, name = model.joints.get(id), shown(id)
        if joint is None:
            if id not in model.unresolved:  # which a rule reports
                hint = suggestion(
                    id, choices, f"it has {listed(map(shown, choices), most=8) or 'none to pose'}"
                )
                yield _PoseError(f"the scene has no joint {name}", hint, id)
        elif joint.kind not in _POSED_KINDS:
            yield _PoseError(f"{name} is a {joint.kind} joint", "a pose sets only hinges and sliders", id)
        elif not is_number(position) or not abs(position) <= LARGEST_SIZE:
            message = f"the position of {name} must be a number, not {shown(position)}"
            yield _PoseError(message, f"it is in {_unit_name(joint, model)}", id)
        elif joint.mimic is not None:
            yield _PoseError(f"{name} mimics {shown(joint.mimic)}", f"pose {shown(joint.mimic)} instead", id)
        elif fault := _limit_fault(joint, position, model):
            yield fault


def _unit_name(joint: Joint, model: Model) -> str:
    return "degrees" if joint.kind == "hinge" else model.unit.name


def _limit_fault(joint: Joint, position: float, model: Model) -> _PoseError | None:
    low, high = joint.stated.get("min", -math.inf), joint.stated.get("max", math.inf)
    slack = _SLACK / joint.coordinate_unit
    if low - slack <= position <= high + slack or low > high:
        return None
    hint = f"it goes from {number_text(low)} to {number_text(high)} {_unit_name(joint, model)}"
    return _PoseError(f"the pose puts {shown(joint.id)} at {position:g}, outside its limits", hint, joint.id)


def _posed(document: Document, model: Model, pose: NamedPose) -> Document:
    moves = _moves(pose.positions, model)
    shifts = _shifts(moves, pose.places, model)
    changes = [(id, TRANSFORM, fields) for id, fields in _transforms(shifts, model)]
    for id, move in moves.items():
        joint = model.joints[id]
        changes.append((id, JOINT, {"position": rounded((joint.position + move) / joint.coordinate_unit)}))
    lacking: dict[str, list[dict[str, str]]] = {}
    for id, what in pose.unread:
        if id in model.nodes:
            parts = lacking.setdefault(id, list(model.nodes[id].components.get(UNREAD, {}).get("parts", ())))
            parts.append({"what": what, "affects": "body", "hint": _UNSET})
    changes += [(id, UNREAD, {"parts": parts}) for id, parts in lacking.items()]
    entries = list(document.value["entities"])
    for id, component, fields in changes:
        node = model.nodes[id]
        if node.is_copy:
            message = f"the pose moves {shown(id)}, which is a copy that an instance makes"
            raise _PoseError(message, "pose the template's own scene, or give the copy's drive a target", id)
        components = (entry := entries[node.entity.number])["components"]
        changed = {**components, component: {**components.get(component, {}), **fields}}
        entries[node.entity.number] = {**entry, "components": changed}
    # A reader's note on where a joint starts no longer holds.
    kept = [each for each in document.findings if each.rule != "starts-at-limit" or each.entity not in moves]
    return replace(document, value={**document.value, "entities": entries}, findings=(*kept, *pose.notes))


def _moves(positions: Mapping[str, float], model: Model) -> dict[str, float]:
    """How far each posed joint moves, and each that follows one, in SI units."""
    joints = {id: joint for id, joint in model.joints.items() if joint.kind in _POSED_KINDS}
    leaders = [id for id in positions if id in joints and joints[id].mimic is None]
    goals = {id: positions[id] * joints[id].coordinate_unit for id in leaders}
    followers: dict[str | None, list[Joint]] = {}
    for joint in joints.values():
        followers.setdefault(joint.mimic, []).append(joint)
    for id in leaders:
        for follower in followers.get(id, ()):
            goals[follower.id] = goals[id] * follower.mimic_multiplier + follower.mimic_offset
            leaders.append(follower.id)
    if lost := next((id for id, goal in goals.items() if not abs(goal) <= LARGEST_SIZE), None):
        raise _PoseError(f"the pose takes {shown(lost)} out of range", "check its mimic multiplier")
    return {id: goal - joints[id].position for id, goal in goals.items()}


def _shifts(moves: Mapping[str, float], places: Mapping[str, Pose], model: Model) -> dict[str | None, Pose]:
    """What takes each jointed body from where it is to where it will be, in the world.

    What is fixed stays. So does the base of a loose mechanism: its articulation's root, or a joint's `b`.
    """
    joints = [joint for joint in model.joints.values() if joint.kind not in ("distance", "spring")]
    graph, children = joint_graph(joints), {joint.a for joint in joints}
    bases = {each.root for each in model.articulations.values()} | places.keys()

    def is_fixed(end: str | None) -> bool:
        return (
            end is None
            or end in model.pinned
            or end not in model.bodies
            or model.bodies[end].type != "dynamic"
        )

    shifts: dict[str | None, Pose] = {}
    for id, place in places.items():
        if id in model.bodies:
            parent = model.frames.get(model.nodes[id].parent or "", ORIGIN).pose
            shifts[id] = parent.compose(place).compose(model.bodies[id].pose.relative(IDENTITY))
    for ends in graph.components():
        starts = list(filter(is_fixed, ends)) or [min(ends, key=lambda id: (id not in bases, id in children))]
        shifts |= {id: shifts.get(id, IDENTITY) for id in starts}
        for joint, near, far in graph.spanning_tree(starts):
            move = moves.get(joint.id, 0.0)
            shifts[far] = shifts[near].compose(_motion(joint, move if far == joint.a else -move))
    for joint in joints:
        wanted = shifts[joint.b].compose(_motion(joint, moves.get(joint.id, 0.0)))
        gap = length(sub(wanted.apply(joint.anchor_a), shifts[joint.a].apply(joint.anchor_a)))
        twist = length(rotation_vector_between(wanted.rotation, shifts[joint.a].rotation))
        if gap > _SLACK or (twist > _SLACK and joint.kind != "ball"):
            message = f"the pose pulls {shown(joint.id)} apart, which closes a loop"
            raise _PoseError(message, "give every joint of the loop a position that closes it", joint.id)
    return shifts


def _motion(joint: Joint, move: float) -> Pose:
    """Of the end `a`, in the world as it is before the pose."""
    if not move:
        return IDENTITY
    if joint.kind == "slider":
        return Pose(scaled(joint.axis, move))
    turn = Pose(ZERO, from_rotation_vector(scaled(joint.axis, move)))
    return Pose(sub(joint.anchor_a, turn.apply(joint.anchor_a)), turn.rotation)


def _transforms(shifts: Mapping[str | None, Pose], model: Model) -> Iterator[tuple[str, dict[str, Any]]]:
    """New fields for each body that does not simply go along with its parent."""
    carried: dict[str | None, Pose] = {None: IDENTITY}
    for id, frame in model.frames.items():  # parents come first
        if id not in model.nodes:
            continue
        parent = model.nodes[id].parent
        outer = carried[parent]
        shift = carried[id] = shifts.get(id, outer)
        if id in model.bodies and math.dist(sum(shift, ()), sum(outer, ())) > 1e-12:
            above = ORIGIN if parent is None else model.frames[parent]
            local = Frame(outer.compose(above.pose), above.stretch).relative(
                Frame(shift.compose(frame.pose), frame.stretch)
            )
            fields: dict[str, Any] = {"rotation": [0, 0, 0, 1], **transform_fields(local.pose)}
            fields["position"] = [rounded(each / model.unit.metres) for each in fields.get("position", ZERO)]
            if above.stretch != ORIGIN.stretch:
                fields |= {"scale": [1, 1, 1], "shear": [0, 0, 0]} | local.stretch.as_fields()
            yield id, fields
