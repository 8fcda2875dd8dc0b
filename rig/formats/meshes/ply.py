"""Reads the polygons of a PLY file.

trimesh's parser refuses a binary file that mixes triangles and quads, as Blender's often do.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.document.linked_files import FileFaultError
from rig.formats.losses import Losses
from rig.formats.meshes.arrays import polygon_mesh
from rig.formats.meshes.text import decoded, number_fault
from rig.geometry.meshes import Mesh

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_OLD_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES = _OLD_TYPES | {np.dtype(code).name: code for code in (*_OLD_TYPES.values(), "f4", "f8")}
_TYPES |= {"float": "f4", "double": "f8"}
_CUT_SHORT = "it is damaged: it holds less than its header announces"


class _Property(NamedTuple):
    type: str
    length_type: str | None  # of a list


class _Element(NamedTuple):
    rows: int
    properties: dict[str, _Property]


def read_ply(data: bytes, name: str, losses: Losses) -> Mesh:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise FileFaultError("it is in UTF-16, which PLY does not allow: save it as ASCII or UTF-8")
    end = re.search(rb"[\r\n]end_header[ \t]*(\r\n|\n|\r)", data)
    if not data.lstrip(b"\xef\xbb\xbf").startswith(b"ply") or not end:
        raise FileFaultError("it is damaged, or no PLY file: it has no header")
    is_text, elements = _header(data[: end.start()])
    body = _as_doubles(decoded(data[end.end() :])) if is_text else data[end.end() :]
    tables, offset = {}, 0
    for key, element in elements.items():
        tables[key] = list(_runs(body, offset, element))
        offset += sum(run.nbytes for run in tables[key])
        if key in ("edge", "tristrips") and element.rows:
            losses.add(name, "its lines and triangle strips are dropped")
    if body[offset:] if is_text else body[offset:].strip(b"\0\x1a \r\n"):
        raise FileFaultError("it is damaged: it holds more than its header announces")
    return _mesh(tables.get("vertex", []), tables.get("face", []))


def _header(text: bytes) -> tuple[bool, dict[str, _Element]]:
    elements: dict[str, _Element] = {}
    encoding, properties = "", dict[str, _Property]()

    def code(type: str) -> str:
        return "f8" if encoding == "ascii" else _BYTE_ORDERS[encoding] + _TYPES[type]

    for number, line in enumerate(text.splitlines(), 1):
        try:
            match line.decode(errors="replace").split():
                case ["format", encoding, _]:
                    pass
                case ["element", name, rows] if int(rows) >= 0:
                    elements[name] = _Element(int(rows), properties := {})
                case ["property", "list", length_type, type, name]:
                    properties[name] = _Property(code(type), code(length_type))
                case ["property", type, name]:
                    properties[name] = _Property(code(type), None)
                case ["format" | "element" | "property", *_]:
                    raise ValueError
        except (KeyError, ValueError):
            raise FileFaultError(f"it is damaged: line {number} of its header makes no sense") from None
    return encoding == "ascii", elements


def _as_doubles(text: str) -> bytes:
    """A text body as a binary one, so that one reader serves both."""
    try:
        return np.array(text.split(), np.float64).tobytes()
    except ValueError:
        raise number_fault(text, "it holds something other than numbers") from None


def _runs(body: bytes, offset: int, element: _Element) -> Iterator[NDArray[Any]]:
    """The element's rows, as tables in each of which a list has one length."""
    left, reach = element.rows if element.properties else 0, 1
    while left:
        layout = _layout(body, offset, element)
        rows = np.frombuffer(body, layout, min(left, reach, (len(body) - offset) // layout.itemsize), offset)
        for name, each in element.properties.items():
            if each.length_type and (differs := rows[f"{name} length"] != rows[name].shape[1]).any():
                rows = rows[: differs.argmax()]
        yield rows
        left, offset, reach = left - len(rows), offset + rows.nbytes, 16 * len(rows)


def _layout(body: bytes, offset: int, element: _Element) -> np.dtype[Any]:
    """Of the row at `offset`."""
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for name, (type, length_type) in element.properties.items():
        length = 1
        if length_type:
            offset += (size := np.dtype(length_type).itemsize)
            stated = np.frombuffer(body, length_type, 1, offset - size)[0] if offset <= len(body) else -1
            if not 0 <= float(stated) <= len(body) or stated != (length := int(stated)):
                raise FileFaultError(_CUT_SHORT)
            fields.append((f"{name} length", length_type, ()))
        fields.append((name, type, (length,)))
        offset += length * np.dtype(type).itemsize
    if offset > len(body):
        raise FileFaultError(_CUT_SHORT)
    return np.dtype(fields)


def _mesh(vertices: list[NDArray[Any]], faces: list[NDArray[Any]]) -> Mesh:
    if not vertices or not faces:
        raise FileFaultError("it has no faces: rig reads meshes, not clouds of points")
    key = "vertex_index" if "vertex_index" in (faces[0].dtype.names or ()) else "vertex_indices"
    try:
        points = np.concatenate([np.column_stack([run[axis][:, 0] for axis in "xyz"]) for run in vertices])
        corners = [run[key] for run in faces]
    except (ValueError, IndexError):
        raise FileFaultError("it is damaged: vertices need x, y and z, and faces vertex_indices") from None
    sizes = np.repeat([each.shape[1] for each in corners], [len(each) for each in corners])
    return polygon_mesh(points, np.concatenate([each.ravel() for each in corners]), sizes)
