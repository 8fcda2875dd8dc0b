"""`fell-through`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rig.findings import Finding, Rule
from rig.geometry.bounds import reach_of
from rig.geometry.vectors import length, normalized, scaled, sub
from rig.model.model import masks_agree
from rig.simulation.monitors import _late
from rig.simulation.monitors.linkage import joined_groups
from rig.simulation.monitors.sinking import HEAVY, pressure_on
from rig.simulation.monitors.survey import CROWD, Survey, about_body

if TYPE_CHECKING:
    from rig.engine.collision.crossing import Crossing
    from rig.engine.rapier.bodies import LiveBody
    from rig.engine.rapier.colliders import LiveCollider
    from rig.simulation.stage import Stage

FELL_THROUGH = Rule(
    "fell-through",
    "warning",
    """A body crossed a solid that it should have hit.

    Either it moved farther in one step than the two are thick, or something far heavier forced it through.
    Set `continuous` on fast bodies, thicken the solid, or take a shorter step. With more than 32 bodies
    awake, only the fastest, the deepest and those that drop out of the world are examined.

    Bad:
        world: world: {gravity: [0, 0, 0]}
        pane: position: [5.1, 0, 0], body: {}, collider: {kind: box, halfExtents: [0.01, 1, 1]}
        bullet: body: {velocity: [300, 0, 0]}, collider: {kind: sphere, radius: 0.05}

    Good:
        world: world: {gravity: [0, 0, 0]}
        pane: position: [5.1, 0, 0], body: {}, collider: {kind: box, halfExtents: [0.01, 1, 1]}
        bullet: body: {velocity: [300, 0, 0], continuous: true}, collider: {kind: sphere, radius: 0.05}
    """,
    during_run=True,
)


#: How many of a crowd's fastest bodies, and of its deepest, are followed from step to step.
_FOLLOWED = 8


class Tunnelling:
    """Follows every awake body of a small scene; in a crowd, the fastest and the deepest."""

    def __init__(self, stage: Stage, survey: Survey) -> None:
        self._stage, self._survey = stage, survey
        self._crossings = _late("crossing").Crossings(stage.world, self._may_pass)
        self._revision = stage.revision
        self._fast = self._fastest()
        self._pressures: dict[LiveBody, str | None] = {}  # on the deepest
        self.findings: dict[str | None, Finding] = {}
        self.after_step(())

    def after_step(self, jumped: Collection[str]) -> None:
        stage, world = self._stage, self._stage.world
        if self._revision != stage.revision:
            self._revision = stage.revision
            self._crossings.forget()
        bodies = world.awake()
        if is_crowd := len(bodies) > CROWD:
            bodies = [body for body in (*self._fast, *self._pressures) if world.bodies.get(body.id) is body]
        for crossing in self._crossings.look(bodies, jumped, widely=not is_crowd):
            if not self._is_scuffle(crossing):
                self._report(crossing)

    def follow_deep(self, bodies: Sequence[LiveBody]) -> None:
        known = self._pressures
        self._pressures = {
            body: known.get(body) or pressure_on(body, self._stage) for body in bodies[:_FOLLOWED]
        }

    def after_survey(self, dropped: Iterable[LiveBody], jumped: Collection[str]) -> None:
        """`dropped` have just got below the world. In a crowd, only their last stretch tells how."""
        if len(self._stage.world.awake()) > CROWD:
            self._fast = self._fastest()
            for body in dropped:
                if body.id not in jumped and body.model.type == "dynamic":
                    self._look_back(body)

    def _fastest(self) -> list[LiveBody]:
        survey, world = self._survey, self._stage.world
        rows = np.argsort(-survey.kinetic / survey.masses, kind="stable")[:_FOLLOWED].tolist()
        return [
            body
            for body in map(survey.bodies.__getitem__, rows)
            if any(self._is_fast(length(body.velocity), each) for each in world.colliders_of(body))
        ]

    def _is_fast(self, speed: float, collider: LiveCollider) -> bool:
        return speed * self._stage.step_seconds > collider.model.shape.half_size

    def _look_back(self, body: LiveBody) -> None:
        world, row, end = self._stage.world, self._survey.rows[body], body.center_of_mass
        own = next((each for each in world.colliders_of(body) if not each.model.sensor), None)
        if own is None:
            return

        def should_hit(other: LiveCollider) -> bool:
            is_ground = other.body.model.type == "static" and not other.model.sensor
            return is_ground and masks_agree(own.model, other.model, world.model.host)

        back = sub(self._survey.earlier[row].tolist(), end)
        up = scaled(self._survey.gravities[row].tolist(), -1.0)
        # Only if it is right under the solid: a body that rolls off an edge also cuts the corner.
        behind, above = (
            _late("queries").cast_ray(world, end, normalized(way), should_hit, length(back))
            for way in (back, up)
        )
        if behind and above and behind.collider == above.collider:
            self._report(
                _late("crossing").Crossing(own, world.colliders[above.collider], length(body.velocity))
            )

    def _is_scuffle(self, crossing: Crossing) -> bool:
        """Thin things that do hit, and knock each other about, get their centres past each other's edges."""
        (mover, solid, speed), stage = crossing, self._stage
        light, heavy = sorted(each.body.model.mass for each in (mover, solid))
        return (
            solid.body.model.type == "dynamic"
            and heavy <= HEAVY * light
            and speed * stage.step_seconds < 2 * reach_of(mover.model.shape)
            and any(_late("touching").contacts(stage.world, mover.body))
        )

    def _may_pass(self, a: LiveBody, b: LiveBody) -> bool:
        """Bodies that are joined, even through others, may be meant not to collide."""
        return b.id in joined_groups(self._stage).get(a.id, ())

    def _report(self, crossing: Crossing) -> None:
        mover, solid, _ = crossing
        if self.findings.keys().isdisjoint((mover.body.id, solid.body.id)):
            what, time = f'has passed through "{solid.id}", which it should have hit', self._stage.time
            found = about_body(
                FELL_THROUGH, mover.body, time, what, self._cause(crossing), related=(solid.id,)
            )
            self.findings[mover.body.id] = found

    def _cause(self, crossing: Crossing) -> str:
        mover, solid, speed = crossing
        body, remedy = mover.body, "thicken the solid, or take a shorter step"
        if pressure := self._pressures.get(body) or pressure_on(body, self._stage):
            return pressure
        if not self._is_fast(speed, mover):
            return f"something forced it through: {remedy}"
        if self._is_fast(length(body.velocity), mover) and not body.model.continuous:
            remedy = (
                f'set "continuous": true on it, {remedy}' if solid.body.model.type != "static" else remedy
            )
        return f"they met at {self._stage.model.unit.speed_text(speed)}: {remedy}"
