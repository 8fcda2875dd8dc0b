"""`energy-gain`: finds energy that a scene gains from nowhere."""

import math

import numpy as np
from numpy.typing import NDArray

from rig.engine.protocol import ContactPair
from rig.findings import Finding, Rule
from rig.model.bodies import Body
from rig.simulation.monitors.bodies import BodyTable, about_body
from rig.simulation.monitors.work import ExternalWork
from rig.simulation.stage import Stage
from rig.text import number_text

ENERGY_GAIN = Rule(
    "energy-gain",
    "warning",
    """The scene gained energy, with no drive, action or kinematic body to explain it.

    The usual causes are bodies that start inside each other, and joints whose anchors start apart. A gain
    counts when it exceeds a quarter of the most kinetic energy so far, plus what would lift the gaining
    bodies by 2 cm and move them at 0.5 m/s. It is reported once a run, for the body that gained most.

    A drive, an action, a track or a moving kinematic body explains the energy of the bodies that it works on
    or touches, and of those that are joined to them or within their reach. All other bodies still count.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.1, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """,
    during_run=True,
)


#: The solver's own errors stay below this fraction of the most kinetic energy that a scene has had,
_FRACTION = 0.25
#: plus what it takes to give the gaining bodies this speed (m/s) and lift them this far (m).
_SPEED, _LIFT = 0.5, 0.02


class EnergyGain:
    """Adds up the changes in the energy of each body, while nothing works on it. Reports once."""

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._work = ExternalWork(stage, table)
        self.findings: list[Finding] = []
        self._rows = table.rows
        self._kinetic, self._springs = table.kinetic, stage.engine.spring_energy()
        self._gains = np.zeros(len(table.ids))
        self._was_excused = np.zeros(len(table.ids), bool)
        self._gain = self._peak = 0.0
        self._suspicion: Finding | None = None

    def after_step(self, pushes: list[ContactPair]) -> None:
        if not self.findings:
            self._work.after_step(pushes)

    def sample(self) -> None:
        """A gain must show in two samples in a row: one may fall inside a bounce."""
        if self.findings:
            return
        table = self._table
        self._follow_rows()
        excused, springs = self._work.take_excused(), self._stage.engine.spring_energy()
        fallen = np.einsum("ij,ij->i", table.gravities, table.centres - table.earlier)
        changes = np.where(excused, 0.0, table.kinetic - self._kinetic - table.masses * fallen)
        change = changes.sum() + (0.0 if (excused & self._work.sprung).any() else springs - self._springs)
        # The last work on a body may have ended inside a bounce too, and comes out only now.
        change -= np.clip(changes[self._was_excused].sum(), 0.0, max(change, 0.0))
        self._gain += change
        self._gains += changes
        self._peak = max(self._peak, float(self._kinetic @ ~excused), float(table.kinetic @ ~excused))
        self._kinetic, self._springs, self._was_excused = table.kinetic, springs, excused
        if not self._gain > self._allowance(self._gains > 0):
            self._suspicion = None
        elif self._suspicion:
            self.findings.append(self._suspicion)
        elif table.ids:
            self._suspicion = self._finding(int(np.argmax(self._gains)), self._gain)

    def _follow_rows(self) -> None:
        table = self._table
        if self._rows is not table.rows:
            earlier = [self._rows.get(id, -1) for id in table.ids]  # a new body takes the appended 0
            self._kinetic, self._gains, self._was_excused = (
                np.append(column, False)[earlier]
                for column in (self._kinetic, self._gains, self._was_excused)
            )
            self._rows = table.rows

    def _allowance(self, gainers: NDArray[np.bool_]) -> float:
        table = self._table
        per_kilogram = _SPEED**2 / 2 + _LIFT * np.linalg.norm(table.gravities[gainers], axis=1)
        return float(_FRACTION * self._peak + table.masses[gainers] @ per_kilogram)

    def _finding(self, row: int, gain: float) -> Finding:
        body = self._stage.bodies[self._table.ids[row]]
        what = f"leads a gain of {number_text(gain)} J that no drive, action or kinematic body explains"
        hint, related = _cause(self._stage, body)
        return about_body(ENERGY_GAIN, body, self._stage.time, what, hint, related=related)


def _cause(stage: Stage, body: Body) -> tuple[str, tuple[str, ...]]:
    joints = [joint for joint in stage.joints.values() if body.id in (joint.a, joint.b)]
    if apart := [j.id for j in joints if j.apart and math.dist(j.anchor_a, j.anchor_b) > 0.01]:
        return f'the anchors of "{apart[0]}" start apart and snap together: make them meet', (apart[0],)
    if other := _overlapped_at_start(stage, body):
        return f'it probably starts inside "{other}" and is pushed out: move them apart', (other,)
    if joints:
        hint = f'"{joints[0].id}" may be too stiff, or join very unequal masses: try a shorter step'
        return hint, (joints[0].id,)
    hint = "it may be squeezed between solids, or bounce more than the step can follow: try a shorter step"
    return hint, ()


def _overlapped_at_start(stage: Stage, body: Body) -> str | None:
    """A solid whose bounding box overlapped that of one of the body's colliders."""
    model = stage.model
    colliders = list(model.colliders.values())
    for row, own in enumerate(colliders):
        if own.body == body.id and not own.sensor:
            lows = np.maximum(model.bounds[:, 0], model.bounds[row, 0])
            highs = np.minimum(model.bounds[:, 1], model.bounds[row, 1])
            depths = (highs - lows).min(axis=1)
            for other in np.flatnonzero(depths > own.shape.half_size / 10).tolist():
                if not colliders[other].sensor and model.barrier(own, colliders[other]) is None:
                    return colliders[other].id
    return None
