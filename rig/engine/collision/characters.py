"""Moves a character's capsule among solids: slides, steps and landings.

The solver's own controller stalls on kinematic platforms and climbs more than its step height, so this one
is made of plain shape casts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.conversions import as_argument, guarded, to_shape
from rig.engine.collision.surroundings import Surroundings
from rig.engine.collision.world import Accept, CollisionWorld
from rig.geometry.shapes import Box, Capsule, Sphere
from rig.geometry.vectors import (
    Y_AXIS,
    ZERO,
    Vec3,
    add,
    axes_of,
    cross,
    dot,
    length,
    normalized,
    reject,
    rotation_between,
    scaled,
    sub,
)
from rig.model.characters import Character

#: The gap kept from every surface: at most this (m), and at most this fraction of the radius.
_SKIN, _SKIN_FRACTION = 0.004, 0.02
_MOST_SLIDES = 4
#: A character stands a little clear of what it rests on or leans against (m).
_REACH = 0.03
#: A character that cannot get out of a solid by this fraction of its radius is squeezed.
_SQUEEZE_FRACTION = 0.1
#: On the edge of a step, the contact's normal must point at least this much upwards.
_LEAST_FOOTING = 0.2
#: Casts give normals to about this many radians.
_ANGLE_NOISE = 2e-3


class CharacterHit(NamedTuple):
    collider: str
    body: str  # the collider's owner
    point: Vec3
    normal: Vec3  # out of the surface


class CharacterMove(NamedTuple):
    position: Vec3
    hits: list[CharacterHit]


class _Cast(NamedTuple):
    """The result of a cast. It also answers a shorter one from the same place, while the solids stay put."""

    position: Vec3
    distance: float
    queries: rp.QueryPipeline
    found: tuple[float, CharacterHit] | None


class _Top:
    """The highest face of a box that a character stands on."""

    def __init__(self, floor: LiveCollider, box: Box, up: Vec3, character: LiveBody) -> None:
        self.floor, self.seen_at = floor, floor.raw.position
        self.other_solids = rp.QueryFilter(
            rp.QueryFilterFlags.EXCLUDE_SENSORS,
            exclude_collider=floor.handle,
            exclude_rigid_body=character.handle,
        )
        self._centre, rotation = floor.pose
        axes = zip(axes_of(rotation), box.half_extents, strict=True)
        self._first, self._second, (normal, self._depth) = sorted(
            axes, key=lambda each: abs(dot(each[0], up))
        )
        self._up, self._is_level = up, length(reject(normal, up)) < 1e-6  # as nearly as 32-bit numbers tell

    def height_and_room(self, point: Vec3) -> tuple[float, float]:
        """How far a point is above it, and inside its nearest edge. There is no room unless it is level."""
        offset, (x, half_x), (z, half_z) = sub(point, self._centre), self._first, self._second
        room = min(half_x - abs(dot(offset, x)), half_z - abs(dot(offset, z))) if self._is_level else 0.0
        return dot(offset, self._up) - self._depth, room


class CharacterController:
    """Positions are those of the capsule's centre. Nothing here changes the world."""

    def __init__(
        self,
        world: CollisionWorld,
        character: Character,
        blocks: Accept,
        is_jointed: Callable[[str], bool],
    ) -> None:
        self._character = character
        self._world, self._bodies, self._blocks = world, world.bodies, blocks
        self._is_jointed = is_jointed
        self._up = character.up
        self._down = scaled(character.up, -1.0)
        self._shape = to_shape(character.capsule)
        self._upright = rotation_between(Y_AXIS, character.up)
        self._surroundings = Surroundings(world, character.capsule, self._upright, blocks)
        self._passed: set[str] = set()  # the bodies and colliders that casts go through for now
        self._latest: dict[tuple[Vec3, float | None], _Cast] = {}  # upright ones, by direction and margin
        self._top: _Top | None = None
        #: The two colliders that left it no room at the latest `escape`.
        self.squeeze: tuple[str, str] | None = None
        self.skin = min(_SKIN, _SKIN_FRACTION * character.capsule.radius)

    def refresh(self) -> None:
        """To be called when solids may have moved, come or gone."""
        self._surroundings.expire()

    def is_floor(self, normal: Vec3) -> bool:
        limit = min(self._character.slope_limit + _ANGLE_NOISE, math.radians(89))
        return dot(normal, self._up) >= math.cos(limit)

    def is_clear(self, position: Vec3) -> bool:
        return self._cast(position, self._up, 0.0, margin=0.0) is None

    def is_in_the_open(self, position: Vec3, distance: float, ground: str) -> bool:
        """Whether it stands on the level top of a static box, with no edge or other solid within `distance`.

        A walk there needs no casts.
        """
        reach = distance + self.skin + self.skin / _LEAST_FOOTING
        top = self._top_under(position, reach, ground)
        if top is None or not self._blocks(top.floor.model):
            return False
        bounds = self._surroundings.bounds(position, reach)
        if not self._world.queries().test_aabb(bounds, top.other_solids):
            return True
        near = self._surroundings.solids(bounds)
        return all(each is top.floor or self._is_out_of_reach(each, position, reach) for each in near)

    def _is_out_of_reach(self, other: LiveCollider, position: Vec3, reach: float) -> bool:
        """Seen from above, the bounds of two round shapes meet well before the shapes do."""
        shape = other.model.shape
        if not isinstance(shape, Sphere | Capsule):
            return False
        centre, axis = _centre_and_axis(other)
        lean = shape.half_segment * length(reject(axis, self._up)) if isinstance(shape, Capsule) else 0.0
        apart = length(reject(sub(centre, position), self._up))
        return apart > self._character.capsule.radius + reach + shape.radius + lean

    def stays_on_top(self, position: Vec3, ground: CharacterHit) -> bool:
        """Whether `ground` is the level top of a static box, and nothing else near it could bear it.

        `settle` would then change nothing.
        """
        top = self._top_under(position, self.skin, ground.collider)
        if top is None or abs(self._height_over_foot(ground.point, position)) > 2 * self.skin:
            return False
        with guarded():
            near = self._surroundings.solids_near(position, self.skin + self.skin / _LEAST_FOOTING)
        return [each for each in near if not self._is_tall_character(each, position)] == [top.floor]

    def _is_tall_character(self, other: LiveCollider, position: Vec3) -> bool:
        """One whose straight side reaches above this one's round foot, which so cannot rest on it."""
        shape = other.model.shape
        if other.body.model.type != "character" or not isinstance(shape, Capsule):
            return False
        rise = dot(sub(other.raw.translation.to_tuple(), position), self._up)
        return rise + shape.half_segment >= -self._character.capsule.half_segment

    def _top_under(self, position: Vec3, room: float, ground: str) -> _Top | None:
        """That of `ground`, if the capsule is a skin above it and has this much room to its edges."""
        floor, top = self._world.live_colliders.get(ground), self._top
        if not (floor and isinstance(box := floor.model.shape, Box) and floor.body.model.type == "static"):
            return None
        if not (top and top.floor is floor and top.seen_at.bitwise_equal(floor.raw.position)):
            top = self._top = _Top(floor, box, self._up, self._world.live_bodies[self._character.id])
        height, to_edge = top.height_and_room(position)
        gap = height - self._character.capsule.height / 2
        return top if abs(gap - self.skin) <= self.skin / 8 and to_edge >= room else None

    def escape(self, position: Vec3) -> Vec3:
        """`position`, moved out of whatever has come too close. A loose body can only lift it."""
        self.squeeze = None
        for _ in range(_MOST_SLIDES):
            found = self._cast(position, self._up, 0.0, margin=self.skin / 2)
            if found is None:
                break
            hit = found[1]
            is_loose = self._bodies[hit.body].type == "dynamic" and not self._is_jointed(hit.body)
            if is_loose and not self.is_floor(hit.normal):
                self._passed.add(hit.body)
                continue
            gap = dot(sub(position, hit.point), hit.normal) - self._extent_along(hit.normal)
            self.squeeze = self.squeeze or self._squeeze(position, hit, -gap)
            position = add(position, scaled(hit.normal, max(self.skin - gap, 0.0)))
        self._passed.clear()
        return position

    def _squeeze(self, position: Vec3, hit: CharacterHit, depth: float) -> tuple[str, str] | None:
        """What it is `depth` inside of, and what bars the way out. A dynamic body would give way."""
        allowed = _SQUEEZE_FRACTION * self._character.capsule.radius
        if depth <= allowed or self._bodies[hit.body].type == "dynamic":
            return None
        # The push is longer than the depth, because a slope lets it out by a longer way.
        self._passed.add(hit.collider)
        end, hits = self.slide(position, scaled(hit.normal, _MOST_SLIDES * depth))
        self._passed.remove(hit.collider)
        if dot(sub(end, position), hit.normal) >= depth - allowed or not hits:
            return None
        if any(self._bodies[each.body].type == "dynamic" for each in hits):
            return None
        return hit.collider, min(hits, key=lambda each: dot(each.normal, hit.normal)).collider

    def slide(self, position: Vec3, motion: Vec3, *, lands: bool = False) -> CharacterMove:
        """Moves freely, sliding along what it meets. With `lands`, a floor ends the move."""
        hits: list[CharacterHit] = []
        while len(hits) < _MOST_SLIDES:
            position, motion, hit = self._advance(position, motion)
            if hit is None:
                break
            hits.append(hit)
            if lands and self.is_floor(hit.normal):
                break
            motion = along_surfaces(motion, [each.normal for each in hits])
        return CharacterMove(position, hits)

    def ride(self, position: Vec3, motion: Vec3, platform: str) -> Vec3:
        """Slides with a platform, which has not made its own move yet and so is not in the way."""
        self._passed.add(platform)
        position = self.slide(position, motion).position
        self._passed.clear()
        return position

    def stride(self, position: Vec3, motion: Vec3, ground: CharacterHit | None = None) -> CharacterMove:
        """Moves level, and up floors at the same level speed.

        Anything steeper acts as an upright wall, and so does a kerb that is too high a step from `ground`.
        """
        hits: list[CharacterHit] = []
        walls: list[Vec3] = []
        for tries in range(_MOST_SLIDES):
            before = position
            position, motion, hit = self._advance(position, motion)
            if hit is None:
                break
            motion = reject(motion, self._up)
            if self.is_floor(hit.normal) and not (ground and self._is_kerb(hit, ground, position)):
                rise = -dot(motion, hit.normal) / dot(self._up, hit.normal)
                if position == before and tries:  # it grazes a round floor, and the cast takes that for a hit
                    rise += min(length(motion), self.skin)
                motion = add(motion, scaled(self._up, rise))
            else:
                hits.append(hit)
                walls.append(normalized(reject(hit.normal, self._up)))
                motion = along_surfaces(motion, walls)
        return CharacterMove(position, hits)

    def settle(self, position: Vec3, depth: float) -> tuple[Vec3, CharacterHit] | None:
        """Where it stands on ground at most `depth` below, if there is any."""
        reach, colliders = depth + self.skin / _LEAST_FOOTING, self._world.live_colliders
        # Two characters move at once, so one may have come a little into the other's side.
        while (found := self._cast(position, self._down, reach)) and self._is_tall_character(
            colliders[found[1].collider], position
        ):
            self._passed.add(found[1].collider)
        self._passed.clear()
        if found is None or not self._supports(*found, position):
            return None
        distance, hit = found
        drop = distance - self.skin / max(dot(hit.normal, self._up), _LEAST_FOOTING)
        return (add(position, scaled(self._up, -drop)), hit) if drop <= depth else None

    def may_be_step(self, hit: CharacterHit, ground: CharacterHit) -> bool:
        return dot(sub(hit.point, ground.point), self._up) <= self._character.step_height + 2 * self.skin

    def climb(
        self, position: Vec3, motion: Vec3, ground: CharacterHit, wall: CharacterHit
    ) -> tuple[Vec3, CharacterHit] | None:
        """Where a level `motion` ends on top of `wall`, if that is a step low enough above `ground`."""
        highest = self._character.step_height + self.skin / 4
        lift = highest + max(self._height_over_foot(ground.point, position), 0.0) + self.skin
        raised = self._advance(position, scaled(self._up, lift))[0]
        depth = dot(sub(raised, position), self._up) + self.skin
        # A short stride may not reach far enough over the edge to find a footing.
        for over in (motion, add(motion, scaled(normalized(reject(wall.normal, self._up)), -4 * self.skin))):
            landing = self.settle(self.stride(raised, over).position, depth)
            if landing and self._is_footing(*landing, position, wall):
                return landing if dot(sub(landing[1].point, ground.point), self._up) <= highest else None
        return None

    def _is_kerb(self, hit: CharacterHit, ground: CharacterHit, position: Vec3) -> bool:
        """The round foot meets a low edge at a gentle angle, so only the face below tells it from a slope."""
        highest = max(self._character.step_height, 2 * self.skin) + self.skin / 4
        if dot(sub(hit.point, ground.point), self._up) <= highest:
            return False
        outwards = normalized(reject(hit.normal, self._up))
        below = add(hit.point, scaled(sub(outwards, self._up), self.skin))
        face = self._face_at(position, below, scaled(outwards, -1.0), 2 * self.skin)
        return face is not None and face != ZERO and not self._is_level(face)

    def _is_footing(self, landed: Vec3, hit: CharacterHit, start: Vec3, wall: CharacterHit) -> bool:
        """Whether a climb ended firmly on the step, and not back on the floor before it."""
        is_back_down = dot(sub(wall.point, hit.point), self._up) > self.skin
        has_risen = dot(sub(landed, start), self._up) > self.skin
        return dot(hit.normal, self._up) >= _LEAST_FOOTING and (has_risen or not is_back_down)

    def _supports(self, distance: float, hit: CharacterHit, start: Vec3) -> bool:
        """A floor does. So does the edge of a step, although the round foot meets it at a steep angle."""
        if self.is_floor(hit.normal):
            return True
        height = self._height_over_foot(hit.point, start) + distance
        if height > self._character.step_height + self.skin:
            return False
        inwards = scaled(normalized(reject(hit.normal, self._up)), -self.skin)
        above = add(add(hit.point, inwards), scaled(self._up, 4 * self.skin))
        top = self._face_at(start, above, self._down, 8 * self.skin, distance)
        return top is not None and self._is_level(top)

    def _is_level(self, normal: Vec3) -> bool:
        """A ray's normal on a mesh may point either way."""
        return self.is_floor(normal) or self.is_floor(scaled(normal, -1.0))

    def _face_at(
        self, near: Vec3, origin: Vec3, direction: Vec3, reach: float, slack: float = 0.0
    ) -> Vec3 | None:
        """The normal that a short ray finds, within `slack` of the capsule at `near`."""
        with guarded():
            queries = self._surroundings.queries(near, slack)
            hit = queries.cast_ray_and_get_normal(rp.Ray(origin, direction), reach, True)
        return hit[1].normal.to_tuple() if hit else None

    def _height_over_foot(self, point: Vec3, position: Vec3) -> float:
        return dot(sub(point, position), self._up) + self._character.capsule.height / 2

    def _extent_along(self, direction: Vec3) -> float:
        capsule = self._character.capsule
        return capsule.radius + capsule.half_segment * abs(dot(direction, self._up))

    def _advance(self, position: Vec3, motion: Vec3) -> tuple[Vec3, Vec3, CharacterHit | None]:
        """Goes straight until a skin short of the first solid. Returns the place, the rest, and the solid."""
        distance, direction = length(motion), normalized(motion)
        if distance < self.skin * 1e-4:
            return position, ZERO, None
        found = self._cast(position, direction, distance + self.skin / _LEAST_FOOTING)
        if found is not None:
            head_on = max(-dot(direction, found[1].normal), 1e-3)
            free = max(found[0] - self.skin / head_on, 0.0)
            if free < distance:
                return add(position, scaled(direction, free)), scaled(direction, distance - free), found[1]
        return add(position, motion), ZERO, None

    def _not_passed(self) -> rp.QueryFilter:
        """Never kept: the garbage collector cannot see a cycle through the solver's objects."""

        def counts(handle: rp.ColliderHandle, _: rp.Collider) -> bool:
            collider = self._surroundings.original_of(handle)
            return self._passed.isdisjoint((collider.id, collider.body.id))

        return rp.QueryFilter(predicate=counts)

    def _cast(
        self, position: Vec3, direction: Vec3, distance: float, margin: float | None = None
    ) -> tuple[float, CharacterHit] | None:
        """With a `margin`, whatever is that close at the start counts, whichever way the cast goes."""
        with guarded():
            queries = self._surroundings.queries(position, distance)
            if self._passed or direction not in (self._up, self._down):
                return self._first_hit(queries, position, direction, distance, margin)
            cast = self._latest.get((direction, margin))
            if not (
                cast and cast.position == position and cast.queries is queries and distance <= cast.distance
            ):
                found = self._first_hit(queries, position, direction, distance, margin)
                cast = self._latest[direction, margin] = _Cast(position, distance, queries, found)
        return cast.found if cast.found and cast.found[0] <= distance + 1e-9 else None

    def _first_hit(
        self,
        queries: rp.QueryPipeline,
        position: Vec3,
        direction: Vec3,
        distance: float,
        margin: float | None,
    ) -> tuple[float, CharacterHit] | None:
        options = rp.ShapeCastOptions(distance + 1e-9, margin or 0.0, margin is not None)
        pose = as_argument(position, self._upright)
        wanted = self._not_passed() if self._passed else None
        found = queries.cast_shape(pose, direction, self._shape, options, wanted)
        if found is None:
            return None
        handle, hit = found
        collider = self._surroundings.original_of(handle)
        point, normal = hit.witness1.to_tuple(), normalized(hit.normal1.to_tuple())
        if isinstance(shape := collider.model.shape, Sphere | Capsule):
            # Between two round shapes the normal can be exact, so that a square meeting stays square.
            own = add(position, scaled(direction, hit.time_of_impact))
            theirs = shape, *_centre_and_axis(collider)
            ours = _on_axis(self._character.capsule, own, self._up, _on_axis(*theirs, point))
            apart = sub(ours, _on_axis(*theirs, ours))
            normal = normalized(apart) if length(apart) > shape.radius else normal
        return hit.time_of_impact, CharacterHit(collider.id, collider.body.id, point, normal)


