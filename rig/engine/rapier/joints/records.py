"""What a mechanism did in one solver step, noted cheaply so that it can be worked out later or never."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.contact_points import depth_of
from rig.engine.collision.world import CollisionWorld
from rig.engine.rapier.joints.joint import JointSample, LiveJoint
from rig.geometry.vectors import Vec3
from rig.model.surfaces import contact_between

#: The points of a mesh contact that are within this of the deepest (m) may be those that press.
_LEVEL = 1e-3
#: Shapes that began inside each other are being pressed together at twice that depth, plus this (m).
_PRESSED_IN = 1e-4


class Touch(NamedTuple):
    """The contacts of one manifold. The solver sums their normal impulses over a step, but not friction."""

    own: LiveCollider
    other: LiveCollider
    normal: Vec3
    points: list[tuple[float, ...]]  # each in the world as `pushed` now stands, and then its impulse
    friction: float
    #: For a mesh, the solver gives only the sum over the pair, and so not where it presses.
    is_lumped: bool = False
    #: Whether the two began inside each other, and have not been pressed together since.
    is_overlap: bool = False

    @property
    def pushed(self) -> LiveBody:
        return self.own.body

    @property
    def pusher(self) -> LiveBody | None:
        return None if self.other.is_proxy else self.other.body


#: Position, rotation, velocity and angular velocity. They stay the solver's values until they are needed.
Motion = tuple[rp.Vec3, rp.Rotation3, rp.Vec3, rp.Vec3]
#: The force and the torque that are applied to a body, its gravity scale and its mass.
Load = tuple[rp.Vec3, rp.Vec3, float, float]

motion_of: Callable[[rp.RigidBody], Motion] = attrgetter("translation", "rotation", "linvel", "angvel")
load_of: Callable[[rp.RigidBody], Load] = attrgetter("user_force", "user_torque", "gravity_scale", "mass")


class StepRecord(NamedTuple):
    bodies: list[LiveBody]
    before: list[Motion]
    after: list[Motion]
    loads: list[Load]
    gravity: rp.Vec3
    samples: list[JointSample]
    touches: list[Touch]

    def wrenches(self) -> Iterator[tuple[float, ...]]:
        """The force and torque on each body from its weight and its load."""
        for force, torque, gravity_scale, mass in self.loads:
            yield *(force + self.gravity * (gravity_scale * mass)).to_tuple(), *torque.to_tuple()


def numbers_of(motion: Motion) -> list[float]:
    return [number for part in motion for number in part.to_tuple()]


class StepRecorder:
    """Follows the ends of some joints, and the loose bodies that those touch, such as a part in a gripper."""

    def __init__(self, collision: CollisionWorld, joints: list[LiveJoint], can_break: bool) -> None:
        self._can_break = can_break
        self._collision = collision
        self._counters = collision.raw.physics_pipeline.counters
        self._joints = joints
        ends = [end for joint in joints for end in (joint.ends.a, joint.ends.b)]
        self._ends: list[LiveBody] = list(dict.fromkeys(end.body for end in ends if end.body))
        self._own = {body for body in self._ends if body.raw.is_dynamic}
        self._first = next(body for body in self._ends if body in self._own).raw
        self._bodies = self._ends
        self._before: list[Motion] = []
        self._loads: list[Load] = []
        self._last: StepRecord | None = None
        self._is_at_rest = False
        self._overlaps: dict[tuple[LiveCollider, LiveCollider], float] | None = None  # with their depths

    def before_step(self, is_untouched: bool = False) -> None:
        """`is_untouched` says that nothing has been done to any body since the solver's last step."""
        if self._is_at_rest and self._first.is_sleeping:
            return
        if is_untouched and self._last and self._last.bodies == self._bodies:
            self._before = self._last.after
            return
        self._is_at_rest = self._first.is_sleeping
        present = self._collision.live_bodies
        self._bodies = self._ends if self._is_at_rest else [b for b in self._bodies if present.get(b.id) is b]
        raws = [body.raw for body in self._bodies]
        self._before, self._loads = list(map(motion_of, raws)), list(map(load_of, raws))

    def after_step(self) -> StepRecord | None:
        """Nothing happens to a mechanism that sleeps."""
        self._last = None
        if self._first.is_sleeping:
            return None
        self._is_at_rest = False
        bodies = self._bodies
        touches = list(touches_of(self._collision, bodies)) if self._counters.solver.ncontacts else []
        if self._can_break:
            touches = self._with_overlaps_marked(touches)
        after = [motion_of(body.raw) for body in bodies]
        touched = (each.pusher for each in touches if each.pushed in self._own)
        loose = [body for body in touched if body and body.raw.is_dynamic and not self._is_jointed(body)]
        self._bodies = list(dict.fromkeys([*self._ends, *loose])) if loose else self._ends
        samples = [joint.sample(self._can_break) for joint in self._joints]
        gravity = self._collision.raw.gravity
        self._last = StepRecord(bodies, self._before, after, self._loads, gravity, samples, touches)
        return self._last

    def _with_overlaps_marked(self, touches: list[Touch]) -> list[Touch]:
        world = self._collision.raw
        if self._overlaps is None:
            pairs = (each for body in self._ends for each in touched_by(self._collision, body))
            depths = ((own, other, pair.find_deepest_contact()) for own, other, pair in pairs)
            self._overlaps = {(own, other): -at.dist for own, other, at in depths if at and at.dist < 0}
        for (own, other), depth in list(self._overlaps.items()):
            pair = world.narrow_phase.contact_pair(own.handle, other.handle)
            if pair is None or not 0 < depth_of(world, pair) < 2 * depth + _PRESSED_IN:
                del self._overlaps[own, other]
        return [each._replace(is_overlap=(each.own, each.other) in self._overlaps) for each in touches]

    def _is_jointed(self, body: LiveBody) -> bool:
        return body in self._own or any(self._collision.raw.impulse_joints.attached_joints(body.handle))


