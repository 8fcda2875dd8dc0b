"""From `OMI_physics_joint` to Rig's joints and actuators.

glTF measures the connected node from the joint's node, and Rig measures `a` from `b`. So the
connected node's body is `a`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rig.formats.gltf import omi
from rig.formats.gltf.nodes import GltfNode
from rig.formats.gltf.objects import GltfObject
from rig.formats.imported_model import (
    ImportedBody,
    ImportedCollider,
    ImportedJoint,
    ImportedJointEnd,
    ImportTransform,
)
from rig.formats.losses import Losses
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
from rig.text import rounded

Interval = tuple[float, float]

_FREE: Interval = (-math.inf, math.inf)
_LOCKED: Interval = (0.0, 0.0)
_ZERO_LIMIT = 1e-7

_AXES = (X_AXIS, Y_AXIS, Z_AXIS)
_KINDS = ("fixed", "hinge", "slider", "ball", "distance", "spring")
_MODES = ("position", "velocity", "effort")
_ALIGNED = math.radians(0.1)
_ROUNDING = 1e-6  # rad


class _Freedom(NamedTuple):
    """The motion that a joint's limits leave, in the model's lengths and in radians."""

    kind: str
    axis: int | None = None
    span: Interval = _FREE  # of a hinge's or slider's coordinate, or of the distance
    swing: float | None = None


def _freedom_of(limits: Sequence[GltfObject], *, is_draft: bool = False) -> _Freedom | None:
    """None if Rig has no such joint.

    A limit on several axes bounds their joint distance or angle. In the extension's draft, it bounds each.
    """
    spans: dict[str, list[Interval]] = {"linearAxes": [_FREE] * 3, "angularAxes": [_FREE] * 3}
    coupled: list[tuple[str, set[int], Interval]] = []
    for limit in limits:
        span = _span(limit, is_draft)
        for key, by_axis in spans.items():
            axes = set(limit.indices(key, 3))
            if len(axes) == 1 or is_draft or span[1] == 0:
                for axis in axes:
                    by_axis[axis] = span if len(axes) == 1 or is_draft else _LOCKED
            elif axes and (span[0] > 0 or span[1] < math.inf):
                coupled.append((key, axes, span))
    linear, angular = spans.values()
    if any(low > high for low, high in (*linear, *angular, *(span for _, _, span in coupled))):
        return None
    if not coupled:
        return _by_axis(linear, angular)
    if len(coupled) > 1 or angular != [_FREE] * 3:
        return None
    key, axes, (low, high) = coupled[0]
    if key == "linearAxes" and len(axes) == 3 and linear == [_FREE] * 3:
        return _Freedom("distance", span=(low if low >= 0 else -math.inf, high))
    if key == "angularAxes" and len(axes) == 2 and linear == [_LOCKED] * 3 and low <= 0 < high:
        return _Freedom("ball", 3 - sum(axes), swing=high)
    return None


def _by_axis(linear: list[Interval], angular: list[Interval]) -> _Freedom | None:
    slides, rotates = ([axis for axis in range(3) if spans[axis] != _LOCKED] for spans in (linear, angular))
    match slides, rotates:
        case [], []:
            return _Freedom("fixed")
        case [], [axis]:
            return _Freedom("hinge", axis, angular[axis])
        case [axis], []:
            return _Freedom("slider", axis, linear[axis])
    return _Freedom("ball") if not slides and angular == [_FREE] * 3 else None


def _span(limit: GltfObject, is_draft: bool) -> Interval:
    if is_draft:
        low, high = limit.number("lowerLimit", 0.0), limit.number("upperLimit", 0.0)
    else:
        low, high = limit.number("min", -math.inf), limit.number("max", math.inf)
    return (low if abs(low) > _ZERO_LIMIT else 0.0, high if abs(high) > _ZERO_LIMIT else 0.0)


class _Units(NamedTuple):
    """What a joint's values in the model are multiplied by."""

    coordinate: float
    effort: float
    gain: float


