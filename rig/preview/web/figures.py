"""Shapes as they are drawn: a few shared meshes, each stretched, coloured and placed many times."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np

from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Capsule, Cylinder, MeshShape, Shape, Sphere
from rig.geometry.tessellation import triangles_of
from rig.geometry.vectors import Vec3
from rig.preview import palette
from rig.preview.recording import Floats

#: `glass` is scenery that would hide the action.
Look = palette.Kind | Literal["ground", "glass"]

_COLOURS: dict[str, palette.Colour] = {
    **{str(kind): colour for kind, colour in palette.COLOURS.items()},
    "ground": palette.GROUND,
    "glass": palette.COLOURS["static"],
}
#: Neighbours of one colour differ by up to this share, so that a stack does not look like one block.
_TINT = 0.25
#: viser lights a scene brightly enough to wash the palette out.
_EXPOSURE, _SCENERY_EXPOSURE = 0.85, 0.55


class Figure(NamedTuple):
    """A collider, in metres."""

    id: str
    shape: Shape
    look: Look

    @property
    def is_clear(self) -> bool:
        return self.look in ("sensor", "glass")

    @property
    def is_scenery(self) -> bool:
        return self.look in ("static", "ground", "glass")


def prototype_of(shape: Shape) -> tuple[Shape, Vec3]:
    """A shape that many can share, and the stretch that makes it `shape`."""
    match shape:
        case Box():
            return Box((1.0, 1.0, 1.0)), shape.half_extents
        case Sphere():
            return Sphere(1.0), (shape.radius,) * 3
        case Cylinder():
            return Cylinder(1.0, 1.0), (shape.radius, shape.height, shape.radius)
        case Capsule():
            slimness = float(f"{shape.height / shape.radius:.2g}")
            return Capsule(1.0, slimness), (shape.radius, shape.height / slimness, shape.radius)
    return shape, (1.0, 1.0, 1.0)


def mesh_of(prototype: Shape, detail: int) -> Mesh:
    return prototype.mesh if isinstance(prototype, MeshShape) else _primitive(prototype, detail)


def colours_of(figures: Sequence[Figure]) -> Floats:
    """(n, 3) bytes of linear light, which is how viser reads the colours of instances."""
    colours = np.array([_COLOURS[figure.look] for figure in figures]).reshape(-1, 3) / 255
    shades = [0 if figure.look == "ground" else crc32(ascii(figure.id).encode()) % 64 for figure in figures]
    exposures = np.array([_SCENERY_EXPOSURE if figure.is_scenery else _EXPOSURE for figure in figures])
    linear = colours**2.2 * (exposures * (1 - _TINT * np.array(shades) / 64))[:, None]
    return np.asarray(np.round(255 * linear), np.uint8)


@lru_cache(maxsize=256)
def _primitive(prototype: Shape, detail: int) -> Mesh:
    return triangles_of(prototype, detail)
