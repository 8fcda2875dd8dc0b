"""The model's bodies, surfaces and joints in the words of the OMI extensions, and what those lack."""

from collections.abc import Mapping, Sequence
from typing import Any

from rig.formats.fields import tidy_vector
from rig.formats.gltf.omi import LAYER_PREFIX, NO_SYSTEM
from rig.geometry.inertia import principal
from rig.geometry.shapes import Decomposed
from rig.geometry.vectors import NO_TURN, dot
from rig.model.actuators import Actuator
from rig.model.articulations import Articulation
from rig.model.bodies import Body
from rig.model.colliders import ALL_LAYERS, LAYER_COUNT, Collider
from rig.model.joints import Joint
from rig.model.model import Model

Fields = dict[str, Any]

_ALL, _ACROSS = [0, 1, 2], [1, 2]  # a joint's frame has X along its axis


def motion_of(body: Body, model: Model) -> Fields:
    kind = "static" if body.id in model.pinned else body.type.replace("character", "kinematic")
    motion: Fields = {"type": kind}
    if body.type in ("dynamic", "kinematic"):
        # A stated zero matters: it overrides the velocity of a joint.
        motion |= {"linearVelocity": body.velocity} if "velocity" in body.stated else {}
        motion |= (
            {"angularVelocity": body.angular_velocity} if "angularVelocityDegrees" in body.stated else {}
        )
    if body.type != "dynamic":
        return motion
    motion["mass"] = body.mass
    solids = [model.colliders[id] for id in body.colliders if not model.colliders[id].sensor]
    is_plain = len(solids) == 1 and not isinstance(solids[0].shape, Decomposed)
    if any(body.center_of_mass) or "centerOfMass" in body.stated or not is_plain:
        motion["centerOfMass"] = body.center_of_mass
    if "inertia" in body.stated or not is_plain:
        xx, yy, zz, xy, xz, yz = tidy_vector(body.inertia)
        motion["inertiaDiagonal"], turn = principal((xx, yy, zz, xy, xz, yz))
        motion |= {} if turn == NO_TURN else {"inertiaOrientation": turn}
    factor = body.gravity_scale
    if body.gravity is not None:
        factor = dot(body.gravity, model.gravity) / (dot(model.gravity, model.gravity) or 1)
    return motion | ({} if factor == 1 else {"gravityFactor": factor})


def body_extras(body: Body, articulation: Articulation | None) -> Fields:
    values: list[tuple[str, Any, Any]] = [
        ("drag", body.drag, 0),
        ("angularDrag", body.angular_drag, 0),
        ("gravity", body.gravity, None),
        ("lockRotation", body.lock_rotation, False),
        ("canSleep", body.can_sleep, True),
        ("continuous", body.continuous, False),
    ]
    extras = {key: value for key, value, default in values if value != default}
    if articulation:
        flags = {"fixedBase": articulation.fixed_base, "selfCollide": articulation.self_collide}
        extras["articulation"] = flags | {"rootType": body.type.replace("character", "kinematic")}
    return extras


def material_of(collider: Collider) -> Fields:
    surface = collider.surface
    friction = {"staticFriction": surface.friction, "dynamicFriction": surface.friction}
    modes = {"frictionCombine": surface.friction_combine, "restitutionCombine": surface.restitution_combine}
    # In glTF a stated average wins over every other mode, and in Rig it gives way to them.
    stated = {key: mode for key, mode in modes.items() if mode != "average"}
    return {**friction, "restitution": surface.restitution, **stated}


def filter_of(collider: Collider) -> Fields:
    systems = {"collisionSystems": [f"{LAYER_PREFIX}{collider.layer}"]}
    if collider.mask == ALL_LAYERS:
        return systems
    lists_met = collider.mask.bit_count() <= LAYER_COUNT // 2
    names = [f"{LAYER_PREFIX}{n}" for n in range(LAYER_COUNT) if bool(collider.mask >> n & 1) == lists_met]
    return systems | {"collideWithSystems" if lists_met else "notCollideWithSystems": names or [NO_SYSTEM]}


def joint_settings(joint: Joint, actuators: Sequence[Actuator]) -> Fields:
    drives = [drive for actuator in actuators if (drive := _drive(joint, actuator))]
    return {"limits": _limits(joint)} | ({"drives": drives} if drives else {})


