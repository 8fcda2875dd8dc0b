"""`energy-gain`: finds energy that a scene gains from nowhere."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.analysis.arrays import Rows
from rig.engine.protocol import ContactPair
from rig.findings import Finding, Rule
from rig.geometry.arrays import Flags, Floats
from rig.model.bodies import Body
from rig.model.joints import limits_of
from rig.simulation.monitors.bodies import BodyTable, about_body, is_dynamic, joined_groups
from rig.simulation.monitors.neighbours import Neighbours, united
from rig.simulation.monitors.work import ExternalWork
from rig.simulation.stage import Stage
from rig.text import number_text

ENERGY_GAIN = Rule(
    "energy-gain",
    "warning",
    """Bodies gained energy, with no drive, action or kinematic body to explain it.

    The usual causes are bodies that start inside each other, and joints that start apart or past a limit.
    Each group of bodies that are joined, or have come within reach of each other, is judged by itself. A
    gain counts if it exceeds a quarter of the peak kinetic energy so far, plus the energy that would lift
    the gaining bodies by 2 cm and move them at 0.5 m/s. It is reported once in a run, for the body that
    gained most.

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


#: The solver's own errors stay below this fraction of the most kinetic energy that a group has had,
_FRACTION = 0.25
#: plus what it takes to give the gaining bodies this speed (m/s) and lift them this far (m).
_SPEED, _LIFT = 0.5, 0.02
#: A joint that starts this far (rad or m) past a limit does not snap.
_LIMIT_SLACK = 0.005


class EnergyGain:
    """Adds up the changes in the energy of each group of bodies, while nothing works on it. Reports once."""

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._work, self._neighbours = ExternalWork(stage, table), Neighbours(stage, table)
        self.findings: list[Finding] = []
        self._rows, self._time = table.rows, stage.time
        self._groups: Rows = np.arange(len(table.ids))  # of the bodies that have ever met
        self._kinetic, self._springs = table.kinetic, self._spring_energies()
        self._gains = np.zeros(len(table.ids))
        self._was_excused = np.zeros(len(table.ids), bool)
        # Each body holds an equal share of these, so that groups can unite and lose members.
        self._group_gains, self._group_peaks = np.zeros((2, len(table.ids)))
        self._is_blank = True  # whether all these are still 0
        self._suspicions: dict[str, Finding] = {}

    def after_step(self, pushes: list[ContactPair]) -> None:
        if not self.findings:
            self._work.after_step(pushes)

    def sample(self) -> None:
        """A gain must show in two samples in a row: one may fall inside a bounce."""
        if self.findings:
            return
        table = self._table
        self._follow_rows()
        excused = self._take_excused() | ~table.is_dynamic
        if self._is_blank and excused.all():  # as for a robot by itself
            self._kinetic, self._springs, self._was_excused = table.kinetic, self._spring_energies(), excused
            return
        self._is_blank = False
        self._add_up(excused)
        per_kilogram = _SPEED**2 / 2 + _LIFT * np.linalg.norm(table.gravities, axis=1)
        allowed = _FRACTION * self._group_peaks + self._shared(
            table.masses * per_kilogram * (self._gains > 0)
        )
        suspects = np.flatnonzero(self._group_gains > allowed)
        suspects = suspects[np.argsort(-self._gains[suspects], kind="stable")].tolist()
        known, self._suspicions = self._suspicions, {}
        for row in suspects:
            if table.ids[row] in known:
                self.findings.append(known[table.ids[row]])
                return
        for group in dict.fromkeys(self._groups[suspects].tolist()):
            rows = np.flatnonzero(self._groups == group)
            found = self._finding(int(rows[np.argmax(self._gains[rows])]), self._group_gains[rows].sum())
            self._suspicions |= {table.ids[row]: found for row in rows.tolist()}

    def _take_excused(self) -> Flags:
        """Unites the groups that have met. Work spreads to the bodies that are near the worked ones now."""
        worked, groups = self._work.take_worked(), self._groups[self._table.is_dynamic]
        seconds, self._time = self._stage.time - self._time, self._stage.time
        if not worked.any() and (groups == groups[:1]).all():  # which spares a pile the search
            return worked
        near = self._neighbours.groups(seconds)
        self._groups = united(self._groups, np.arange(len(near)), near)
        return np.bincount(near, worked)[near] > 0

    def _add_up(self, excused: Flags) -> None:
        table, springs = self._table, self._spring_energies()
        fallen = np.einsum("ij,ij->i", table.gravities, table.centres - table.earlier)
        changes = np.where(excused, 0.0, table.kinetic - self._kinetic - table.masses * fallen)
        change = self._shared(changes + np.where(excused, 0.0, springs - self._springs))
        # The last work on a body may have ended inside a bounce too, and comes out only now.
        change -= np.clip(self._shared(changes * self._was_excused), 0.0, np.maximum(change, 0.0))
        self._gains += changes
        self._group_gains = self._shared(self._group_gains) + change
        peaks = self._group_peaks, self._kinetic * ~excused, table.kinetic * ~excused
        self._group_peaks = np.max(list(map(self._shared, peaks)), axis=0)
        self._kinetic, self._springs, self._was_excused = table.kinetic, springs, excused

    def _shared(self, values: Floats) -> Floats:
        """For each row, the mean over its group."""
        groups = self._groups
        return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]

    def _spring_energies(self) -> Floats:
        """Each spring's counts for one of its bodies."""
        stage, energies = self._stage, np.zeros(len(self._table.ids))
        for id, joint in stage.joints.items():
            if joint.stiffness and (end := joint.a if is_dynamic(stage, joint.a) else joint.b) in self._rows:
                energies[self._rows[end]] += stage.engine.spring_energy(id)
        return energies

    def _follow_rows(self) -> None:
        table = self._table
        if self._rows is table.rows:
            return
        earlier = np.array([self._rows.get(id, -1) for id in table.ids], np.intp)

        def moved(column: NDArray[Any]) -> NDArray[Any]:
            return np.append(column, False)[earlier]  # a new body takes the appended 0

        self._kinetic, self._springs, self._gains = map(moved, (self._kinetic, self._springs, self._gains))
        self._group_gains, self._group_peaks = moved(self._group_gains), moved(self._group_peaks)
        self._was_excused, self._rows = moved(self._was_excused), table.rows
        names = np.where(earlier < 0, -1 - np.arange(len(earlier)), moved(self._groups))
        _, firsts, numbers = np.unique(names, return_index=True, return_inverse=True)
        self._groups = firsts[numbers]

    def _finding(self, row: int, gain: float) -> Finding:
        body = self._stage.bodies[self._table.ids[row]]
        what = f"leads a gain of {number_text(gain)} J that no drive, action or kinematic body explains"
        hint, related = _cause(self._stage, body)
        return about_body(ENERGY_GAIN, body, self._stage.time, what, hint, related=related)


def _cause(stage: Stage, body: Body) -> tuple[str, tuple[str, ...]]:
    joints = [joint for joint in stage.joints.values() if body.id in (joint.a, joint.b)]
    if apart := [j.id for j in joints if j.apart and math.dist(j.anchor_a, j.anchor_b) > 0.01]:
        return f'the anchors of "{apart[0]}" start apart and snap together: make them meet', (apart[0],)
    group = joined_groups(stage).get(body.id, set())
    for joint in stage.joints.values():
        low, high = limits_of(joint)
        if group >= {joint.a, joint.b} and not low - _LIMIT_SLACK <= joint.position <= high + _LIMIT_SLACK:
            return f'"{joint.id}" starts outside its limits and snaps to them: start it within', (joint.id,)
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
