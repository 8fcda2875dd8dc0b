"""Light and shadow on solid facets. A colour is one 32-bit number: red, green, blue and a spare byte."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.preview.palette import COLOURS, GROUND
from rig.preview.recording import Floats
from rig.preview.render.facets import MOST_FACES, Facets
from rig.preview.render.raster import BATCH, Fragments, Indices, Raster, Size
from rig.preview.render.shot import Shot

Packed = NDArray[np.uint32]

_LEVELS = 256  # of brightness, for each paint
_FULL = 200  # the level at which a paint has its own colour
_GROUND_PAINT = len(COLOURS)
_SUN = 0.37
_OUTLINE_TONE = 0.8
_SQUARE_TONE = 0.955


class ShadedPixels(NamedTuple):
    """The pixels that some facets fill, with all that is needed to put them in or out of shadow."""

    pixels: Indices
    inverse_depth: Floats
    lit: Packed
    dark: Packed
    texels: Indices
    heights: Floats  # towards the sun

    def is_under(self, heights: Floats) -> NDArray[np.bool_]:
        return np.asarray(heights.take(self.texels) > self.heights)


def _ramps() -> NDArray[np.uint8]:
    """(paints, levels, 3): each paint from black to a highlight. Shade is a little blue, like the sky."""
    paints = np.array([*COLOURS.values(), GROUND], float)[:, None]
    levels = (np.arange(_LEVELS) / _FULL)[:, None]
    shaded = paints * np.minimum(levels, 1) ** np.array([1.06, 1.0, 0.88])
    return np.asarray((shaded + (255 - paints) * np.maximum(levels - 1, 0) * 2).clip(0, 255), np.uint8)


class ShadowMap:
    """The highest thing that each of the sun's rays meets, over all that casts a shadow into the picture.

    The map is square, and its border is never drawn on.
    """

    def __init__(self, shot: Shot, side: int) -> None:
        camera = shot.camera
        right = np.cross(camera.sun, camera.axes[2])
        right /= np.linalg.norm(right)
        axes = np.array([right, np.cross(camera.sun, right), camera.sun])
        casters = np.concatenate([shot.casting.corners.reshape(-1, 3), shot.focus.centres.reshape(-1, 3)])
        places = (np.concatenate([casters, shot.focus.subject]) - camera.target) @ axes[:2].T
        margin = 1.8 * shot.focus.radii.max(initial=0) + 0.05 * camera.half_height
        limit = 4 * camera.half_height
        low, high = (
            (places.min(axis=0) - margin).clip(-limit),
            (places.max(axis=0) + margin).clip(None, limit),
        )
        self._side = side
        texel = float((high - low).max()) / side
        #: From an offset from `origin` to the map's column, row and height, all in texels.
        self.matrix: Floats = axes / texel
        self.origin: Floats = camera.target + low @ axes[:2]

    def heights(self, casters: Facets) -> Floats:
        heights = np.full((self._side, self._side), -np.inf, np.float32)
        places = ((casters.corners.reshape(-1, 3) - self.origin) @ self.matrix.T).reshape(-1, 3, 3)
        a, b = (places[:, 1] - places[:, 0]).T, (places[:, 2] - places[:, 0]).T
        places = places[(a[0] * b[1] > a[1] * b[0]) | casters.two_sided]
        tops = places[..., 2].copy()
        places[..., 2] = 1
        for texels, _, tops_here in Raster(places, (self._side, self._side), tops).fragments():
            np.maximum.at(heights.reshape(-1), texels, tops_here.astype(np.float32))
        heights[[0, -1]] = heights[:, [0, -1]] = -np.inf
        return heights.reshape(-1)

    def texels(self, columns: Floats, rows: Floats) -> Indices:
        last = self._side - 1
        row, column = rows.clip(0, last).astype(np.int64), columns.clip(0, last).astype(np.int64)
        texels: Indices = row * self._side + column
        return texels


def _shadow_bias(cosines: Floats) -> Floats:
    """How many texels a surface at this angle to the sun is lifted, so as not to shade itself."""
    steep = np.maximum(cosines, 0.05)
    lift: Floats = 0.7 + 1.3 * np.sqrt(np.maximum(1 - steep**2, 0)) / steep
    return lift


class Shader:
    def __init__(self, shot: Shot, size: Size, shadows: ShadowMap) -> None:
        self._camera, self._size, self._shadows = shot.camera, size, shadows
        focus, camera = shot.focus, shot.camera
        kinds = np.array(
            [list(COLOURS).index(collider.kind) for collider in focus.recording.colliders], np.int64
        )
        self._paints = np.where(focus.is_ground, _GROUND_PAINT, kinds)
        self._is_large_scenery = focus.is_still & (focus.sizes > camera.half_height) & ~focus.is_ground.any()
        self._colours = np.pad(_ramps(), ((0, 0), (0, 0), (0, 1))).view(np.uint32).ravel()
        # From a pixel and its depth to its place on the shadow map (3 numbers) and on the squares (2).
        squares = np.delete(np.eye(3), focus.up_axis, axis=0) / shot.square_side
        rays = np.linalg.inv(camera.lens(size))
        self._rays = (np.vstack([shadows.matrix, squares]) @ rays).astype(np.float32)
        eye = [*shadows.matrix @ (camera.eye - shadows.origin), *(squares @ camera.eye + 1e-3) % 2]
        self._eye = np.array(eye, np.float32)[:, None]

    def surface(self, facets: Facets, behind: Floats | None = None) -> ShadedPixels:
        """What is seen of `facets`, in front of a picture whose inverse depth is `behind`."""
        camera = self._camera
        facets = facets.facing(camera.eye)
        raster = Raster(camera.homogeneous(facets.corners, self._size), self._size)
        fragments = raster.nearest()
        if behind is not None:
            is_in_front = fragments.inverse_depth > behind.take(fragments.pixels)
            fragments = fragments.take(np.flatnonzero(is_in_front))
        lighting = self._lighting(facets[raster.kept], raster)
        faces = (facets.colliders * MOST_FACES + facets.faces)[raster.kept].astype(np.int32)
        is_outline = self._outline(fragments.pixels, faces.take(fragments.sources))
        count = len(fragments.pixels)
        lit, dark = np.empty((2, count), np.uint32)
        texels, heights = np.empty(count, np.int64), np.empty(count, np.float32)
        for start in range(0, count, BATCH):
            rows = slice(start, start + BATCH)
            shaded = self._shaded(fragments.take(rows), is_outline[rows], raster, lighting)
            lit[rows], dark[rows], texels[rows], heights[rows] = shaded
        return ShadedPixels(fragments.pixels, fragments.inverse_depth, lit, dark, texels, heights)

    def _lighting(self, facets: Facets, raster: Raster) -> "_Lighting":
        camera = self._camera
        halfway = (camera.sun - camera.axes[2]) / np.linalg.norm(camera.sun - camera.axes[2])
        lights = np.array([camera.sun, camera.up, -camera.axes[2], halfway])
        sunward, upward, frontal, glinting = (lights @ facets.normals.reshape(-1, 3).T).reshape(4, -1, 3)
        is_curved = (sunward[:, 0] != sunward[:, 1]) | (sunward[:, 0] != sunward[:, 2])
        tones = facets.tones[:, None] * _FULL
        ambient = (0.555 + 0.075 * upward + 0.19 * np.maximum(frontal, 0)) * tones
        glint = 0.2 * is_curved[:, None] * np.maximum(glinting, 0) ** 16
        direct = (_SUN * np.maximum(sunward, 0) + glint) * tones
        # The floor of a room or level that is one mesh is ground too.
        is_floor = self._is_large_scenery[facets.colliders] & facets.two_sided & (upward[:, 0] > 0.99)
        paints = np.where(is_floor, _GROUND_PAINT, self._paints[facets.colliders])
        is_squared = (paints == _GROUND_PAINT) & (upward[:, 0] > 0.3)
        flat = [
            ambient[:, 0],
            direct[:, 0],
            _shadow_bias(sunward.min(axis=1)),
            is_squared * (1 - _SQUARE_TONE),
        ]
        planes = raster.planes(ambient), raster.planes(direct)
        return _Lighting(paints * _LEVELS, np.array(flat, np.float32), is_curved, *planes)

    def _outline(self, pixels: Indices, faces: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether each pixel has a neighbour on another face."""
        owners = np.full(self._size[0] * self._size[1], -1, np.int32)
        owners[pixels] = faces
        grid = owners.reshape(self._size[::-1])
        is_edge = np.zeros(grid.shape, bool)
        for lines, marks in ((grid, is_edge), (grid.T, is_edge.T)):
            differs = lines[1:] != lines[:-1]
            marks[1:] |= differs
            marks[:-1] |= differs
        return is_edge.take(pixels)

    def _shaded(
        self, fragments: Fragments, is_outline: NDArray[np.bool_], raster: Raster, lighting: "_Lighting"
    ) -> tuple[Packed, Packed, Indices, Floats]:
        pixels, sources, inverse_depth = fragments
        ambient, direct, lift, contrast = lighting.flat.take(sources, axis=1)
        if len(curved := np.flatnonzero(lighting.is_curved.take(sources))):
            ambient[curved] = raster.interpolated(lighting.ambient, fragments.take(curved))
            direct[curved] = raster.interpolated(lighting.direct, fragments.take(curved))
        rows = pixels // self._size[0]
        x, y = (pixels - rows * self._size[0]).astype(np.float32) + 0.5, rows.astype(np.float32) + 0.5
        depth = 1 / inverse_depth
        map_x, map_y, heights, u, v = self._rays @ np.array([x * depth, y * depth, depth]) + self._eye
        halves = (np.floor(u) + np.floor(v)) * 0.5
        tones = 1 - contrast * 2 * (halves - np.floor(halves))
        tones[is_outline] *= _OUTLINE_TONE
        paints = lighting.paints.take(sources)
        lit, dark = (
            self._colours.take(paints + (level * tones).clip(0, _LEVELS - 1).astype(np.int64))
            for level in (ambient + direct, ambient)
        )
        return lit, dark, self._shadows.texels(map_x, map_y), heights + lift


class _Lighting(NamedTuple):
    """For each facet."""

    paints: Indices
    flat: Floats  # rows: ambient light, direct light, shadow bias, contrast of the squares
    is_curved: NDArray[np.bool_]
    ambient: Floats  # planes, for curved facets
    direct: Floats
