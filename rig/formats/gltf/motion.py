"""From a node's `motion` to a body."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rig.formats.fields import rounded_vector
from rig.formats.gltf.extensions import extras_of, physics_of
from rig.formats.gltf.nodes import GltfNode
from rig.formats.gltf.objects import GltfObject
from rig.formats.imported_model import ImportedBody, ImportedCollider, ImportTransform, UnreadPart
from rig.formats.losses import Losses
from rig.geometry.inertia import combined, from_matrix, to_matrix
from rig.geometry.shapes import Sphere
from rig.geometry.vectors import (
    IDENTITY,
    NO_ROTATION,
    Vec3,
    as_vec3,
    axes_of,
    conjugate,
    dot,
    reject,
    rotate,
    scaled,
    sub,
    unit_quat,
)
from rig.text import rounded

#: The last three are from drafts of OMI's extension, which Godot still reads.
_BODY_TYPES = {
    "static": "static",
    "kinematic": "kinematic",
    "dynamic": "dynamic",
    "rigid": "dynamic",
    "vehicle": "dynamic",
    "character": "kinematic",
}
#: By the field of `rig.sim.rigidbody`.
MOTION_KEYS = {
    "mass": "mass",
    "centerOfMass": "centerOfMass",
    "inertia": "inertiaDiagonal",
    "velocity": "linearVelocity",
    "angularVelocityDegrees": "angularVelocity",
    "gravityScale": "gravityFactor",
}
_KEPT_NUMBERS, _KEPT_FLAGS = ("drag", "angularDrag"), ("lockRotation", "canSleep", "continuous")


class BodyReader:
    def __init__(self, transform: ImportTransform, losses: Losses, unread: list[UnreadPart]) -> None:
        self._transform, self._losses, self._unread = transform, losses, unread

    def read(self, node: GltfNode, *, is_animated: bool) -> ImportedBody | None:
        """None if the node has no motion. An animation goes before the simulation."""
        (physics, is_khr), extras = physics_of(node.record), extras_of(node.record)
        motion = physics.record("motion") if "motion" in physics else physics
        is_draft = not is_khr and physics.fields.get("type") not in (None, "trigger")
        if extras.flag("isBodiless") or not ("motion" in physics or is_draft or extras.flag("isStatic")):
            return None
        body = ImportedBody(node.name, node.frame.pose, {}, order=node.number, node=node.record.place)
        body.centres_on_origin = not is_khr
        kept = {key: key for key in (*_KEPT_NUMBERS, *_KEPT_FLAGS, "gravity")}
        body.places = {"": motion.place if motion.fields else node.record.place}
        body.places |= motion.places(MOTION_KEYS) | extras.places(kept)
        kind = self._stated_type(body, motion, extras, is_khr)
        if is_animated and kind == "dynamic":
            self._losses.add(node.name, "an animation moves it, so it is kinematic", motion.place)
        body.fields["bodyType"] = kind = "kinematic" if is_animated else kind
        if kind != "static":
            self._add_velocities(body, motion, is_khr)
        if kind == "dynamic":
            self._add_mass(body, node, motion, is_khr)
            if "gravity" not in extras and motion.number("gravityFactor", 1) != 1:
                body.fields["gravityScale"] = motion.number("gravityFactor")
        body.fields |= {key: extras.number(key) for key in _KEPT_NUMBERS if key in extras}
        body.fields |= {key: extras.flag(key) for key in _KEPT_FLAGS if key in extras}
        if "gravity" in extras:
            body.fields["gravity"] = self._transform.acceleration(extras.vector("gravity"))
        return body

    def _stated_type(self, body: ImportedBody, motion: GltfObject, extras: GltfObject, is_khr: bool) -> str:
        if "articulation" in extras:
            record = extras.record("articulation")
            body.articulation = {key: record.flag(key) for key in ("fixedBase", "selfCollide")}
            if body.articulation["fixedBase"]:  # written as static, for other hosts
                return _BODY_TYPES[record.choice("rootType", _BODY_TYPES, "dynamic")]
        if extras.flag("isStatic"):
            return "static"
        if not is_khr:
            return _BODY_TYPES[motion.choice("type", _BODY_TYPES, "dynamic")]
        if motion.flag("isKinematic"):
            return "kinematic"
        if motion.optional("mass") != 0:
            return "dynamic"
        if any(motion.vector("inertiaDiagonal")):  # KHR writes 0 for infinite
            hint = "it stays kinematic here: give it a mass, and hold it in place with a joint"
            self._note_unread(body, "the turning of a body of infinite mass", hint, motion.pointer_to("mass"))
        return "kinematic"

    def _add_velocities(self, body: ImportedBody, motion: GltfObject, is_khr: bool) -> None:
        rotation = body.pose.rotation if is_khr else self._transform.rotation  # KHR's are in node space
        for name, factor in (("velocity", self._transform.length), ("angularVelocityDegrees", 180 / math.pi)):
            if (key := MOTION_KEYS[name]) in motion:
                body.fields[name] = rounded_vector(rotate(rotation, scaled(motion.vector(key), factor)))

    def _add_mass(self, body: ImportedBody, node: GltfNode, motion: GltfObject, is_khr: bool) -> None:
        fields: dict[str, Any] = body.fields
        if "mass" in motion or not is_khr:
            fields["mass"] = rounded(motion.number("mass", 1.0))
        if "centerOfMass" in motion:
            fields["centerOfMass"] = rounded_vector(node.frame.stretch.apply(motion.vector("centerOfMass")))
        moments, place = np.array(motion.vector("inertiaDiagonal")), motion.pointer_to("inertiaDiagonal")
        axes = np.array(axes_of(unit_quat(motion.numbers("inertiaOrientation", NO_ROTATION))))
        tensor = axes.T * moments @ axes
        if not moments.any():  # a draft of OMI's has the whole tensor
            tensor = np.reshape(motion.numbers("inertiaTensor", (0.0,) * 9), (3, 3))
        if is_khr and "inertiaDiagonal" in motion and not moments.any():
            fields["lockRotation"] = True
        elif moments.any() and not moments.all():
            if is_khr:
                hint = "the inertia comes from the shapes: lock all three axes, or use a joint"
                self._note_unread(body, "an infinite inertia about some axes", hint, place)
            else:
                self._losses.add(
                    node.name, "inertiaDiagonal holds a 0, so the inertia comes from the shapes", place
                )
        elif tensor.any():
            signs = np.where(np.array(node.frame.stretch[:3]) < 0, -1, 1)
            fields["inertia"] = rounded_vector(
                from_matrix(tensor * np.outer(signs, signs) * self._transform.length**2)
            )

    def _note_unread(self, body: ImportedBody, what: str, hint: str, place: str) -> None:
        self._unread.append(UnreadPart(body.name, what, hint, place, (body,)))


def resistance(
    body: ImportedBody, colliders: Iterable[ImportedCollider], point: Vec3, axis: Vec3
) -> tuple[float, float]:
    """A body's mass, and its inertia about an axis through a point of the world."""
    solids = [(each, solid) for each in colliders if not each.sensor and (solid := each.shape.solid)]
    parts = [
        (solid.volume * each.fields.get("density", 1.0), body.pose.relative(each.pose), solid)
        for each, solid in solids
        if solid.volume > 0
    ] or [(1.0, IDENTITY, Sphere(0.5).solid)]
    total, (centre, inertia) = sum(part for part, _, _ in parts), combined(parts)
    mass = float(body.fields.get("mass", total))
    tensor = (
        to_matrix(body.fields["inertia"]) if "inertia" in body.fields else to_matrix(inertia) * mass / total
    )
    direction = rotate(conjugate(body.pose.rotation), axis)
    arm = reject(sub(as_vec3(body.fields.get("centerOfMass", centre)), body.pose.local(point)), direction)
    return mass, float(np.array(direction) @ tensor @ direction) + mass * dot(arm, arm)
