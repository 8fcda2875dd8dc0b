"""Opens a `.gltf` or `.glb` file: its JSON, its buffers and its meshes. Images are never read."""

import base64
import json
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from rig.document import syntax
from rig.document.document import Files
from rig.document.linked_files import FileFaultError, is_url, path_inside
from rig.document.scanning import JsonSourceMap
from rig.document.source import SourceFile, Span, encoding_of
from rig.document.values import shown, without_gc
from rig.errors import RigError
from rig.formats.gltf.accessors import Accessors, is_placeholder
from rig.formats.gltf.compression import DRACO, decode_draco
from rig.formats.gltf.objects import GltfError, GltfObject, damage
from rig.formats.gltf.writer import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK
from rig.formats.meshes.arrays import checked_mesh, require_few_triangles
from rig.geometry.meshes import Mesh, joined, over_used

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


class GltfSyntaxError(GltfError):
    """The JSON of a `.gltf` file cannot be parsed at `span`."""

    def __init__(self, cause: syntax.SyntaxFault, file: SourceFile) -> None:
        super().__init__(f"it is not valid JSON: {cause.message}")
        self.span, self.hint = Span(file, cause.start, cause.end), cause.hint


class GltfFile:
    """Raises `GltfError` for whatever it cannot read. A buffer is opened when it is first needed.

    Buffers must lie inside `folder`, which is the model's own unless another is given.
    """

    def __init__(self, data: bytes, path: str, files: Files, folder: str | None = None) -> None:
        self._files, self._folder = files, Path(path).parent if folder is None else Path(folder)
        self.source, self.root, self._binary = _opened(data, path)
        self.included: list[SourceFile] = []  # the buffers that were opened
        self.meshes = self.root.records("meshes")
        self._buffers = self.root.records("buffers")
        self._by_uri: dict[str, bytes] = {}
        self._by_path: dict[Path, bytes] = {}
        self.accessors = Accessors(self.root, self._buffer)
        self._read: dict[tuple[int, tuple[float, ...]], Mesh | None] = {}
        self._last_decoded: dict[str, dict[str, NDArray[Any]]] = {}
        self._size_read = 0

    def spans(self, pointers: Sequence[str]) -> list[Span]:
        return JsonSourceMap(self.source).spans(pointers, [False] * len(pointers))

    def open_buffers(self) -> None:
        for index, buffer in enumerate(self._buffers):
            if not is_placeholder(index, buffer):
                self._buffer(index)

    def mesh(self, index: int, *, as_points: bool = False, weights: tuple[float, ...] = ()) -> Mesh | None:
        """None if it has no triangles. With `as_points`, points and lines give their vertices.

        `weights` are those of its morph targets, if they are not the mesh's own.
        """
        if (index, weights) not in self._read:
            record = self.meshes[index]
            self._read[index, weights] = self.assembled(
                [(each, self.geometry(each, weights or weights_of(record))) for each in _drawn(record)]
            )
        mesh = self._read[index, weights]
        return mesh if mesh and (as_points or len(mesh.triangles)) else None

    def primitives(self, index: int) -> list[GltfObject]:
        """Those of a mesh that have vertices."""
        return _drawn(self.meshes[index])

    def geometry(self, primitive: GltfObject, weights: Sequence[float]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The vertices of a primitive, and its triangles."""
        vertices = self.attribute(primitive, "POSITION", "VEC3")
        corners = np.arange(len(vertices))
        if self._is_draco(primitive):
            corners = self._draco(primitive)["indices"]
        elif "indices" in primitive:
            corners = self.accessors.read(primitive, "indices", "SCALAR").ravel()
            if corners.dtype.kind == "f":
                raise primitive.fault("indices", "an accessor of whole numbers")
        for weight, target in zip(weights, primitive.records("targets"), strict=False):
            if weight and "POSITION" in target:
                with np.errstate(all="ignore"):
                    vertices = vertices + weight * self.accessors.read(
                        target, "POSITION", "VEC3", len(vertices)
                    )
        triangles = _triangles(corners, primitive)
        self._size_read += max(len(triangles), len(vertices) // 3)
        require_few_triangles(self._size_read)
        return vertices, triangles

    def attribute(
        self, primitive: GltfObject, name: str, kind: str, count: int | None = None
    ) -> NDArray[Any]:
        attributes = primitive.record("attributes")
        if self._is_draco(primitive) and name in primitive.extension(DRACO).record("attributes"):
            values = self._draco(primitive)[name]
            return self.accessors.checked(attributes, name, kind, values, count)
        return self.accessors.read(attributes, name, kind, count)

    @staticmethod
    def assembled(parts: Sequence[tuple[GltfObject, tuple[NDArray[Any], NDArray[Any]]]]) -> Mesh | None:
        """One mesh of several primitives, each given with its vertices and triangles."""
        meshes = []
        for primitive, (vertices, triangles) in parts:
            try:
                mesh = checked_mesh(vertices, triangles, primitive.place)
            except FileFaultError as error:
                raise GltfError(str(error), primitive.place, is_limit=error.is_limit) from error
            if len(mesh.triangles) and len(mesh.used_vertices) < len(vertices):  # they may share vertices
                mesh = over_used(mesh.vertices, mesh.triangles)
            meshes.append(mesh)
        return joined(meshes) if meshes else None

    def _is_draco(self, primitive: GltfObject) -> bool:
        """A file may hold the plain data too, which needs no decoder."""
        if DRACO not in primitive.record("extensions"):
            return False
        return "bufferView" not in self.accessors.named_by(primitive.record("attributes"), "POSITION")

    def _draco(self, primitive: GltfObject) -> dict[str, NDArray[Any]]:
        if primitive.place not in self._last_decoded:
            record = primitive.extension(DRACO)
            data = self.accessors.view_bytes(self.accessors.view_named_by(record))
            self._last_decoded = {primitive.place: decode_draco(record, bytes(data))}
        return self._last_decoded[primitive.place]

    def _buffer(self, index: int) -> bytes:
        buffer = self._buffers[index]
        uri = buffer.text("uri", "")
        if uri and uri not in self._by_uri:
            self._by_uri[uri] = (
                _embedded(buffer, uri) if uri.startswith("data:") else self._linked(buffer, uri)
            )
        data = self._by_uri[uri] if uri else self._binary
        if data is None:
            raise damage(f"{buffer.place} has no uri, and the file no binary chunk", buffer.place)
        if len(data) < (size := buffer.count("byteLength")):
            name = shown(uri) if uri and not uri.startswith("data:") else buffer.place
            message = f"its buffer {name} is cut short: it has {len(data):,} of {size:,} bytes"
            raise GltfError(message, buffer.pointer_to("byteLength"))
        return data

    def _linked(self, buffer: GltfObject, uri: str) -> bytes:
        name, home = unquote(uri), Path(self.source.path).parent
        try:
            is_at_home = home == self._folder or is_url(name)
            real = path_inside(
                self._folder, name if is_at_home else os.path.relpath(home / name, self._folder)
            )
            if real not in self._by_path:
                path = str(home / name.replace("\\", "/"))
                self.included.append(SourceFile(path))
                if not self._files.exists(path):
                    raise FileFaultError(f"its buffer {shown(uri)} does not exist")
                self._by_path[real] = self._files.read_bytes(path)
        except RigError as error:
            is_limit = isinstance(error, FileFaultError) and error.is_limit
            raise GltfError(str(error), buffer.pointer_to("uri"), is_limit=is_limit) from error
        return self._by_path[real]


def weights_of(owner: GltfObject) -> tuple[float, ...]:
    """Those that a mesh or a node gives its morph targets."""
    stated = owner.fields.get("weights")
    return owner.numbers("weights", (0.0,) * len(stated) if isinstance(stated, list) else ())


def _drawn(mesh: GltfObject) -> list[GltfObject]:
    return [each for each in mesh.records("primitives") if "POSITION" in each.record("attributes")]


def _opened(data: bytes, path: str) -> tuple[SourceFile, GltfObject, bytes | None]:
    if data.startswith(syntax.LFS_START.encode()):
        raise GltfError("it is a Git LFS pointer: run git lfs pull")
    is_binary = data.startswith(GLB_MAGIC)
    encoded, binary = _chunks(data) if is_binary else (data, None)
    codec, bom = encoding_of(encoded)
    try:
        text = encoded[bom:].decode(codec)
        with without_gc():
            value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if is_binary:
            raise damage(f"its JSON chunk is not valid JSON: {error}") from error
        if isinstance(error, json.JSONDecodeError) and '"asset"' in text:
            raise GltfSyntaxError(syntax.explain(error), SourceFile(path, text)) from error
        raise GltfError(f"it is neither a GLB file nor valid JSON: {error}") from error
    if not isinstance(value, dict) or "asset" not in value:
        raise GltfError('it is not glTF: it has no "asset"')
    root = GltfObject(value)
    if not (version := root.record("asset").text("version", "2.0")).startswith("2"):
        raise GltfError(f"it is glTF {shown(version)}, and rig reads glTF 2", "/asset/version")
    return SourceFile(path, None if is_binary else text, codec, bool(bom)), root, binary


def _chunks(data: bytes) -> tuple[bytes, bytes | None]:
    if len(data) < 20 or struct.unpack_from("<I", data, 8)[0] > len(data):
        raise damage("the file is cut short")
    _, version, end = struct.unpack_from("<4sII", data)
    if version != 2:
        raise GltfError(f"it is glTF {version}, and rig reads glTF 2")
    chunks: dict[bytes, bytes] = {}
    position = 12
    while position + 8 <= end and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", data, position)
        position += 8 + size
        if position > end or kind in chunks:
            raise damage("its chunks do not add up to its length")
        chunks[kind] = data[position - size : position]
    if JSON_CHUNK not in chunks:
        raise damage("it has no JSON chunk")
    return chunks[JSON_CHUNK].rstrip(b"\0"), chunks.get(BINARY_CHUNK)


def _embedded(buffer: GltfObject, uri: str) -> bytes:
    try:
        return base64.b64decode(unquote(uri.partition(";base64,")[2]), validate=True)
    except ValueError as error:
        raise buffer.fault("uri", "valid base64") from error


def _triangles(corners: NDArray[Any], primitive: GltfObject) -> NDArray[Any]:
    mode = _TRIANGLES if corners.ndim == 2 else primitive.count("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        if corners.size % 3:
            raise damage(f"{primitive.place} ends in the middle of a triangle", primitive.place)
        return corners.reshape(-1, 3)
    first = np.arange(max(len(corners) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    if mode == _FAN:
        return corners[np.stack([first + 1, first + 2, 0 * first], axis=1)]
    return corners[np.stack([first, first + 1 + first % 2, first + 2 - first % 2], axis=1)]