def _limits(joint: Joint) -> list[Fields]:
    def locked(key: str, axes: list[int]) -> Fields:
        return {key: axes, "min": 0, "max": 0}

    def ranged(key: str, axes: list[int]) -> list[Fields]:
        return [{key: axes, **span}] if (span := _span(joint)) else []

    match joint.kind:
        case "fixed":
            return [locked("linearAxes", _ALL), locked("angularAxes", _ALL)]
        case "hinge":
            return [locked("linearAxes", _ALL), locked("angularAxes", _ACROSS), *ranged("angularAxes", [0])]
        case "slider":
            return [locked("linearAxes", _ACROSS), locked("angularAxes", _ALL), *ranged("linearAxes", [0])]
        case "ball":
            cone = [] if joint.swing is None else [{"angularAxes": _ACROSS, "min": 0, "max": joint.swing}]
            return [locked("linearAxes", _ALL), *cone]
    rod = {"linearAxes": _ALL, "min": joint.rest_length, "max": joint.rest_length}
    if joint.kind == "spring":
        return [rod | _stated({"stiffness": joint.stiffness, "damping": joint.damping})]
    return ranged("linearAxes", _ALL) or [rod]


def _span(joint: Joint) -> Fields:
    """The limits as glTF measures them, which is without the joint's `zero`."""
    return {key: end - joint.zero for key, end in _stated({"min": joint.min, "max": joint.max}).items()}


def _drive(joint: Joint, actuator: Actuator) -> Fields | None:
    """None unless a spring and a damper along one axis describe the actuator."""
    gain = {"position": actuator.stiffness, "velocity": actuator.damping}.get(actuator.mode)
    if not gain or joint.kind not in ("hinge", "slider"):
        return None
    drive: Fields = {"type": "angular" if joint.kind == "hinge" else "linear", "mode": "force", "axis": 0}
    if actuator.mode == "position":
        target = joint.position if actuator.target is None else actuator.target
        drive |= {"positionTarget": target - joint.zero, "stiffness": actuator.stiffness}
    velocity = actuator.target if actuator.mode == "velocity" else None
    return drive | _stated(
        {"velocityTarget": velocity or 0, "damping": actuator.damping, "maxForce": actuator.effort}
    )


def joint_extras(joint: Joint, actuators: Sequence[Actuator]) -> tuple[Fields, list[str]]:
    """What the joint's settings leave out, and the names of those parts that change its motion."""
    extras = _stated({"velocity": joint.velocity, "breakForce": joint.break_impulse})
    if joint.mimic is not None:
        extras["mimic"] = {
            "joint": joint.mimic,
            "multiplier": joint.mimic_multiplier,
            "offset": joint.mimic_offset,
        }
    gains = _stated({"stiffness": joint.stiffness, "damping": joint.damping})
    unsaid = [f"a joint's {key}" for key in extras | (_span(joint) if joint.kind == "spring" else gains)]
    extras |= gains | ({"zero": joint.zero} if joint.zero else {})
    if joint.kind == "spring" or _looks_like_another_kind(joint):
        extras |= {"kind": joint.kind, **_span(joint), **_stated({"swing": joint.swing})}
    if actuators:
        extras["actuators"] = [_actuator(each) for each in actuators]
    if any(not _drive(joint, each) or each.max_speed or each.damping is None for each in actuators):
        unsaid.append("an actuator's maxSpeed, effort mode or unstated gains")
    return extras, unsaid


def _looks_like_another_kind(joint: Joint) -> bool:
    """Limits that leave no room cannot say which freedom they have closed."""
    if joint.kind == "distance":
        return _span(joint).get("max", joint.rest_length) < 1e-6 or _span(joint) == {"min": 0}
    if joint.kind == "ball":
        return joint.swing is not None and joint.swing < 1e-6
    return joint.min is not None and joint.max is not None and joint.max - joint.min < 1e-6


def _actuator(actuator: Actuator) -> Fields:
    caps = {"target": actuator.target, "effort": actuator.effort, "maxSpeed": actuator.max_speed}
    gains = {"stiffness": actuator.stiffness, "damping": actuator.damping}
    return {"name": actuator.id, "mode": actuator.mode, **_stated(caps | gains)}


def _stated(fields: Mapping[str, float | None]) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}
