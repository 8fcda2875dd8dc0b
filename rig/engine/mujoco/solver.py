"""The bodies of a run on MuJoCo: when the model is compiled again, and what comes of each step."""

import math
from collections.abc import Collection
from typing import TypeVar

import mujoco
import numpy as np

from rig.engine.collision.world import CollisionWorld
from rig.engine.common.joints import MotorRole, TrackedJoint
from rig.engine.common.states import ArrayEngine
from rig.engine.mujoco.assembly import Contents
from rig.engine.mujoco.compiled import CompiledScene
from rig.engine.mujoco.geoms import enclosed, is_hulled, is_own_hull
from rig.engine.mujoco.messages import collected_warnings
from rig.engine.mujoco.motors import needs_rigid_motor
from rig.engine.mujoco.pairs import PairRules
from rig.engine.mujoco.settings import Options
from rig.engine.protocol import (
    ContactForce,
    ContactPair,
    ContactPoint,
    EngineEvent,
    EngineInfo,
    SolverError,
    SolverLimitError,
)
from rig.engine.strikes import LEAST_SPEED, ROUNDING, RecentStrikes
from rig.geometry.vectors import Vec3, axes_of, length
from rig.model.colliders import Collider
from rig.model.model import Model
from rig.model.surfaces import contact_between

#: A slower rebound than this (m/s) is not missed: it would rise by 0.1 mm.
_LEAST_REBOUND = 0.05
#: A body stands still once it has moved less than this (m, and about rad) for so many seconds.
_STILL, _STILL_SECONDS = 1e-6, 1.0

_OUT_OF_MEMORY = [int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL)]

_Pair = TypeVar("_Pair", ContactPair, ContactPoint, ContactForce)


