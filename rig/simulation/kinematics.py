"""Moves kinematic bodies: with their parents, by their velocities, along tracks and by `moveAndCollide`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rig.engine.collision.casts import first_block
from rig.engine.rapier.bodies import LiveBody
from rig.geometry.frames import UNSTRETCHED, Frame
from rig.geometry.vectors import (
    IDENTITY,
    ZERO,
    Pose,
    Vec3,
    add,
    conjugate,
    from_rotation_vector,
    length,
    multiply,
    normalized,
    rotate,
    scaled,
    sub,
    to_rotation_vector,
    unit_quat,
)
from rig.model.components import TRANSFORM
from rig.model.frames import local_frame
from rig.model.model import Model
from rig.model.properties import Property

if TYPE_CHECKING:
    from rig.simulation.stage import Stage

#: Poses this close, relative to their distance from the origin, differ only by 32-bit rounding.
_ROUNDING = 3e-7


@dataclass(slots=True)
class Mover:
    body: LiveBody
    parent: str | None
    pose: Pose  # in full precision; once `before_step` has run, at the end of the coming step
    base: Pose  # of the parent, at the same moment
    local: Pose  # relative to `base`
    velocity: Vec3  # its own, without what parents and tracks add
    angular_velocity: Vec3
    motion: tuple[Vec3, Vec3]  # the two velocities that all causes add up to
    tracked: list[Property] = field(
        default_factory=list
    )  # the parts of its transform that have just been set
    shifts: list[Vec3] = field(default_factory=list)  # to be tried in the coming step


class Kinematics:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self.movers: dict[str, Mover] = {}  # parents first
        self.has_moved = False  # in the last step
        self._has_guessed = False

    def add(self, model: Model) -> None:
        kinematic = {id for id, body in model.bodies.items() if body.type == "kinematic"}
        for id in filter(kinematic.__contains__, model.frames if kinematic else ()):
            body, parent = model.bodies[id], model.nodes[id].parent
            base, motion = self._base_of(parent, 0.0), (body.velocity, body.angular_velocity)
            live = self._stage.world.bodies[id]
            self.movers[id] = Mover(live, parent, body.pose, base, base.relative(body.pose), *motion, motion)

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.movers.pop(id, None)

    def put(self, id: str, pose: Pose) -> None:
        """Teleports a body. `settle` then brings along what it carries."""
        mover = self.movers[id]
        mover.pose, mover.local = pose, mover.base.relative(pose)
        self._stage.world.teleport(id, pose)
        self._stage.displaced.add(id)

    def settle(self) -> None:
        """Puts bodies where their parents and tracks have them now, with no sweep."""
        for id, mover in self.movers.items():
            base = self._base_of(mover.parent, 0.0)
            if mover.tracked or base != mover.base:
                mover.base, mover.local = base, self._tracked(mover, mover.local)
                mover.pose = base.compose(mover.local)
                if not is_same_pose(mover.pose, mover.body.pose):
                    self._stage.world.teleport(id, mover.pose)
                    self._stage.displaced.add(id)

    def before_step(self, dt: float) -> None:
        self.has_moved = self._has_guessed = False
        for mover in self.movers.values():
            start, pose = mover.pose, self._next_pose(mover, dt)
            if pose == start:
                mover.motion = (ZERO, ZERO)
                continue
            centre = mover.body.model.center_of_mass
            turn = to_rotation_vector(multiply(pose.rotation, conjugate(start.rotation)))
            mover.motion = scaled(sub(pose.apply(centre), start.apply(centre)), 1 / dt), scaled(turn, 1 / dt)
            mover.pose, self.has_moved = pose, True
            mover.body.move_to(pose)

    def after_step(self) -> None:
        if self._has_guessed:
            self.settle()

    def _next_pose(self, mover: Mover, dt: float) -> Pose:
        pose, base = mover.pose, self._base_of(mover.parent, dt)
        if base != mover.base:
            mover.base, pose = base, base.compose(mover.local)
        if mover.velocity != ZERO or mover.angular_velocity != ZERO:
            pose = _advanced(
                pose, mover.body.model.center_of_mass, mover.velocity, mover.angular_velocity, dt
            )
            mover.local = base.relative(pose)
        if mover.tracked:
            mover.local = self._tracked(mover, mover.local)
            pose = base.compose(mover.local)
        while mover.shifts:
            pose = self._shifted(mover, pose, mover.shifts.pop(0))
            mover.local = base.relative(pose)
        return pose

    def _base_of(self, parent: str | None, ahead: float) -> Pose:
        """Where a parent will be in `ahead` seconds. For one that the solver moves, that is a guess."""
        if parent is None:
            return IDENTITY
        stage = self._stage
        owner, pose = stage.owners[parent], None
        if owner in self.movers:
            pose = self.movers[owner].pose
        elif owner is not None and ahead and stage.bodies[owner].type != "static":
            body, self._has_guessed = stage.world.bodies[owner], True
            if body.velocity != ZERO or body.angular_velocity != ZERO:
                pose = _advanced(
                    body.pose, body.model.center_of_mass, body.velocity, body.angular_velocity, ahead
                )
        return stage.placement.pose_of(parent, pose)

    def _tracked(self, mover: Mover, local: Pose) -> Pose:
        """`local`, with the parts that tracks have set. Its velocities still move the other parts."""
        if not mover.tracked:
            return local
        stage = self._stage
        stretch = UNSTRETCHED if mover.parent is None else stage.placement.homes[mover.parent].stretch
        wanted = local_frame(stage.nodes[mover.body.id].components[TRANSFORM], stage.model.unit.metres).pose
        position, rotation = list(stretch.undo(local.position)), local.rotation
        for property in mover.tracked:
            if property.field == "rotation":
                rotation = Frame(IDENTITY, stretch).compose(Frame(wanted)).pose.rotation
            else:
                for axis in range(3) if property.element is None else (property.element,):
                    position[axis] = wanted.position[axis]
        mover.tracked.clear()
        return Pose(stretch.apply(scaled(position, 1.0)), rotation)

    def _shifted(self, mover: Mover, pose: Pose, shift: Vec3) -> Pose:
        stage = self._stage
        carried = self.movers.keys() & stage.placement.subtree(mover.body.id)
        if block := first_block(stage.world, mover.body, pose, shift, carried):
            stage.announce("blocked", block.collider, block.obstacle)
            shift = scaled(normalized(shift), block.distance)
        return Pose(add(pose.position, shift), pose.rotation)


def is_same_pose(a: Pose, b: Pose) -> bool:
    is_near = math.dist(a.position, b.position) <= _ROUNDING * length(a.position) + 1e-9
    return is_near and is_same_turn(a, b)


def is_same_turn(a: Pose, b: Pose) -> bool:
    return length(multiply(a.rotation, conjugate(b.rotation))[:3]) <= _ROUNDING


def _advanced(pose: Pose, centre: Vec3, velocity: Vec3, angular_velocity: Vec3, dt: float) -> Pose:
    rotation = unit_quat(multiply(from_rotation_vector(scaled(angular_velocity, dt)), pose.rotation))
    moved_centre = add(pose.apply(centre), scaled(velocity, dt))
    return Pose(sub(moved_centre, rotate(rotation, centre)), rotation)
