"""Moves kinematic bodies: with their parents, by their velocities, along tracks and by `moveAndCollide`."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from rig.engine.collision.casts import first_block
from rig.geometry.frames import Frame
from rig.geometry.vectors import (
    IDENTITY,
    ZERO,
    Pose,
    Vec3,
    add,
    as_vec3,
    conjugate,
    from_rotation_vector,
    length,
    multiply,
    normalized,
    rotate,
    rotation_vector_between,
    scaled,
    sub,
    unit_quat,
)
from rig.model.components import TRANSFORM
from rig.model.model import Model
from rig.model.properties import EntityProperty
from rig.model.transforms import local_frame
from rig.simulation.stage import Stage
from rig.simulation.system import System

#: Poses this close, relative to their distance from the origin, differ only by 32-bit rounding.
_ROUNDING = 3e-7


@dataclass(slots=True)
class _KinematicBody:
    id: str
    parent: str | None
    pose: Pose  # in full precision; once `before_step` has run, at the end of the coming step
    base: Pose  # of the parent, at the same moment
    local: Pose  # relative to `base`
    velocity: Vec3 = ZERO  # its own, without what parents and tracks add
    angular_velocity: Vec3 = ZERO
    tracked: list[EntityProperty] = field(default_factory=list)  # the parts of its transform just set
    shifts: list[Vec3] = field(default_factory=list)  # to be tried in the coming step


class Kinematics(System):
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._bodies: dict[str, _KinematicBody] = {}  # parents first
        self._has_guessed = False

    def add(self, model: Model) -> None:
        for id in model.frames:
            if (body := model.bodies.get(id)) and body.type == "kinematic":
                parent = model.nodes[id].parent
                base = self._base_of(parent, 0.0)
                self._bodies[id] = _KinematicBody(id, parent, body.pose, base, base.relative(body.pose))
                self.set_velocities(id, body.velocity, body.angular_velocity)

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self._bodies.pop(id, None)

    def moves(self, id: str) -> bool:
        return id in self._bodies

    def pose_of(self, id: str) -> Pose:
        """In full precision. Within a step, it is where the body will be at the end."""
        return self._bodies[id].pose

    def own_velocities(self, id: str) -> tuple[Vec3, Vec3]:
        return self._bodies[id].velocity, self._bodies[id].angular_velocity

    def set_velocities(self, id: str, velocity: Vec3, angular_velocity: Vec3) -> None:
        body = self._bodies[id]
        body.velocity, body.angular_velocity = velocity, angular_velocity
        self._stage.set_kinematic_velocities(id, velocity, angular_velocity)

    def move_and_collide(self, id: str, shift: Vec3) -> None:
        self._bodies[id].shifts.append(shift)

    def follow_transform(self, id: str, properties: Iterable[EntityProperty]) -> None:
        """Has a body go, in the coming step, to where these parts of its transform say."""
        self._bodies[id].tracked += properties

    def teleport(self, id: str, pose: Pose) -> None:
        """`settle` then brings along what the body carries."""
        body = self._bodies[id]
        body.pose, body.local = pose, body.base.relative(pose)
        self._stage.teleport(id, pose)

    def settle(self) -> None:
        """Puts bodies where their parents and tracks have them now, with no sweep."""
        for id, body in self._bodies.items():
            base = self._base_of(body.parent, 0.0)
            if body.tracked or base != body.base:
                body.base, body.local = base, self._tracked(body)
                body.pose = base.compose(body.local)
                if not is_same_pose(body.pose, self._stage.engine.pose(id)):
                    self._stage.teleport(id, body.pose)

    def before_step(self, dt: float) -> None:
        stage = self._stage
        self._has_guessed = False
        for id, body in self._bodies.items():
            start, pose = body.pose, self._next_pose(body, dt)
            if pose == start:
                stage.set_kinematic_velocities(id, ZERO, ZERO)
                continue
            centre = stage.bodies[id].center_of_mass
            shift = sub(pose.apply(centre), start.apply(centre))
            rotation = rotation_vector_between(start.rotation, pose.rotation)
            stage.set_kinematic_velocities(id, scaled(shift, 1 / dt), scaled(rotation, 1 / dt))
            body.pose = pose
            stage.mark_driven(id)
            stage.engine.move_to(id, pose)

    def after_step(self) -> None:
        if self._has_guessed:
            self.settle()

    def _next_pose(self, body: _KinematicBody, dt: float) -> Pose:
        pose, base = body.pose, self._base_of(body.parent, dt)
        if base != body.base:
            body.base, pose = base, base.compose(body.local)
        if body.velocity != ZERO or body.angular_velocity != ZERO:
            centre = self._stage.bodies[body.id].center_of_mass
            pose = _advanced(pose, centre, body.velocity, body.angular_velocity, dt)
            body.local = base.relative(pose)
        if body.tracked:
            body.local = self._tracked(body)
            pose = base.compose(body.local)
        while body.shifts:
            pose = self._shifted(body.id, pose, body.shifts.pop(0))
            body.local = base.relative(pose)
        return pose

    def _base_of(self, parent: str | None, ahead: float) -> Pose:
        """Where a parent will be in `ahead` seconds. For one that the solver moves, that is a guess."""
        if parent is None:
            return IDENTITY
        stage = self._stage
        owner, pose = stage.owners[parent], None
        if owner in self._bodies:
            pose = self._bodies[owner].pose
        elif owner is not None and ahead and stage.bodies[owner].type != "static":
            self._has_guessed = True
            if (velocities := stage.velocities_of(owner)) != (ZERO, ZERO):
                pose = _advanced(stage.pose_of(owner), stage.bodies[owner].center_of_mass, *velocities, ahead)
        return stage.pose_of(parent, pose)

    def _tracked(self, body: _KinematicBody) -> Pose:
        """Its local pose, with the parts that tracks have set. Its velocities still move the other parts."""
        if not body.tracked:
            return body.local
        stage = self._stage
        stretch = stage.bind_frame_of(body.parent).stretch
        wanted = local_frame(stage.nodes[body.id].components[TRANSFORM], stage.model.unit.metres).pose
        position, rotation = list(stretch.undo(body.local.position)), body.local.rotation
        for property in body.tracked:
            if property.field == "rotation":
                rotation = Frame(IDENTITY, stretch).compose(Frame(wanted)).pose.rotation
            elif property.element is None:
                position = list(wanted.position)
            else:
                position[property.element] = wanted.position[property.element]
        body.tracked.clear()
        return Pose(stretch.apply(as_vec3(position)), rotation)

    def _shifted(self, id: str, pose: Pose, shift: Vec3) -> Pose:
        stage = self._stage
        carried = self._bodies.keys() & stage.tree.subtree(id)
        if block := first_block(stage.collision, id, pose, shift, carried):
            stage.emit("blocked", block.collider, block.obstacle)
            shift = scaled(normalized(shift), block.distance)
        return Pose(add(pose.position, shift), pose.rotation)


def is_same_pose(a: Pose, b: Pose) -> bool:
    is_near = math.dist(a.position, b.position) <= _ROUNDING * length(a.position) + 1e-9
    return is_near and is_same_rotation(a, b)


def is_same_rotation(a: Pose, b: Pose) -> bool:
    return length(multiply(a.rotation, conjugate(b.rotation))[:3]) <= _ROUNDING


def _advanced(pose: Pose, centre: Vec3, velocity: Vec3, angular_velocity: Vec3, dt: float) -> Pose:
    rotation = unit_quat(multiply(from_rotation_vector(scaled(angular_velocity, dt)), pose.rotation))
    moved_centre = add(pose.apply(centre), scaled(velocity, dt))
    return Pose(sub(moved_centre, rotate(rotation, centre)), rotation)
