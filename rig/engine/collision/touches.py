"""Whether some colliders meet others as a world runs, and how near they come."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from typing import NamedTuple

import rapier3d as rp

from rig.engine.collision.bodies import LiveCollider
from rig.engine.collision.conversions import guarded, to_isometry, to_shape
from rig.engine.collision.proximity import ShapePair
from rig.engine.collision.world import CollisionWorld
from rig.geometry.bounds import bounding_radius, rank_by_size
from rig.geometry.shapes import Shape, Sphere
from rig.geometry.vectors import Pose
from rig.model.colliders import Collider, heeds

#: Surfaces this near (m) touch.
_TOUCH_GAP = 0.001
#: A character keeps this far (m) from what it stands on or walks into.
_CHARACTER_GAP = 0.01

_POINT = Sphere(1e-4)
_FEW = 4
_SEARCH_ROUNDS = 18


class TouchSpan(NamedTuple):
    """Between which fractions of a solver step a target was met. `last` is 1 if it still is."""

    first: float
    last: float
    target: str


class Approach(NamedTuple):
    gap: float  # m
    time: float
    target: str


class _Pair(NamedTuple):
    small: LiveCollider
    large: LiveCollider
    target: LiveCollider  # one of the two
    shapes: ShapePair

    def pose(self, earlier: dict[LiveCollider, rp.Isometry3] | None = None) -> rp.Isometry3:
        """Now, or where `earlier` has them."""
        small, large = self.small.raw.position, self.large.raw.position
        if earlier:
            small, large = earlier.get(self.small, small), earlier.get(self.large, large)
        relative: rp.Isometry3 = large.inverse() * small
        return relative


class TouchTracker:
    """Follows subjects and targets. Touching is a matter of geometry; `sensing` heeds the masks too."""

    def __init__(self, world: CollisionWorld, *, sensing: bool) -> None:
        self._world = world
        self._sensing = sensing
        self._subjects: list[LiveCollider] = []
        self._point: tuple[LiveCollider, Callable[[], Pose]] | None = None
        self._targets: dict[int, LiveCollider] = {}  # by handle index
        self._movable: list[LiveCollider] = []
        self._shapes: dict[tuple[Shape, Shape, float], ShapePair] = {}
        self._pairs: dict[tuple[LiveCollider, LiveCollider], _Pair] = {}
        self._before: dict[LiveCollider, rp.Isometry3] = {}
        self._touching: set[_Pair] = set()
        self._nearest = math.inf
        self._nearest_pair: _Pair | None = None
        self._path: list[tuple[float, rp.Isometry3]] = []  # of that pair: before, at and after its nearest
        self._noted: tuple[float, dict[LiveCollider, rp.Isometry3]] = (0.0, {})
        self._path_is_open = False

    @property
    def has_both_sides(self) -> bool:
        return bool(self._subjects and self._targets)

    @property
    def is_masked(self) -> bool:
        """Whether masks keep every target from sensing every subject."""
        pairs = ((a.model, b.model) for a in self._subjects for b in self._targets.values())
        return self._sensing and not any(self._can_sense(a, b) for a, b in pairs)

    def follow(self, subjects: Sequence[Collider], targets: Sequence[Collider]) -> None:
        """Nothing meets itself, so a target that is also a subject is left out."""
        live = self._world.live_colliders
        own = {each.id: live[each.id] for each in subjects if each.id in live}
        others = [live[each.id] for each in targets if each.id in live and each.id not in own]
        self._subjects = [self._point[0]] if self._point else list(own.values())
        self._targets = {other.handle.index: other for other in others}
        self._movable = [each for each in (*self._subjects, *others) if each.body.model.type != "static"]
        self._pairs = {key: pair for key, pair in self._pairs.items() if all(c.id in live for c in key)}

    def follow_point(self, id: str, like: Collider, pose_of: Callable[[], Pose]) -> None:
        """Makes the subject a point that is in no world, with the body, layer and mask of `like`."""
        if self._point is None:
            point = copy(self._world.live_colliders[like.id])
            point.id, point.model = id, like._replace(id=id, shape=_POINT)
            point.raw = rp.Collider.new(to_shape(_POINT)).build()
            self._point = point, pose_of

    def look(self, jumped: Collection[str] = ()) -> list[TouchSpan]:
        """The touches since the last look. The colliders and bodies in `jumped` were teleported."""
        if self._point:
            self._point[0].raw.position = to_isometry(self._point[1]())
        now = {each: each.raw.position for each in self._movable}
        before = {
            each: self._before[each]
            for each in now
            if each in self._before and each.id not in jumped and each.body.id not in jumped
        }
        self._before, were_touching, self._touching = now, self._touching, set()
        travel = max((_travel(each, pose, now[each]) for each, pose in before.items()), default=0.0)
        with guarded():
            pairs = self._candidates(2 * travel + 2 * _CHARACTER_GAP)
            touches = [self._touch(pair, before, pair in were_touching) for pair in pairs]
        return [touch for touch in touches if touch]

    def note_distance(self, time: float, jumped: Collection[str] = ()) -> None:
        """Keeps the moment at which the two sides were nearest, for `closest`."""
        then, poses = self._noted
        self._noted = time, self._before
        if self._nearest_pair and self._path_is_open:
            self._path_is_open = False
            if self._nearest_pair in self._pairs.values() and not _jumps(self._nearest_pair, jumped):
                self._path.append((time, self._nearest_pair.pose()))
        for pair in self._candidates(self._nearest):
            pose = pair.pose()
            rough = max(pair.shapes.centre_distance(pose) - pair.small.model.shape.half_size, 0.0)
            if rough < self._nearest - 1e-5:
                came_from = [(then, pair.pose(poses))] if poses and not _jumps(pair, jumped) else []
                self._nearest, self._nearest_pair = rough, pair
                self._path, self._path_is_open = [*came_from, (time, pose)], True

    def closest(self) -> Approach | None:
        """The closest approach among the noted moments, and between them."""
        if self._nearest_pair is None:
            return None
        legs = zip(self._path, self._path[1:] or self._path, strict=False)
        return min(_closest_on(self._nearest_pair, *leg) for leg in legs)

    def gap(self, time: float) -> Approach | None:
        """How far apart the two sides are now."""
        pairs = sorted(self._candidates(math.inf), key=lambda pair: pair.shapes.centre_distance(pair.pose()))
        gaps = (Approach(pair.shapes.gap(pair.pose()), time, pair.target.id) for pair in pairs[: 2 * _FEW])
        return min(gaps, default=None)

    def _touch(
        self, pair: _Pair, before: dict[LiveCollider, rp.Isometry3], was_touching: bool
    ) -> TouchSpan | None:
        pose = pair.pose()
        is_touching = pair.shapes.touches(pose)
        if is_touching:
            self._touching.add(pair)
            if was_touching:
                return TouchSpan(0.0, 1.0, pair.target.id)
        passage = pair.shapes.passage(pair.pose(before), pose) if before else None
        if is_touching:
            return TouchSpan(passage[0] if passage else 1.0, 1.0, pair.target.id)
        if passage:
            return TouchSpan(passage[0], min(passage[1], 0.999), pair.target.id)
        may_have_bounced = before and not self._sensing and not self._point
        if may_have_bounced and self._world.have_pushed(pair.small, pair.large):
            return TouchSpan(0.0, 0.999, pair.target.id)
        return None

    def _candidates(self, margin: float) -> Iterator[_Pair]:
        for subject in self._subjects:
            indices: Collection[int] = self._targets
            if len(indices) > _FEW and math.isfinite(margin):
                indices = self._targets.keys() & self._world.near(subject.bounds(margin))
            for index in indices:
                target = self._targets[index]
                if not self._sensing or self._can_sense(subject.model, target.model):
                    yield self._pairs.get((subject, target)) or self._pair(subject, target)

    def _can_sense(self, subject: Collider, target: Collider) -> bool:
        sensor, other = (target, subject) if target.sensor else (subject, target)
        return heeds(sensor, other, self._world.host)

    def _pair(self, subject: LiveCollider, target: LiveCollider) -> _Pair:
        small, large = sorted((subject, target), key=lambda each: rank_by_size(each.model.shape))
        has_character = "character" in (subject.body.model.type, target.body.model.type)
        within = 0.0 if self._sensing else _TOUCH_GAP + _CHARACTER_GAP * has_character
        key = small.model.shape, large.model.shape, within
        if key not in self._shapes:
            self._shapes[key] = ShapePair(*key)
        pair = self._pairs[subject, target] = _Pair(small, large, target, self._shapes[key])
        return pair


def _jumps(pair: _Pair, jumped: Collection[str]) -> bool:
    return any(each.id in jumped or each.body.id in jumped for each in (pair.small, pair.large))


def _travel(collider: LiveCollider, start: rp.Isometry3, end: rp.Isometry3) -> float:
    """The farthest that any point of it can have moved."""
    angle = (start.rotation.inverse() * end.rotation).angle
    swing = angle * bounding_radius(collider.model.shape) if angle else 0.0
    return (end.translation - start.translation).norm() + swing


def _closest_on(pair: _Pair, start: tuple[float, rp.Isometry3], end: tuple[float, rp.Isometry3]) -> Approach:
    def at(fraction: float) -> Approach:
        gap = pair.shapes.gap(start[1].lerp_slerp(end[1], fraction))
        return Approach(gap, start[0] + (end[0] - start[0]) * fraction, pair.target.id)

    low, high = 0.0, 1.0
    for _ in range(_SEARCH_ROUNDS):
        third = (high - low) / 3
        low, high = (low, high - third) if at(low + third) <= at(high - third) else (low + third, high)
    return min(at(low), at(high))
