"""One body and one collider inside a Rapier world."""

from collections.abc import Callable, Mapping
from typing import Any

import rapier3d as rp

from rig.engine.collision.conversions import from_isometry, to_groups, to_isometry, to_shape
from rig.geometry.inertia import principal_axes
from rig.geometry.vectors import IDENTITY, Pose, Vec3
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.hosts import Host


class LiveBody:
    """Everything is in the world's frame."""

    __slots__ = ("colliders", "handle", "id", "model", "raw")

    def __init__(self, world: rp.PhysicsWorld, model: Body, builder: rp.RigidBodyBuilder) -> None:
        self.id = model.id
        self.model = model
        self.handle = world.add_body(builder.position(to_isometry(model.pose)))
        self.raw = world.rigid_bodies[self.handle]
        self.colliders: list[LiveCollider] = []

    def set_mass(self, model: Body, world: rp.PhysicsWorld) -> None:
        self.model = model
        moments, (x, y, z, w) = principal_axes(model.inertia)
        mass = rp.MassProperties(model.center_of_mass, model.mass, moments, rp.Rotation3(w, x, y, z))
        self.raw.set_additional_mass_properties(mass)
        self.raw.recompute_mass_properties_from_colliders(world.colliders)  # else a first impulse is lost

    def place(self, pose: Pose) -> None:
        self.raw.position = to_isometry(pose)
        for collider in self.colliders:
            collider.raw.position = to_isometry(pose.compose(collider.local))

    @property
    def solids(self) -> list["LiveCollider"]:
        return [collider for collider in self.colliders if not collider.model.sensor]

    @property
    def pose(self) -> Pose:
        return from_isometry(self.raw.position)

    @property
    def center_of_mass(self) -> Vec3:
        return self.pose.apply(self.model.center_of_mass)

    @property
    def velocity(self) -> Vec3:
        return self.raw.linvel.to_tuple()

    @property
    def angular_velocity(self) -> Vec3:
        return self.raw.angvel.to_tuple()


class LiveCollider:
    __slots__ = ("body", "handle", "id", "local", "model", "raw")
    #: Whether it is an engine's second copy of a collider, which no query may find.
    is_proxy = False

    def __init__(self, world: rp.PhysicsWorld, model: Collider, body: LiveBody, host: Host) -> None:
        """Attaches itself to a body that is still at its model's pose, and adds no mass to it."""
        self.id = model.id
        self.body = body
        self.local = IDENTITY if model.pose is body.model.pose else body.model.pose.relative(model.pose)
        builder = rp.Collider.new(to_shape(model.shape)).density(0.0).sensor(model.sensor)
        if model.sensor:  # `Sensors` does the looking
            builder = builder.active_collision_types(rp.ActiveCollisionTypes.empty())
        self.handle = world.add_collider(builder.position(to_isometry(self.local)), body.handle)
        self.raw = world.colliders[self.handle]
        self.set_filter(model, host)

    def set_filter(self, model: Collider, host: Host) -> None:
        self.model = model
        # Where one mask is enough for contact, that of a shape which cannot be pushed must not count.
        is_immovable = host.one_sided_masks and self.body.model.type != "dynamic"
        self.raw.collision_groups = to_groups(model.layers, 0 if is_immovable else model.mask, host)

    def place(self, local: Pose) -> None:
        """Puts it at `local` in its body."""
        self.local = local
        self.raw.position_wrt_parent = to_isometry(local)
        self.raw.position = to_isometry(self.body.pose.compose(local))

    @property
    def pose(self) -> Pose:
        return from_isometry(self.raw.position)

    def bounds(self, margin: float) -> rp.Aabb:
        tight, slack = self.raw.compute_aabb(), rp.Vec3(margin, margin, margin)
        return rp.Aabb(tight.mins.coords - slack, tight.maxs.coords + slack)


#: Rapier answers in handles. This maps the index of a handle to its collider.
ColliderIndex = Mapping[int, LiveCollider]


def found_by(query: Callable[..., None], *where: Any, wanted: rp.QueryFilter | None = None) -> list[int]:
    """Runs one of Rapier's `intersect_` queries, and returns the handle indices of what it finds."""
    indices: list[int] = []

    def collect(handle: rp.ColliderHandle) -> bool:
        indices.append(handle.index)
        return True

    query(*where, collect, wanted)
    return indices
