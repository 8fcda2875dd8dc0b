"""Where all falling bodies are, as arrays that the watches share."""

from __future__ import annotations

from operator import attrgetter, is_not
from typing import TYPE_CHECKING, Any

import numpy as np

from rig.findings import Finding, Rule
from rig.model.bodies import Body
from rig.simulation.monitors import _late
from rig.text import number_text

if TYPE_CHECKING:
    from rig.engine.rapier.bodies import LiveBody
    from rig.simulation.stage import Stage


#: With more bodies awake than this, a watch cannot look closely at them all.
CROWD = 32

_model = attrgetter("model")


class Survey:
    """One row for each dynamic body and character. `edition` rises when the rows change."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._state: tuple[object, ...] = ()
        self.edition = 0
        self.bodies: list[LiveBody] = []
        self._models: list[Body] = []
        self.rows: dict[LiveBody, int] = {}
        self.centres = self.earlier = self.gravities = np.empty((0, 3))
        self.masses = self.kinetic = np.empty(0)
        self.update()

    def update(self) -> None:
        stage, world = self._stage, self._stage.world
        is_changed = any(map(is_not, map(_model, self.bodies), self._models))  # such as by a track
        if is_changed or self._state != (stage.revision, world.gravity):
            self._state = stage.revision, world.gravity
            self._enlist()
        awake = world.awake()
        rows = np.array([self.rows.get(body, -1) for body in awake], np.intp)
        self.earlier, self.centres = self.centres, self.centres.copy()
        self.kinetic = np.zeros(len(self.bodies))
        self.kinetic[rows[rows >= 0]] = world.kinetic_energies()[rows >= 0]
        self.centres[rows[rows >= 0]] = _late("touching").centres_of_mass(awake)[rows >= 0]

    def _enlist(self) -> None:
        world, known = self._stage.world, self.rows
        self.edition += 1
        self.bodies = [body for body in world.bodies.values() if body.model.type in ("dynamic", "character")]
        self._models = list(map(_model, self.bodies))
        self.rows = {body: row for row, body in enumerate(self.bodies)}
        centres = _late("touching").centres_of_mass(self.bodies)
        kept = [body for body in self.bodies if body in known]
        centres[[self.rows[body] for body in kept]] = self.centres[[known[body] for body in kept]]
        gravity = world.gravity
        self.centres = centres
        self.masses = np.array([body.model.mass for body in self.bodies])
        self.gravities = np.array([body.model.acceleration(gravity) for body in self.bodies]).reshape(-1, 3)


def about_body(rule: Rule, body: LiveBody, time: float, what: str, hint: str, **details: Any) -> Finding:
    """`what` follows the time and the body's name."""
    model = body.model
    message = f'at {number_text(time)} s, "{body.id}" {what}'
    pointer = model.pointer() if model.component in model.node.components else model.node.pointer()
    return rule.finding(message, hint=hint, entity=body.id, pointer=pointer, time=time, **details)
