"""What may have done work on the bodies, so that a gain of energy is no fault."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rig.geometry.bounds import reach_of
from rig.geometry.vectors import ZERO, length, sub
from rig.simulation.monitors.linkage import joined_groups
from rig.simulation.monitors.survey import Survey

if TYPE_CHECKING:
    from rig.engine.rapier.bodies import LiveBody
    from rig.simulation.stage import Stage


class Drives:
    """An action, a track, a character or a kinematic body excuses the whole scene while it is at work.

    Actuators and mimic joints are always at work, so they excuse only the bodies that they can get at.
    """

    def __init__(self, stage: Stage, survey: Survey) -> None:
        self._stage, self._survey = stage, survey
        self._has_worked = False
        self._time = stage.time
        self._enlist()

    def after_step(self) -> None:
        stage = self._stage
        self._has_worked = (
            self._has_worked
            or self._revision != stage.revision
            or stage.actions.has_acted
            or stage.tracks.has_acted
            or stage.kinematics.has_moved
            or bool(stage.displaced)
            or any(body.velocity != ZERO for body in self._characters)
        )

    def take_excused(self) -> NDArray[np.bool_]:
        """The rows of the survey that may have been worked on since the last call."""
        seconds, self._time = self._stage.time - self._time, self._stage.time
        has_worked, self._has_worked = self._has_worked, False
        if self._edition != self._survey.edition:
            self._enlist()
            has_worked = True
        if has_worked or not self._driven.any():
            return np.full_like(self._driven, has_worked)
        excused = self._within_reach(seconds)
        # A spring that a drive can wind up would hide in the scene's total.
        return np.ones_like(excused) if (excused & self._sprung).any() else excused

    def _enlist(self) -> None:
        stage, bodies = self._stage, self._survey.bodies
        self._edition, self._revision = self._survey.edition, stage.revision
        self._characters = [body for body in bodies if body.model.type == "character"]
        actuated = {actuator.joint for actuator in stage.actuators.values()}
        joints = stage.joints.values()
        driven = {end for j in joints if j.id in actuated or j.mimic for end in (j.a, j.b)}
        sprung = {end for j in joints if j.stiffness for end in (j.a, j.b)}
        self._driven = np.array([body.id in driven for body in bodies], bool)
        if driven:
            groups = joined_groups(stage)
            self._sprung = np.array([body.id in sprung for body in bodies], bool)
            self._groups = np.array([id(groups.get(body.id, body)) for body in bodies])
            self._radii = np.array(list(map(self._radius, bodies)))

    def _within_reach(self, seconds: float) -> NDArray[np.bool_]:
        """Grows a box round the driven bodies until it meets no more that they could push or pull."""
        survey, excused = self._survey, self._driven
        travel = np.linalg.norm(survey.centres - survey.earlier, axis=1)
        margins = self._radii + travel + np.sqrt(2 * survey.kinetic / survey.masses) * seconds
        lows, highs = survey.centres - margins[:, None], survey.centres + margins[:, None]
        while True:
            is_apart = (lows > highs[excused].max(axis=0)) | (highs < lows[excused].min(axis=0))
            reached = np.isin(self._groups, self._groups[excused | ~is_apart.any(axis=1)])
            if np.array_equal(reached, excused):
                return excused
            excused = reached

    def _radius(self, body: LiveBody) -> float:
        parts, centre = self._stage.world.colliders_of(body), body.model.center_of_mass
        return max(
            (length(sub(c.local.position, centre)) + reach_of(c.model.shape) for c in parts), default=0
        )
