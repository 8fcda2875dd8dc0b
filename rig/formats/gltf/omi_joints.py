"""From `OMI_physics_joint` to Rig's joints and actuators.

glTF measures the connected node from the joint's node, and Rig measures `a` from `b`. So the
connected node's body is `a`.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from rig.formats.fields import tidy
from rig.formats.gltf import omi
from rig.formats.gltf.nodes import GltfNode
from rig.formats.gltf.omi_limits import Freedom, freedom_of
from rig.formats.gltf.values import Record
from rig.formats.imported import JointEnd, Part, Placement, SourceBody, SourceJoint
from rig.formats.naming import Losses
from rig.geometry.vectors import (
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    ZERO,
    Vec3,
    dot,
    length,
    scaled,
    sub,
    to_rotation_vector,
)

_AXES = (X_AXIS, Y_AXIS, Z_AXIS)
_KINDS = ("fixed", "hinge", "slider", "ball", "distance", "spring")
_MODES = ("position", "velocity", "effort")
_ALIGNED = math.radians(0.1)
_ROUNDING = 1e-6  # rad


class _Units(NamedTuple):
    """What a joint's values in the model are multiplied by."""

    coordinate: float
    effort: float
    gain: float


class JointReader:
    def __init__(
        self,
        root: Record,
        nodes: Mapping[int, GltfNode],
        holders: Mapping[int, SourceBody | Part | None],
        placement: Placement,
        losses: Losses,
    ) -> None:
        self._nodes, self._holders, self._length, self._losses = nodes, holders, placement.length, losses
        self._node_count = len(root.records("nodes"))
        self._settings = {
            name: root.extension(name).records("physicsJoints") for name in (omi.JOINT, omi.BODY)
        }
        self._constraints = root.extension(omi.JOINT).records("constraints")

    def read(self) -> list[SourceJoint]:
        joints = {n: joint for n, node in sorted(self._nodes.items()) if (joint := self._joint_on(node))}
        by_name = {joint.name: joint for joint in joints.values()}
        for number, joint in joints.items():
            mimic = omi.extras_of(self._nodes[number].record).record("mimic")
            if mimic.fields:
                self._follow(joint, mimic, by_name)
        return list(joints.values())

    def _joint_on(self, node: GltfNode) -> SourceJoint | None:
        record, settings = node.record.extension(omi.JOINT), self._settings[omi.JOINT]
        if not record.fields:  # newer files keep joints in the body extension
            record, settings = node.record.extension(omi.BODY).record("joint"), self._settings[omi.BODY]
        if not record.fields:
            return None
        if "constraints" in record:
            limits = [self._constraints[n] for n in record.indices("constraints", len(self._constraints))]
            setting, freedom = Record(), freedom_of(limits, is_draft=True)
            a, b, far = *(record.index(key, self._node_count) for key in ("nodeB", "nodeA")), node.number
        else:
            setting = settings[record.index("joint", len(settings))]
            freedom = freedom_of(setting.records("limits"))
            a = far = record.index("connectedNode", self._node_count)
            b = node.number
        freedom = _kept_freedom(omi.extras_of(node.record)) or freedom
        if freedom is None:
            self._losses.add(node.name, "dropped: no joint of Rig has these limits")
        elif a not in self._nodes or b not in self._nodes or self._holders[a] is self._holders[b]:
            self._losses.add(node.name, "dropped: the joint does not connect two bodies of the scene")
        else:
            ends = (
                JointEnd(self._holders[h], self._nodes[n].frame.pose.position)
                for h, n in ((a, far), (b, node.number))
            )
            joint = self._joint(node, self._nodes[far], freedom, *ends)
            joint.fields |= {"collideConnected": True} if record.flag("enableCollision") else {}
            joint.actuators = self._actuators(node, joint.kind, freedom, setting)
            return joint
        return None

    def _joint(
        self, node: GltfNode, far: GltfNode, freedom: Freedom, a: JointEnd, b: JointEnd
    ) -> SourceJoint:
        extras, units = omi.extras_of(node.record), self._units(freedom.kind)
        axis = _axis(node, freedom)
        coordinates = self._coordinates(node, far, freedom, extras.number("zero", 0.0))
        fields = {key: tidy(value * units.coordinate) for key, value in coordinates.items()}
        if freedom.swing is not None:
            fields["swingDegrees"] = tidy(math.degrees(freedom.swing))
        factors = {"velocity": units.coordinate, "stiffness": units.gain, "damping": units.gain}
        fields |= _converted(extras, factors | {"breakForce": self._length})
        return SourceJoint(node.name, freedom.kind, a, b, axis, fields)

    def _coordinates(self, node: GltfNode, far: GltfNode, freedom: Freedom, zero: float) -> dict[str, float]:
        """The limits, and the position at load where Rig would not measure the same."""
        kind, axis = freedom.kind, _axis(node, freedom)
        gap = scaled(sub(far.frame.pose.position, node.frame.pose.position), 1 / self._length)
        is_rod = kind == "distance" and all(
            math.isclose(end, length(gap), rel_tol=1e-6) for end in freedom.span
        )
        ends = () if is_rod else zip(("min", "max"), freedom.span, strict=True)
        values = {key: end + zero for key, end in ends if math.isfinite(end)}
        twist = 0.0
        if kind in ("hinge", "fixed", "slider"):
            twist = self._twist(node, far, axis if axis and kind == "hinge" else ZERO)
        if zero or abs(twist) > _ROUNDING:
            measured = twist if kind == "hinge" else dot(gap, axis) if axis else length(gap)
            values["position"] = zero + measured
        return values

    def _twist(self, node: GltfNode, far: GltfNode, axis: Vec3) -> float:
        """How far the connected node is turned about `axis`. Any other turn is named as lost."""
        near = node.frame.pose
        turn = to_rotation_vector(near.relative(far.frame.pose).rotation)
        in_world = sub(near.apply(turn), near.position)
        twist = dot(in_world, axis)
        if length(sub(in_world, scaled(axis, twist))) > _ALIGNED:
            message = (
                "the joint's two nodes are not aligned, and its bodies keep the angle that they start at"
            )
            self._losses.add(node.name, message)
        return twist

    def _actuators(
        self, node: GltfNode, kind: str, freedom: Freedom, setting: Record
    ) -> list[tuple[str, dict[str, Any]]]:
        units = self._units(kind)
        name = f"{node.name}_drive"
        if kept := omi.extras_of(node.record).records("actuators"):
            return [(each.text("name", name) or name, _actuator(each, units)) for each in kept]
        driven = {"hinge": "angular", "slider": "linear"}.get(kind)
        actuators: list[tuple[str, dict[str, Any]]] = []
        for drive in setting.records("drives"):
            if not drive.number("stiffness", 0) > 0 and not drive.number("damping", 0) > 0:
                continue  # it exerts nothing
            if actuators or (drive.text("type"), drive.count("axis")) != (driven, freedom.axis):
                self._losses.add(node.name, "a drive is dropped: Rig drives a hinge or slider along its axis")
            else:
                actuators.append((name, _actuator(self._as_actuator(node.name, drive), units)))
        return actuators

    def _as_actuator(self, name: str, drive: Record) -> Record:
        holds_position = drive.number("stiffness", 0) > 0
        target = drive.number("positionTarget" if holds_position else "velocityTarget", 0)
        fields = {"mode": "position" if holds_position else "velocity", "target": target}
        if drive.number("maxForce", 0) > 0:
            fields["effort"] = drive.number("maxForce")
        if holds_position and drive.number("velocityTarget", 0):
            self._losses.add(name, "the drive follows its positionTarget, and its velocityTarget is dropped")
        if drive.text("mode", "force") != "force":
            self._losses.add(name, "the drive's gains are accelerations, which Rig lacks: they are dropped")
        else:
            gains = ("stiffness", "damping") if holds_position else ("damping",)
            fields |= {key: max(drive.number(key, 0), 0) for key in gains}
        return Record(fields, drive.place)

    def _follow(self, joint: SourceJoint, mimic: Record, by_name: Mapping[str, SourceJoint]) -> None:
        joint.leader = by_name.get(mimic.text("joint"))
        if joint.leader is None:
            self._losses.add(joint.name, "the joint that it mimics is missing, so it moves freely")
            return
        own, leading = (self._units(each.kind).coordinate for each in (joint, joint.leader))
        joint.fields["mimicMultiplier"] = tidy(mimic.number("multiplier", 1) * own / leading)
        joint.fields["mimicOffset"] = tidy(mimic.number("offset", 0) * own)

    def _units(self, kind: str) -> _Units:
        if kind in ("hinge", "ball"):
            return _Units(180 / math.pi, self._length**2, self._length**2)
        return _Units(self._length, self._length, 1.0)


