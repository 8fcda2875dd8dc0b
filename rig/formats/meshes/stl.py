"""Reads the triangles of an STL file.

trimesh's parser refuses a solid with "vertex" in its name, and passes over a last one that is cut short.
"""

import re

import numpy as np

from rig.document.linked_files import FileFaultError
from rig.formats.meshes.arrays import checked_mesh
from rig.formats.meshes.text import decoded, number_fault
from rig.geometry.meshes import Mesh, Points

_HEADER = 84  # bytes, of which the last four count the facets
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def read_stl(data: bytes) -> Mesh:
    # Binary files may begin with "solid" too, but a count within the limit has a zero byte.
    is_binary = "\0" in decoded(data[:_HEADER]) or len(data) == _HEADER + _stated(data) * _FACET.itemsize
    corners = _binary_corners(data) if is_binary else _text_corners(decoded(data).lower())
    return checked_mesh(corners, np.arange(len(corners)).reshape(-1, 3), "its mesh")


def _stated(data: bytes) -> int:
    return int.from_bytes(data[_HEADER - 4 : _HEADER], "little")


def _binary_corners(data: bytes) -> Points:
    stated, held = _stated(data), (len(data) - _HEADER) // _FACET.itemsize
    # Some programs fill up the last block of a file.
    if held < stated or (held > stated and data[_HEADER + stated * _FACET.itemsize :].strip(b"\0\x1a \r\n")):
        raise FileFaultError(f"it is damaged: it announces {stated:,} triangles, and holds {max(held, 0):,}")
    return np.frombuffer(data, _FACET, stated, _HEADER)["corners"].reshape(-1, 3)


def _text_corners(text: str) -> Points:
    text = re.sub(r"solid[^\r\n]*?(?=facet\s+normal|[\r\n]|\Z)", "solid ", text)  # a name may be any words
    words = re.findall(r"\svertex\s+(\S+)\s+(\S+)\s+(\S+)", text)
    if words and text.rfind("endsolid") < text.rfind("facet"):
        raise FileFaultError('it is damaged: it is cut short before "endsolid"')
    try:
        return np.array(words, np.float64).reshape(text.count("endfacet"), 9).reshape(-1, 3)
    except ValueError:
        raise number_fault(text, "each facet must give three vertices of three numbers") from None
