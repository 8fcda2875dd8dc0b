"""Reads the triangles of an STL file.

trimesh's parser passes over a last solid that is cut short.
"""

import re

import numpy as np

from rig.document.linked_files import FileFaultError
from rig.formats.meshes.arrays import checked_mesh
from rig.geometry.meshes import Mesh, Points

_HEADER = 84  # bytes, of which the last four count the facets
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def read_stl(data: bytes) -> Mesh:
    # Binary files may begin with "solid" too, but a count within the limit has a zero byte.
    corners = _binary_corners(data) if b"\0" in data[:_HEADER] else _text_corners(data.lower())
    return checked_mesh(corners, np.arange(len(corners)).reshape(-1, 3), "its mesh")


def _binary_corners(data: bytes) -> Points:
    stated = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    held = (len(data) - _HEADER) // _FACET.itemsize
    if held != stated:
        raise FileFaultError(f"it is damaged: it announces {stated:,} triangles, and holds {max(held, 0):,}")
    return np.frombuffer(data, _FACET, stated, _HEADER)["corners"].reshape(-1, 3)


def _text_corners(text: bytes) -> Points:
    words = re.findall(rb"\svertex\s+([-+.\d]\S*)\s+(\S+)\s+(\S+)", text)
    if words and text.rfind(b"endsolid") < text.rfind(b"facet normal"):
        raise FileFaultError('it is damaged: it is cut short before "endsolid"')
    try:
        return np.array(words, np.float64).reshape(text.count(b"endfacet"), 9).reshape(-1, 3)
    except ValueError:
        raise FileFaultError("it is damaged: each facet must give three vertices of three numbers") from None
