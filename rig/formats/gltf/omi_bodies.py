"""From the motions, materials and filters of `OMI_physics_body` to the fields of bodies and colliders."""

import math
from typing import Any

import numpy as np

from rig.formats.fields import tidy, tidy_vector
from rig.formats.gltf.nodes import GltfNode
from rig.formats.gltf.omi import extras_of
from rig.formats.gltf.values import Record
from rig.formats.imported import Filter, Placement, SourceBody
from rig.formats.naming import Losses
from rig.geometry.inertia import from_matrix
from rig.geometry.vectors import NO_TURN, axes_of, rotate, scaled, unit_quat

#: The last three are from drafts of the extension, which Godot still reads.
_BODY_TYPES = {
    "static": "static",
    "kinematic": "kinematic",
    "dynamic": "dynamic",
    "rigid": "dynamic",
    "vehicle": "dynamic",
    "character": "kinematic",
}
_MODES = ("average", "minimum", "maximum", "multiply")
_DEFAULT_FRICTION = 0.6


def read_body(node: GltfNode, motion: Record, placement: Placement, losses: Losses) -> SourceBody:
    fields: dict[str, Any] = {"bodyType": _BODY_TYPES[motion.choice("type", _BODY_TYPES, "dynamic")]}
    extras = extras_of(node.record)
    articulation = None
    if "articulation" in extras:
        articulation = {key: extras.record("articulation").flag(key) for key in ("fixedBase", "selfCollide")}
        if articulation["fixedBase"]:  # written as static, for other hosts
            fields["bodyType"] = extras.record("articulation").choice("rootType", _BODY_TYPES, "dynamic")
    if fields["bodyType"] != "static":
        for key, name, factor in (
            ("linearVelocity", "velocity", placement.length),
            ("angularVelocity", "angularVelocityDegrees", 180 / math.pi),
        ):
            if key in motion:
                fields[name] = tidy_vector(rotate(placement.turn, scaled(motion.vector(key), factor)))
    if fields["bodyType"] == "dynamic":
        fields |= _mass_fields(node, motion, placement, losses)
        if "gravity" not in extras and motion.number("gravityFactor", 1) != 1:
            fields["gravityScale"] = motion.number("gravityFactor")
    fields |= {key: extras.number(key) for key in ("drag", "angularDrag") if key in extras}
    fields |= {key: extras.flag(key) for key in ("lockRotation", "canSleep", "continuous") if key in extras}
    if "gravity" in extras:
        fields["gravity"] = tidy_vector(
            rotate(placement.turn, scaled(extras.vector("gravity"), placement.metre))
        )
    return SourceBody(node.name, node.frame.pose, fields, articulation=articulation, order=node.number)


def _mass_fields(node: GltfNode, motion: Record, placement: Placement, losses: Losses) -> dict[str, Any]:
    mass = motion.number("mass", 1.0)
    if mass <= 0:
        losses.add(node.name, "a mass of 0 or less became 1 kg")
    fields: dict[str, Any] = {"mass": tidy(mass) if mass > 0 else 1}
    if "centerOfMass" in motion:
        fields["centerOfMass"] = tidy_vector(node.frame.stretch.apply(motion.vector("centerOfMass")))
    moments = np.array(motion.vector("inertiaDiagonal")) * placement.length**2
    if moments.min() > 0 and 2 * moments.max() <= moments.sum() * (1 + 1e-6):
        axes = np.array(axes_of(unit_quat(motion.numbers("inertiaOrientation", NO_TURN))))
        axes *= np.where(np.array(node.frame.stretch[:3]) < 0, -1, 1)
        fields["inertia"] = tidy_vector(from_matrix(axes.T * moments @ axes))
    elif moments.any():
        losses.add(node.name, "no solid has the stated inertiaDiagonal, so the inertia comes from the shapes")
    return fields


def read_surface(material: Record, name: str, losses: Losses) -> dict[str, Any]:
    sticking = material.number("staticFriction", _DEFAULT_FRICTION)
    sliding = material.number("dynamicFriction", _DEFAULT_FRICTION)
    restitution = material.number("restitution", 0.0)
    if not math.isclose(sticking, sliding, rel_tol=1e-6):
        losses.add(name, "Rig has one friction, so dynamicFriction is used and staticFriction dropped")
    if sliding < 0 or not 0 <= restitution <= 1:
        losses.add(name, "friction is kept to 0 or more, and restitution between 0 and 1")
    fields: dict[str, Any] = {"friction": max(sliding, 0), "restitution": min(max(restitution, 0), 1)}
    modes = ("frictionCombine", "restitutionCombine")
    return fields | {key: material.choice(key, _MODES) for key in modes if key in material}


def read_filter(record: Record) -> Filter:
    keys = ("collisionSystems", "collideWithSystems", "notCollideWithSystems")
    return Filter(*(frozenset(record.texts(key)) for key in keys))
