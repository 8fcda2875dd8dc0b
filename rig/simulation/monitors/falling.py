"""`left-world`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rig.findings import Finding, Rule
from rig.geometry.bounds import world_bounds
from rig.geometry.vectors import Y_AXIS, Vec3, dot, length, normalized, scaled
from rig.model.colliders import Collider
from rig.model.model import masks_agree
from rig.simulation.monitors import _late
from rig.simulation.monitors.linkage import held_bodies
from rig.simulation.monitors.survey import Survey, about_body

if TYPE_CHECKING:
    from rig.engine.rapier.bodies import LiveBody
    from rig.simulation.stage import Stage

LEFT_WORLD = Rule(
    "left-world",
    "warning",
    """A body dropped below every static shape, and is still falling at the end of the run.

    It rolled off an edge, missed the ground, or has no collider or mask that the ground can stop. Below is
    the way that the world's gravity points, so a balloon has not left. Nor has a body that hangs from a
    joint, and a scene with no static solid has no world to leave.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        ball: position: [6, 1, 0], body: {}, collider: {kind: sphere, radius: 0.5}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        ball: position: [4, 1, 0], body: {}, collider: {kind: sphere, radius: 0.5}
    """,
    during_run=True,
)


#: Slower than this (m/s), a body is not falling.
_LEAST_SPEED = 0.05


class Falling:
    """Notes when a body drops below the world. It has left only if, when asked, nothing has caught it."""

    def __init__(self, stage: Stage, survey: Survey) -> None:
        self._stage, self._survey = stage, survey
        self._left: dict[LiveBody, tuple[float, Vec3]] = {}  # when and where
        statics = [each for each in stage.model.colliders.values() if stage.model.type_of(each) == "static"]
        self._bounds = _bounds([each for each in statics if not each.sensor], stage)

    @property
    def _down(self) -> Vec3:
        gravity = self._stage.world.gravity
        return normalized(gravity) if length(gravity) else scaled(Y_AXIS, -1.0)

    def sample(self) -> list[LiveBody]:
        """Returns the bodies that have dropped below since the last sample."""
        survey, down = self._survey, np.array(self._down)
        if not len(self._bounds):
            return []
        is_below = survey.centres @ down > _lowest(self._bounds, down)
        rows = np.flatnonzero(is_below & (survey.gravities @ down > 0)).tolist()
        known, time = self._left, self._stage.time
        self._left = {
            survey.bodies[row]: known.get(survey.bodies[row]) or (time, tuple(survey.centres[row]))
            for row in rows
        }
        return [body for body in self._left if body not in known]

    def findings(self) -> Iterator[Finding]:
        stage, world = self._stage, self._stage.world
        if not self._left:
            return
        held = held_bodies(stage)
        others = [c.model for c in world.colliders.values() if c.body.model.type in ("static", "kinematic")]
        down = self._down
        floor = _lowest(_bounds([each for each in others if not each.sensor], stage), np.array(down))
        for body, (time, place) in self._left.items():
            if world.bodies.get(body.id) is not body or body.id in held:
                continue
            own = _bounds([each.model for each in world.colliders_of(body)], stage)
            top = -_lowest(own, -np.array(down)) if len(own) else dot(body.center_of_mass, down)
            if dot(body.velocity, down) > _LEAST_SPEED and top > floor:
                unit = stage.model.unit
                what = f"dropped below every static shape at {unit.vector_text(place)}, and is still falling"
                yield about_body(LEFT_WORLD, body, time, what, self._cause(body, place))

    def _cause(self, body: LiveBody, place: Vec3) -> str:
        stage = self._stage
        solids = [each.model for each in stage.world.colliders_of(body) if not each.model.sensor]
        if not solids:
            return "it has no solid collider, so nothing can stop it: give it one"
        up = scaled(self._down, -1.0)
        above = _late("queries").cast_ray(
            stage.world, place, up, lambda other: other.body.model.type == "static" and not other.model.sensor
        )
        if above and not any(
            masks_agree(own, stage.world.colliders[above.collider].model, stage.model.host) for own in solids
        ):
            return f'layers and masks let it through "{above.collider}": make the two masks agree'
        return "it missed the ground or went over an edge: add a floor or a wall there"


def _bounds(colliders: list[Collider], stage: Stage) -> NDArray[np.float64]:
    """Where they are now."""
    if not colliders:
        return np.empty((0, 2, 3))
    poses = [stage.world.colliders[each.id].pose for each in colliders]
    return world_bounds([each.shape for each in colliders], poses)


def _lowest(bounds: NDArray[np.float64], down: NDArray[np.float64]) -> float:
    """How far the boxes reach along `down`."""
    return float((bounds * down).max(axis=1).sum(axis=1).max(initial=-np.inf))
