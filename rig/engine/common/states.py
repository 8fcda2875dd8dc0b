"""The bodies of an engine whose solver is elsewhere, with their state held in arrays."""

from collections.abc import Collection, Sequence

import numpy as np

from rig.engine.common.contacts import ContactTable
from rig.engine.common.rows import POSITION, ROTATION, SPIN, VELOCITY, Rows, rotated
from rig.engine.protocol import ContactPair, ContactPoint, EngineEvent, Unexpressed, bodies_of
from rig.geometry.arrays import Floats
from rig.geometry.inertia import to_matrix
from rig.geometry.vectors import IDENTITY, ZERO, Pose, Vec3, add, as_vec3, conjugate, cross, rotate, sub
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.model import Model

_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


class ArrayEngine:
    """All of `Engine` but `info`, `step`, forces and joints. Changes and readings touch only the arrays.

    A subclass's `step` hands the changes to its solver, calls `forget_changes`, has the solver step, and
    gives the outcome to `take_step`.
    """

    creep_remedy: str | None = None

    def __init__(self, model: Model) -> None:
        self.gravity = model.gravity
        #: With their present settings. A pinned one is static here.
        self.bodies: dict[str, Body] = {}
        self.colliders: dict[str, Collider] = {}
        #: For each body, where its solid colliders are in it.
        self.solids: dict[str, dict[str, Pose]] = {}
        self.rows = Rows()
        self.state = np.zeros((0, 13))
        self.is_awake = np.zeros(0, bool)
        self.contact_table = ContactTable()
        #: The force and torque on each body that has any.
        self.loads: dict[str, tuple[Vec3, Vec3]] = {}
        # The changes since the last step.
        self.removed: list[int] = []  # rows, which new bodies may have taken again
        self.stale: dict[str, None] = {}  # bodies that are new, or have new settings or colliders
        self.written: dict[str, None] = {}  # bodies with a new pose or velocity, or that are to wake
        self.goals: dict[str, Pose] = {}  # a kinematic body without one stands still
        self._masses, self._centres, self._inertias = np.zeros(0), np.zeros((0, 3)), np.zeros((0, 3, 3))
        self._is_dynamic = np.zeros(0, bool)
        self._awake: tuple[str, ...] | None = None
        self._awake_rows = np.zeros(0, np.intp)
        self._unexpressed: dict[Unexpressed, None] = {}
        self._finds_impacts = True
        ArrayEngine.add(self, model)

    # For the subclass.

    def cannot_express(self, entity: str, what: str) -> None:
        self._unexpressed[Unexpressed(entity, what)] = None

    def forget_changes(self) -> None:
        self.removed, self.stale, self.written, self.goals = [], {}, {}, {}

    def take_step(
        self, rows: np.ndarray, states: Floats, is_awake: np.ndarray, points: Floats, dt: float
    ) -> list[EngineEvent]:
        """Takes in the bodies that moved, and the contact `points` that were found before they did.

        See `ContactTable` for those. Returns the impacts and explosions.
        """
        before = self.state.copy()
        self.state[rows] = states
        has_moved = np.zeros_like(self.is_awake)
        has_moved[rows] = True
        awake = np.zeros_like(self.is_awake)
        awake[rows] = is_awake
        self.set_awake(awake)
        others = ~self._is_dynamic  # a kinematic body's velocity is known only once the step has begun
        before[others, VELOCITY.start :] = self.state[others, VELOCITY.start :]
        table = self.contact_table
        table.update(points, before, has_moved)
        events = table.impacts(len(points), self.state, self._centres, dt) if self._finds_impacts else []
        lost = rows[~np.isfinite(states).all(axis=1)]
        return events + [EngineEvent("exploded", self.rows.ids[row]) for row in lost.tolist()]

    def set_awake(self, by_row: np.ndarray) -> None:
        if by_row.tobytes() != self.is_awake.tobytes():
            self.is_awake, self._awake = by_row, None

    def wake(self, id: str) -> None:
        self.written[id] = None
        if self.bodies[id].type != "static" and not self.is_awake[self.rows[id]]:
            self.is_awake[self.rows[id]], self._awake = True, None

    # What is in the world.

    def ignore_impacts(self) -> None:
        self._finds_impacts = False

    def unexpressed(self) -> Sequence[Unexpressed]:
        return list(self._unexpressed)

    def close(self) -> None:
        pass

    def set_gravity(self, gravity: Vec3) -> None:
        self.gravity = gravity
        for body in self.bodies.values():
            if body.type == "dynamic":
                self.update(body)

    def add(self, model: Model) -> None:
        bodies = [
            each._replace(type="static") if each.id in model.pinned else each for each in bodies_of(model)
        ]
        for body in bodies:
            self.rows.take(body.id)
        fitted = self.rows.fitted
        self.state, self.is_awake = fitted(self.state), fitted(self.is_awake)
        self._masses, self._centres = fitted(self._masses), fitted(self._centres)
        self._inertias, self._is_dynamic = fitted(self._inertias), fitted(self._is_dynamic)
        for body in bodies:
            motion = (*body.velocity, *body.angular_velocity) if body.type == "dynamic" else (0.0,) * 6
            self.state[self.rows[body.id]] = (*body.pose.position, *body.pose.rotation, *motion)
            self.solids[body.id] = {}
            self._configure(body)
            for collider in map(model.colliders.__getitem__, body.colliders):
                local = IDENTITY if collider.pose is body.pose else body.pose.relative(collider.pose)
                self._attach(collider, local)

    def remove(self, ids: Collection[str]) -> None:
        attached = [collider for id in ids for collider in self.solids.get(id, ())]
        for id in dict.fromkeys([*ids, *attached]):
            if collider := self.colliders.get(id):
                self._detach(collider)
        for id in filter(self.bodies.__contains__, ids):
            row = self.rows.release(id)
            self.removed.append(row)
            self.is_awake[row], self._awake = False, None
            for table in (self.bodies, self.solids, self.loads, self.stale, self.written, self.goals):
                table.pop(id, None)

    def update(self, part: Body) -> None:
        self._configure(part._replace(type=self.bodies[part.id].type))

    def update_collider(self, collider: Collider, local: Pose) -> None:
        self._wake_neighbours(collider.owner)
        if collider.sensor and collider.id in self.colliders:
            self._detach(collider)
        self._attach(collider, local)

    def _configure(self, body: Body) -> None:
        row = self.rows[body.id]
        self.bodies[body.id], self.stale[body.id] = body, None
        self._masses[row], self._centres[row] = body.mass, body.center_of_mass
        self._inertias[row], self._is_dynamic[row] = to_matrix(body.inertia), body.type == "dynamic"
        if body.lock_rotation:
            self.state[row, SPIN] = 0.0
        if body.drag >= 1:
            self.state[row, VELOCITY] = 0.0
        self.wake(body.id)

    def _attach(self, collider: Collider, local: Pose) -> None:
        if not collider.sensor:
            owner = collider.owner
            self.colliders[collider.id], self.solids[owner][collider.id] = collider, local
            self.contact_table.watch(collider, self.rows[owner], self.bodies[owner].type == "dynamic")
            self.stale[owner] = None
            self.wake(owner)

    def _detach(self, collider: Collider) -> None:
        self._wake_neighbours(collider.owner)
        del self.colliders[collider.id], self.solids[collider.owner][collider.id]
        self.contact_table.forget(collider.id)
        self.stale[collider.owner] = None
        self.wake(collider.owner)

    def _wake_neighbours(self, id: str) -> None:
        for pair in self.contacts(id):
            if self.bodies[owner := self.colliders[pair.other].owner].type == "dynamic":
                self.wake(owner)

    # Moving a body.

    def teleport(self, id: str, pose: Pose) -> None:
        self._wake_neighbours(id)
        self.goals.pop(id, None)
        self.state[self.rows[id], : ROTATION.stop] = (*pose.position, *pose.rotation)
        self.wake(id)

    def finish_teleports(self) -> None:
        """Nothing is joined here."""

    def move_to(self, id: str, pose: Pose) -> None:
        self.goals[id] = pose
        self.wake(id)

    def set_velocity(self, id: str, velocity: Vec3) -> None:
        if self.bodies[id].type == "dynamic":
            self.state[self.rows[id], VELOCITY] = velocity
            self.wake(id)

    def set_angular_velocity(self, id: str, velocity: Vec3) -> None:
        if self.bodies[id].type == "dynamic" and not self.bodies[id].lock_rotation:
            self.state[self.rows[id], SPIN] = velocity
            self.wake(id)

    def apply_impulse(self, id: str, impulse: Vec3, point: Vec3 | None = None) -> None:
        if self.bodies[id].type == "dynamic":
            self.set_velocity(id, add(self.velocity(id), as_vec3(np.divide(impulse, self.bodies[id].mass))))
            if point is not None:
                self.apply_angular_impulse(id, cross(sub(point, self._center_of_mass(id)), impulse))

    def apply_angular_impulse(self, id: str, impulse: Vec3) -> None:
        rotation = self.pose(id).rotation
        inverse = np.linalg.pinv(self._inertias[self.rows[id]], hermitian=True)
        change = rotate(rotation, as_vec3(inverse @ rotate(conjugate(rotation), impulse)))
        self.set_angular_velocity(id, add(self.angular_velocity(id), change))

    def set_load(self, id: str, force: Vec3, torque: Vec3) -> None:
        self.loads.pop(id, None)
        if self.bodies[id].type == "dynamic" and (force, torque) != (ZERO, ZERO):
            self.loads[id] = force, torque
        self.wake(id)

    # Readings.

    def pose(self, id: str) -> Pose:
        x, y, z, i, j, k, w = self.state[self.rows[id], : ROTATION.stop].tolist()
        return Pose((x, y, z), (i, j, k, w))

    def velocity(self, id: str, point: Vec3 | None = None) -> Vec3:
        x, y, z = self.state[self.rows[id], VELOCITY].tolist()
        if point is None:
            return x, y, z
        return add((x, y, z), cross(self.angular_velocity(id), sub(point, self._center_of_mass(id))))

    def angular_velocity(self, id: str) -> Vec3:
        x, y, z = self.state[self.rows[id], SPIN].tolist()
        return x, y, z

    def contacts(self, id: str) -> list[ContactPair]:
        return self.contact_table.pairs(self.rows[id])

    def contact_points(self, id: str) -> list[ContactPoint]:
        return self.contact_table.touches(self.rows[id], self.state)

    def penetration(self, a: str, b: str) -> float:
        return self.contact_table.penetration(a, b, self.state)

    def maybe_deep(self, ids: Collection[str], depth: float) -> Collection[str]:
        return ids

    def awake(self) -> tuple[str, ...]:
        if self._awake is None:
            self._awake_rows = np.flatnonzero(self.is_awake)
            self._awake = tuple(map(self.rows.ids.__getitem__, self._awake_rows.tolist()))
        return self._awake

    def kinetic_energies(self) -> Floats:
        if not self.awake():
            return np.zeros(0)
        rows = self._awake_rows
        state = self.state.take(rows, 0)
        spin, velocity = rotated(state[:, ROTATION] * _CONJUGATE, state[:, SPIN]), state[:, VELOCITY]
        turning = (spin[:, None] @ self._inertias.take(rows, 0) @ spin[:, :, None]).ravel()
        energies: Floats = (self._masses[rows] * np.add.reduce(velocity * velocity, 1) + turning) / 2
        return energies

    def states(self, ids: Sequence[str]) -> Floats:
        return self.state.take(self._rows_of(ids), axis=0)

    def centers_of_mass(self, ids: Sequence[str]) -> Floats:
        rows = self._rows_of(ids)
        centres: Floats = self.state[rows, POSITION] + rotated(
            self.state[rows, ROTATION], self._centres[rows]
        )
        return centres

    def _rows_of(self, ids: Sequence[str]) -> np.ndarray:
        if ids is self._awake:
            return self._awake_rows
        return np.fromiter(map(self.rows.__getitem__, ids), np.intp, len(ids))

    def _center_of_mass(self, id: str) -> Vec3:
        return self.pose(id).apply(self.bodies[id].center_of_mass)
