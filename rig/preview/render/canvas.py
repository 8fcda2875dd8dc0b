"""Pixels with their depths, and what is laid over them: lines, and things that are seen through."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from rig.preview.palette import Colour
from rig.preview.recording import Floats
from rig.preview.render.camera import Camera
from rig.preview.render.facets import Facets
from rig.preview.render.raster import Indices, Raster, Size, line_fragments
from rig.preview.render.shading import Packed

#: Each pixel of a picture is the mean of this many by this many of a canvas.
OVERSAMPLING = 2

#: Lines are drawn this fraction nearer than they are, or the surface they lie on would hide half of them.
_LINE_LIFT = 1.003
#: And see-through faces this fraction further, so that one lying on a solid face does not flicker.
_FACE_SINK = 0.99999


@dataclass(frozen=True, eq=False)
class Canvas:
    camera: Camera
    size: Size
    colours: Packed
    inverse_depth: Floats

    def copy(self) -> "Canvas":
        return Canvas(self.camera, self.size, self.colours.copy(), self.inverse_depth.copy())

    def stroke(self, ends: Floats, colour: Colour, width: float, opacity: float | Floats = 1.0) -> None:
        """Draws (n, 2, 3) lines where nothing hides them. `width` is in the picture's pixels."""
        opacities = np.broadcast_to(opacity, len(ends))
        seen = self.camera.homogeneous(ends, self.size)
        for pixels, lines, inverse_depth in line_fragments(seen, self.size, width * OVERSAMPLING):
            shown = inverse_depth * _LINE_LIFT > self.inverse_depth[pixels]
            self.tint(pixels[shown], colour, opacities[lines[shown]])

    def dots(self, points: Floats, colour: Colour, width: float) -> None:
        """Each stands out as a ball of its width would, so the floor that it lies on does not cut it."""
        if len(points):
            towards_eye = width * OVERSAMPLING / self.size[1] * self.camera.half_height / self.camera.distance
            nearer = points + (self.camera.eye - points) * 2 * towards_eye
            self.stroke(np.stack([nearer, nearer], axis=1), colour, width)

    def tint(self, pixels: Indices, colour: Colour, opacities: Floats) -> None:
        # Red and blue are far enough apart in one number to be mixed together.
        fractions = (opacities * 256).astype(np.uint32)
        old, new, mixed = self.colours.take(pixels), packed(colour), np.zeros(len(pixels), np.uint32)
        for mask in np.array([0x00FF00FF, 0x0000FF00], np.uint32):
            mixed |= ((old & mask) * (256 - fractions) + (new & mask) * fractions) >> 8 & mask
        self.colours[pixels] = mixed

    def image(self) -> Image.Image:
        fine = Image.frombuffer("RGBX", self.size, self.colours, "raw", "RGBX", 0, 1)
        return fine.reduce(OVERSAMPLING).convert("RGB")


class TransparentLayer:
    """See-through facets of one colour over a canvas, with their edges. More layers are more opaque."""

    def __init__(self, canvas: Canvas, facets: Facets, colour: Colour, opacity: float, edges: float) -> None:
        self._colour = colour
        self._transmittance = np.ones(len(canvas.colours), np.float32)
        self._inverse_depth = np.zeros(len(canvas.colours), np.float32)
        self._add_faces(canvas, facets.facing(canvas.camera.eye), opacity)
        creases = canvas.camera.homogeneous(facets.creases(), canvas.size)
        for pixels, _, inverse_depth in line_fragments(creases, canvas.size, OVERSAMPLING):
            lifted = inverse_depth * _LINE_LIFT
            shown = lifted > canvas.inverse_depth[pixels]
            self._transmittance[pixels[shown]] = 1 - edges
            np.maximum.at(self._inverse_depth, pixels[shown], lifted[shown].astype(np.float32))

    def apply(self, canvas: Canvas, pixels: Indices | None = None) -> None:
        """To all of `canvas`, or to some of its pixels."""
        if pixels is None:
            pixels = np.flatnonzero(self._inverse_depth > canvas.inverse_depth)
        else:
            pixels = pixels[self._inverse_depth.take(pixels) > canvas.inverse_depth.take(pixels)]
        canvas.tint(pixels, self._colour, 1 - np.maximum(self._transmittance.take(pixels), 0.25))

    def _add_faces(self, canvas: Canvas, facets: Facets, opacity: float) -> None:
        raster = Raster(canvas.camera.homogeneous(facets.corners, canvas.size), canvas.size)
        # A face seen at a slant is more opaque, which gives round shapes a rim.
        slants = 1 - np.abs(facets.normals[raster.kept] @ canvas.camera.axes[2])
        planes = raster.planes(1 - opacity * (0.5 + 1.2 * slants**2))
        for fragments in raster.fragments():
            inverse_depth = (fragments.inverse_depth * _FACE_SINK).astype(np.float32)
            shown = inverse_depth > canvas.inverse_depth.take(fragments.pixels)
            transmittance = raster.interpolated(planes, fragments)[shown].clip(0, 1).astype(np.float32)
            np.multiply.at(self._transmittance, fragments.pixels[shown], transmittance)
            np.maximum.at(self._inverse_depth, fragments.pixels[shown], inverse_depth[shown])


def packed(colour: Colour) -> np.uint32:
    return np.uint32(int.from_bytes(bytes(colour), "little"))
