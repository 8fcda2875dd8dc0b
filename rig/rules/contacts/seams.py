"""Seams and lips in a floor that something slides on."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from rig.analysis.arrays import Rows
from rig.analysis.broad_phase import overlapping_pairs
from rig.analysis.context import LintContext
from rig.analysis.ground import Vertical, fixed_solids, meeting
from rig.analysis.pairs import RESTING_GAP, deeper_than, grown
from rig.geometry.arrays import Floats
from rig.geometry.vectors import length
from rig.model.bodies import Body
from rig.model.components import ACTIONS, BODY, STATE
from rig.model.surfaces import contact_between
from rig.rules.rule import Problem, about_part, rule

#: Two tops are flush up to the first difference in height (m). Above the second, it is an intended step.
_FLUSH, HIGHEST_LIP = 1e-4, 0.03
#: A body is followed this far (m) if nothing says where it stops.
_FARTHEST = 100.0
_FAST = 1000.0  # m/s
_PUSHES = ("force", "impulse", "velocity")
_MOST_SLIDERS = 50


@rule("floor-seam", "warning")
def floor_seam(context: LintContext) -> Iterator[Problem]:
    """A body slides or rolls over a place where two colliders of a level floor meet.

    In most engines it catches on the edge of the next collider, even if their tops are flush, and then
    jumps, slows or stops. rig's reference engine smooths a flush seam, so its run does not show that. A lip
    of up to 3 cm is reported too.

    rig follows the first 50 bodies that start with a sideways velocity or are pushed by an action. It
    reports a seam that such a body would reach in a straight line, before friction or a wall stops it. A
    body with `lockRotation` is usually steered by a program, so all the seams round the collider that it
    stands on count. Characters step over seams.

    Bad:
        one: position: [0, -0.5, 0], collider: {kind: box, halfExtents: [1, 0.5, 1]}
        two: position: [2, -0.5, 0], collider: {kind: box, halfExtents: [1, 0.5, 1]}
        crate: position: [0, 0.4, 0], body: {velocity: [4, 0, 0]},
            collider: {kind: box, halfExtents: [0.4, 0.4, 0.4]}

    Good:
        floor: position: [1, -0.5, 0], collider: {kind: box, halfExtents: [2, 0.5, 1]}
        crate: position: [0, 0.4, 0], body: {velocity: [4, 0, 0]},
            collider: {kind: box, halfExtents: [0.4, 0.4, 0.4]}
    """
    model = context.model
    may_slide = model.having(ACTIONS) or context.stated_fields(BODY) & {"velocity", "lockRotation"}
    if not may_slide or not any(model.gravity) or model.having(STATE):
        return
    if fixed_solids(context.arrays).sum() < 2:
        return
    floors, seen = _Floors(context), set()
    for body, velocity in islice(floors.sliders(), _MOST_SLIDERS):
        for problem in floors.problems(body, velocity):
            if problem.entity not in seen:
                seen.add(problem.entity)
                yield problem


class _Floors:
    """The fixed solids, as upright boxes."""

    def __init__(self, context: LintContext) -> None:
        self._model, self._arrays = context.model, context.arrays
        self._vertical = Vertical(np.array(context.model.gravity))
        self._rows = np.flatnonzero(fixed_solids(self._arrays))
        self._boxes = self._vertical.boxes(self._model.bounds[self._rows])
        self._is_flat = cache(self._has_flat_top)

    def sliders(self) -> Iterator[tuple[Body, Floats]]:
        """Each with its upright velocity."""
        model = self._model
        for body in model.bodies.values():
            if body.type == "dynamic" and (
                body.lock_rotation or body.id in model.actions_on or any(body.velocity)
            ):
                velocity = self._vertical.upright(self._launch(body))
                if body.lock_rotation or velocity[:2].any():
                    yield body, velocity

    def _launch(self, body: Body) -> Floats:
        """Its velocity after its first push. What is pushed for a while, or again, may get fast."""
        pushes = [
            (verb, np.array(action.stated[verb], float) * self._model.unit.metres)
            for action in self._model.actions_on.get(body.id, ())
            for verb in _PUSHES
            if len(action.stated.get(verb, ())) == 3
        ]
        if not pushes:
            return np.array(body.velocity, float)
        verb, push = pushes[0]
        if verb == "force" or len(pushes) > 1:
            level: Floats = push - self._vertical.up * (push @ self._vertical.up)
            return level * _FAST / (np.abs(level).max() or 1)
        return push if verb == "velocity" else np.asarray(push / body.mass + body.velocity)

    def problems(self, body: Body, velocity: Floats) -> Iterator[Problem]:
        """The first seam and the first lip that the body meets."""
        arrays, model, boxes = self._arrays, self._model, self._boxes
        own = [arrays.row_of[id] for id in body.colliders if not model.colliders[id].sensor]
        if (
            not own
            or not arrays.placed[own[0]]
            or np.dot(body.acceleration(model.gravity), model.gravity) <= 0
        ):
            return
        parts = self._vertical.boxes(model.bounds[own])
        foot = own[int(parts[:, 0, 2].argmin())]
        box = np.array([parts[:, 0].min(axis=0), parts[:, 1].max(axis=0)])
        collides = arrays.masks_agree(np.full(len(boxes), foot), self._rows)
        column = box.copy()
        column[:, 2] = -np.inf, box[:, 2].mean()
        under = meeting(column[None], boxes)[1]
        under = under[collides[under] & (boxes[under, 1, 2] <= column[1, 2])]
        if not len(under):
            return
        start = int(under[boxes[under, 1, 2].argmax()])
        height, level = box[1, 2] - box[0, 2], boxes[start, 1, 2]
        way, rise = velocity[:2], max(velocity[2], 0) ** 2 / (2 * length(model.gravity))
        if box[0, 2] + rise - level > height or not self._is_flat(start):
            return  # it is in flight, and where it lands is not known
        tiles = np.flatnonzero(collides & (np.abs(boxes[:, 1, 2] - level) <= min(HIGHEST_LIP, height / 4)))
        if not way.any():
            order = tiles[meeting(grown(boxes[start][None], RESTING_GAP), boxes[tiles])[1]]
        else:
            move = way * self._reach(foot, start, way) / np.linalg.norm(way)
            is_wall = collides & (boxes[:, 1, 2] > column[1, 2]) & (boxes[:, 0, 2] < column[1, 2])
            enters, leaves = self._crossings(box, move, np.flatnonzero(is_wall))
            order = self._along(box, move * enters[(enters > 0) & (enters < leaves)].min(initial=1), tiles)
        yield from self._joins(body, start, order[order != start], bool(way.any()))

    def _reach(self, foot: int, tile: int, velocity: Floats) -> float:
        """How far it goes before friction stops it. A round shape rolls on."""
        own, floor = (self._arrays.colliders[row] for row in (foot, self._rows[tile]))
        rolls = own.shape.kind in ("sphere", "capsule", "cylinder")
        friction = contact_between(own.surface, floor.surface, self._model.host).friction
        braking = 2 * friction * length(self._model.gravity)
        if not braking or (rolls and not self._model.bodies[own.owner].lock_rotation):
            return _FARTHEST
        return min(float(velocity @ velocity) / braking, _FARTHEST)

    def _crossings(self, box: Floats, move: Floats, tiles: Rows) -> tuple[Floats, Floats]:
        """The fractions of a level move at which `box` comes over each tile, and leaves it."""
        spans = grown(self._boxes[tiles], -_FLUSH)
        ends = np.stack([spans[:, 0] - box[1], spans[:, 1] - box[0]])[:, :, :2] / move
        return ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)

    def _along(self, box: Floats, move: Floats, tiles: Rows) -> Rows:
        """The tiles that `box` comes over as it makes a level move, in that order, up to the first pit."""
        enters, leaves = self._crossings(box, move, tiles)
        crossed = np.flatnonzero((enters < leaves) & (enters < 1) & (leaves > 0))
        crossed = crossed[np.argsort(enters[crossed], kind="stable")]
        is_bridged = enters[crossed[1:]] <= np.maximum.accumulate(leaves[crossed])[:-1]
        return tiles[crossed[: 1 + np.logical_and.accumulate(is_bridged).sum()]]

    def _joins(self, body: Body, start: int, order: Rows, is_moving: bool) -> Iterator[Problem]:
        tiles = np.concatenate([[start], order])
        boxes, rows, every = self._boxes[tiles], self._rows[tiles], np.ones(len(tiles), np.bool_)
        pairs = np.sort(overlapping_pairs(boxes, every, every, RESTING_GAP), axis=0)
        a, b = pairs[:, np.lexsort(pairs)]
        rises = boxes[b, 1, 2] - boxes[a, 1, 2]
        # What lies on or in a floor is a mat or a copy, and a step down catches nothing.
        is_within = ((boxes[b, 0] >= boxes[a, 0] - _FLUSH) & (boxes[b, 1] <= boxes[a, 1] + _FLUSH))[:, :2]
        shared = np.minimum(boxes[a, 1], boxes[b, 1]) - np.maximum(boxes[a, 0], boxes[b, 0])
        has_edge = shared[:, :2].max(axis=1) > RESTING_GAP
        counts = has_edge & ~is_within.all(axis=1) & ((rises >= -_FLUSH) | (not is_moving))
        touching = deeper_than(self._arrays, rows[a], rows[b], np.full(len(a), -2 * RESTING_GAP))
        found = {}
        for pair in touching[counts[touching]].tolist():
            variant = "seam" if abs(rises[pair]) <= _FLUSH else "lip"
            if variant not in found and self._is_flat(tiles[a[pair]]) and self._is_flat(tiles[b[pair]]):
                found[variant] = rows[a[pair]], rows[b[pair]], abs(rises[pair])
        for variant, (row, next_row, rise) in found.items():
            one, other = self._arrays.colliders[row], self._arrays.colliders[next_row]
            what = f"a lip of {self._model.unit.length_text(rise)}" if variant == "lip" else "the seam"
            message = f'"{body.id}" can catch on {what} where "{one.id}" meets "{other.id}"'
            hint = (
                "make the floor one collider: most engines trip on a seam that the reference engine smooths"
            )
            if variant == "lip":
                hint = "make the floor one collider, which has neither a lip nor a seam"
            yield about_part(other, "", message, hint, related=(one.id, body.id), variant=variant)

    def _has_flat_top(self, tile: int) -> bool:
        points = self._vertical.surface(self._arrays.colliders[self._rows[tile]]).used_vertices
        top = points[points[:, 2] >= points[:, 2].max() - 10 * _FLUSH]
        return bool((np.ptp(top, axis=0) >= 0.8 * np.ptp(points, axis=0))[:2].all())
