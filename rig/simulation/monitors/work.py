"""Which bodies something has worked on, so that a gain of energy is no fault in them."""

import numpy as np
from numpy.typing import NDArray

from rig.engine.protocol import ContactPair
from rig.geometry.bounds import bounding_radius
from rig.geometry.vectors import length, sub
from rig.model.bodies import Body
from rig.simulation.monitors.bodies import BodyTable, is_dynamic, joined_groups
from rig.simulation.stage import Stage

Flags = NDArray[np.bool_]


class Pushes:
    """The contacts of dynamic bodies with what is being moved and gives way to nothing."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._deepest: dict[tuple[str, str], ContactPair] = {}
        stage.collision.listeners.append(self._look)  # a bounce may be over before the step is

    def take(self) -> list[ContactPair]:
        """Those since the last call. `own` is the collider that pushes."""
        colliders = self._stage.colliders
        pushes, self._deepest = self._deepest.values(), {}
        return [each for each in pushes if each.own in colliders and each.other in colliders]

    def _look(self) -> None:
        stage = self._stage
        moved = {stage.owners[id] or id for id in (*stage.driven, *stage.displaced) if id in stage.owners}
        for id in sorted(moved):
            if id in stage.collision.bodies and not is_dynamic(stage, id):
                for contact in stage.engine.contacts(id):
                    known = self._deepest.setdefault(contact[:2], contact)
                    if contact.depth > known.depth:
                        self._deepest[contact[:2]] = contact


class ExternalWork:
    """Work spreads from the bodies that it is done on, to those that they are joined to or could touch."""

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._worked: set[str | None] = set()  # bodies and static colliders
        self._time = stage.time
        self._known = set(table.ids)
        self._list_bodies()

    def after_step(self, pushes: list[ContactPair]) -> None:
        stage = self._stage
        for id in (*stage.driven, *stage.jumped, *(push.other for push in pushes)):
            if id in stage.owners:
                self._worked.add(stage.owners[id] or id)
            if joint := stage.joints.get(id):
                self._worked.update(end for end in (joint.a, joint.b) if is_dynamic(stage, end))

    def take_excused(self) -> Flags:
        """The rows of the table that may have been worked on since the last call."""
        table, worked, self._worked = self._table, self._worked, set()
        seconds, self._time = self._stage.time - self._time, self._stage.time
        if self._revision != table.revision:
            worked |= set(table.ids) - self._known  # a clone brings its energy along
            self._known = set(table.ids)
            self._list_bodies()
        excused: Flags = self._always.copy()
        for id in worked:
            excused[table.rows.get(id or "", [])] = True
            excused[self._held_by.get(id, [])] = True
        excused = self._within_reach(excused & self._is_dynamic, seconds)
        # The energy of springs is known only as a total.
        if (excused & self.sprung).any():
            excused = self._within_reach(excused | self.sprung, seconds)
        excused[~self._is_dynamic] = True
        return excused

    def _list_bodies(self) -> None:
        stage = self._stage
        self._bodies = bodies = [stage.bodies[id] for id in self._table.ids]
        self._revision = self._table.revision
        actuated = {actuator.joint for actuator in stage.actuators.values()}
        joints = stage.joints.values()
        driven = {end for j in joints if j.id in actuated or j.mimic for end in (j.a, j.b)}
        driven.update(_unyielding(stage, bodies))
        sprung = {end for j in joints if j.stiffness for end in (j.a, j.b)}
        groups = joined_groups(stage)
        self._always = np.array([body.id in driven for body in bodies], bool)
        self.sprung = np.array([body.id in sprung for body in bodies], bool)
        self._is_dynamic = np.array([body.type == "dynamic" for body in bodies], bool)
        self._groups = np.array([id(groups.get(body.id, body)) for body in bodies])
        self._radii: NDArray[np.float64] | None = None
        self._held_by: dict[
            str | None, list[int]
        ] = {}  # the rows that are joined to each body that is not dynamic
        for joint in joints:
            for end, holder in ((joint.a, joint.b), (joint.b, joint.a)):
                if end and is_dynamic(stage, end) and not is_dynamic(stage, holder):
                    self._held_by.setdefault(holder, []).append(self._table.rows[end])

    def _within_reach(self, sources: Flags, seconds: float) -> Flags:
        """Grows a box round each source until it meets no more bodies that could be pushed or pulled."""
        if not sources.any() or np.array_equal(sources, self._is_dynamic):
            return sources
        table = self._table
        if self._radii is None:
            self._radii = np.array(list(map(self._radius, self._bodies)))
        travel = np.linalg.norm(table.centres - table.earlier, axis=1)
        margins = self._radii + travel + np.sqrt(2 * table.kinetic / table.masses) * seconds
        lows, highs = table.centres - margins[:, None], table.centres + margins[:, None]
        excused = np.zeros_like(sources)
        while len(waiting := np.flatnonzero(sources & ~excused)):
            inside = np.zeros_like(sources)
            reached = self._groups == self._groups[waiting[0]]
            while not np.array_equal(reached, inside):
                inside = reached
                is_apart = (lows > highs[inside].max(axis=0)) | (highs < lows[inside].min(axis=0))
                is_near = inside | (self._is_dynamic & ~is_apart.any(axis=1))
                reached = np.isin(self._groups, self._groups[is_near])
            excused |= inside
        return excused

    def _radius(self, body: Body) -> float:
        collision = self._stage.collision
        reaches = (
            length(sub(collision.local_pose(part.id).position, body.center_of_mass))
            + bounding_radius(part.shape)
            for part in collision.colliders_of(body.id)
            if not part.sensor
        )
        return max(reaches, default=0)


def _unyielding(stage: Stage, bodies: list[Body]) -> set[str]:
    """The dynamic bodies that a one-sided mask lets push others without being pushed back."""
    if not stage.model.host.one_sided_masks:
        return set()
    dynamic = (body.id for body in bodies if body.type == "dynamic")
    solids = [part for id in dynamic for part in stage.collision.colliders_of(id) if not part.sensor]
    kinds = {(part.layers, part.mask): part for part in solids}
    pushing = {
        key
        for key, own in kinds.items()
        if any(o.accepts(own) and not own.accepts(o) for o in kinds.values())
    }
    return {part.owner for part in solids if (part.layers, part.mask) in pushing}
