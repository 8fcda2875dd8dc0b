"""Draws figures as instances, with one draw call for all that share a mesh."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import viser

from rig.exchange.tessellation import shaded
from rig.model.shapes import Concave, Decomposed, Shape
from rig.preview.live.figures import Figure, colours_of, mesh_of, prototype_of
from rig.preview.palette import SENSOR_OPACITY
from rig.preview.recording import Floats

#: Far below a pixel. Rounded poses stop changing once a body rests, and they compress well.
_GRAIN = 2.0**-14


class _Style(NamedTuple):
    prototype: Shape
    detail: int
    is_clear: bool
    is_scenery: bool  # apart from what moves, so that it is not sent again with each frame


class _Batch(NamedTuple):
    rows: Floats
    handle: viser.BatchedMeshHandle


class Batches:
    """Positions are in the page's own space, and `zoom` takes metres to it."""

    def __init__(self, scene: viser.SceneApi) -> None:
        self._scene = scene
        self._batches: dict[_Style, _Batch] = {}
        self._stretches = np.empty((0, 3))
        self._made = 0

    def show(self, figures: Sequence[Figure]) -> None:
        """Call `place` next."""
        detail = 48 if len(figures) < 100 else 24 if len(figures) < 600 else 12
        groups: dict[_Style, list[int]] = defaultdict(list)
        stretches = []
        for row, figure in enumerate(figures):
            prototype, stretch = prototype_of(figure.shape)
            is_scenery = figure.look in ("static", "ground", "glass")
            groups[_Style(prototype, detail, figure.is_clear, is_scenery)].append(row)
            stretches.append(stretch)
        self._stretches = np.array(stretches).reshape(-1, 3)
        for style in self._batches.keys() - groups.keys():
            self._batches.pop(style).handle.remove()
        colours = colours_of(figures)
        for style, rows in groups.items():
            handle = self._batches[style].handle if style in self._batches else self._add(style)
            handle.batched_colors = colours[rows]
            self._batches[style] = _Batch(np.array(rows), handle)

    def place(self, positions: Floats, rotations: Floats, present: Floats, zoom: float) -> None:
        """viser sends only the arrays that changed."""
        wxyzs, scales = np.roll(rotations, 1, axis=1), self._stretches * zoom * present[:, None]
        for style, (rows, handle) in self._batches.items():
            handle.batched_positions = _coarse(positions[rows])
            handle.batched_wxyzs = wxyzs[rows] if style.is_scenery else _coarse(wxyzs[rows])
            handle.batched_scales = scales[rows].astype(np.float32)

    def _add(self, style: _Style) -> viser.BatchedMeshHandle:
        mesh, _ = shaded(mesh_of(style.prototype, style.detail))
        self._made += 1
        return self._scene.add_batched_meshes_simple(
            f"/shapes/{style.prototype.kind} {self._made}",
            mesh.vertices,
            mesh.triangles,
            batched_wxyzs=np.array([[1.0, 0, 0, 0]]),
            batched_positions=np.zeros((1, 3)),
            batched_scales=np.zeros((1, 3)),
            lod="off",
            opacity=SENSOR_OPACITY if style.is_clear else None,
            side="double" if isinstance(style.prototype, Concave | Decomposed) else "front",
            cast_shadow=not style.is_clear,
            receive_shadow=not style.is_clear,
        )


def _coarse(values: Floats) -> Floats:
    return np.asarray(np.round(values / _GRAIN) * _GRAIN + 0.0, np.float32)
