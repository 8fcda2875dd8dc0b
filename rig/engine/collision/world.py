"""Every question about shapes in a run, by entity id, with the same meaning on every engine."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Generic, NamedTuple, Protocol, TypeVar

import rapier3d as rp

from rig.engine.collision.casts import Block, first_block
from rig.engine.collision.characters import CharacterController
from rig.engine.collision.crossings import CrossingTracker
from rig.engine.collision.live import LiveWorld
from rig.engine.collision.parts import found_by
from rig.engine.collision.touches import TouchTracker
from rig.engine.conversions import guarded, to_isometry, to_shape
from rig.engine.protocol import EngineEvent
from rig.geometry.shapes import Shape
from rig.geometry.vectors import Pose, Vec3, add, dot, scaled
from rig.model.bodies import Body, BodyType
from rig.model.characters import Character
from rig.model.colliders import Collider

Accept = Callable[[Collider], bool]

_FAR = 1e30


class RayHit(NamedTuple):
    collider: str
    distance: float
    point: Vec3
    normal: Vec3  # faces the ray's origin


class CollisionWorld:
    """Follows an engine by itself: bodies are added, changed and moved only through the engine."""

    def __init__(self, live: LiveWorld) -> None:
        self._live = live
        #: With their present settings, but with the poses at which they appeared. See `bodies_of`.
        self.bodies: Mapping[str, Body] = _Models(live.bodies)
        self.colliders: Mapping[str, Collider] = _Models(live.colliders)
        #: The bodies that have ever been teleported, also by way of a joint.
        self.teleported: Collection[str] = live.teleported
        #: Called whenever the solver has moved the bodies, which may be several times in a step.
        self.listeners = live.listeners

    def colliders_of(self, body: str) -> list[Collider]:
        return [collider.model for collider in self._live.bodies[body].colliders]

    def type_of(self, collider: Collider) -> BodyType:
        return self._live.bodies[collider.owner].model.type

    def center_of_mass(self, body: str) -> Vec3:
        return self._live.bodies[body].center_of_mass

    def collider_pose(self, id: str) -> Pose:
        return self._live.colliders[id].pose

    def local_pose(self, id: str) -> Pose:
        """Where a collider is in its body."""
        return self._live.colliders[id].local

    def cast_ray(self, origin: Vec3, direction: Vec3, accept: Accept, reach: float = _FAR) -> RayHit | None:
        """The nearest accepted surface along a unit `direction`; from inside a shape, the way out."""
        with guarded():
            ray, queries = rp.Ray(origin, direction), self._live.queries()
            hit = queries.cast_ray_and_get_normal(ray, min(reach, _FAR), False, self._filter(accept))
        if hit is None:
            return None
        id = self._live.collider_at[hit[0].index].id
        distance, normal = hit[1].time_of_impact, hit[1].normal.to_tuple()
        facing = scaled(normal, -1.0) if dot(normal, direction) > 0 else normal
        return RayHit(id, distance, add(origin, scaled(direction, distance)), facing)

    def overlapping(self, shape: Shape, pose: Pose, accept: Accept) -> list[str]:
        """The accepted colliders that `shape` overlaps at `pose`."""
        with guarded():
            query = self._live.queries().intersect_shape
            found = found_by(query, to_isometry(pose), to_shape(shape), wanted=self._filter(accept))
        return [self._live.collider_at[index].id for index in sorted(found)]

    def first_block(self, body: str, start: Pose, motion: Vec3, passed: Collection[str]) -> Block | None:
        """The first solid that `body` meets on its way from `start`. The bodies in `passed` do not count."""
        with guarded():
            return first_block(self._live, self._live.bodies[body], start, motion, passed)

    def update_sensors(self) -> list[EngineEvent]:
        """Brings the overlaps up to date between steps, and returns what entered and left."""
        self._live.queries()
        return self._live.sensors.look()

    def sensor_overlaps(self) -> list[tuple[str, str]]:
        """Each (sensor, collider) that overlapped after the last step or update."""
        return self._live.sensors.overlaps()

    def mark_animated(self, sensor: str) -> None:
        """A sensor that a track moves reports static colliders, as one on a moving body does."""
        self._live.sensors.animated.add(self._live.colliders[sensor])

    def touch_tracker(self, *, sensing: bool) -> TouchTracker:
        return TouchTracker(self._live, sensing=sensing)

    def crossing_tracker(self, may_pass: Callable[[str, str], bool]) -> CrossingTracker:
        return CrossingTracker(self._live, may_pass)

    def character_controller(
        self, character: Character, blocks: Accept, is_jointed: Callable[[str], bool]
    ) -> CharacterController:
        return CharacterController(self._live, character, blocks, is_jointed)

    def _filter(self, accept: Accept) -> rp.QueryFilter:
        def accepts(handle: rp.ColliderHandle, _: rp.Collider) -> bool:
            collider = self._live.collider_at.get(handle.index)
            return collider is not None and accept(collider.model)

        return rp.QueryFilter(predicate=accepts)


_Model = TypeVar("_Model", covariant=True)


class _HasModel(Protocol[_Model]):
    @property
    def model(self) -> _Model: ...


class _Models(Mapping[str, _Model], Generic[_Model]):
    """A view that shows the models of live bodies or colliders, and keeps those themselves in."""

    def __init__(self, parts: Mapping[str, _HasModel[_Model]]) -> None:
        self._parts = parts

    def __getitem__(self, id: str) -> _Model:
        return self._parts[id].model

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
