"""Opens a `.gltf` or `.glb` file: its JSON, buffers, meshes and nodes. Images are never read."""

import base64
import json
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from rig.document.limits import MAX_ENTITIES
from rig.document.linked_files import FileFaultError, path_inside, read_bytes
from rig.document.values import is_number, shown
from rig.formats.fields import rounded_vector
from rig.formats.gltf.writer import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK
from rig.formats.meshes.arrays import MAX_TRIANGLES, checked_mesh, require_few_triangles
from rig.geometry.frames import UNSTRETCHED, Frame, Stretch, decompose
from rig.geometry.meshes import Mesh, joined
from rig.geometry.vectors import NO_ROTATION, Pose, Vec3, as_vec3
from rig.model.shape_reading import LARGEST_SIZE
from rig.model.transforms import local_frame

#: No size, mass or speed comes near this, and products of such numbers stay finite.
_LARGEST = 1e30

_COMPONENT_TYPES = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3}
_WIDEST_STRIDE = 252
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")

_NO_MATRIX = (1.0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1)


@dataclass(frozen=True, slots=True)
class GltfObject:
    """A JSON object, whose every value may be of the wrong type, and its pointer. An absent one is empty."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    place: str = ""

    def __contains__(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def fault(self, key: str, wanted: str) -> FileFaultError:
        found = f"is {shown(self.fields[key])}" if key in self else "is missing"
        return FileFaultError(f"it is damaged: {self.place}/{key} {found}, but must be {wanted}")

    def record(self, key: str) -> "GltfObject":
        return GltfObject(self._typed(key, dict, "an object", {}), f"{self.place}/{key}")

    def records(self, key: str) -> list["GltfObject"]:
        items = self._list_of(key, dict, "an array of objects")
        return [GltfObject(item, f"{self.place}/{key}/{number}") for number, item in enumerate(items)]

    def extension(self, name: str) -> "GltfObject":
        return self.record("extensions").record(name)

    def text(self, key: str, default: str | None = None) -> str:
        text: str = self._typed(key, str, "text", default)
        return text.encode(errors="replace").decode()

    def texts(self, key: str) -> list[str]:
        return self._list_of(key, str, "an array of text")

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        if (text := self.text(key, default)) not in choices:
            raise self.fault(key, "one of " + ", ".join(choices))
        return text

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, bool, "true or false", False))

    def number(self, key: str, default: float | None = None) -> float:
        if key not in self and default is not None:
            return default
        if not _is_finite(self.fields.get(key)):
            raise self.fault(key, "a finite number")
        return float(self.fields[key])

    def size(self, key: str, default: float) -> float:
        if (value := self.number(key, default)) < 0:
            raise self.fault(key, "0 or more")
        return value

    def optional(self, key: str) -> float | None:
        return self.number(key) if key in self else None

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many as `default` has."""
        values = self.fields[key] if key in self else list(default)
        if not isinstance(values, list) or len(values) != len(default) or not all(map(_is_finite, values)):
            raise self.fault(key, f"{len(default)} finite numbers")
        return tuple(map(float, values))

    def vector(self, key: str, default: Vec3 = (0.0, 0.0, 0.0)) -> Vec3:
        return as_vec3(self.numbers(key, default))

    def count(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if value < 0 or value != int(value):
            raise self.fault(key, "a whole number, 0 or more")
        return int(value)

    def index(self, key: str, length: int) -> int:
        if not _is_index(self.fields.get(key), length):
            raise self.fault(key, f"an index below {length}")
        return int(self.fields[key])

    def optional_index(self, key: str, length: int) -> int | None:
        """The physics extensions also write -1 for none."""
        return self.index(key, length) if key in self and self.fields[key] != -1 else None

    def indices(self, key: str, length: int) -> list[int]:
        values = self._typed(key, list, "an array of indices", [])
        if not all(_is_index(value, length) for value in values):
            raise self.fault(key, f"indices below {length}")
        return [int(value) for value in values]

    def _typed(self, key: str, kind: type, wanted: str, default: Any) -> Any:
        value = self.fields[key] if key in self else default
        if not isinstance(value, kind):
            raise self.fault(key, wanted)
        return value

    def _list_of(self, key: str, kind: type, wanted: str) -> list[Any]:
        items: list[Any] = self._typed(key, list, wanted, [])
        if not all(isinstance(item, kind) for item in items):
            raise self.fault(key, wanted)
        return items


def _is_finite(value: Any) -> bool:
    return is_number(value) and abs(value) <= _LARGEST


def _is_index(value: Any, length: int) -> bool:
    return is_number(value) and 0 <= value < length and value == int(value)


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

    def _primitive(self, primitive: GltfObject) -> Mesh | None:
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

    def _with_sparse(self, values: NDArray[Any], sparse: GltfObject) -> NDArray[Any]:
        count, places = sparse.count("count"), sparse.record("indices")
        rows = self._rows(places, _component_type(places), count, 1).ravel()
        if rows.dtype.kind != "u" or (rows >= len(values)).any():
            raise sparse.fault("indices", f"indices below {len(values)}")
        values = values.copy()
        values[rows] = self._rows(sparse.record("values"), values.dtype, count, values.shape[1])
        return values

    def _rows(self, owner: GltfObject, component: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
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


def _parsed(text: bytes) -> GltfObject:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileFaultError(f"it is neither a GLB file nor valid JSON: {error}") from error
    if not isinstance(value, dict) or "asset" not in value:
        raise FileFaultError('it is not glTF: it has no "asset"')
    root = GltfObject(value)
    if not (version := root.record("asset").text("version", "2.0")).startswith("2"):
        raise FileFaultError(f"it is glTF {shown(version)}, and rig reads glTF 2")
    return root


def _buffer(buffer: GltfObject, binary: bytes | None, folder: Path, files: dict[Path, bytes]) -> bytes:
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


def _component_type(owner: GltfObject) -> np.dtype[Any]:
    if (code := owner.count("componentType")) not in _COMPONENT_TYPES:
        raise owner.fault("componentType", "one of " + ", ".join(map(str, _COMPONENT_TYPES)))
    return np.dtype(_COMPONENT_TYPES[code])


def _triangles(corners: NDArray[Any], primitive: GltfObject) -> NDArray[Any]:
    mode = primitive.count("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        if len(corners) % 3:
            raise FileFaultError(f"it is damaged: {primitive.place} ends in the middle of a triangle")
        return corners.reshape(-1, 3)
    first = np.arange(max(len(corners) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    if mode == _FAN:
        return corners[np.stack([first + 1, first + 2, 0 * first], axis=1)]
    return corners[np.stack([first, first + 1 + first % 2, first + 2 - first % 2], axis=1)]


class GltfNode(NamedTuple):
    number: int
    name: str
    record: GltfObject
    parent: int | None
    frame: Frame


def default_scene(root: GltfObject) -> GltfObject:
    scenes = root.records("scenes")
    return scenes[root.optional_index("scene", len(scenes)) or 0] if scenes else GltfObject()


def read_nodes(root: GltfObject, origin: Frame, fallback_name: str) -> dict[int, GltfNode]:
    """The nodes of the default scene by their numbers, parents first."""
    records = root.records("nodes")
    if len(records) > MAX_ENTITIES:
        raise FileFaultError(f"it has over {MAX_ENTITIES:,} nodes, which is the limit")
    children = [record.indices("children", len(records)) for record in records]
    if root.records("scenes"):
        tops = default_scene(root).indices("nodes", len(records))
    else:
        tops = sorted(set(range(len(records))).difference(*children))
    nodes: dict[int, GltfNode] = {}
    waiting: list[tuple[int, int | None]] = [(top, None) for top in reversed(tops)]
    while waiting:
        number, parent = waiting.pop()
        record = records[number]
        if number in nodes:
            raise FileFaultError(f"it is damaged: {record.place} has two parents, or is its own ancestor")
        frame = (origin if parent is None else nodes[parent].frame).compose(_own_frame(record))
        if not all(abs(value) <= LARGEST_SIZE for value in (*frame.pose.position, *frame.stretch)):
            raise FileFaultError(f"{record.place} is absurdly large or far away once every scale applies")
        name = record.text("name", "").strip() or (fallback_name if len(records) == 1 else f"node{number}")
        nodes[number] = GltfNode(number, name, record, parent, _without_noise(frame))
        waiting += [(child, number) for child in reversed(children[number])]
    return nodes


def _own_frame(node: GltfObject) -> Frame:
    if "matrix" not in node:
        scale = {"scale": node.vector("scale")} if "scale" in node else {}
        pose = {"position": node.vector("translation"), "rotation": node.numbers("rotation", NO_ROTATION)}
        return local_frame(pose | scale, 1.0)
    matrix = node.numbers("matrix", _NO_MATRIX)
    x, y, z, position = (as_vec3(matrix[first : first + 3]) for first in (0, 4, 8, 12))
    rotation, stretch = decompose(x, y, z)
    return Frame(Pose(position, rotation or NO_ROTATION), stretch)


def _without_noise(frame: Frame) -> Frame:
    """Equal stretches must compare equal, for nodes to share a mesh."""
    if frame.stretch is UNSTRETCHED:
        return frame
    stretch = Stretch(*rounded_vector(frame.stretch))
    return Frame(frame.pose, UNSTRETCHED if stretch == UNSTRETCHED else stretch)
