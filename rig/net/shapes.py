"""Shapes and poses as the protocol writes them, in the scene's unit, and back in metres."""

import math
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, Decomposed, Shape, Sphere
from rig.geometry.vectors import Pose, scaled, unit_quat
from rig.net.protocol import Message

_MESH_SHAPES = {shape.kind: shape for shape in (Convex, Concave, Decomposed)}


def shape_json(shape: Shape, metres: float, meshes: dict[Mesh, int]) -> Message:
    """A mesh is written as its index in `meshes`, to which it is added if it is new."""
    match shape:
        case Sphere():
            return {"kind": shape.kind, "radius": shape.radius / metres}
        case Box():
            return {"kind": shape.kind, "halfExtents": scaled(shape.half_extents, 1 / metres)}
        case Capsule() | Cylinder():
            return {"kind": shape.kind, "radius": shape.radius / metres, "height": shape.height / metres}
    return {"kind": shape.kind, "mesh": meshes.setdefault(shape.mesh, len(meshes))}


def mesh_json(mesh: Mesh, metres: float) -> Message:
    vertices, triangles = (mesh.vertices / metres).astype("<f4"), mesh.triangles.astype("<u4")
    return {
        "vertices": b64encode(vertices.tobytes()).decode(),
        "triangles": b64encode(triangles.tobytes()).decode(),
    }


def pose_json(pose: Pose, metres: float) -> Message:
    return {"position": scaled(pose.position, 1 / metres), "rotation": pose.rotation}


def read_shape(fields: Message, metres: float, meshes: Sequence[Mesh]) -> Shape:
    match fields["kind"]:
        case "sphere":
            return Sphere(_size(fields["radius"]) * metres)
        case "box":
            return Box(scaled(map(_size, fields["halfExtents"]), metres))
        case "capsule" | "cylinder" as kind:
            shape = Capsule if kind == "capsule" else Cylinder
            return shape(_size(fields["radius"]) * metres, _size(fields["height"]) * metres)
    return _MESH_SHAPES[fields["kind"]](meshes[fields["mesh"]])


def read_mesh(fields: Message, metres: float) -> Mesh:
    vertices = np.frombuffer(b64decode(fields["vertices"]), "<f4").reshape(-1, 3)
    triangles = np.frombuffer(b64decode(fields["triangles"]), "<u4").reshape(-1, 3)
    if triangles.max() >= len(vertices) or not np.isfinite(vertices).all():
        raise ValueError("a mesh is damaged")
    return Mesh(vertices.astype(np.float64) * metres, triangles.astype(np.int64))


def read_pose(fields: Message, metres: float) -> Pose:
    return Pose(scaled(map(finite, fields["position"]), metres), unit_quat(map(finite, fields["rotation"])))


def finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("a number is not finite")
    return float(value)


def _size(value: Any) -> float:
    if finite(value) <= 0:
        raise ValueError("a size is not positive")
    return float(value)
