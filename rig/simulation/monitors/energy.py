"""`energy-gain`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rig.findings import Finding, Rule
from rig.simulation.monitors.drives import Drives
from rig.simulation.monitors.survey import Survey, about_body
from rig.text import number_text

if TYPE_CHECKING:
    from rig.engine.rapier.bodies import LiveBody
    from rig.simulation.stage import Stage

ENERGY_GAIN = Rule(
    "energy-gain",
    "warning",
    """The scene gained energy, with no drive, action or kinematic body to explain it.

    The usual causes are bodies that start inside each other, and joints whose anchors start apart. A gain
    counts when it exceeds a quarter of the most kinetic energy so far, plus what would lift the gaining
    bodies by 2 cm and move them at 0.5 m/s. It is reported once a run, for the body that gained most.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.1, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """,
    during_run=True,
)


#: The solver's own errors stay below this share of the most kinetic energy that a scene has had,
_SHARE = 0.25
#: plus what it takes to give the gaining bodies this speed (m/s) and lift them this far (m).
_SPEED, _LIFT = 0.5, 0.02


class EnergyGain:
    """Compares the bodies' energy with what they had when something last did work on them. Reports once."""

    def __init__(self, stage: Stage, survey: Survey) -> None:
        self._stage, self._survey = stage, survey
        self._drives = Drives(stage, survey)
        self.findings: list[Finding] = []
        self._is_settling = False
        self._total = self._peak = 0.0
        self._suspicion: Finding | None = None
        self._rebase(~self._drives.take_excused())

    def after_step(self) -> None:
        self._drives.after_step()

    def sample(self) -> None:
        """A gain must show twice running, as must a new base: one sample may fall inside a bounce."""
        if self.findings:
            return
        passive = ~self._drives.take_excused()
        if not passive.any() or not np.array_equal(passive, self._passive):
            self._is_settling, self._suspicion = True, None
            self._rebase(passive)
            return
        each = self._energies()
        gain = each.sum() + self._stage.world.joints.stored_energy() - self._total
        self._peak = max(self._peak, float(self._survey.kinetic @ passive))
        if self._is_settling:
            self._total, self._is_settling = self._total + max(gain, 0.0), False
        elif not gain > self._allowance(each > self._each):
            self._suspicion = None
        elif self._suspicion:
            self.findings.append(self._suspicion)
        else:
            self._suspicion = self._finding(int(np.argmax(each - self._each)), gain)

    def _rebase(self, passive: NDArray[np.bool_]) -> None:
        self._passive, self._origins = passive, self._survey.centres
        self._each, self._peak = self._energies(), float(self._survey.kinetic @ passive)
        self._total = self._each.sum() + self._stage.world.joints.stored_energy()

    def _energies(self) -> NDArray[np.float64]:
        survey = self._survey
        fallen = np.einsum("ij,ij->i", survey.gravities, survey.centres - self._origins)
        return np.where(self._passive, survey.kinetic - survey.masses * fallen, 0.0)

    def _allowance(self, gainers: NDArray[np.bool_]) -> float:
        survey = self._survey
        per_kilogram = _SPEED**2 / 2 + _LIFT * np.linalg.norm(survey.gravities[gainers], axis=1)
        return float(_SHARE * self._peak + survey.masses[gainers] @ per_kilogram)

    def _finding(self, row: int, gain: float) -> Finding:
        body = self._survey.bodies[row]
        what = f"leads a gain of {number_text(gain)} J that no drive, action or kinematic body explains"
        hint, related = _cause(self._stage, body)
        return about_body(ENERGY_GAIN, body, self._stage.time, what, hint, related=related)


def _cause(stage: Stage, body: LiveBody) -> tuple[str, tuple[str, ...]]:
    joints = [joint for joint in stage.joints.values() if body.id in (joint.a, joint.b)]
    if apart := [j.id for j in joints if j.apart and math.dist(j.anchor_a, j.anchor_b) > 0.01]:
        return f'the anchors of "{apart[0]}" start apart and snap together: make them meet', (apart[0],)
    if other := _overlapped_at_start(stage, body):
        return f'it probably starts inside "{other}" and is pushed out: move them apart', (other,)
    if joints:
        hint = f'"{joints[0].id}" may be too stiff, or join very unequal masses: try a shorter step'
        return hint, (joints[0].id,)
    return (
        "it may be squeezed between solids, or bounce more than the step can follow: try a shorter step",
        (),
    )


def _overlapped_at_start(stage: Stage, body: LiveBody) -> str | None:
    """Judged by bounding boxes."""
    model = stage.model
    colliders = list(model.colliders.values())
    for row, own in enumerate(colliders):
        if own.body == body.id and not own.sensor:
            lows, highs = (
                np.maximum(model.bounds[:, 0], model.bounds[row, 0]),
                np.minimum(model.bounds[:, 1], model.bounds[row, 1]),
            )
            depths = (highs - lows).min(axis=1)
            for other in np.flatnonzero(depths > own.shape.half_size / 10).tolist():
                if not colliders[other].sensor and model.barrier(own, colliders[other]) is None:
                    return colliders[other].id
    return None
