"""Builds a glTF 2.0 file. Each `add_` method returns the index of what it added."""

import base64
import json
import struct
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rig.document.editing import format_json
from rig.geometry.meshes import Mesh
from rig.geometry.tessellation import shaded
from rig.geometry.vectors import IDENTITY, NO_ROTATION, ZERO, Pose, unit_quat
from rig.version import __version__

GLB_MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"

_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTICES, _INDICES = 34962, 34963
_POINTS = 0
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}


class AnimationChannel(NamedTuple):
    """One animated property of one node. `times` and `values` are accessors of equal length."""

    node: int
    path: Literal["translation", "rotation", "scale"]
    times: int
    values: int
    interpolation: Literal["LINEAR", "STEP"] = "LINEAR"


class GltfWriter:
    def __init__(self) -> None:
        self.scene: dict[str, Any] = {}
        self._root: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": f"rig {__version__}"},
            "scene": 0,
            "scenes": [self.scene],
        }
        self._binary = bytearray()
        self._geometry: dict[tuple[Mesh, bool], dict[str, Any]] = {}

    def add_node(self, name: str, pose: Pose = IDENTITY, *, parent: int | None = None, **fields: Any) -> int:
        """`pose` is relative to `parent`. `fields` are the node's other properties, such as `mesh`."""
        node: dict[str, Any] = {"name": name}
        if pose.position != ZERO:
            node["translation"] = list(pose.position)
        if pose.rotation != NO_ROTATION:
            node["rotation"] = list(unit_quat(pose.rotation))
        index = self._add("nodes", node | fields)
        if parent is None:
            self.scene.setdefault("nodes", []).append(index)
        else:
            self.node(parent).setdefault("children", []).append(index)
        return index

    def add_loose_node(self, name: str, **fields: Any) -> int:
        """One that is in no scene, for something else to name."""
        return self._add("nodes", {"name": name, **fields})

    def node(self, index: int) -> dict[str, Any]:
        node: dict[str, Any] = self._root["nodes"][index]
        return node

    def add_material(self, name: str, colour: Sequence[float], opacity: float = 1.0) -> int:
        """A matt, two-sided material. `colour` is red, green and blue in sRGB, from 0 to 1."""
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in colour]
        surface = {"baseColorFactor": [*linear, opacity], "metallicFactor": 0, "roughnessFactor": 0.8}
        material = {"name": name, "pbrMetallicRoughness": surface, "doubleSided": True}
        return self._add("materials", material | ({"alphaMode": "BLEND"} if opacity < 1 else {}))

    def add_mesh(self, mesh: Mesh, material: int | None = None, *, normals: bool = True) -> int:
        """One `Mesh` added with several materials is stored once. Without `normals` it is stored as it is."""
        if (mesh, normals) not in self._geometry:
            self._geometry[mesh, normals] = self._primitive(mesh, normals)
        primitive = self._geometry[mesh, normals] | ({} if material is None else {"material": material})
        return self._add("meshes", {"primitives": [primitive]})

    def add_point(self) -> int:
        """A mesh of one vertex, at the origin."""
        primitive = {"attributes": {"POSITION": self.add_accessor([ZERO], _VERTICES)}, "mode": _POINTS}
        return self._add("meshes", {"primitives": [primitive]})

    def add_accessor(self, values: ArrayLike, target: int | None = None) -> int:
        """Stores floats of shape (n,), (n, 3) or (n, 4)."""
        array = np.asarray(values, "<f4")
        rows = array.reshape(len(array), -1)
        limits = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self._add("accessors", self._stored(rows, _FLOAT, target) | limits)

    def add_animation(self, name: str, channels: Iterable[AnimationChannel]) -> int | None:
        """None if there are no channels: glTF has no empty animation."""
        samplers: list[dict[str, Any]] = []
        targets = []
        for node, path, times, values, interpolation in channels:
            targets.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": times, "output": values, "interpolation": interpolation})
        animation = {"name": name, "samplers": samplers, "channels": targets}
        return self._add("animations", animation) if samplers else None

    def extension(self, name: str, owner: dict[str, Any] | None = None) -> dict[str, Any]:
        """The object of an extension on `owner` or on the whole file, made and declared on first use."""
        used = self._root.setdefault("extensionsUsed", [])
        if name not in used:
            used.append(name)
        extensions = (self._root if owner is None else owner).setdefault("extensions", {})
        found: dict[str, Any] = extensions.setdefault(name, {})
        return found

    def to_glb(self) -> bytes:
        text = json.dumps(self._with_buffer({}), separators=(",", ":"), allow_nan=False).encode()
        chunks = [(JSON_CHUNK, text + b" " * (-len(text) % 4)), (BINARY_CHUNK, bytes(self._binary))]
        body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks if data)
        return struct.pack("<4sII", GLB_MAGIC, 2, 12 + len(body)) + body

    def to_gltf(self) -> bytes:
        """One self-contained file: the buffer is a data URI."""
        uri = "data:application/octet-stream;base64," + base64.b64encode(self._binary).decode()
        return format_json(self._with_buffer({"uri": uri})).encode()

    def _with_buffer(self, fields: dict[str, str]) -> dict[str, Any]:
        buffers = {"buffers": [{"byteLength": len(self._binary), **fields}]} if self._binary else {}
        return self._root | buffers

    def _primitive(self, mesh: Mesh, normals: bool) -> dict[str, Any]:
        attributes = {}
        if normals and mesh.area_normals.any():
            mesh, directions = shaded(mesh)
            attributes["NORMAL"] = self.add_accessor(directions, _VERTICES)
        attributes["POSITION"] = self.add_accessor(mesh.vertices, _VERTICES)
        indices = self._stored(mesh.triangles.astype("<u4").reshape(-1, 1), _UNSIGNED_INT, _INDICES)
        return {"attributes": attributes, "indices": self._add("accessors", indices)}

    def _stored(self, rows: NDArray[Any], component: int, target: int | None) -> dict[str, Any]:
        view = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": rows.nbytes}
        self._binary += rows.tobytes()
        return {
            "bufferView": self._add("bufferViews", view | ({} if target is None else {"target": target})),
            "componentType": component,
            "count": len(rows),
            "type": _TYPES[rows.shape[1]],
        }

    def _add(self, key: str, item: dict[str, Any]) -> int:
        items = self._root.setdefault(key, [])
        items.append(item)
        return len(items) - 1
