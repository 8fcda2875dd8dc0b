"""Keeps a collision world in step with an engine that has a world of its own."""

from collections.abc import Callable, Collection
from typing import Any, cast

import numpy as np
import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.conversions import guarded, to_isometry
from rig.engine.collision.world import CollisionWorld
from rig.engine.protocol import Engine, EngineEvent, bodies_of
from rig.engine.wrapper import EngineWrapper
from rig.geometry.vectors import IDENTITY, Pose
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.joints import Actuator, Joint
from rig.model.model import Model

#: From a row of `Engine.states` to one of `as_numbers`.
_POSE_COLUMNS = np.array([3, 4, 5, 6, 0, 1, 2])


def with_collision_world(engine: Engine, model: Model, step_seconds: float) -> tuple[Engine, CollisionWorld]:
    """Takes an engine that has just been built from `model`. From here on, use the one that is returned."""
    collision = CollisionWorld(model, step_seconds)
    return cast(Engine, FollowedEngine(engine, collision, model)), collision


class _LateBody(LiveBody):
    """Takes its state from the engine only when it is looked at. In a crowd, most never are."""

    __slots__ = ("_raw", "catch_up")
    _raw: rp.RigidBody
    catch_up: Callable[[str], None]

    @property
    def raw(self) -> rp.RigidBody:
        self.catch_up(self.id)
        return self._raw

    @raw.setter
    def raw(self, raw: rp.RigidBody) -> None:
        self._raw = raw

    def take_state(self, state: list[float]) -> None:
        x, y, z, i, j, k, w, vx, vy, vz, wx, wy, wz = state
        raw: Any = self._raw  # the setters take tuples, and much faster than their own types
        raw.translation, raw.rotation = pose = (x, y, z), (i, j, k, w)
        raw.linvel, raw.angvel = (vx, vy, vz), (wx, wy, wz)
        for collider in self.colliders:
            placed: Any = collider.raw
            if collider.local is IDENTITY:
                placed.translation, placed.rotation = pose
            else:
                placed.position = raw.position * to_isometry(collider.local)


class _LateCollider(LiveCollider):
    __slots__ = ("_raw",)
    _raw: rp.Collider
    body: _LateBody

    @property
    def raw(self) -> rp.Collider:
        self.body.catch_up(self.body.id)
        return self._raw

    @raw.setter
    def raw(self, raw: rp.Collider) -> None:
        self._raw = raw


class FollowedEngine(EngineWrapper):
    """Passes every call on to the engine, and repeats those that change shapes in a world of queries only."""

    def __init__(self, engine: Engine, collision: CollisionWorld, model: Model) -> None:
        self._engine = engine
        self._collision = collision
        self._has_teleports = False
        self._behind: dict[str, None] = {}  # the bodies that have moved since they were copied
        collision.is_copy = True
        collision.catch_up = lambda: self._copy_states(list(self._behind))
        collision.poses_of = lambda ids: engine.states(ids).take(_POSE_COLUMNS, axis=1)
        self._add_bodies(model)

    def step(self) -> list[EngineEvent]:
        self.finish_teleports()
        collision, were_awake = self._collision, self._engine.awake()
        if collision.sensors:
            collision.queries()  # sensors look along each body's way, and so need where it began
        events = self._engine.step()
        moved = dict.fromkeys(were_awake + self._engine.awake())  # one may fall asleep as it moves
        collision.struck = {frozenset((event.a, event.b)) for event in events if event.kind == "impact"}
        with guarded():
            if collision.sensors:
                collision.sensors.before_step([collision.live_bodies[id] for id in moved])
            self._behind |= moved
            collision.is_dirty |= bool(moved)
            if collision.sensors:
                collision.queries()
            return events + collision.after_move()

    def add(self, model: Model) -> None:
        self._engine.add(model)
        self._add_bodies(model)

    def remove(self, ids: Collection[str]) -> None:
        self._engine.remove(ids)
        for id in ids:
            self._behind.pop(id, None)
        for collider in self._collision.colliders_under(ids):
            self._collision.remove_collider(collider)
        for id in ids:
            if id in self._collision.live_bodies:
                self._collision.remove_body(self._collision.live_bodies[id])

    def update(self, part: Body | Joint | Actuator) -> None:
        self._engine.update(part)
        if isinstance(part, Body):
            self._collision.update_body(part)

    def update_collider(self, collider: Collider, local: Pose) -> None:
        self._engine.update_collider(collider, local)
        self._collision.update_collider(collider)
        self._collision.live_colliders[collider.id].place(local)
        self._collision.is_dirty = True

    def teleport(self, id: str, pose: Pose) -> None:
        self._engine.teleport(id, pose)
        self._collision.teleport(self._collision.live_bodies[id], pose)
        self._has_teleports = True

    def finish_teleports(self) -> None:
        if not self._has_teleports:
            return
        self._has_teleports = False
        ids = list(filter(self._engine.is_jointed, self._collision.live_bodies))
        before = self._engine.states(ids)
        self._engine.finish_teleports()
        has_moved = (self._engine.states(ids) != before)[:, :7].any(axis=1)
        for row in has_moved.nonzero()[0]:
            self._collision.teleport(self._collision.live_bodies[ids[row]], self._engine.pose(ids[row]))

    def _add_bodies(self, model: Model) -> None:
        with guarded():
            for each in bodies_of(model):
                is_fixed = each.type == "static" or each.id in model.pinned
                builder = rp.RigidBody.fixed() if is_fixed else rp.RigidBody.dynamic()
                body = _LateBody(self._collision.raw, each, builder)
                body.catch_up = self._catch_up
                self._collision.add(body, model, _LateCollider)
                if not is_fixed:
                    self._collision.update_body(each)

    def _catch_up(self, id: str) -> None:
        if id in self._behind:
            self._copy_states([id])

    def _copy_states(self, ids: list[str]) -> None:
        for id, state in zip(ids, self._engine.states(ids).tolist(), strict=True):
            del self._behind[id]
            cast(_LateBody, self._collision.live_bodies[id]).take_state(state)
