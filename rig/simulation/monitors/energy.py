"""`energy-gain`: finds energy that a scene gains from nowhere."""

import math

import numpy as np
from numpy.typing import NDArray

from rig.findings import Finding, Rule
from rig.geometry.bounds import bounding_radius
from rig.geometry.vectors import ZERO, length, sub
from rig.model.bodies import Body
from rig.simulation.monitors.bodies import BodyTable, about_body, joined_groups
from rig.simulation.stage import Stage
from rig.text import number_text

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


#: The solver's own errors stay below this fraction of the most kinetic energy that a scene has had,
_FRACTION = 0.25
#: plus what it takes to give the gaining bodies this speed (m/s) and lift them this far (m).
_SPEED, _LIFT = 0.5, 0.02


class EnergyGain:
    """Compares the bodies' energy with what they had when something last did work on them. Reports once."""

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._work = _ExternalWork(stage, table)
        self.findings: list[Finding] = []
        self._is_settling = False
        self._total = self._peak = 0.0
        self._suspicion: Finding | None = None
        self._rebase(~self._work.take_excused())

    def after_step(self, did_work: bool) -> None:
        self._work.after_step(did_work)

    def sample(self) -> None:
        """A gain or a new baseline must show in two samples in a row: one may fall inside a bounce."""
        if self.findings:
            return
        passive = ~self._work.take_excused()
        if not passive.any() or not np.array_equal(passive, self._passive):
            self._is_settling, self._suspicion = True, None
            self._rebase(passive)
            return
        each = self._energies()
        gain = each.sum() + self._stage.engine.spring_energy() - self._total
        self._peak = max(self._peak, float(self._table.kinetic @ passive))
        if self._is_settling:
            self._total, self._is_settling = self._total + max(gain, 0.0), False
        elif not gain > self._allowance(each > self._each):
            self._suspicion = None
        elif self._suspicion:
            self.findings.append(self._suspicion)
        else:
            self._suspicion = self._finding(int(np.argmax(each - self._each)), gain)

    def _rebase(self, passive: NDArray[np.bool_]) -> None:
        self._passive, self._origins = passive, self._table.centres
        self._each, self._peak = self._energies(), float(self._table.kinetic @ passive)
        self._total = self._each.sum() + self._stage.engine.spring_energy()

    def _energies(self) -> NDArray[np.float64]:
        table = self._table
        fallen = np.einsum("ij,ij->i", table.gravities, table.centres - self._origins)
        return np.where(self._passive, table.kinetic - table.masses * fallen, 0.0)

    def _allowance(self, gainers: NDArray[np.bool_]) -> float:
        table = self._table
        per_kilogram = _SPEED**2 / 2 + _LIFT * np.linalg.norm(table.gravities[gainers], axis=1)
        return float(_FRACTION * self._peak + table.masses[gainers] @ per_kilogram)

    def _finding(self, row: int, gain: float) -> Finding:
        body = self._stage.bodies[self._table.ids[row]]
        what = f"leads a gain of {number_text(gain)} J that no drive, action or kinematic body explains"
        hint, related = _cause(self._stage, body)
        return about_body(ENERGY_GAIN, body, self._stage.time, what, hint, related=related)


class _ExternalWork:
    """What may have done work on the bodies, so that a gain of energy is no fault.

    An action, a track, a character or a kinematic body excuses the whole scene while it is at work.
    Actuators and mimic joints are always at work, so they excuse only the bodies that they can reach.
    """

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._has_worked = False
        self._time = stage.time
        self._list_bodies()

    def after_step(self, did_work: bool) -> None:
        stage = self._stage
        if did_work or self._revision != stage.revision or stage.displaced:
            self._has_worked = True
        elif not self._has_worked:
            self._has_worked = any(stage.engine.velocity(id) != ZERO for id in self._characters)

    def take_excused(self) -> NDArray[np.bool_]:
        """The rows of the table that may have been worked on since the last call."""
        seconds, self._time = self._stage.time - self._time, self._stage.time
        has_worked, self._has_worked = self._has_worked, False
        if self._table_revision != self._table.revision:
            self._list_bodies()
            has_worked = True
        if has_worked or not self._driven.any():
            return np.full_like(self._driven, has_worked)
        excused = self._within_reach(seconds)
        # A spring that a drive can wind up would hide in the scene's total.
        return np.ones_like(excused) if (excused & self._sprung).any() else excused

    def _list_bodies(self) -> None:
        stage = self._stage
        bodies = [stage.bodies[id] for id in self._table.ids]
        self._table_revision, self._revision = self._table.revision, stage.revision
        self._characters = [body.id for body in bodies if body.type == "character"]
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
        table, excused = self._table, self._driven
        travel = np.linalg.norm(table.centres - table.earlier, axis=1)
        margins = self._radii + travel + np.sqrt(2 * table.kinetic / table.masses) * seconds
        lows, highs = table.centres - margins[:, None], table.centres + margins[:, None]
        while True:
            is_apart = (lows > highs[excused].max(axis=0)) | (highs < lows[excused].min(axis=0))
            reached = np.isin(self._groups, self._groups[excused | ~is_apart.any(axis=1)])
            if np.array_equal(reached, excused):
                return excused
            excused = reached

    def _radius(self, body: Body) -> float:
        collision = self._stage.collision
        reaches = (
            length(sub(collision.local_pose(part.id).position, body.center_of_mass))
            + bounding_radius(part.shape)
            for part in collision.colliders_of(body.id)
        )
        return max(reaches, default=0)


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