def _centre_and_axis(collider: LiveCollider) -> tuple[Vec3, Vec3]:
    pose = collider.raw.position
    return pose.translation.to_tuple(), pose.transform_vector(Y_AXIS).to_tuple()


def _on_axis(shape: Sphere | Capsule, centre: Vec3, axis: Vec3, point: Vec3) -> Vec3:
    half = shape.half_segment if isinstance(shape, Capsule) else 0.0
    return add(centre, scaled(axis, min(max(dot(sub(point, centre), axis), -half), half)))


def near_character(world: CollisionWorld, id: str, accept: Accept) -> Iterator[tuple[str, str]]:
    """Each collider of a character, with each accepted one that it rests on or leans against."""
    for part in world.colliders_of(id):
        shape = part.shape
        if isinstance(shape, Capsule):
            shape = replace(shape, radius=shape.radius + _REACH, height=shape.height + 2 * _REACH)
        elif isinstance(shape, Sphere):
            shape = Sphere(shape.radius + _REACH)
        for other in world.overlapping(shape, world.collider_pose(part.id), accept):
            yield part.id, other


def is_head_on(motion: Vec3, direction: Vec3) -> bool:
    """Within the noise of a cast, which would otherwise grow into a swerve round anything round."""
    return length(reject(motion, direction)) < 4 * _ANGLE_NOISE * dot(motion, direction)


def along_surfaces(motion: Vec3, normals: list[Vec3]) -> Vec3:
    """What is left of `motion` against the last surface, and along its crease with an earlier one."""
    last = normals[-1]
    if is_head_on(motion, scaled(last, -1.0)):
        return ZERO
    slid = reject(motion, last) if dot(motion, last) < 0 else motion
    for earlier in normals[:-1]:
        crease = cross(last, earlier)
        if dot(slid, earlier) < 0 and length(crease) > 10 * _ANGLE_NOISE:
            return scaled(crease, dot(slid, crease) / dot(crease, crease))
    return slid