def _axis(node: GltfNode, freedom: Freedom) -> Vec3 | None:
    if freedom.axis is None or freedom.kind not in ("hinge", "slider", "ball"):
        return None
    turns_backwards = freedom.kind == "hinge" and node.frame.stretch.is_mirrored
    return scaled(node.frame.direction(_AXES[freedom.axis]), -1 if turns_backwards else 1)


def _kept_freedom(extras: Record) -> Freedom | None:
    """The kind of a joint whose limits cannot tell it, such as a spring or a locked hinge."""
    if "kind" not in extras:
        return None
    span = (extras.number("min", -math.inf), extras.number("max", math.inf))
    return Freedom(extras.choice("kind", _KINDS), 0, span, extras.optional("swing"))


def _actuator(record: Record, units: _Units) -> dict[str, Any]:
    mode = record.choice("mode", _MODES)
    factors = {
        "target": units.effort if mode == "effort" else units.coordinate,
        "effort": units.effort,
        "maxSpeed": units.coordinate,
        "stiffness": units.gain,
        "damping": units.gain,
    }
    return {"mode": mode} | _converted(record, factors)


def _converted(record: Record, factors: Mapping[str, float]) -> dict[str, float]:
    return {key: tidy(record.number(key) * factor) for key, factor in factors.items() if key in record}
