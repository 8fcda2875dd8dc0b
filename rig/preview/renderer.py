"""Draws the frames of a shot. What is still is drawn once, and each frame repaints only what differs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from rig.preview import palette
from rig.preview.camera import Size
from rig.preview.canvas import OVERSAMPLING, Canvas, Glaze, packed
from rig.preview.facets import Facets
from rig.preview.raster import Indices
from rig.preview.recording import WORLD, Floats
from rig.preview.shading import Shader
from rig.preview.shadows import Sunlight
from rig.preview.shot import Shot

_GLASS_OPACITY = 0.03
_GHOST_OPACITY = 0.34
#: Of the bodies that a picture does not name, about this many leave a trail.
_MOST_TRAILS = 40
_SMALLEST_BODY = 3.0  # pixels across


class Renderer:
    def __init__(self, shot: Shot, size: Size) -> None:
        self._shot, self._survey, self._recording = shot, shot.survey, shot.survey.recording
        self._pen = max(size[1] / 540, 0.55)
        fine = (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING)
        self._sunlight = Sunlight(shot, fine[0])
        self._shader = Shader(shot, fine, self._sunlight)
        self._still_heights = self._sunlight.heights(shot.casting)
        self._still = still = self._shader.surface(shot.solid)
        count = fine[0] * fine[1]
        base = Canvas(shot.camera, fine, np.full(count, packed(palette.SKY)), np.zeros(count, np.float32))
        base.colours[still.pixels] = still.lit
        self._darken(base, self._still_heights)
        base.nearness[still.pixels] = still.nearness
        self._glazes = [_sensor_glaze(base, shot.sensors)] if len(shot.sensors) else []
        if len(shot.glass):
            self._glazes.append(Glaze(base, shot.glass, palette.FAINT_INK, _GLASS_OPACITY, edges=0.4))
        for glaze in self._glazes:
            glaze.apply(base)
        self._base = base

    def draw(self, frame: int, trail: int = 0, ghosts: Sequence[tuple[int, int]] = ()) -> Image.Image:
        """`trail` is how many earlier frames the trails cover. `ghosts` are pairs of a mover and a frame."""
        canvas, changing = self._base.copy(), self._shot.changing
        changing = changing[self._recording.parts_present(frame)[changing.parts]]
        changing = changing.placed(*self._recording.part_poses(frame))
        is_sensor = self._survey.is_sensor[changing.parts]
        self._draw_solids(canvas, changing[~is_sensor])
        if is_sensor.any():
            _sensor_glaze(canvas, changing[is_sensor]).apply(canvas)
        self._draw_ghosts(canvas, ghosts)
        self._draw_trails(canvas, slice(max(frame - trail, 0), frame + 1))
        self._draw_joints(canvas, frame)
        self._draw_dots(canvas, frame)
        return canvas.image()

    def _draw_solids(self, canvas: Canvas, facets: Facets) -> None:
        if not len(facets):
            return
        heights = self._sunlight.heights(facets)
        shaded = self._darken(canvas, heights)
        surface = self._shader.surface(facets, canvas.nearness)
        is_dark = surface.is_under(heights) | surface.is_under(self._still_heights)
        canvas.colours[surface.pixels] = np.where(is_dark, surface.dark, surface.lit)
        canvas.nearness[surface.pixels] = surface.nearness
        for glaze in self._glazes:
            glaze.apply(canvas, np.concatenate([shaded, surface.pixels]))

    def _darken(self, canvas: Canvas, heights: Floats) -> Indices:
        """Puts the still surface in the shadow of `heights`, and returns those pixels."""
        shaded = np.flatnonzero(self._still.is_under(heights))
        canvas.colours[self._still.pixels[shaded]] = self._still.dark[shaded]
        return self._still.pixels[shaded]

    def _draw_ghosts(self, canvas: Canvas, ghosts: Sequence[tuple[int, int]]) -> None:
        changing, survey = self._shot.changing, self._survey
        by_kind: dict[palette.Kind, list[Facets]] = {}
        for mover, frame in ghosts:
            is_its = (survey.owners == mover) & ~survey.is_sensor & self._recording.parts_present(frame)
            placed = changing[is_its[changing.parts]].placed(*self._recording.part_poses(frame))
            by_kind.setdefault(self._recording.movers[mover].body.type, []).append(placed)
        for kind, pieces in by_kind.items():
            Glaze(canvas, Facets.joined(pieces), palette.COLOURS[kind], _GHOST_OPACITY, edges=0.45).apply(
                canvas
            )

    def _draw_trails(self, canvas: Canvas, frames: slice) -> None:
        featured = self._survey.featured
        others = np.setdiff1d(np.flatnonzero(self._survey.is_active), featured)
        ends, ages = self._trails(others[:: len(others) // _MOST_TRAILS + 1].tolist(), frames)
        canvas.stroke(ends, palette.FAINT_INK, self._pen, 0.5 - 0.3 * ages)
        for mover, colour in zip(featured, palette.SERIES, strict=False):
            ends, ages = self._trails([mover], frames)
            canvas.stroke(ends, colour, 2.3 * self._pen, 0.95 - 0.45 * ages)

    def _trails(self, movers: list[int], frames: slice) -> tuple[Floats, Floats]:
        """Lines, and how old each is from 0 to 1."""
        points = self._survey.centres[frames, movers]
        is_there = self._recording.movers_present[frames, movers]
        lengths = np.linalg.norm(np.diff(points, axis=0), axis=2)
        # A step far longer than those on either side of it is a teleport.
        beside = np.pad(lengths, ((1, 1), (0, 0)))
        is_swept = lengths < 5 * np.maximum(beside[2:], beside[:-2]) + self._survey.radii[movers]
        steps, columns = np.nonzero(is_there[1:] & is_there[:-1] & is_swept & (lengths > 0))
        ends = np.stack([points[steps, columns], points[steps + 1, columns]], axis=1)
        return ends, 1 - (steps + 1) / len(points)

    def _draw_joints(self, canvas: Canvas, frame: int) -> None:
        """A joint is a line from each body to its anchor."""
        recording = self._recording
        holding = [frame in link.frames for link in recording.links]
        if not any(holding):
            return
        anchors = recording.link_ends(frame)[holding]
        movers = np.array([(link.a.mover, link.b.mover) for link in recording.links], np.int64)
        movers = movers.reshape(-1, 2)[holding]
        arms = np.stack(
            [anchors[movers != WORLD], self._survey.centres[frame, movers[movers != WORLD]]], axis=1
        )
        canvas.stroke(np.concatenate([anchors, arms]), palette.JOINT, 2 * self._pen)
        # An anchor is usually inside a body, so it shows through.
        unhidden = replace(canvas, nearness=np.broadcast_to(0.0, len(canvas.nearness)))
        unhidden.dots(
            anchors.reshape(-1, 3), palette.JOINT, (7 if len(anchors) <= _MOST_TRAILS else 3) * self._pen
        )

    def _draw_dots(self, canvas: Canvas, frame: int) -> None:
        """For the bodies that have no shape, or one too small to see from here."""
        survey, recording = self._survey, self._recording
        centres = survey.centres[frame]
        pixels = survey.radii * canvas.size[1] / OVERSAMPLING / self._shot.camera.half_height
        is_dot = recording.movers_present[frame] & (pixels < _SMALLEST_BODY)
        for kind, colour in palette.COLOURS.items():
            rows = [row for row in np.flatnonzero(is_dot).tolist() if recording.movers[row].body.type == kind]
            for chosen, width in (
                ([row for row in rows if survey.is_shapeless[row]], 14 * self._pen),
                ([row for row in rows if not survey.is_shapeless[row]], _SMALLEST_BODY + 4 * self._pen**2),
            ):
                canvas.dots(centres[chosen], colour, width)


def _sensor_glaze(canvas: Canvas, facets: Facets) -> Glaze:
    return Glaze(canvas, facets, palette.COLOURS["sensor"], palette.SENSOR_OPACITY, edges=0.7)
