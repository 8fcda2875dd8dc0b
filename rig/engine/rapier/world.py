"""The solver's world: built from models, stepped, and changed by entity id."""

import math
import weakref
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.collision.sensors import Sensors
from rig.engine.conversions import guarded, to_isometry
from rig.engine.protocol import EngineEvent
from rig.engine.rapier.bodies import Changes, LiveBody, new_body
from rig.engine.rapier.colliders import LiveCollider, attach
from rig.engine.rapier.corrections.bounce import Bounces
from rig.engine.rapier.corrections.rolling import Rolling
from rig.engine.rapier.corrections.seams import Seams
from rig.engine.rapier.impacts import Impacts
from rig.engine.rapier.joints.system import Joints
from rig.engine.rapier.tuning import SMALL_SCENE, is_small_scene, stiffen_for, threads_for, tune
from rig.geometry.vectors import ZERO, Pose, Vec3, length
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.model import Model

#: The square of this (m/s) is about the largest 32-bit float.
_OVERFLOWING_SPEED = 1e19

_index = attrgetter("index")


class World:
    """Takes only models without errors: the solver accepts bad sizes, and panics on bad meshes.

    `bodies` also holds a static body for each collider that is on none, under the collider's id.
    """

    def __init__(self, model: Model, step_seconds: float) -> None:
        self.model = model
        self.step_seconds = step_seconds
        self.raw = rp.PhysicsWorld(gravity=model.gravity)
        self.raw.set_num_threads(threads_for(model))
        self._substeps = tune(self.raw.integration_parameters, step_seconds, model)
        self._dt = step_seconds / self._substeps
        #: Called after each solver step, while its contacts can still be read.
        self.solve_listeners: list[Callable[[], None]] = []
        self.bodies: dict[str, LiveBody] = {}
        self.colliders: dict[str, LiveCollider] = {}
        self.collider_at: dict[int, LiveCollider] = {}  # by handle index
        self._body_at: dict[int, LiveBody] = {}
        self._changes = Changes(set(), {})
        #: The bodies that something was done to since the last solver step.
        self.stirred, self._goals = self._changes
        #: The bodies that have ever been teleported.
        self.teleported: set[str] = set()
        self._awake: list[LiveBody] = []
        self._awake_indices: list[int] | None = None
        self._looks_to_skip = 0
        self._awake_raws: list[rp.RigidBody] = []
        self._energies: NDArray[np.float64] | None = None  # None once a step has made the above stale
        self._queries_are_stale = True
        self._overweight: list[str] = []  # bodies whose speed will overflow within the next step
        self._ground = self.raw.add_body(rp.RigidBody.fixed())
        self._impacts = Impacts(self.raw, self.collider_at, self._dt)
        self._is_small = is_small_scene(model)  # only then are hooks worth their cost, unless asked for
        self._bounce = Bounces(self.collider_at, model.host, evens_out=self._is_small)
        self._seams = Seams(self.collider_at, model.host)
        self._rolling = Rolling(self._dt)
        self.sensors = Sensors(self.raw, self.collider_at, model.host)
        self.joints = Joints(self)
        self.add(model)

    @property
    def gravity(self) -> Vec3:
        return self.raw.gravity.to_tuple()

    def anchor_of(self, owner: str | None) -> rp.RigidBodyHandle:
        """What a joint's end holds on to; None is the world."""
        return self._ground if owner is None else self.bodies[owner].handle

    def colliders_of(self, body: LiveBody) -> list[LiveCollider]:
        return [self.colliders[id] for id in body.model.colliders if id in self.colliders]

    def queries(self) -> rp.QueryPipeline:
        if self._queries_are_stale:
            self.raw.update_query_pipeline()
            self._queries_are_stale = False
        return self.raw.query_pipeline

    def awake(self) -> Sequence[LiveBody]:
        """The bodies that may be moving. The same list is returned for as long as they stay the same."""
        if self._energies is None or self.stirred:
            indices = self._active_indices()
            if indices != self._awake_indices:
                bodies = (self._body_at.get(index) for index in indices)
                self._awake_indices = indices
                self._awake = [body for body in bodies if body and body.model.type != "static"]
                self._awake_raws = [body.raw for body in self._awake]
            self._energies = np.fromiter(map(rp.RigidBody.kinetic_energy, self._awake_raws), np.float64)
        return self._awake

    def _active_indices(self) -> list[int]:
        """In a large scene where nearly all move, it is cheaper to take them all for a while than to ask."""
        if self._looks_to_skip and self._awake_indices is not None and not self.stirred:
            self._looks_to_skip -= 1
            return self._awake_indices
        indices = list(map(_index, self.raw.active_bodies()))
        is_bustling = len(indices) > max(SMALL_SCENE, 0.9 * len(self._body_at))
        self._looks_to_skip = 15 if is_bustling else 0
        if is_bustling:
            return list(self._body_at)
        if self.stirred:
            indices += sorted({self.bodies[id].handle.index for id in self.stirred}.difference(indices))
        return indices

    def kinetic_energies(self) -> NDArray[np.float64]:
        """Of the bodies that `awake` last gave."""
        if self._energies is None:
            self.awake()
        assert self._energies is not None
        return self._energies

    def step(self) -> list[EngineEvent]:
        happenings: list[EngineEvent] = []
        paths = [(body.raw, body.raw.position, goal) for body, goal in self._goals.items()]
        self._goals.clear()
        with guarded():
            for substep in range(1, self._substeps + 1):
                for raw, start, goal in paths:
                    raw.set_next_kinematic_position(start.lerp_slerp(goal, substep / self._substeps))
                happenings += self._substep(self._dt)
        return happenings

    def _substep(self, dt: float) -> list[EngineEvent]:
        self.joints.before_step(dt)
        awake = self.awake()
        self.stirred.clear()
        self._impacts.before_step(awake, self.kinetic_energies())
        self._rolling.before_step(awake)
        self.sensors.before_step(awake)
        lost, self._overweight = self._too_fast() + self._overweight, []
        self.raw.step()
        self._bounce.after_step()
        self._energies = None
        self._queries_are_stale = False
        for listener in self.solve_listeners:
            listener()
        lost += [self._body_at[h.index].id for h in self.raw.quarantine.bodies if h.index in self._body_at]
        return [
            *self._impacts.after_step(),
            *self.sensors.after_step(),
            *(EngineEvent("break", id) for id in self.joints.after_step(dt)),
            *(EngineEvent("exploded", id) for id in dict.fromkeys(lost)),
        ]

    def _too_fast(self) -> list[str]:
        """The bodies whose speed overflows when it is squared. The solver would silently stop them."""
        if math.isfinite(self.kinetic_energies().sum()):
            return []
        return [body.id for body in self._awake if not math.isfinite(body.raw.linvel.norm_squared())]

    def add(self, model: Model) -> None:
        """Adds the bodies, colliders and joints of the scene or of a clone."""
        with guarded():
            for collider in model.colliders.values():
                if collider.body is None:
                    self._add_body(_holder_of(collider, model), model)
            for body in model.bodies.values():
                self._add_body(body, model)
            self.joints.add(model)
            self._watch_surfaces([self.colliders[id] for id in model.colliders])
        self._queries_are_stale = True

    def remove(self, ids: Collection[str]) -> None:
        """Takes out the bodies, colliders, joints and actuators of these entities. A body keeps its mass."""
        with guarded():
            self.joints.remove(ids)
            bodies = [self.bodies[id] for id in ids if id in self.bodies]
            for body in bodies:
                self._impacts.forget(body)
                self._rolling.watch(body, ())
            for id in dict.fromkeys([*ids, *(id for body in bodies for id in body.model.colliders)]):
                if id in self.colliders:
                    self._remove_collider(self.colliders[id], is_last=self.colliders[id].body.id in ids)
            for body in bodies:
                del self.bodies[body.id], self._body_at[body.handle.index]
                self.stirred.discard(body.id)
                self.teleported.discard(body.id)
                self._goals.pop(body, None)
                self.raw.remove_body(body.handle)
        self._awake_indices = self._energies = None

    def teleport(self, id: str, pose: Pose) -> None:
        """Puts any body at `pose`, with no sweep and with its velocities as they are."""
        body = self.bodies[id]
        self.joints.disturb(body, body.pose)
        self.teleported.add(id)
        self._wake_neighbours(body)
        self._goals.pop(body, None)
        body.raw.position = to_isometry(pose)
        for collider in self.colliders_of(body):
            collider.raw.position = to_isometry(pose.compose(collider.local))
        body.wake()
        self._watch_surfaces(self.colliders_of(body))
        self.sensors.watch(body, self.colliders_of(body))
        self._queries_are_stale = True

    def set_gravity(self, gravity: Vec3) -> None:
        self.raw.gravity = rp.Vec3(*gravity)
        for body in self.bodies.values():
            if body.model.type == "dynamic":
                self.change_body(body.model)

    def change_body(self, changed: Body) -> None:
        """Applies a body's new mass, drag, gravity or switches."""
        body = self.bodies[changed.id]
        self.joints.disturb(body)
        body.configure(changed, self.raw, self._dt)
        body.wake()
        self._watch_motion(body)

    def change_collider(self, changed: Collider) -> None:
        """Applies a collider's new surface or filter."""
        collider = self.colliders[changed.id]
        collider.configure(changed, self.model.host)
        self._wake_neighbours(collider.body)
        self._watch_surfaces([collider])
        self.sensors.watch(collider.body, self.colliders_of(collider.body))

    def _add_body(self, model: Body, scene: Model) -> None:
        handle = self.raw.add_body(new_body(model, model.id in scene.pinned))
        body = LiveBody(model, handle, self.raw.rigid_bodies[handle], self._changes)
        self.bodies[model.id] = self._body_at[handle.index] = body
        colliders = [attach(self.raw, scene.colliders[id], body, scene.host) for id in model.colliders]
        for collider in colliders:
            self.colliders[collider.id] = self.collider_at[collider.handle.index] = collider
        if model.type != "static":
            body.configure(model, self.raw, self._dt)
            self.stirred.add(model.id)
        for collider in colliders if model.type == "dynamic" else ():
            if not collider.model.sensor:
                stiffen_for(self.raw.integration_parameters, collider.model.shape.half_size)
        self._watch_motion(body)
        self.sensors.watch(body, colliders)

    def _remove_collider(self, collider: LiveCollider, *, is_last: bool) -> None:
        self._wake_neighbours(collider.body)
        del self.colliders[collider.id], self.collider_at[collider.handle.index]
        self.sensors.forget(collider)
        self._seams.forget(collider)
        self._bounce.forget(collider)
        if not is_last:
            self._watch_motion(collider.body)
        self.raw.remove_collider(collider.handle)

    def _watch_motion(self, body: LiveBody) -> None:
        colliders = self.colliders_of(body)
        self._impacts.watch(body, colliders)
        self._rolling.watch(body, colliders)
        pull = length(body.model.acceleration(self.gravity)) if body.model.type == "dynamic" else 0.0
        if pull * self._dt > _OVERFLOWING_SPEED:
            self._overweight.append(body.id)

    def _watch_surfaces(self, colliders: list[LiveCollider]) -> None:
        self._bounce.watch(colliders)
        self._seams.watch(colliders if self._is_small else ())
        is_needed = self._bounce.is_needed or self._seams.is_needed or self.joints.ghosts
        if is_needed and self.raw.physics_hooks is None:
            self.raw.set_num_threads(1)  # threads would only queue for the interpreter
            # The garbage collector cannot see into the solver, so a strong reference would never be freed.
            world = weakref.proxy(self)
            self.raw.physics_hooks = SimpleNamespace(
                modify_solver_contacts=lambda context: world._modify_contacts(context),
                filter_contact_pair=lambda context: world.joints.ghosts.filter_contact_pair(context),
            )

    def _modify_contacts(self, context: rp.ContactModificationContext) -> None:
        if self._seams.is_needed:
            self._seams.modify_solver_contacts(context)
        self._bounce.modify_solver_contacts(context)

    def _wake_neighbours(self, body: LiveBody) -> None:
        for collider in self.colliders_of(body):
            for pair in self.raw.narrow_phase.contact_pairs_with(collider.handle):
                for handle in (pair.collider1, pair.collider2):
                    other = self.collider_at.get(handle.index)
                    if other and other.body.model.type == "dynamic":
                        other.body.wake()


def _holder_of(collider: Collider, model: Model) -> Body:
    pose = model.frames[collider.id].pose
    return Body(
        collider.id, collider.node, "static", pose, (collider.id,), None, 0.0, ZERO, (0, 0, 0, 0, 0, 0)
    )
