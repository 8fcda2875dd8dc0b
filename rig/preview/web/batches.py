"""Draws figures as instances, with one draw call for all that share a mesh."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import viser

from rig.geometry.shapes import Concave, Decomposed, Shape
from rig.geometry.tessellation import shaded
from rig.preview.palette import SENSOR_OPACITY
from rig.preview.recording import Floats
from rig.preview.web.figures import Figure, colours_of, mesh_of, prototype_of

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
        self._made = 0
        self.show(())

    def show(self, figures: Sequence[Figure]) -> None:
        """Call `place` next."""
        detail = 48 if len(figures) < 100 else 24 if len(figures) < 600 else 12
        groups: dict[_Style, list[int]] = defaultdict(list)
        stretches = []
        for row, figure in enumerate(figures):
            prototype, stretch = prototype_of(figure.shape)
            groups[_Style(prototype, detail, figure.is_clear, figure.is_scenery)].append(row)
            stretches.append(stretch)
        self._stretches = np.array(stretches).reshape(-1, 3)
        self._is_scenery = np.array([figure.is_scenery for figure in figures], bool)
        self._states: Floats = np.full((len(figures), 10), np.nan)
        for style in self._batches.keys() - groups.keys():
            self._batches.pop(style).handle.remove()
        colours = colours_of(figures)
        for style, rows in groups.items():
            handle = self._batches[style].handle if style in self._batches else self._add(style)
            handle.batched_colors = colours[rows]
            self._batches[style] = _Batch(np.array(rows), handle)

    def place(self, positions: Floats, rotations: Floats, present: Floats, zoom: float) -> None:
        """Only the arrays that changed are sent."""
        wxyzs, scales = np.roll(rotations, 1, axis=1), self._stretches * zoom * present[:, None]
        # Scenery may be large enough for a rounded rotation to show.
        wxyzs = np.where(self._is_scenery[:, None], wxyzs, _coarse(wxyzs))
        states = np.hstack([_coarse(positions), wxyzs, scales]).astype(np.float32)
        is_changed, self._states = (states != self._states).any(axis=1), states
        for rows, handle in self._batches.values():
            if is_changed[rows].any():
                handle.batched_positions = states[rows, :3]
                handle.batched_wxyzs = states[rows, 3:7]
                handle.batched_scales = states[rows, 7:]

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