class MujocoSolver(ArrayEngine):
    """Also the `JointSolver` of its engine. It compiles only when it steps."""

    collision: CollisionWorld  # which keeps the excluded pairs up to date
    # Creep is in proportion to a contact's time constant, of which this is a fifth of the default.
    creep_remedy = '"x.rigsim.mujoco": {"geom": {"solref": [0.004, 1], "priority": 2}}'

    def __init__(self, model: Model, step_seconds: float) -> None:
        self.scene: CompiledScene | None = None
        self._is_outdated = True
        self._host, self._dt, self._options = model.host, step_seconds, Options(model, step_seconds)
        self._joints: dict[str, TrackedJoint] = {}
        self._jointed: dict[str, None] = {}
        self._groups: dict[str, int] = {}
        self._link_centres: dict[str, Vec3] = {}
        self._massless: set[str] = set()
        self._moved: set[str] = set()
        self._outlines: dict[str, object] = {}  # of the bodies as they were compiled
        self._hollows: list[Collider] = []  # closed convex meshes, which are right only from outside
        self._continuous: list[str] = []
        self._measured: Collection[str] = ()
        self._has_loads = False
        self._lowest_speed = math.inf
        self._time = 0.0
        self._met: dict[tuple[str, str], float] = {}  # how fast pairs approached in the last step
        self._recent = RecentStrikes[tuple[str, str]]()
        self._lost: list[str] = []
        super().__init__(model)
        self._watch(model)

    @property
    def info(self) -> EngineInfo:
        settings = dict(self._options.reported)
        if self.scene and self.scene.model.opt.tolerance != mujoco.MjOption().tolerance:
            settings["tolerance"] = self.scene.model.opt.tolerance
        return EngineInfo("mujoco", mujoco.__version__, None, settings)

    def add(self, model: Model) -> None:
        super().add(model)
        self._watch(model)

    def _watch(self, model: Model) -> None:
        self._is_outdated = True
        for id, link in model.links.items():
            owner = model.bodies[model.owners[id] or id]
            self._link_centres[id] = owner.pose.local(link.pose.apply(link.center_of_mass))
        real = {model.owners[id] for id, link in model.links.items() if not link.is_massless}
        self._massless |= (model.links.keys() & model.bodies.keys()) - real

    def is_shut(self, joint: str) -> bool:
        """Whether a joint is in a tree, and still as the last step has left it."""
        return not (self._is_outdated or self.written) and bool(
            self.scene and joint in self.scene.motion.shut
        )

    def step(self) -> list[EngineEvent]:
        if not self._lost:
            try:
                with collected_warnings() as alarms:
                    scene = self._step(alarms)
            except (ValueError, MemoryError, mujoco.FatalError) as error:
                reason = str(error).strip().partition("\n")[0].removeprefix("Error: ")
                raise SolverError(f"MuJoCo gave up: {reason}") from error
            if not alarms:
                return self._after_step(scene)
            self._lost = scene.runaways()
            if scene.data.warning.number[_OUT_OF_MEMORY].any():
                raise SolverLimitError("MuJoCo has no room for so many contacts")
            if not self._lost:
                raise SolverError(f"MuJoCo gave up: {alarms[0]}")
        return [EngineEvent("exploded", id) for id in self._lost]

    def _step(self, alarms: list[str]) -> CompiledScene:
        scene, kicked = self.scene, self._hand_over()
        if scene is None or kicked is None:
            scene = self.scene = self._compile()
            kicked = [id for id in self._jointed if self.bodies[id].type == "dynamic"]
        if self._hollows and self.written:
            self._look_inside_hollows()
        if self.written:
            self._last_moved[[self.rows[id] for id in self.written]] = self._time
        scene.step(kicked, self._lowest_speed, alarms)
        self.forget_changes()
        return scene

    def _hand_over(self) -> list[str] | None:
        """Gives the model the changes, if it can take them. Returns the jointed bodies that were kicked."""
        scene, kicked = self.scene, []
        if scene is None or self._is_outdated or self.removed:
            return None
        if any(self._outline(id) != self._outlines.get(id) for id in self.stale):
            return None
        for id in self.written:
            has_jumped, is_static = scene.motion.has_jumped(id), self.bodies[id].type == "static"
            if has_jumped and (id in self._jointed or (is_static and id not in self._moved)):
                self._moved |= {id} if is_static else set()
                return None
            if id in self._jointed and scene.motion.has_new_velocity(id):
                kicked.append(id)
            elif has_jumped or scene.motion.has_new_velocity(id):
                scene.place(id)
        if self.stale:
            scene.set_loads()
            self._continuous = [id for id, body in self.bodies.items() if body.continuous]
        elif self.loads or self._has_loads:
            scene.motion.apply_loads()
        self._has_loads = bool(self.loads)
        return kicked

    def _outline(self, id: str) -> object:
        """All of a body that is compiled into the model."""
        body, solids = (
            self.bodies[id],
            ((self.colliders[each], local) for each, local in self.solids[id].items()),
        )
        parts = [(each.id, each.surface, each.layers, each.mask, local) for each, local in solids]
        return body.mass, body.center_of_mass, body.inertia, body.lock_rotation, parts

    def _compile(self) -> CompiledScene:
        def can_move(id: str | None) -> bool:
            return id is not None and self.bodies[id].type == "dynamic"

        self._joints = {id: each for id, each in self._joints.items() if not each.broken}
        joints = [each for each in self._joints.values() if can_move(each.model.a) or can_move(each.model.b)]
        self._jointed = {end: None for each in joints for end in (each.model.a, each.model.b) if end}
        if any(each.drive and needs_rigid_motor(each.drive) for each in joints):
            self._options.allow_rigid_motors()
        collision = self.collision
        contents = Contents(
            joints, collision.excluded, collision.carriers, self._link_centres, self._massless, self._moved
        )
        scene = CompiledScene(
            self, contents, PairRules(self, self._groups, self._host, self._options), self._options
        )
        scene.measure(self._measured)
        self._places, self._last_moved = self.state[:, :7].copy(), np.full(len(self.state), self._time)
        self._can_move = np.zeros(len(self.state), bool)
        self._can_move[[self.rows[id] for id, body in self.bodies.items() if body.type != "static"]] = True
        self._next_look = self._time
        self._outlines = {id: self._outline(id) for id in self.bodies}
        self._is_outdated, self._has_loads = False, bool(self.loads)
        self._continuous = [id for id, body in self.bodies.items() if body.continuous]
        self._hollows = [each for each in self.colliders.values() if is_hulled(each) and is_own_hull(each)]
        surfaces = {each.surface for each in self.colliders.values()}
        speeds = [_LEAST_REBOUND if each.restitution else each.min_event_speed for each in surfaces]
        self._lowest_speed = max(min(speeds, default=math.inf) * ROUNDING, LEAST_SPEED)
        return scene

    def _look_inside_hollows(self) -> None:
        """MuJoCo fills a closed mesh, and so throws out a body that belongs inside."""
        ids = [id for id in self.written if self.bodies[id].type == "dynamic"]
        centres = self.centers_of_mass(ids)
        for each in self._hollows:
            pose = self.pose(each.owner).compose(self.solids[each.owner][each.id])
            for row in enclosed(each, (centres - pose.position) @ np.transpose(axes_of(pose.rotation))):
                self.cannot_express(ids[row], f'the hollow mesh of "{each.id}"')

    def _after_step(self, scene: CompiledScene) -> list[EngineEvent]:
        colliders = scene.contacts.colliders
        for numbers, what in ((scene.one_way, "mask that works one way"), (scene.uncorrected, "friction")):
            while numbers:
                a, b = self._in_order(*map(colliders.__getitem__, numbers.pop()))
                self._give_up_on(a, b, f'the {what} between "{a.id}" and "{b.id}"')
        while scene.on_hulls:
            mesh, other = map(colliders.__getitem__, scene.on_hulls.pop())
            self._give_up_on(mesh, other, f'the triangle mesh of "{mesh.id}"')
        for id in self._continuous:
            thinnest = min(
                (self.colliders[each].shape.half_size for each in self.solids[id]), default=math.inf
            )
            if length(self.velocity(id)) * self._options.timestep > thinnest:
                self.cannot_express(id, f'the continuous collision of "{id}"')
        self._time += self._dt
        self._recent.advance(self._dt)
        self._find_still()
        self._met = {}
        if not scene.approaches:
            return []
        for (first, second), speed in scene.approaches.items():
            a, b = self._in_order(colliders[first], colliders[second])
            self._met[a.id, b.id] = max(speed, self._met.get((a.id, b.id), speed))
        events = []
        for pair, speed in sorted(self._met.items()):
            a, b = map(self.colliders.__getitem__, pair)
            if a.surface.restitution or b.surface.restitution:
                self._miss_rebound(a, b, speed)
            lowest = min(a.surface.min_event_speed, b.surface.min_event_speed) * ROUNDING
            if speed >= lowest and self._recent.strike(pair):
                events.append(EngineEvent("impact", *pair, speed))
        return events

    def _find_still(self) -> None:
        """MuJoCo puts nothing to sleep. But a body that has stood still for long need not be watched."""
        if self._time < self._next_look and len(self.awake()) == np.count_nonzero(self._can_move):
            return  # nothing can wake
        poses, self._next_look = self.state[:, :7], self._time + _STILL_SECONDS / 10
        is_off = abs(poses - self._places) > _STILL
        if np.count_nonzero(is_off):
            has_moved = np.logical_or.reduce(is_off, axis=1)
            np.copyto(self._places, poses, where=has_moved[:, None])
            self._last_moved[has_moved] = self._time
        elif not self.awake():
            return
        self.set_awake(self._can_move & (self._last_moved > self._time - _STILL_SECONDS))

    def _in_order(self, a: Collider, b: Collider) -> tuple[Collider, Collider]:
        rank = self.contact_table.ranks
        return (a, b) if rank[a.id] < rank[b.id] else (b, a)

    def _miss_rebound(self, a: Collider, b: Collider, speed: float) -> None:
        contact = contact_between(a.surface, b.surface, self._host)
        if speed > contact.bounce_threshold and speed * contact.restitution > _LEAST_REBOUND:
            bouncier = max(a, b, key=lambda each: each.surface.restitution)
            self._give_up_on(a, b, f'the restitution of "{bouncier.id}"')

    def _give_up_on(self, a: Collider, b: Collider, what: str) -> None:
        for each in (a, b):
            if self.bodies[each.owner].type == "dynamic":
                self.cannot_express(each.id, what)

    # Contacts. Those of colliders that have gone since the last step are left out.

    def contacts(self, id: str) -> list[ContactPair]:
        """Also the pairs that struck within the step, and are apart again."""
        pairs = self.scene.contacts.pairs(id) if self.scene else []
        if self._met and (own := self.solids[id]):
            known = {pair[:2] for pair in pairs}
            brief = (pair for met in self._met for pair in (met, met[::-1]) if pair[0] in own)
            pairs += [ContactPair(*pair, 0.0) for pair in brief if pair not in known]
        return self._present(pairs)

    def contact_points(self, id: str) -> list[ContactPoint]:
        return self._present(self.scene.contacts.points(id) if self.scene else [])

    def penetration(self, a: str, b: str) -> float:
        pairs = self.contacts(self.colliders[a].owner) if a in self.colliders else []
        return max([0.0, *(pair.depth for pair in pairs if pair[:2] == (a, b))])

    def measure_forces(self, ids: Collection[str]) -> None:
        self._measured = dict.fromkeys(ids)
        if self.scene:
            self.scene.measure(self._measured)

    def contact_forces(self, id: str) -> list[ContactForce]:
        return self._present(self.scene.contacts.forces(id, self._options.substeps) if self.scene else [])

    def _present(self, pairs: list[_Pair]) -> list[_Pair]:
        return [pair for pair in pairs if pair.own in self.colliders and pair.other in self.colliders]

    # Joints. `Motors` steers them.

    def add_joint(self, joint: TrackedJoint) -> None:
        self._joints[joint.id], self._is_outdated = joint, True

    def remove_joint(self, joint: TrackedJoint) -> None:
        """It keeps its place in the order until it is seen to be broken, since it may come straight back."""
        self._is_outdated = True

    def steer_joint(self, joint: TrackedJoint) -> None:
        if self.scene:
            self.scene.motors.retarget(joint.id)

    def motor_effort(self, joint: TrackedJoint, role: MotorRole) -> float:
        return self.scene.motors.effort(joint) if self.scene else 0.0

    def joint_impulse(self, joint: TrackedJoint) -> Vec3:
        return self.scene.joint_impulse(joint.id) if self.scene else (0.0, 0.0, 0.0)

    def set_link_group(self, body: str, group: int) -> None:
        self._groups[body], self._is_outdated = group, True
