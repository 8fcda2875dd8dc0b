"""Opens a `.gltf` or `.glb` file: its JSON, buffers and meshes. Images are never read."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from rig.document.files import FileFaultError, path_inside, read_bytes
from rig.document.values import shown
from rig.formats.fields import joined
from rig.formats.gltf.values import Record
from rig.formats.gltf.writer import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK
from rig.formats.imported import MAX_TRIANGLES, checked_mesh, require_few_triangles
from rig.geometry.meshes import Mesh

_COMPONENT_TYPES = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3}
_WIDEST_STRIDE = 252
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")


class GltfFile:
    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        text, binary = _chunks(data) if data.startswith(GLB_MAGIC) else (data, None)
        self.root = _parsed(text)
        for name in self.root.texts("extensionsRequired"):
            if name in _COMPRESSIONS:
                raise FileFaultError(f"its meshes are compressed with {name}: export it without compression")
        files: dict[Path, bytes] = {}
        self._buffers = [_buffer(each, binary, path.parent, files) for each in self.root.records("buffers")]
        self._views = self.root.records("bufferViews")
        self._accessors = self.root.records("accessors")
        self.meshes = self.root.records("meshes")
        self._read: dict[int, Mesh | None] = {}
        self._size_read = 0

    def mesh(self, index: int, *, as_points: bool = False) -> Mesh | None:
        """None if it has no triangles. With `as_points`, points and lines give their vertices."""
        if index not in self._read:
            parts = [self._primitive(each) for each in self.meshes[index].records("primitives")]
            self._read[index] = joined([part for part in parts if part]) if any(parts) else None
        mesh = self._read[index]
        return mesh if mesh and (as_points or len(mesh.triangles)) else None

    def _primitive(self, primitive: Record) -> Mesh | None:
        attributes = primitive.record("attributes")
        if "POSITION" not in attributes:
            return None
        vertices = self._accessor(attributes.index("POSITION", len(self._accessors)), "VEC3")
        if "indices" in primitive:
            corners = self._accessor(primitive.index("indices", len(self._accessors)), "SCALAR").ravel()
            if corners.dtype.kind == "f":
                raise primitive.fault("indices", "an accessor of whole numbers")
        else:
            corners = np.arange(len(vertices))
        mesh = checked_mesh(vertices, _triangles(corners, primitive), primitive.place)
        if len(mesh.triangles) and len(mesh.used_vertices) < len(vertices):  # primitives may share vertices
            used, triangles = np.unique(mesh.triangles, return_inverse=True)
            mesh = Mesh(mesh.vertices[used], triangles.reshape(-1, 3))
        self._size_read += max(len(mesh.triangles), len(mesh.vertices) // 3)
        require_few_triangles(self._size_read)
        return mesh

    def _accessor(self, index: int, kind: str) -> NDArray[Any]:
        accessor = self._accessors[index]
        count, width = accessor.count("count"), _WIDTHS[accessor.choice("type", [kind])]
        if count > 3 * MAX_TRIANGLES:
            require_few_triangles(count // 3 + 1)
        component = _component_type(accessor)
        if "bufferView" in accessor:
            values = self._rows(accessor, component, count, width)
        else:
            values = np.zeros((count, width), component)
        if "sparse" in accessor:
            values = self._with_sparse(values, accessor.record("sparse"))
        if accessor.flag("normalized") and component.kind != "f":
            values = np.maximum(values / np.iinfo(component).max, -1.0)
        return values

    def _with_sparse(self, values: NDArray[Any], sparse: Record) -> NDArray[Any]:
        count, places = sparse.count("count"), sparse.record("indices")
        rows = self._rows(places, _component_type(places), count, 1).ravel()
        if rows.dtype.kind != "u" or (rows >= len(values)).any():
            raise sparse.fault("indices", f"indices below {len(values)}")
        values = values.copy()
        values[rows] = self._rows(sparse.record("values"), values.dtype, count, values.shape[1])
        return values

    def _rows(self, owner: Record, component: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        view = self._views[owner.index("bufferView", len(self._views))]
        buffer = self._buffers[view.index("buffer", len(self._buffers))]
        start, size = view.count("byteOffset", 0), view.count("byteLength")
        if start + size > len(buffer):
            raise FileFaultError(f"it is damaged: {view.place} runs past the end of its buffer")
        row = component.itemsize * width
        stride, offset = view.count("byteStride", 0) or row, owner.count("byteOffset", 0)
        if not row <= stride <= _WIDEST_STRIDE:
            raise view.fault("byteStride", f"from {row} to {_WIDEST_STRIDE}")
        if offset + (count and stride * (count - 1) + row) > size:
            raise FileFaultError(f"it is damaged: {owner.place} runs past the end of {view.place}")
        return np.ndarray((count, width), component, buffer, start + offset, (stride, component.itemsize))


def _chunks(data: bytes) -> tuple[bytes, bytes | None]:
    if len(data) < 20 or struct.unpack_from("<I", data, 8)[0] > len(data):
        raise FileFaultError("it is damaged: the file is cut short")
    _, version, end = struct.unpack_from("<4sII", data)
    if version != 2:
        raise FileFaultError(f"it is glTF {version}, and rig reads glTF 2")
    chunks: dict[bytes, bytes] = {}
    position = 12
    while position + 8 <= end and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", data, position)
        position += 8 + size
        if position > end or kind in chunks:
            raise FileFaultError("it is damaged: its chunks do not add up to its length")
        chunks[kind] = data[position - size : position]
    if JSON_CHUNK not in chunks:
        raise FileFaultError("it is damaged: it has no JSON chunk")
    return chunks[JSON_CHUNK].rstrip(b"\0"), chunks.get(BINARY_CHUNK)


def _parsed(text: bytes) -> Record:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileFaultError(f"it is neither a GLB file nor valid JSON: {error}") from error
    if not isinstance(value, dict) or "asset" not in value:
        raise FileFaultError('it is not glTF: it has no "asset"')
    root = Record(value)
    if not (version := root.record("asset").text("version", "2.0")).startswith("2"):
        raise FileFaultError(f"it is glTF {shown(version)}, and rig reads glTF 2")
    return root


def _buffer(buffer: Record, binary: bytes | None, folder: Path, files: dict[Path, bytes]) -> bytes:
    uri = buffer.text("uri", "")
    if uri.startswith("data:"):
        try:
            data = base64.b64decode(unquote(uri.partition(";base64,")[2]), validate=True)
        except ValueError as error:
            raise buffer.fault("uri", "valid base64") from error
    elif uri:
        path = path_inside(folder, unquote(uri))
        data = files[path] = files.get(path) or read_bytes(path, f"its buffer {shown(uri)}")
    elif buffer.record("extensions").fields.keys() & _COMPRESSIONS:
        return b""  # stands in for what a decoder would produce
    elif binary is None:
        raise FileFaultError(f"it is damaged: {buffer.place} has no uri, and the file no binary chunk")
    else:
        data = binary
    if len(data) < (size := buffer.count("byteLength")):
        name = shown(uri) if uri and not uri.startswith("data:") else buffer.place
        raise FileFaultError(f"its buffer {name} is cut short: it has {len(data):,} of {size:,} bytes")
    return data


def _component_type(owner: Record) -> np.dtype[Any]:
    if (code := owner.count("componentType")) not in _COMPONENT_TYPES:
        raise owner.fault("componentType", "one of " + ", ".join(map(str, _COMPONENT_TYPES)))
    return np.dtype(_COMPONENT_TYPES[code])


def _triangles(corners: NDArray[Any], primitive: Record) -> NDArray[Any]:
    mode = primitive.count("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        if len(corners) % 3:
            raise FileFaultError(f"it is damaged: {primitive.place} ends in the middle of a triangle")
        return corners.reshape(-1, 3)
    first = np.arange(max(len(corners) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    if mode == _FAN:
        return corners[np.stack([first + 1, first + 2, 0 * first], axis=1)]
    return corners[np.stack([first, first + 1 + first % 2, first + 2 - first % 2], axis=1)]
