"""The filters that Rapier's collision groups cannot express: excluded pairs, and masks that work one way."""

from collections.abc import Collection

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.conversions import to_groups, to_isometry
from rig.engine.collision.world import CollisionWorld
from rig.engine.rapier.bodies import apply_surface

_HOOK = rp.ActiveHooks.FILTER_CONTACT_PAIRS


class _Proxy(LiveCollider):
    """A kinematic copy of a dynamic collider, which pushes the bodies that must not push back.

    Rapier's dominance groups will not do: they take the dominant body to stand still.
    """

    __slots__ = ("carrier", "original")
    is_proxy = True

    def __init__(self, collision: CollisionWorld, original: LiveCollider) -> None:
        world = collision.raw
        self.id, self.model, self.body, self.local = (
            original.id,
            original.model,
            original.body,
            original.local,
        )
        self.original = original
        self.carrier = world.add_body(
            rp.RigidBody.kinematic_velocity_based().position(self.body.raw.position)
        )
        builder = rp.Collider.new(original.raw.shape).density(0.0).position(to_isometry(self.local))
        self.handle = world.add_collider(builder, self.carrier)
        self.raw = world.colliders[self.handle]
        self.raw.collision_groups = to_groups(self.model.layers, 0, collision.host)
        apply_surface(self)

    def follow(self, world: rp.PhysicsWorld) -> None:
        carrier, raw = world.rigid_bodies[self.carrier], self.body.raw
        self.raw.active_hooks, self.raw.active_events = (
            self.original.raw.active_hooks,
            self.original.raw.active_events,
        )
        if not raw.is_sleeping or carrier.linvel.norm() or carrier.angvel.norm():
            carrier.position = raw.position
            carrier.linvel, carrier.angvel = raw.velocity_at_point(raw.translation), raw.angvel


class PairFilter:
    """Decides in a solver hook, which is slow, and so only the colliders that need it have one."""

    def __init__(self, collision: CollisionWorld) -> None:
        self._collision = collision
        self._dynamic: dict[tuple[int, int], dict[str, None]] = {}  # collider ids, by layers and mask
        self._unyielding: set[tuple[int, int]] = set()  # those that something meets one way
        self._proxies: dict[str, _Proxy] = {}
        self.is_needed = False

    def watch(self, colliders: Collection[LiveCollider]) -> None:
        """Takes in new or changed colliders."""
        for collider in (each for each in colliders if not each.model.sensor):
            if self._has_exclusions(collider):
                collider.raw.active_hooks |= _HOOK
                self.is_needed = True
            if self._collision.host.one_sided_masks and collider.body.model.type == "dynamic":
                self._watch_masks(collider)

    def forget(self, collider: LiveCollider) -> None:
        for ids in self._dynamic.values():
            ids.pop(collider.id, None)
        if proxy := self._proxies.pop(collider.id, None):
            del self._collision.collider_at[proxy.handle.index]
            self._collision.raw.remove_body(proxy.carrier)

    def before_step(self) -> None:
        for proxy in self._proxies.values():
            proxy.follow(self._collision.raw)

    def allows(self, context: rp.PairFilterContext) -> bool:
        collision = self._collision
        a, b = collision.collider_at[context.collider1.index], collision.collider_at[context.collider2.index]
        if a.body is b.body or collision.excludes(a.model, b.model):
            return False
        if not self._proxies or a.body.model.type != "dynamic" or b.body.model.type != "dynamic":
            return True
        is_mutual = a.model.accepts(b.model) and b.model.accepts(a.model)
        if a.is_proxy or b.is_proxy:
            return not is_mutual and not self._are_joined(a.body, b.body)
        return is_mutual

    def _are_joined(self, a: LiveBody, b: LiveBody) -> bool:
        """Rapier keeps joined bodies apart by itself, but no joint holds a proxy."""
        return b.id in self._collision.kept_apart.get(a.id, ())

    def _has_exclusions(self, collider: LiveCollider) -> bool:
        """One side of a pair needs the hook, so a floor is spared it, unless it comes after its partners."""
        collision, model = self._collision, collider.model
        if collider.body.model.type == "static" and not any(each.is_clone for each in model.node.origins()):
            return False
        return model.written_owner in collision.excluded or model.owner in collision.carriers

    def _watch_masks(self, collider: LiveCollider) -> None:
        self.forget(collider)
        key = collider.model.layers, collider.model.mask
        if key not in self._dynamic:
            self._dynamic[key] = {}
            for other, ids in self._dynamic.items():
                if _yields_alone(other, key):
                    self._unyielding.add(key)
                elif _yields_alone(key, other) and other not in self._unyielding:
                    self._unyielding.add(other)
                    for id in ids:
                        self._add_proxy(self._collision.live_colliders[id])
        self._dynamic[key][collider.id] = None
        if key in self._unyielding:
            self._add_proxy(collider)

    def _add_proxy(self, collider: LiveCollider) -> None:
        collider.raw.active_hooks |= _HOOK
        proxy = self._proxies[collider.id] = _Proxy(self._collision, collider)
        self._collision.collider_at[proxy.handle.index] = proxy
        self.is_needed = True


def _yields_alone(own: tuple[int, int], other: tuple[int, int]) -> bool:
    (own_layers, own_mask), (other_layers, other_mask) = own, other
    return bool(own_mask & other_layers) and not other_mask & own_layers