class JointReader:
    def __init__(
        self,
        root: GltfObject,
        nodes: Mapping[int, GltfNode],
        holders: Mapping[int, ImportedBody | ImportedCollider | None],
        transform: ImportTransform,
        losses: Losses,
    ) -> None:
        self._nodes, self._holders, self._length, self._losses = nodes, holders, transform.length, losses
        self._node_count = len(root.records("nodes"))
        self._settings = {
            name: root.extension(name).records("physicsJoints") for name in (omi.JOINT, omi.BODY)
        }
        self._constraints = root.extension(omi.JOINT).records("constraints")

    def read(self) -> list[ImportedJoint]:
        joints = {n: joint for n, node in sorted(self._nodes.items()) if (joint := self._joint_on(node))}
        by_name = {joint.name: joint for joint in joints.values()}
        for number, joint in joints.items():
            mimic = omi.extras_of(self._nodes[number].record).record("mimic")
            if mimic.fields:
                self._follow(joint, mimic, by_name)
        return list(joints.values())

    def _joint_on(self, node: GltfNode) -> ImportedJoint | None:
        record, settings = node.record.extension(omi.JOINT), self._settings[omi.JOINT]
        if not record.fields:  # newer files keep joints in the body extension
            record, settings = node.record.extension(omi.BODY).record("joint"), self._settings[omi.BODY]
        if not record.fields:
            return None
        if "constraints" in record:
            limits = [self._constraints[n] for n in record.indices("constraints", len(self._constraints))]
            setting, freedom = GltfObject(), _freedom_of(limits, is_draft=True)
            a, b, far = *(record.index(key, self._node_count) for key in ("nodeB", "nodeA")), node.number
        else:
            setting = settings[record.index("joint", len(settings))]
            freedom = _freedom_of(setting.records("limits"))
            a = far = record.index("connectedNode", self._node_count)
            b = node.number
        freedom = _kept_freedom(omi.extras_of(node.record)) or freedom
        if freedom is None:
            self._losses.add(node.name, "dropped: no joint of Rig has these limits")
        elif a not in self._nodes or b not in self._nodes or self._holders[a] is self._holders[b]:
            self._losses.add(node.name, "dropped: the joint does not connect two bodies of the scene")
        else:
            ends = (
                ImportedJointEnd(self._holders[h], self._nodes[n].frame.pose.position)
                for h, n in ((a, far), (b, node.number))
            )
            joint = self._joint(node, self._nodes[far], freedom, *ends)
            joint.fields |= {"collideConnected": True} if record.flag("enableCollision") else {}
            joint.actuators = self._actuators(node, joint.kind, freedom, setting)
            return joint
        return None

    def _joint(
        self, node: GltfNode, far: GltfNode, freedom: _Freedom, a: ImportedJointEnd, b: ImportedJointEnd
    ) -> ImportedJoint:
        extras, units = omi.extras_of(node.record), self._units(freedom.kind)
        axis = _axis(node, freedom)
        coordinates = self._coordinates(node, far, freedom, extras.number("zero", 0.0))
        fields = {key: rounded(value * units.coordinate) for key, value in coordinates.items()}
        if freedom.swing is not None:
            fields["swingDegrees"] = rounded(math.degrees(freedom.swing))
        factors = {"velocity": units.coordinate, "stiffness": units.gain, "damping": units.gain}
        fields |= _converted(extras, factors | {"breakForce": self._length})
        return ImportedJoint(node.name, freedom.kind, a, b, axis, fields)

    def _coordinates(self, node: GltfNode, far: GltfNode, freedom: _Freedom, zero: float) -> dict[str, float]:
        """The limits, and the position at load where Rig would not measure the same."""
        kind, axis = freedom.kind, _axis(node, freedom)
        gap = scaled(sub(far.frame.pose.position, node.frame.pose.position), 1 / self._length)
        is_rod = kind == "distance" and all(
            math.isclose(end, length(gap), rel_tol=1e-6) for end in freedom.span
        )
        ends = zip(("min", "max"), freedom.span, strict=True)
        values = {key: end + zero for key, end in ends if math.isfinite(end) and not is_rod}
        twist = 0.0
        if kind in ("hinge", "fixed", "slider"):
            twist = self._twist(node, far, axis if axis and kind == "hinge" else ZERO)
        if zero or abs(twist) > _ROUNDING:
            measured = twist if kind == "hinge" else dot(gap, axis) if axis else length(gap)
            values["position"] = zero + measured
        return values

    def _twist(self, node: GltfNode, far: GltfNode, axis: Vec3) -> float:
        """How far the connected node is rotated about `axis`. Any other rotation is named as lost."""
        near = node.frame.pose
        rotation = to_rotation_vector(near.relative(far.frame.pose).rotation)
        in_world = sub(near.apply(rotation), near.position)
        twist = dot(in_world, axis)
        if length(sub(in_world, scaled(axis, twist))) > _ALIGNED:
            message = (
                "the joint's two nodes are not aligned, and its bodies keep the angle that they start at"
            )
            self._losses.add(node.name, message)
        return twist

    def _actuators(
        self, node: GltfNode, kind: str, freedom: _Freedom, setting: GltfObject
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

    def _as_actuator(self, name: str, drive: GltfObject) -> GltfObject:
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
        return GltfObject(fields, drive.place)

    def _follow(self, joint: ImportedJoint, mimic: GltfObject, by_name: Mapping[str, ImportedJoint]) -> None:
        joint.leader = by_name.get(mimic.text("joint"))
        if joint.leader is None:
            self._losses.add(joint.name, "the joint that it mimics is missing, so it moves freely")
            return
        own, leading = (self._units(each.kind).coordinate for each in (joint, joint.leader))
        joint.fields["mimicMultiplier"] = rounded(mimic.number("multiplier", 1) * own / leading)
        joint.fields["mimicOffset"] = rounded(mimic.number("offset", 0) * own)

    def _units(self, kind: str) -> _Units:
        if kind in ("hinge", "ball"):
            return _Units(180 / math.pi, self._length**2, self._length**2)
        return _Units(self._length, self._length, 1.0)


def _axis(node: GltfNode, freedom: _Freedom) -> Vec3 | None:
    if freedom.axis is None or freedom.kind not in ("hinge", "slider", "ball"):
        return None
    is_reversed = freedom.kind == "hinge" and node.frame.stretch.is_mirrored
    return scaled(node.frame.direction(_AXES[freedom.axis]), -1 if is_reversed else 1)


def _kept_freedom(extras: GltfObject) -> _Freedom | None:
    """The kind of a joint whose limits cannot tell it, such as a spring or a locked hinge."""
    if "kind" not in extras:
        return None
    span = (extras.number("min", -math.inf), extras.number("max", math.inf))
    return _Freedom(extras.choice("kind", _KINDS), 0, span, extras.optional("swing"))


def _actuator(record: GltfObject, units: _Units) -> dict[str, Any]:
    mode = record.choice("mode", _MODES)
    factors = {
        "target": units.effort if mode == "effort" else units.coordinate,
        "effort": units.effort,
        "maxSpeed": units.coordinate,
        "stiffness": units.gain,
        "damping": units.gain,
    }
    return {"mode": mode} | _converted(record, factors)


def _converted(record: GltfObject, factors: Mapping[str, float]) -> dict[str, float]:
    return {key: rounded(record.number(key) * factor) for key, factor in factors.items() if key in record}