def touched_by(
    collision: CollisionWorld, body: LiveBody
) -> Iterator[tuple[LiveCollider, LiveCollider, rp.ContactPair]]:
    """Each collider of the body with each other one that the solver keeps it out of."""
    for own in body.colliders:
        for pair in collision.raw.narrow_phase.contact_pairs_with(own.handle):
            if pair.has_any_active_contact:
                index = pair.collider1.index + pair.collider2.index - own.handle.index
                if other := collision.collider_at.get(index):
                    yield own, other, pair


def touches_of(collision: CollisionWorld, bodies: Iterable[LiveBody]) -> Iterator[Touch]:
    """What pressed on the dynamic ones in the last solver step."""
    done: set[LiveBody] = set()
    for body in bodies:
        if not body.raw.is_dynamic:
            continue
        for own, other, pair in touched_by(collision, body):
            if other.body in done and not other.is_proxy:
                continue
            friction = contact_between(own.model.surface, other.model.surface, collision.host).friction
            side, is_told = int(pair.collider2 == own.handle), False
            for manifold in pair.manifolds:
                if points := _pressed_points(manifold, side, collision.raw.rigid_bodies):
                    normal, is_told = manifold.data.normal * (1.0 if side else -1.0), True
                    yield Touch(own, other, normal.to_tuple(), points, friction)
            if not is_told and (total := pair.total_impulse() * (1.0 if side else -1.0)).norm():
                points = _lumped_points(pair, own, total.norm())
                yield Touch(own, other, total.normalize().to_tuple(), points, friction, is_lumped=True)
        done.add(body)


def _pressed_points(
    manifold: rp.ContactManifold, side: int, bodies: rp.RigidBodySet
) -> list[tuple[float, ...]]:
    data, points = manifold.data, manifold.points
    pressed = [(each, points[each.contact_id].impulse) for each in data.solver_contacts]
    return [
        (*data.solver_contact_world_points(each, bodies)[side].to_tuple(), impulse)
        for each, impulse in pressed
        if impulse > 0
    ]


def _lumped_points(pair: rp.ContactPair, own: LiveCollider, impulse: float) -> list[tuple[float, ...]]:
    points = [point for manifold in pair.manifolds for point in manifold.points]
    deepest = min(point.dist for point in points)
    near = [point for point in points if point.dist <= deepest + _LEVEL]
    places = (point.local_p2 if pair.collider2 == own.handle else point.local_p1 for point in near)
    return [(*own.raw.position.transform_point(place).to_tuple(), impulse / len(near)) for place in places]
