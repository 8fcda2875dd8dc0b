"""Which bodies something has worked on, so that a gain of energy is no fault in them."""

from collections.abc import Callable

import numpy as np

from rig.engine.protocol import ContactPair
from rig.geometry.arrays import Flags
from rig.simulation.monitors.bodies import BodyTable, is_dynamic
from rig.simulation.stage import Stage


class Pushes:
    """The contacts of dynamic bodies with what is being moved and gives way to nothing."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._revision = -1
        self._dynamic: list[str] = []
        self._deepest: dict[tuple[str, str], ContactPair] = {}
        #: Each is told of a push as soon as it is deeper than before in this step.
        self.listeners: list[Callable[[ContactPair], None]] = []
        stage.collision.listeners.append(self._look)  # a bounce may be over before the step is

    def take(self) -> list[ContactPair]:
        """Those since the last call. `own` is the collider that pushes."""
        colliders = self._stage.colliders
        pushes, self._deepest = self._deepest.values(), {}
        return [each for each in pushes if each.own in colliders and each.other in colliders]

    def _look(self) -> None:
        stage = self._stage
        if not (stage.driven or stage.displaced):
            return
        for id in self._pushers():
            for contact in stage.engine.contacts(id):
                known = self._deepest.get(contact[:2])
                if known is None or contact.depth > known.depth:
                    self._deepest[contact[:2]] = contact
                    for listener in self.listeners:
                        listener(contact)

    def _pushers(self) -> list[str]:
        stage = self._stage
        if self._revision != stage.revision:
            self._revision = stage.revision
            self._dynamic = [id for id in stage.bodies if is_dynamic(stage, id)]
        if not self._dynamic:
            return []
        moved = {stage.owners[id] or id for id in (*stage.driven, *stage.displaced) if id in stage.owners}
        if len(self._dynamic) < len(moved) / 2:  # as in a crowd of characters
            contacts = (each for id in self._dynamic for each in stage.engine.contacts(id))
            moved &= {stage.collision.colliders[each.other].owner for each in contacts}
        return [id for id in sorted(moved) if id in stage.collision.bodies and not is_dynamic(stage, id)]


class ExternalWork:
    """The dynamic bodies that an action, a track, a drive or a push works on."""

    def __init__(self, stage: Stage, table: BodyTable) -> None:
        self._stage, self._table = stage, table
        self._worked: set[str | None] = set()  # bodies and static colliders
        self._known = set(table.ids)
        self._list_bodies()

    def after_step(self, pushes: list[ContactPair]) -> None:
        stage = self._stage
        for id in (*stage.driven, *stage.jumped, *(push.other for push in pushes)):
            if id in stage.owners:
                self._worked.add(stage.owners[id] or id)
            if joint := stage.joints.get(id):
                self._worked.update(end for end in (joint.a, joint.b) if is_dynamic(stage, end))

    def take_worked(self) -> Flags:
        """The rows of the table that were worked on since the last call."""
        table, worked, self._worked = self._table, self._worked, set()
        if self._revision != table.revision:
            worked |= set(table.ids) - self._known  # a clone brings its energy along
            self._known = set(table.ids)
            self._list_bodies()
        sources: Flags = self._always.copy()
        sources[[table.rows[id] for id in worked if id in table.rows]] = True
        sources[[row for id in worked for row in self._held_by.get(id, ())]] = True
        return sources & table.is_dynamic

    def _list_bodies(self) -> None:
        stage, table = self._stage, self._table
        self._revision = table.revision
        actuated = {actuator.joint for actuator in stage.actuators.values()}
        joints = stage.joints.values()
        driven = {end for j in joints if j.id in actuated or j.mimic for end in (j.a, j.b)}
        driven.update(_unyielding(stage))
        self._always = np.array([id in driven for id in table.ids], bool)
        # The rows that are joined to each body that is not dynamic.
        self._held_by: dict[str | None, list[int]] = {}
        for joint in joints:
            for end, holder in ((joint.a, joint.b), (joint.b, joint.a)):
                if end and is_dynamic(stage, end) and not is_dynamic(stage, holder):
                    self._held_by.setdefault(holder, []).append(table.rows[end])


def _unyielding(stage: Stage) -> set[str]:
    """The dynamic bodies that a one-sided mask lets push others without being pushed back."""
    if not stage.model.host.one_sided_masks:
        return set()
    dynamic = (body.id for body in stage.bodies.values() if body.type == "dynamic")
    solids = [part for id in dynamic for part in stage.collision.colliders_of(id) if not part.sensor]
    kinds = {(part.layers, part.mask): part for part in solids}
    pushing = {
        key
        for key, own in kinds.items()
        if any(o.accepts(own) and not own.accepts(o) for o in kinds.values())
    }
    return {part.owner for part in solids if (part.layers, part.mask) in pushing}
