"""Warnings about the fields of joints and actuators that cannot be run."""

from collections.abc import Iterator

from rig.engine.rapier.joints.linkage import movers
from rig.engine.rapier.joints.live import LiveJoint
from rig.findings import Finding, finding
from rig.model.actuators import Actuator
from rig.model.joints import Joint


def joint_warnings(live: LiveJoint) -> Iterator[Finding]:
    joint = live.model
    name = f'{joint.kind} joint "{joint.id}"'
    if not movers(live):
        if live.drive or joint.mimic or live.ends.a.raw.is_kinematic or live.ends.b.raw.is_kinematic:
            yield _warning(joint, "", f"{name} moves nothing: neither end is dynamic", "make one end dynamic")
        return
    yield from _gain_warnings(live, name)
    if live.drive:
        yield from _actuator_warnings(live.drive.actuator)


def softness_warning(live: LiveJoint) -> Finding:
    message = f'joint "{live.id}" gives way more than its drive should: its load dwarfs the bodies it joins'
    hint = 'give those bodies more "inertia" or a shape that reaches their joints'
    return _warning(live.model, "", message, hint)


def _gain_warnings(live: LiveJoint, name: str) -> Iterator[Finding]:
    joint = live.model
    if joint.kind == "spring" and joint.stiffness is None and joint.damping is None:
        yield _warning(joint, "", f'{name} has no "stiffness", so it does not pull', 'state a "stiffness"')
    for field, gain in (("stiffness", joint.stiffness), ("damping", joint.damping)):
        if gain and live.is_rod:
            message = f'{name} is rigid, so its "{field}" has no effect'
            yield _warning(joint, field, message, "use a spring joint for one that gives")


def _actuator_warnings(actuator: Actuator) -> Iterator[Finding]:
    name = f'actuator "{actuator.id}"'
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
