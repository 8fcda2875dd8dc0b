"""The bodies and colliders of a run, and the questions about them that mean the same on every engine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider, found_by
from rig.engine.collision.conversions import guarded, is_from_behind, to_isometry, to_shape
from rig.engine.collision.sensors import Sensors
from rig.engine.collision.threads import new_world
from rig.engine.collision.travel import Numbers, as_numbers
from rig.engine.protocol import EngineEvent
from rig.geometry.shapes import Shape
from rig.geometry.vectors import Pose, Vec3, add, dot, length, scaled
from rig.model.bodies import Body, BodyType
from rig.model.colliders import Collider
from rig.model.model import Model

Accept = Callable[[Collider], bool]

FAR = 1e30
#: A ray goes on this far past a surface that it ignores, as a fraction of the numbers that were rounded.
PAST = 1e-6


class RayHit(NamedTuple):
    collider: str
    distance: float
    point: Vec3
    normal: Vec3  # faces the ray's origin


def _poses_of(bodies: Mapping[str, LiveBody], ids: Sequence[str]) -> Numbers:
    return as_numbers([bodies[id].raw.position for id in ids])


class CollisionWorld:
    """Keeps the shapes in a Rapier world, and has no dynamics of its own. Only an engine changes it.

    The reference engine steps that very world. For any other, a `FollowedEngine` copies poses into it.
    """

    def __init__(self, model: Model, step_seconds: float) -> None:
        #: With their present settings, but with the poses at which they appeared. See `bodies_of`.
        self.bodies: dict[str, Body] = {}
        self.colliders: dict[str, Collider] = {}
        #: The bodies that have been teleported since a run last emptied this, also by way of a joint.
        self.teleported: set[str] = set()
        #: Called whenever the solver has moved the bodies, which may be several times in a step.
        self.listeners: list[Callable[[], None]] = []
        #: Whether another such move follows within the step.
        self.is_mid_step = False
        #: Each character that has pushed a body in this step, and the collider that it met: the impulse.
        self.character_pushes: dict[tuple[str, str], Vec3] = {}
        #: Whether its poses are copies, in 32-bit numbers, of those of an engine with a world of its own.
        self.is_copy = False
        # The other attributes are for this package alone.
        self.host = model.host
        self.step_seconds = step_seconds
        self.raw = new_world(model.gravity)
        self.live_bodies: dict[str, LiveBody] = {}
        self.live_colliders: dict[str, LiveCollider] = {}
        self.collider_at: dict[int, LiveCollider] = {}  # by handle index
        self.excluded: dict[str, set[str]] = {}  # as `Model.excluded`, with the clones
        self.carriers: dict[str, str] = {}  # see `Model.pushable_carrier`
        self.kept_apart: dict[str, frozenset[str]] = {}  # as `Model.kept_apart`
        self.sensors = Sensors(self.raw, self.collider_at, model.host)
        #: The colliders that were added, teleported or given new settings since `Followers` last looked.
        self.changed: set[str] = set()
        self.is_dirty = True  # whether something has changed that the queries do not know of
        #: Copies the poses of an engine that has a world of its own. That waits until somebody asks.
        self.catch_up: Callable[[], None] = lambda: None
        #: Of some bodies, in the form of `as_numbers`. An engine with a world of its own gives them uncopied.
        self.poses_of: Callable[[Sequence[str]], Numbers] = partial(_poses_of, self.live_bodies)
        #: The pairs that struck each other in the last step of an engine whose contacts are not in `raw`.
        self.struck: set[frozenset[str | None]] = set()

    # What a run asks, by entity id.

    def colliders_of(self, body: str) -> list[Collider]:
        return [collider.model for collider in self.live_bodies[body].colliders]

    def type_of(self, collider: Collider) -> BodyType:
        return self.bodies[collider.owner].type

    def excludes(self, a: Collider, b: Collider) -> bool:
        """Whether two solids never collide: by `x.rigsim.exclude`, or as one carries the other."""
        if b.written_owner in self.excluded.get(a.written_owner, ()):
            return True
        return self.carriers.get(a.owner) == b.owner or self.carriers.get(b.owner) == a.owner

    def is_excluded_from(self, body: str, other: Collider) -> bool:
        """Whether any collider of `body` `excludes` the other."""
        if not (self.excluded or self.carriers):
            return False
        return any(self.excludes(own, other) for own in self.colliders_of(body))

    def center_of_mass(self, body: str) -> Vec3:
        return self.live_bodies[body].center_of_mass

    def position_of(self, body: str) -> Vec3:
        return self.live_bodies[body].raw.translation.to_tuple()

    def coordinate_of(self, body: str, axis: str) -> Callable[[], float]:
        """Reads "x", "y" or "z" of a body's position, with no call into Python."""
        return partial(attrgetter(f"translation.{axis}"), self.live_bodies[body].raw)

    def collider_pose(self, id: str) -> Pose:
        return self.live_colliders[id].pose

    def local_pose(self, id: str) -> Pose:
        """Where a collider is in its body."""
        return self.live_colliders[id].local

    def cast_ray(self, origin: Vec3, direction: Vec3, accept: Accept, reach: float = FAR) -> RayHit | None:
        """The nearest accepted surface along a unit `direction`; from inside a shape, the way out.

        The ray passes through the back of a one-sided mesh.
        """
        distance, wanted = 0.0, self._filter(accept)
        while True:
            start = add(origin, scaled(direction, distance))
            with guarded():
                ray, rest = rp.Ray(start, direction), min(reach - distance, FAR)
                hit = self.queries().cast_ray_and_get_normal(ray, rest, False, wanted) if rest >= 0 else None
            if hit is None:
                return None
            collider = self.collider_at[hit[0].index]
            distance += hit[1].time_of_impact
            if not is_from_behind(collider.model.shape, hit[1]):
                break
            distance += PAST * (1 + distance + length(start))
        id, normal = collider.id, hit[1].normal.to_tuple()
        facing = scaled(normal, -1.0) if dot(normal, direction) > 0 else normal
        return RayHit(id, distance, add(origin, scaled(direction, distance)), facing)

    def overlapping(self, shape: Shape | rp.SharedShape, pose: Pose, accept: Accept) -> list[str]:
        """The accepted colliders that `shape` overlaps at `pose`."""
        with guarded():
            query = self.queries().intersect_shape
            built = shape if isinstance(shape, rp.SharedShape) else to_shape(shape)
            found = found_by(query, to_isometry(pose), built, wanted=self._filter(accept))
        return [self.collider_at[index].id for index in sorted(found)]

    def update_sensors(self) -> list[EngineEvent]:
        """Brings the overlaps up to date between steps, and returns what entered and left."""
        self.queries()
        return self.sensors.look()

    def sensor_overlaps(self) -> list[tuple[str, str]]:
        """Each (sensor, collider) that overlapped after the last step or update."""
        return self.sensors.overlaps()

    def mark_animated(self, sensor: str) -> None:
        """A sensor that a track moves reports static colliders, as one on a moving body does."""
        self.sensors.animated.add(self.live_colliders[sensor])

    def _filter(self, accept: Accept) -> rp.QueryFilter:
        def accepts(handle: rp.ColliderHandle, _: rp.Collider) -> bool:
            collider = self.collider_at.get(handle.index)
            return collider is not None and not collider.is_proxy and accept(collider.model)

        return rp.QueryFilter(predicate=accepts)

    # What the trackers, casts and characters of this package ask.

    def queries(self) -> rp.QueryPipeline:
        if self.is_dirty:
            self.catch_up()
            self.raw.update_query_pipeline()
            self.is_dirty = False
        return self.raw.query_pipeline

    def near(self, bounds: rp.Aabb) -> list[int]:
        """The handle indices of the colliders whose bounds meet these."""
        found = found_by(self.queries().intersect_aabb_conservative, bounds)
        return [
            index for index in found if index in self.collider_at and not self.collider_at[index].is_proxy
        ]

    def have_pushed(self, a: LiveCollider, b: LiveCollider) -> bool:
        """Whether the last solver step kept the two apart, even if they are far apart again."""
        contact = self.raw.narrow_phase.contact_pair(a.handle, b.handle)
        if contact and contact.has_any_active_contact and contact.total_impulse_magnitude():
            return True
        if not self.character_pushes.keys().isdisjoint(((a.body.id, b.id), (b.body.id, a.id))):
            return True
        return frozenset((a.id, b.id)) in self.struck

    # What an engine does to it.

    def add(self, body: LiveBody, model: Model, collider_type: type[LiveCollider] = LiveCollider) -> None:
        """Takes in a new body, and gives it its colliders."""
        self.bodies[body.id], self.live_bodies[body.id] = body.model, body
        for id in body.model.colliders:
            collider = collider_type(self.raw, model.colliders[id], body, self.host)
            self.colliders[id] = collider.model
            self.live_colliders[id] = self.collider_at[collider.handle.index] = collider
            body.colliders.append(collider)
        if body.id in model.kept_apart:
            self.kept_apart[body.id] = model.kept_apart[body.id]
        if carrier := model.pushable_carrier(body.id):
            self.carriers[body.id] = carrier
        for owner in {collider.model.written_owner for collider in body.colliders}:
            for named in model.excluded.get(owner, ()):
                other = self.colliders[named].written_owner if named in self.colliders else named
                self.excluded.setdefault(owner, set()).add(other)
                self.excluded.setdefault(other, set()).add(owner)
        self._note_change(body.colliders)
        self.is_dirty = True

    def colliders_under(self, ids: Collection[str]) -> list[LiveCollider]:
        """The colliders among `ids`, and those of the bodies among them."""
        named = [self.live_colliders[id] for id in ids if id in self.live_colliders]
        attached = [
            collider for id in ids if id in self.live_bodies for collider in self.live_bodies[id].colliders
        ]
        return list(dict.fromkeys(named + attached))

    def remove_collider(self, collider: LiveCollider) -> None:
        del (
            self.colliders[collider.id],
            self.live_colliders[collider.id],
            self.collider_at[collider.handle.index],
        )
        collider.body.colliders.remove(collider)
        self.sensors.forget(collider)
        self.changed.discard(collider.id)
        self.raw.remove_collider(collider.handle)

    def remove_body(self, body: LiveBody) -> None:
        """After its colliders."""
        del self.bodies[body.id], self.live_bodies[body.id]
        self.teleported.discard(body.id)
        self.kept_apart.pop(body.id, None)
        self.carriers.pop(body.id, None)
        for other in self.excluded.pop(body.id, set()) - {body.id}:
            self.excluded[other].discard(body.id)
        self.raw.remove_body(body.handle)

    def teleport(self, body: LiveBody, pose: Pose) -> None:
        body.place(pose)
        self.teleported.add(body.id)
        self._note_change(body.colliders)
        self.is_dirty = True

    def update_body(self, changed: Body) -> None:
        """Takes in the new settings, and applies the mass."""
        self.bodies[changed.id] = changed
        self.live_bodies[changed.id].set_mass(changed, self.raw)

    def update_collider(self, changed: Collider) -> None:
        """Takes in the new settings, and applies the filter."""
        self.colliders[changed.id] = changed
        collider = self.live_colliders[changed.id]
        collider.set_filter(changed, self.host)
        self._note_change([collider])

    def _note_change(self, colliders: list[LiveCollider]) -> None:
        self.sensors.watch(colliders)
        self.changed.update([collider.id for collider in colliders])

    def after_move(self) -> list[EngineEvent]:
        """To be called when a solver step has moved the bodies. Returns what entered and left sensors."""
        for listener in self.listeners:
            listener()
        return self.sensors.after_step()
