"""Reads the polygons of an OBJ file.

trimesh's parser passes over damaged lines and fans out concave polygons, which both change what collides.
"""

import re
from collections.abc import Iterator

import numpy as np

from rig.document.linked_files import FileFaultError
from rig.formats.losses import Losses
from rig.formats.meshes.arrays import polygon_mesh
from rig.formats.meshes.text import decoded, number_fault
from rig.geometry.meshes import Mesh

_NOT_POLYGONS = ("l", "p", "curv", "curv2", "surf")
#: A "v" or an "f" that a stray character or a capital letter would hide.
_SPOILT = re.compile(r"[\W\d]*[vf](?![a-z_])|.*[\d\W][vf]$", re.IGNORECASE)
#: Only these go on after a backslash, which in other lines ends a Windows path.
_CONTINUED = ("v", "f", *_NOT_POLYGONS)


def read_obj(data: bytes, name: str, losses: Losses) -> Mesh:
    positions: list[float] = []
    loops: list[int] = []
    sizes: list[int] = []
    for number, (keyword, *words) in _statements(decoded(data)):
        try:
            if keyword == "v":
                x, y, z, *_ = map(float, words)
                positions += x, y, z
            elif keyword == "f":
                loops += _corners(words, len(positions) // 3)
                sizes.append(len(words))
            elif keyword in _NOT_POLYGONS:
                losses.add(name, "its points, lines and curved surfaces are dropped")
            elif keyword not in ("vn", "vt") and _SPOILT.match(keyword[:80]):
                raise FileFaultError(f'it is damaged: line {number} must begin with "v" or "f" and a space')
            elif keyword[0].isdigit():
                losses.add(name, "lines that begin with a number are no OBJ, and are passed over")
        except ValueError:
            wanted = "three numbers" if keyword == "v" else "three or more of the vertices above it"
            raise number_fault(" ".join(words), f"line {number} must give {wanted}") from None
    return polygon_mesh(np.reshape(positions, (-1, 3)), np.array(loops), np.array(sizes))


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each statement, and the number of its last line."""
    words: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        line = line.partition("#")[0].rstrip()
        words += line.removesuffix("\\").split()
        if words and not (line.endswith("\\") and words[0] in _CONTINUED):
            yield number, words
            words = []


def _corners(words: list[str], count: int) -> list[int]:
    """Vertices count from 1, or back from the latest when negative."""
    numbers = [int(word.partition("/")[0]) for word in words]
    corners = [number - 1 if number >= 0 else count + number for number in numbers]
    if len(corners) < 3 or min(corners) < 0 or max(corners) >= count:
        raise ValueError
    return corners
