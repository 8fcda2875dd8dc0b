"""Shadows, from a map of the highest thing that each of the sun's rays meets."""

import numpy as np

from rig.preview.facets import Facets
from rig.preview.raster import Indices, Raster
from rig.preview.recording import Floats
from rig.preview.shot import Shot


class Sunlight:
    """Lays a square map over all that throws a shadow into the picture. Its border is never drawn on."""

    def __init__(self, shot: Shot, side: int) -> None:
        camera = shot.camera
        across = np.cross(shot.sun, camera.axes[2])
        across /= np.linalg.norm(across)
        axes = np.array([across, np.cross(shot.sun, across), shot.sun])
        casters = np.concatenate([shot.casting.corners.reshape(-1, 3), shot.survey.centres.reshape(-1, 3)])
        places = (np.concatenate([casters, shot.survey.subject]) - camera.target) @ axes[:2].T
        margin = 1.8 * shot.survey.radii.max(initial=0) + 0.05 * camera.half_height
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
        texels: Indices = rows.clip(0, last).astype(np.int64) * self._side + columns.clip(0, last).astype(
            np.int64
        )
        return texels


def clearance(cosines: Floats) -> Floats:
    """How many texels a surface at this angle to the sun is lifted, so as not to shade itself."""
    steep = np.maximum(cosines, 0.05)
    lift: Floats = 0.7 + 1.3 * np.sqrt(np.maximum(1 - steep**2, 0)) / steep
    return lift
