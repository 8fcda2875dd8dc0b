"""Draws the frames of a recording in a window."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rig.geometry.bounds import world_bounds
from rig.geometry.shapes import Box, Sphere
from rig.geometry.vectors import IDENTITY, Pose, add, rotate, scaled
from rig.preview import palette
from rig.preview.recording import WORLD, Floats, Recording
from rig.preview.shading import square_side
from rig.preview.shot import shot_of
from rig.preview.survey import Survey, corners_of
from rig.preview.web.figures import Figure, Look
from rig.preview.web.window import ASPECT, Window

#: Pairs of the corners from `corners_of`.
_EDGES = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])
#: The radius of a body without a collider, as a share of the camera's distance.
_DOT = 0.005
_GRID_COLOUR = (196, 201, 210)
_GRID_LIFT = 0.002  # page units


class Shift(NamedTuple):
    """Moves some figures in the world, to show an edit before it is made."""

    ids: Collection[str]
    pose: Pose


class Reel:
    def __init__(self, window: Window, recording: Recording) -> None:
        self.recording = recording
        self._window = window
        self._survey = survey = Survey(recording)
        shot = shot_of(survey, ASPECT)
        self.camera, self._square = shot.camera, square_side(shot)
        looks: list[Look] = [part.kind for part in recording.parts]
        for row in np.flatnonzero(survey.is_ground).tolist():
            looks[row] = "ground"
        for row in np.unique(shot.glass.parts).tolist():
            looks[row] = "glass"
        self._dots = np.flatnonzero(survey.is_shapeless)
        dot = Sphere(_DOT * shot.camera.distance)
        bodies = [recording.movers[mover].body for mover in self._dots.tolist()]
        self.figures = [
            *(Figure(part.id, part.shape, look) for part, look in zip(recording.parts, looks, strict=True)),
            *(Figure(body.id, dot, body.type) for body in bodies),
        ]
        self._ids = np.array([figure.id for figure in self.figures], object)

    def show(self, frame: int) -> None:
        """Call it first, and again once the window has been aimed."""
        self._window.show(self.figures, *self._poses(frame))
        self._draw_grid()
        self._window.draw_lines("joints", self._joints(frame), palette.JOINT)

    def draw(self, frame: int, selected: str | None = None, shift: Shift | None = None) -> None:
        positions, rotations, present = self._poses(frame)
        if shift:
            for row in [row for row, id in enumerate(self._ids) if id in shift.ids]:
                positions[row], rotations[row] = shift.pose.compose(_pose(positions[row], rotations[row]))
        rows = np.flatnonzero((self._ids == selected) & present)
        outlines = [self._outline(row, _pose(positions[row], rotations[row])) for row in rows.tolist()]
        with self._window.server.atomic():
            self._window.place(positions, rotations, present)
            self._window.draw_lines("joints", self._joints(frame), palette.JOINT)
            self._window.draw_lines("selection", np.array(outlines).reshape(-1, 2, 3), palette.INK)

    def _poses(self, frame: int) -> tuple[Floats, Floats, Floats]:
        recording, dots = self.recording, self._dots
        positions, rotations = recording.part_poses(frame)
        return (
            np.concatenate([positions, recording.positions[frame, dots]]),
            np.concatenate([rotations, recording.rotations[frame, dots]]),
            np.concatenate([recording.parts_present(frame), recording.movers_present[frame, dots]]),
        )

    def _joints(self, frame: int) -> Floats:
        """Lines between each joint's anchors, and from those to the bodies that they hold."""
        links = self.recording.links
        rows = [row for row, link in enumerate(links) if frame in link.frames]
        ends = self.recording.link_ends(frame)[rows]
        movers = np.array([(links[row].a.mover, links[row].b.mover) for row in rows], np.int64).reshape(-1, 2)
        is_held = movers != WORLD
        arms = np.stack([ends[is_held], self._survey.centres[frame, movers[is_held]]], axis=1)
        return np.concatenate([ends, arms])

    def _outline(self, row: int, pose: Pose) -> Floats:
        corners = corners_of(world_bounds([self.figures[row].shape], [IDENTITY]))
        edges: Floats = np.array([pose.apply(tuple(corner)) for corner in corners])[_EDGES]
        return edges

    def _draw_grid(self) -> None:
        """Squares on the widest floor, which show scale and motion."""
        survey, window, scene = self._survey, self._window, self._window.server.scene
        floors = [
            (survey.sizes[row], row)
            for row, figure in enumerate(self.figures)
            if figure.look == "ground" and isinstance(figure.shape, Box)
        ]
        if not floors:
            scene.remove_by_name("/grid")
            return
        floor = self.recording.parts[max(floors)[1]]
        assert isinstance(floor.shape, Box)
        pose, halves = floor.mount.pose, np.array(floor.shape.half_extents)
        lift = halves[survey.up_axis] + _GRID_LIFT / window.zoom
        top = add(pose.position, rotate(pose.rotation, scaled(survey.up, lift)))
        width, height = (np.delete(halves, survey.up_axis) * 2 * window.zoom).tolist()
        side = self._square * window.zoom
        grid = scene.add_grid(
            "/grid",
            width,
            height,
            plane="xz" if survey.up_axis == 1 else "xy",
            cell_size=side,
            section_size=side,
            cell_color=_GRID_COLOUR,
            section_color=_GRID_COLOUR,
            shadow_opacity=0.2,
        )
        grid.wxyz, grid.position = np.roll(pose.rotation, 1), window.to_page(np.array(top))


def _pose(position: Floats, rotation: Floats) -> Pose:
    return Pose(tuple(position.tolist()), tuple(rotation.tolist()))
