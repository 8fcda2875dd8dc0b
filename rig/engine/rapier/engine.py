"""The reference engine: Rapier, with rig's corrections."""

import os
import weakref
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from types import SimpleNamespace

import numpy as np
import rapier3d as rp
from numpy.typing import NDArray

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.contact_points import contact_points, depth_of
from rig.engine.collision.conversions import guarded, to_isometry
from rig.engine.collision.threads import set_threads
from rig.engine.collision.world import CollisionWorld
from rig.engine.protocol import (
    OVERFLOWING_SPEED,
    ContactForce,
    ContactPair,
    ContactPoint,
    EngineEvent,
    EngineInfo,
    JointReading,
    Unexpressed,
    bodies_of,
)
from rig.engine.rapier.awake import AwakeBodies
from rig.engine.rapier.bodies import KinematicPaths, RapierBody, apply_surface
from rig.engine.rapier.contact_limit import ContactLimit
from rig.engine.rapier.corrections.sag import sag_of
from rig.engine.rapier.corrections.suite import Corrections
from rig.engine.rapier.corrections.tuning import TUNINGS
from rig.engine.rapier.filters import PairFilter
from rig.engine.rapier.forces import ForceMeter
from rig.engine.rapier.impacts import Impacts
from rig.engine.rapier.joint_set import JointSet
from rig.engine.rapier.solve_order import SolveOrder
from rig.geometry.vectors import Pose, Vec3, length
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.joints import Actuator, Joint
from rig.model.model import Model

#: In a small scene, threads cost more than they save.
_BODIES_PER_THREAD, _MOST_THREADS = 300, 4


