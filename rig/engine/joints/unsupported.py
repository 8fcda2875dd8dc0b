"""Warnings about the fields of joints and actuators that cannot be run."""

from collections.abc import Iterator, Mapping

from rig.engine.joints.linkage import movers
from rig.engine.joints.live import LiveJoint
from rig.findings import Finding, finding
from rig.model.actuators import Actuator
from rig.model.joints import Joint

_COORDINATE_FIELDS = ("min", "max", "position", "velocity", "mimic")


def has_coordinate(joint: Joint) -> bool:
    return joint.kind not in ("fixed", "ball")


def joint_warnings(live: LiveJoint, joints: Mapping[str, LiveJoint]) -> Iterator[Finding]:
    joint = live.model
    name = f'{joint.kind} joint "{joint.id}"'
    if not movers(live):
        if live.drive or joint.mimic or live.ends.a.raw.is_kinematic or live.ends.b.raw.is_kinematic:
            yield _warning(joint, "", f"{name} moves nothing: neither end is dynamic", "make one end dynamic")
        return
    for field in () if has_coordinate(joint) else _COORDINATE_FIELDS:
        if joint.stated.get(field) is not None and (joint.stated[field] or field in ("min", "max")):
            hint = 'use a hinge or a slider, or "swingDegrees" to limit a ball joint'
            yield _warning(joint, field, f'{name} has no coordinate, so its "{field}" has no effect', hint)
    if joint.swing is not None and joint.kind != "ball":
        yield _warning(joint, "swingDegrees", f"{name} has no cone", 'use "min" and "max", or a ball joint')
    leader = joints.get(joint.mimic or "")
    if leader and has_coordinate(joint) and not has_coordinate(leader.model):
        message = f'{name} mimics "{leader.id}", which has no coordinate'
        yield _warning(joint, "mimic", message, "mimic a hinge, slider, distance or spring joint")
    yield from _gain_warnings(live, name)
    if live.drive:
        yield from _actuator_warnings(live.drive.actuator, live)


def softness_warning(live: LiveJoint) -> Finding:
    message = f'joint "{live.id}" gives way more than its drive should: its load dwarfs the bodies it joins'
    hint = 'give those bodies more "inertia" or a shape that reaches their joints'
    return _warning(live.model, "", message, hint)


def _gain_warnings(live: LiveJoint, name: str) -> Iterator[Finding]:
    joint = live.model
    if joint.kind == "spring" and joint.stiffness is None and joint.damping is None:
        yield _warning(joint, "", f'{name} has no "stiffness", so it does not pull', 'state a "stiffness"')
    for field, gain in (("stiffness", joint.stiffness), ("damping", joint.damping)):
        if gain and (joint.kind == "fixed" or live.is_rod):
            message = f'{name} is rigid, so its "{field}" has no effect'
            yield _warning(joint, field, message, "use a spring joint for one that gives")
        elif gain and gain < 0:
            yield _warning(joint, field, f'the negative "{field}" of {name} is run as 0', "use 0 or more")


def _actuator_warnings(actuator: Actuator, live: LiveJoint) -> Iterator[Finding]:
    name = f'actuator "{actuator.id}"'
    if live.leader:
        message = f'{name} has no effect: "{live.id}" mimics "{live.leader.id}"'
        yield _warning(actuator, "joint", message, f'drive "{live.leader.id}" instead')
        return
    if actuator.stiffness and actuator.mode != "position":
        message = f'the "stiffness" of {name} has no effect in {actuator.mode} mode'
        yield _warning(actuator, "stiffness", message, "remove it, or state it on the joint for a spring")
    if actuator.damping and actuator.mode == "effort":
        message = f'the "damping" of {name} has no effect in effort mode'
        yield _warning(actuator, "damping", message, "state it on the joint instead")
    if actuator.damping and actuator.mode == "position" and actuator.stiffness is None:
        message = f'the "damping" of {name} has no effect without a "stiffness"'
        yield _warning(actuator, "damping", message, 'state a "stiffness"; 0 gives a plain damper')


def _warning(part: Joint | Actuator, field: str, message: str, hint: str) -> Finding:
    return finding("not-simulated", message, hint=hint, entity=part.id, pointer=part.pointer(field))
