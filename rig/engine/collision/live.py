"""The bodies and colliders of a run, kept in a Rapier world so that they can be queried."""

from collections.abc import Callable, Collection

import rapier3d as rp

from rig.engine.collision.parts import LiveBody, LiveCollider, found_by
from rig.engine.collision.sensors import Sensors
from rig.engine.conversions import to_isometry
from rig.engine.protocol import EngineEvent
from rig.geometry.vectors import Pose
from rig.model.colliders import Collider
from rig.model.model import Model


class LiveWorld:
    """The side of the collision world that engines change. It has no dynamics of its own.

    The reference engine steps this very Rapier world. For any other, a `FollowedEngine` copies poses into it.
    """

    def __init__(self, model: Model, step_seconds: float) -> None:
        self.host = model.host
        self.step_seconds = step_seconds
        self.raw = rp.PhysicsWorld(gravity=model.gravity)
        self.bodies: dict[str, LiveBody] = {}
        self.colliders: dict[str, LiveCollider] = {}
        self.collider_at: dict[int, LiveCollider] = {}  # by handle index
        self.teleported: set[str] = set()
        self.listeners: list[Callable[[], None]] = []
        self.sensors = Sensors(self.raw, self.collider_at, model.host)
        self.is_dirty = True  # whether something has changed that the queries do not know of
        #: The pairs that struck each other in the last step of an engine whose contacts are not in `raw`.
        self.struck: set[frozenset[str | None]] = set()

    def queries(self) -> rp.QueryPipeline:
        if self.is_dirty:
            self.raw.update_query_pipeline()
            self.is_dirty = False
        return self.raw.query_pipeline

    def near(self, bounds: rp.Aabb) -> list[int]:
        """The handle indices of the colliders whose bounds meet these."""
        return found_by(self.queries().intersect_aabb_conservative, bounds)

    def have_pushed(self, a: LiveCollider, b: LiveCollider) -> bool:
        """Whether the last solver step kept the two apart, even if they are far apart again."""
        contact = self.raw.narrow_phase.contact_pair(a.handle, b.handle)
        if contact and contact.has_any_active_contact and contact.total_impulse_magnitude():
            return True
        return frozenset((a.id, b.id)) in self.struck

    def add(self, body: LiveBody, model: Model) -> None:
        """Takes in a new body, and gives it its colliders."""
        self.bodies[body.id] = body
        for id in body.model.colliders:
            collider = LiveCollider(self.raw, model.colliders[id], body, self.host)
            self.colliders[id] = self.collider_at[collider.handle.index] = collider
            body.colliders.append(collider)
        self.sensors.watch(body.colliders)
        self.is_dirty = True

    def colliders_under(self, ids: Collection[str]) -> list[LiveCollider]:
        """The colliders among `ids`, and those of the bodies among them."""
        named = [self.colliders[id] for id in ids if id in self.colliders]
        attached = [collider for id in ids if id in self.bodies for collider in self.bodies[id].colliders]
        return list(dict.fromkeys(named + attached))

    def remove_collider(self, collider: LiveCollider) -> None:
        del self.colliders[collider.id], self.collider_at[collider.handle.index]
        collider.body.colliders.remove(collider)
        self.sensors.forget(collider)
        self.raw.remove_collider(collider.handle)

    def remove_body(self, body: LiveBody) -> None:
        """After its colliders."""
        del self.bodies[body.id]
        self.teleported.discard(body.id)
        self.raw.remove_body(body.handle)

    def teleport(self, body: LiveBody, pose: Pose) -> None:
        body.place(pose)
        self.teleported.add(body.id)
        self.sensors.watch(body.colliders)
        self.is_dirty = True

    def update_filter(self, changed: Collider) -> None:
        collider = self.colliders[changed.id]
        collider.set_filter(changed, self.host)
        self.sensors.watch([collider])

    def move_collider(self, collider: LiveCollider, local: Pose) -> None:
        """Puts a collider at `local` in its body."""
        collider.local = local
        collider.raw.position_wrt_parent = to_isometry(local)
        collider.raw.position = to_isometry(collider.body.pose.compose(local))

    def after_move(self) -> list[EngineEvent]:
        """To be called when a solver step has moved the bodies. Returns what entered and left sensors."""
        for listener in self.listeners:
            listener()
        return self.sensors.after_step()