class RapierEngine:
    """An `Engine` that steps the collision world's own Rapier world, so that nothing is copied.

    It takes only models without errors: Rapier accepts bad sizes, and panics on bad meshes.
    """

    creep_remedy: str | None = None

    # The parts that the engine without corrections replaces.
    corrections_type, impacts_type, joints_type, order_type = Corrections, Impacts, JointSet, SolveOrder

    def __init__(self, model: Model, collision: CollisionWorld) -> None:
        self._collision = collision
        self._raw = collision.raw
        self.gravity: Vec3 = self._raw.gravity.to_tuple()
        threads = min(os.cpu_count() or 1, len(model.bodies) // _BODIES_PER_THREAD, _MOST_THREADS)
        self._threads = threads or 1
        self._limit = ContactLimit(collision)
        self._corrections = self.corrections_type(collision, model)
        self._quality = model.quality
        self._corrects_sag = TUNINGS[model.quality].corrects_sag
        self._dt = collision.step_seconds / self._corrections.solver_steps
        self._bodies: dict[str, RapierBody] = {}
        self._dirty: set[str] = set()  # the bodies that something was done to since the last solver step
        self._goals: dict[LiveBody, rp.Isometry3] = {}  # where kinematic bodies are to be after the next step
        self._overweight: list[str] = []  # bodies whose speed will overflow within the next step
        self._awake = AwakeBodies(self._raw, self._bodies, self._dirty)
        self._impacts = self.impacts_type(self._raw, collision.collider_at, self._dt)
        self._finds_impacts = True
        self._joints = self.joints_type(collision, self._bodies, model)
        self._forces = ForceMeter(collision, self._joints)
        self._filter = PairFilter(collision)
        self._order = self.order_type(self._raw, self._awake.body_at, self._joints.holds)
        self.add(model)
        self._fit_threads()

    @property
    def info(self) -> EngineInfo:
        settings = {
            **self._corrections.settings,
            "sharedIterations": self._joints.shared_iterations,
            "reordered": int(self._order.may_have_changed),
        }
        return EngineInfo("reference", rp.__version__, self._quality, settings)

    def step(self) -> list[EngineEvent]:
        events: list[EngineEvent] = []
        paths = KinematicPaths(self._goals)
        for body in paths.starting_to_turn():
            self._corrections.watch_turning(body)
        self._goals.clear()
        self._joints.begin_scene_step()
        self._forces.begin_scene_step()
        count = self._corrections.solver_steps
        with guarded():
            for number in range(1, count + 1):
                self._collision.is_mid_step = number < count
                paths.go_to(number / count)
                events += self._solver_step()
        return events

    def _solver_step(self) -> list[EngineEvent]:
        self.finish_teleports()
        self._limit.check()
        self._joints.before_step(self._dt, self._dirty)
        awake = self._awake
        awake.update()
        self._dirty.clear()
        if self._finds_impacts:
            self._impacts.before_step(awake.bodies, awake.energies)
        self._corrections.before_step(awake.bodies)
        self._filter.before_step()
        self._collision.sensors.before_step(awake.bodies)
        lost, self._overweight = awake.too_fast() + self._overweight, []
        self._forces.before_step(awake.bodies)
        self._raw.step()
        self._corrections.after_step()
        self._joints.read_step(self._dt)
        self._forces.after_step()
        self._order.after_step()
        if self._threads > 1:
            self._fit_threads()
        awake.is_stale, self._collision.is_dirty = True, False
        sensed = self._collision.after_move()
        lost += [awake.body_at[h.index].id for h in self._raw.quarantine.bodies if h.index in awake.body_at]
        return [
            *(self._impacts.after_step() if self._finds_impacts else ()),
            *sensed,
            *(EngineEvent("break", id) for id in self._joints.after_step(self._dt)),
            *(EngineEvent("exploded", id) for id in dict.fromkeys(lost)),
        ]

    def ignore_impacts(self) -> None:
        self._finds_impacts = False

    def unexpressed(self) -> Sequence[Unexpressed]:
        return ()

    def close(self) -> None:
        pass

    def set_gravity(self, gravity: Vec3) -> None:
        self._raw.gravity = rp.Vec3(*gravity)
        self.gravity = self._raw.gravity.to_tuple()
        for body in self._bodies.values():
            if body.model.type == "dynamic":
                self.update(body.model)

    def add(self, model: Model) -> None:
        with guarded():
            for each in bodies_of(model):
                body = RapierBody(self._raw, each, each.id in model.pinned, self._dirty)
                self._bodies[body.id] = body
                self._awake.add(body)
                self._collision.add(body, model)
                for collider in body.colliders:
                    apply_surface(collider)
                if each.type != "static":
                    self._collision.update_body(each)
                    body.configure(self._dt)
                    self._dirty.add(body.id)
                self._corrections.update(body)
                self._watch_motion(body)
            self._joints.add(model)
            for body in self._joints.turntables(model.joints):
                self._corrections.watch_turning(body)
            self._watch_surfaces([self._collision.live_colliders[id] for id in model.colliders])

    def remove(self, ids: Collection[str]) -> None:
        with guarded(), self._order.removing():
            self._joints.remove(ids)
            bodies = [self._bodies[id] for id in ids if id in self._bodies]
            for body in bodies:
                self._impacts.forget(body)
            for collider in self._collision.colliders_under(ids):
                self._wake_neighbours(collider.body)
                self._collision.remove_collider(collider)
                self._corrections.forget(collider)
                self._filter.forget(collider)
                self._limit.forget(collider)
                if collider.body.id not in ids:
                    self._watch_motion(collider.body)
            for body in bodies:
                del self._bodies[body.id]
                self._dirty.discard(body.id)
                self._goals.pop(body, None)
                self._corrections.remove(body)
                self._collision.remove_body(body)
        self._awake.remove(bodies)

    def update(self, part: Body | Joint | Actuator) -> None:
        if isinstance(part, Joint):
            self._joints.update_joint(part)
        elif isinstance(part, Actuator):
            self._joints.update_actuator(part)
        else:
            body = self._bodies[part.id]
            self._joints.disturb(body)
            self._collision.update_body(part)
            body.configure(self._dt)
            self._corrections.update(body)
            body.wake()
            self._watch_motion(body)

    def update_collider(self, collider: Collider, local: Pose) -> None:
        live, body = self._collision.live_colliders[collider.id], self._bodies[collider.owner]
        self._collision.update_collider(collider)
        apply_surface(live)
        self._wake_neighbours(body)
        self._watch_surfaces([live])
        if local == live.local:
            return
        live.place(local)
        self._filter.watch([live])
        if body.model.type == "static":
            self.teleport(body.id, body.pose)  # which brings the queries up to date
        else:
            body.wake()

    def teleport(self, id: str, pose: Pose) -> None:
        body = self._bodies[id]
        self._joints.disturb(body, body.pose)
        self._wake_neighbours(body)
        self._goals.pop(body, None)
        self._collision.teleport(body, pose)
        body.wake()
        self._watch_surfaces(body.colliders)

    def finish_teleports(self) -> None:
        self._joints.carry_along(self.teleport)

    def move_to(self, id: str, pose: Pose) -> None:
        body = self._bodies[id]
        self._goals[body] = to_isometry(pose)
        body.wake()

    def set_velocity(self, id: str, velocity: Vec3) -> None:
        self._bodies[id].set_velocity(velocity)

    def set_angular_velocity(self, id: str, velocity: Vec3) -> None:
        self._bodies[id].set_angular_velocity(velocity)

    def apply_impulse(self, id: str, impulse: Vec3, point: Vec3 | None = None) -> None:
        body = self._bodies[id]
        if point is None:
            body.raw.apply_impulse(impulse)
        else:
            body.raw.apply_impulse_at_point(impulse, point)
        body.wake()

    def apply_angular_impulse(self, id: str, impulse: Vec3) -> None:
        body = self._bodies[id]
        body.raw.apply_torque_impulse(impulse)
        body.wake()

    def set_load(self, id: str, force: Vec3, torque: Vec3) -> None:
        self._bodies[id].set_load(force, torque)

    def pose(self, id: str) -> Pose:
        return self._bodies[id].pose

    def velocity(self, id: str, point: Vec3 | None = None) -> Vec3:
        body = self._bodies[id]
        velocity = body.raw.linvel if point is None else body.raw.velocity_at_point(point)
        if not self._corrects_sag or id in self._dirty:  # a velocity that was just set reads as it was set
            return velocity.to_tuple()
        sag = sag_of(body, self._raw, self._collision.collider_at)
        return (velocity if sag is None else velocity - sag).to_tuple()

    def angular_velocity(self, id: str) -> Vec3:
        return self._bodies[id].angular_velocity

    def contacts(self, id: str) -> list[ContactPair]:
        found = []
        for own in self._bodies[id].colliders:
            for pair in self._raw.narrow_phase.contact_pairs_with(own.handle):
                if pair.has_any_active_contact and (deepest := pair.find_deepest_contact()):
                    index = pair.collider1.index + pair.collider2.index - own.handle.index
                    if other := self._collision.collider_at.get(index):
                        found.append(ContactPair(own.id, other.id, -deepest.dist))
        return found

    def contact_points(self, id: str) -> list[ContactPoint]:
        return contact_points(self._raw, self._bodies[id], self._collision.collider_at)

    def penetration(self, a: str, b: str) -> float:
        colliders = self._collision.live_colliders
        pair = self._raw.narrow_phase.contact_pair(colliders[a].handle, colliders[b].handle)
        return depth_of(self._raw, pair) if pair and pair.has_any_active_contact else 0.0

    def maybe_deep(self, ids: Collection[str], depth: float) -> Collection[str]:
        if 3 * len(ids) < len(self._bodies):  # too few to pay for reading every pair
            return ids
        raw, colliders = self._raw, self._collision.collider_at
        touching = (pair for pair in raw.narrow_phase.contact_pairs() if pair.has_any_active_contact)
        deep = (pair for pair in touching if depth_of(raw, pair) > depth)
        indices = {handle.index for pair in deep for handle in (pair.collider1, pair.collider2)}
        return {colliders[index].body.id for index in indices if index in colliders}

    def measure_forces(self, ids: Collection[str]) -> None:
        self._forces.measured = list(ids)

    def contact_forces(self, id: str) -> list[ContactForce]:
        return self._forces.forces_on(id)

    def awake(self) -> tuple[str, ...]:
        self._awake.update()
        return self._awake.ids

    def kinetic_energies(self) -> NDArray[np.float64]:
        self._awake.update()
        return self._awake.energies

    def states(self, ids: Sequence[str]) -> NDArray[np.float64]:
        bodies = map(self._bodies.__getitem__, ids)
        vectors = [
            vector
            for body in bodies
            for vector in (*body.pose, self.velocity(body.id), body.angular_velocity)
        ]
        return np.fromiter(chain.from_iterable(vectors), np.float64, 13 * len(ids)).reshape(-1, 13)

    def centers_of_mass(self, ids: Sequence[str]) -> NDArray[np.float64]:
        centres = [self._bodies[id].raw.center_of_mass.to_tuple() for id in ids]
        return np.fromiter(chain.from_iterable(centres), np.float64, 3 * len(ids)).reshape(-1, 3)

    def joint(self, id: str) -> JointReading:
        return self._joints.reading(id)

    def joint_motion(self, id: str) -> tuple[float, float]:
        return self._joints.by_id[id].state(None)[:2]

    def is_broken(self, id: str) -> bool:
        return self._joints.by_id[id].broken

    def joint_gap(self, id: str) -> float:
        return self._joints.by_id[id].separation()

    def is_jointed(self, id: str) -> bool:
        return self._joints.holds(id)

    def place_joint(self, id: str, position: float) -> None:
        self._joints.place(id, position)

    def break_joint(self, id: str) -> None:
        if id in self._joints.by_id:
            self._joints.break_joint(id)

    def spring_energy(self, id: str) -> float:
        return self._joints.by_id[id].stored_energy()

    def soft_joints(self) -> Sequence[Joint]:
        return self._joints.too_soft

    def drive_target(self, actuator: str) -> float:
        return self._joints.drives[actuator].target

    def servo_plans(self) -> dict[str, list[float]]:
        return {id: drive.plan() for id, drive in self._joints.drives.items() if drive.has_plan}

    def resume_servos(self, plans: Mapping[str, Sequence[float]]) -> None:
        for id, drive in self._joints.drives.items():
            if id in plans:
                drive.resume(plans[id])

    def _watch_motion(self, body: LiveBody) -> None:
        self._impacts.watch(body)
        pull = length(body.model.acceleration(self.gravity)) if body.model.type == "dynamic" else 0.0
        if pull * self._dt > OVERFLOWING_SPEED:
            self._overweight.append(body.id)

    def _watch_surfaces(self, colliders: list[LiveCollider]) -> None:
        self._corrections.watch(colliders)
        self._filter.watch(colliders)
        self._limit.watch(colliders)
        if self._needs_hook and self._raw.physics_hooks is None:
            self._fit_threads()
            # The garbage collector cannot see into the solver, so a strong reference would never be freed.
            corrections, links = weakref.proxy(self._corrections), weakref.proxy(self._joints.self_collision)
            pairs = weakref.proxy(self._filter)
            self._raw.physics_hooks = SimpleNamespace(
                modify_solver_contacts=lambda context: corrections.modify_solver_contacts(context),
                filter_contact_pair=lambda context: (
                    links.filter_contact_pair(context)
                    if pairs.allows(context) and corrections.allows(context)
                    else None
                ),
            )

    @property
    def _needs_hook(self) -> bool:
        return self._corrections.needs_hook or bool(self._joints.self_collision) or self._filter.is_needed

    def _fit_threads(self) -> None:
        threads = 1 if self._needs_hook else self._threads  # with hooks, they would only queue for Python
        if threads != self._raw.num_threads:
            set_threads(self._raw, threads)

    def _wake_neighbours(self, body: LiveBody) -> None:
        for collider in body.colliders:
            for pair in self._raw.narrow_phase.contact_pairs_with(collider.handle):
                for handle in (pair.collider1, pair.collider2):
                    other = self._collision.collider_at.get(handle.index)
                    if other and other.body.model.type == "dynamic":
                        self._bodies[other.body.id].wake()
