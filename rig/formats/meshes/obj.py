"""Reads the polygons of an OBJ file.

trimesh's parser passes over damaged lines and fans out concave polygons, which both change what collides.
"""

import re

import numpy as np

from rig.document.linked_files import FileFaultError
from rig.formats.losses import Losses
from rig.formats.meshes.arrays import polygon_mesh
from rig.geometry.meshes import Mesh

_NOT_POLYGONS = (b"l", b"p", b"curv", b"surf")


def read_obj(data: bytes, name: str, losses: Losses) -> Mesh:
    positions: list[float] = []
    loops: list[int] = []
    sizes: list[int] = []
    for number, line in enumerate(_lines(data), 1):
        keyword, *words = line.split() or [b""]
        try:
            if keyword == b"v":
                x, y, z = words[:3]
                positions += float(x), float(y), float(z)
            elif keyword == b"f":
                loops += _corners(words, len(positions) // 3)
                sizes.append(len(words))
            elif keyword in _NOT_POLYGONS:
                losses.add(name, "its points, lines and curved surfaces are dropped")
        except ValueError:
            wanted = "three numbers" if keyword == b"v" else "three or more of the vertices above it"
            raise FileFaultError(f"it is damaged: line {number} must give {wanted}") from None
    return polygon_mesh(np.reshape(positions, (-1, 3)), np.array(loops), np.array(sizes))


def _lines(data: bytes) -> list[bytes]:
    """A line that ends in a backslash goes on in the next, unless it is a comment."""
    uncommented = re.sub(rb"#[^\r\n]*", b"", data.removeprefix(b"\xef\xbb\xbf"))
    return re.sub(rb"\\\r?\n", b" ", uncommented).splitlines()


def _corners(words: list[bytes], count: int) -> list[int]:
    """Vertices count from 1, or back from the latest when negative."""
    numbers = [int(word.partition(b"/")[0]) for word in words]
    corners = [number - 1 if number >= 0 else count + number for number in numbers]
    if len(corners) < 3 or min(corners) < 0 or max(corners) >= count:
        raise ValueError
    return corners
