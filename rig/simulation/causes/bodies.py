"""Why a loose body went wrong. A thing is to blame if the check would have passed with only that changed."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

from rig.geometry.bounds import bounding_radius, reach_along
from rig.geometry.shapes import Convex
from rig.geometry.vectors import dot, length, reject, scaled, sub
from rig.model.colliders import Collider
from rig.model.units import UNITS
from rig.rules.contacts.seams import HIGHEST_LIP
from rig.simulation.causes.case import CheckCase, at_time
from rig.simulation.causes.evidence import SeenContact
from rig.simulation.causes.friction import friction_remedy, friction_text
from rig.simulation.causes.needs import Need, Path
from rig.simulation.causes.paths import (
    Laws,
    Phase,
    among_solids,
    are_parallel,
    is_supported,
    last_kick,
    phase_from,
    phases,
    predicted,
)
from rig.simulation.rest import REST_SPEED
from rig.simulation.results import Cause
from rig.text import number_text

#: The values that a remedy may name.
_FRICTIONS = (0, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.12, *(n / 20 for n in range(3, 21)), 1.2, 1.5)
_DRAGS = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 0.9999)
_EARTH = 9.81
#: Bodies of this size (m), or of this, were most likely written in another unit.
_HUGE, _TINY = 15.0, 0.005
#: A tile is flush with the floor before it within this height (m).
_FLUSH = 0.001
#: Only so many phases and meetings are tried, from each end of the run.
_MOST_TRIED = 3

_SEARCH_ROUNDS = 12

Item = TypeVar("Item")


class Change(NamedTuple):
    value: float
    is_sure: bool  # whether values around it would do too, so that the point's small errors do not matter

    def verb(self, now: float) -> str:
        return "raise" if self.value > now else "lower"

    def remedy(self, field: str, id: str, now: float) -> str:
        if self.is_sure:
            return f'set {field} of "{id}" to {number_text(self.value)}'
        return f'{self.verb(now)} {field} of "{id}"'


def loose_body(case: CheckCase, need: Need) -> Cause | None:
    """What it ran into comes first, then the laws that it moved by, and last the ground under it."""
    if case.mechanism.joints:
        return None
    found = phases(case)
    if case.body.type == "character":
        return _unit(case, need, found[0]) if found else None
    supports = {each.support.other.owner for each in found if each.support}
    meetings = _ends(list(_meetings(case)))
    for number, other in meetings:
        if other.owner not in supports and (cause := _solid(case, need, number, other)):
            return cause
    for suspect in (_edge, _unit, _friction, _rolling, _drag):
        for phase in _ends(found):
            if cause := suspect(case, need, phase):
                return cause
    causes = (_solid(case, need, number, other) for number, other in meetings if other.owner in supports)
    return next(filter(None, causes), None)


def _ends(items: list[Item]) -> list[Item]:
    return items[:_MOST_TRIED] + items[_MOST_TRIED:][-_MOST_TRIED:]


def _meetings(case: CheckCase) -> Iterator[tuple[int, Collider]]:
    """Each solid, with the snapshot in which the body had first met it."""
    first = last_kick(case) + 1
    seen = {touch.other.owner for touch in case.snapshots[first - 1].touches}
    for number, snapshot in enumerate(case.snapshots[first:], first):
        struck = [other for _, other in snapshot.strikes(case.stage)]
        for other in (*struck, *(touch.other for touch in snapshot.touches)):
            if other.owner not in seen:
                seen.add(other.owner)
                yield number, other


def _solid(case: CheckCase, need: Need, number: int, other: Collider) -> Cause | None:
    phase, snapshot = phase_from(case, number - 1), case.snapshots[number]
    if phase is None or (phase.support and phase.support.other.owner == other.owner):
        return None
    touches = (touch for each in case.snapshots[number:] for touch in each.touches)
    normal = next((touch.normal for touch in touches if touch.other.owner == other.owner), None)
    rise = _rise(other, phase.support) if phase.support else math.inf
    is_floor = normal and dot(normal, case.up) > 0.7 and not _is_tripped(case, number, rise)
    if normal and is_floor and dot(need.way(case.path[-1]), normal) > -0.7:
        return None  # a floor is only in the way of what must go down
    if not _would_pass(case, need, phase, phase.laws, other.owner):
        return None
    when, before = at_time(snapshot.time), case.path[number - 1]
    if length(before.velocity) < REST_SPEED and length(case.path[number].velocity) > REST_SPEED:
        return Cause(other.id, f'{when} {case.name} was struck by "{other.id}"', None, snapshot.time)
    if phase.support and abs(rise) < _FLUSH:
        message = f'{when} {case.name} caught on the seam between "{phase.support.other.id}" and "{other.id}"'
        return Cause(other.id, message, "make that floor one box or one hull", snapshot.time)
    if phase.support and 0 < rise < HIGHEST_LIP:
        height, floor = case.stage.model.unit.length_text(round(rise, 4)), phase.support.other.id
        message = f'{when} {case.name} caught on the edge of "{other.id}", which is {height} above "{floor}"'
        return Cause(other.id, message, "make the two level, as one box or one hull", snapshot.time)
    message = f'{when} {case.name} ran into "{other.id}"'
    hint = f'move "{other.id}" out of its way'
    if isinstance(other.shape, Convex) and other.stated.get("kind") == "mesh":
        message += ", which collides as the convex hull of its mesh"
        hint = f"a hull fills every hole and hollow: build it from several convex shapes, or {hint}"
    return Cause(other.id, message, hint, snapshot.time)


def _rise(other: Collider, floor: SeenContact) -> float:
    """How far its top is above that of a static floor."""
    top, level = (reach_along(each.shape, each.pose, floor.normal) for each in (other, floor.other))
    return top - level if floor.other_pose is None else math.inf


def _is_tripped(case: CheckCase, number: int, rise: float) -> bool:
    """Whether it met the next tile of its floor with a blow."""
    return -_FLUSH < rise < HIGHEST_LIP and any(case.snapshots[number].strikes(case.stage))


def _would_pass(case: CheckCase, need: Need, phase: Phase, laws: Laws, *passed: str) -> bool:
    free = predicted(case, phase, laws, need.end)
    if need.is_place and min(map(need.shortfall, free)) > _stride(free):
        return False  # which spares the casts
    path = among_solids(case, phase, free, passed)
    if need.score(path) > 0 or (path is not free and not _may_end_on_solid(case, need, phase, laws)):
        return False
    met = (point for point in path if need.shortfall(point) <= 0)
    return is_supported(case, phase, next(met) if need.timing == "by" else path[-1])


def _stride(path: Path) -> float:
    return max(math.dist(a.centre, b.centre) for a, b in pairwise(path))


def _may_end_on_solid(case: CheckCase, need: Need, phase: Phase, laws: Laws) -> bool:
    """A path stops dead at a solid, where a body would bounce or slide on. That must not decide."""
    if not need.is_place:
        return laws.gravity != case.gravity  # it would have landed far sooner
    is_about_height = abs(dot(need.way(case.path[-1]), case.up)) > 0.7
    return bool(phase.support) or need.timing == "by" or is_about_height


def _was_on_course(case: CheckCase, need: Need, phase: Phase) -> bool:
    """Whether the laws of a phase would have let it pass from earlier on that plane, before it tripped."""
    if phase.support is None:
        return False
    starts = (phase_from(case, number) for number in _ends(list(range(last_kick(case), phase.first))))
    return any(
        need.score(predicted(case, start, phase.laws, need.end)) <= 0
        for start in starts
        if start and start.support and are_parallel(start.support, phase.support)
    )


def _better(case: CheckCase, need: Need, phase: Phase, law: str, values: Sequence[float]) -> Change | None:
    """A value of one of the laws with which the check would pass."""

    def laws(value: float) -> Laws:
        return Laws._make((phase.laws._asdict() | {law: value}).values())

    @cache
    def score(value: float) -> float:
        return need.score(predicted(case, phase, laws(value), need.end))

    now = getattr(phase.laws, law)
    if score(now) <= 0 or _was_on_course(case, need, phase):
        return None  # something that the point knows nothing of made it fail
    if (
        need.timing is None
        and need.is_place
        and need.score(predicted(case, phase, phase.laws, 4 * need.end)) <= 0
    ):
        return None  # the run only ended too soon
    sides = [v for v in reversed(values) if v < now], [v for v in values if v > now]
    helpful = [side for side in sides if side and score(side[0]) <= score(now) != score(side[-1])]
    for side in helpful:
        # The first value that will do may only just do.
        passing = list(islice((v for v in side if _would_pass(case, need, phase, laws(v))), 3))
        if passing:
            return Change(passing[:2][-1], len(passing) == 3 or passing[-1] == side[-1])
    if not helpful or not need.is_place or need.timing == "by":
        return None
    # The body must stop within a narrow range, which lies between two of the values.
    best = min(range(len(values)), key=lambda number: score(values[number]))
    low, high = values[max(best - 1, 0)], values[min(best + 1, len(values) - 1)]
    for _ in range(_SEARCH_ROUNDS):
        third = (high - low) / 3
        low, high = (low, high - third) if score(low + third) <= score(high - third) else (low + third, high)
    is_other = abs(low - now) > 0.1 * now
    return Change(low, False) if is_other and _would_pass(case, need, phase, laws(low)) else None


def _friction(case: CheckCase, need: Need, phase: Phase) -> Cause | None:
    touch, host = phase.support, case.stage.model.host
    if touch is None or phase.radius or not (change := _better(case, need, phase, "friction", _FRICTIONS)):
        return None
    first, last = case.path[phase.first], case.path[phase.last]
    if change.value > touch.friction:
        what = f'{case.name} slid on "{touch.other.id}" with a friction of only'
    elif math.dist(first.centre, last.centre) < REST_SPEED * (last.time - first.time):
        what = f'{case.name} was held on "{touch.other.id}" by a friction of'
    else:
        what = f'{case.name} was slowed on "{touch.other.id}" by a friction of'
    hint = f"{change.verb(touch.friction)} that friction"
    if change.is_sure:
        hint = friction_remedy(touch, host, change.value)
    end = predicted(case, phase, phase.laws._replace(friction=change.value), need.end)[-1]
    under = case.stage.collision.cast_ray(end.centre, scaled(touch.normal, -1.0), case.is_stopped_by)
    crossed = {
        each.other.id for snapshot in case.snapshots[phase.first : phase.last] for each in snapshot.touches
    }
    if len(crossed | {touch.other.id, under.collider if under else touch.other.id}) > 1:
        hint += ", and likewise for the other ground that it crosses"
    return Cause(touch.other.id, f"{what} {friction_text(touch, host)}", hint, first.time)


def _rolling(case: CheckCase, need: Need, phase: Phase) -> Cause | None:
    """On level ground, and where it was not a matter of aim."""
    body, touch, start = case.body, phase.support, case.path[phase.first]
    if touch is None or not phase.radius or length(reject(touch.normal, case.up)) > 0.01:
        return None
    if (need.timing == "never" and need.is_place) or any(case.snapshots[phase.last].load):
        return None
    if not (change := _better(case, need, phase, "angular_drag", _DRAGS)):
        return None
    what = "rolled too slowly:"
    if change.value > body.angular_drag:
        what = f'rolled on over "{touch.other.id}": friction cannot slow what rolls, and'
    message = f"{case.name} {what} its angularDrag is {number_text(body.angular_drag)}"
    return Cause(body.id, message, change.remedy("angularDrag", body.id, body.angular_drag), start.time)


def _drag(case: CheckCase, need: Need, phase: Phase) -> Cause | None:
    body, start = case.body, case.path[phase.first]
    lower = [each for each in _DRAGS if each < body.drag]
    if not lower or not (change := _better(case, need, phase, "drag", lower)):
        return None
    message = f"{case.name} lost its speed: its drag is {number_text(body.drag)}"
    return Cause(body.id, message, change.remedy("drag", body.id, body.drag), start.time)


def _edge(case: CheckCase, need: Need, phase: Phase) -> Cause | None:
    """It left its plane and is falling, and would have passed had the plane gone on."""
    touch, after = phase.support, case.snapshots[phase.last + 1 :]
    if touch is None or touch.other_pose or dot(touch.normal, case.up) < 0.7 or not after:
        return None
    path = predicted(case, phase, phase.laws, need.end)
    has_dropped = dot(sub(case.path[-1].centre, case.path[phase.last].centre), touch.normal) < 0
    met = {other.owner for each in after[:2] for _, other in each.strikes(case.stage)} - {touch.other.owner}
    if met or not has_dropped or need.score(path) > 0:
        return None
    last = case.snapshots[phase.last]
    soon = next((point for point in path if point.time >= last.time + 0.5), path[-1])
    if is_supported(case, phase, soon):
        return None
    ground = last.touches[0].other.id if last.touches else touch.other.id
    return case.over_edge(ground, last.time)


def _unit(case: CheckCase, need: Need, phase: Phase) -> Cause | None:
    """Gravity is the one length that does not shrink or grow with the unit, so that is where it shows."""
    unit, fall = case.stage.model.unit, length(case.stage.engine.gravity)
    size = 2 * max((bounding_radius(each.shape) for each in case.solids), default=1.0)
    if not fall or case.body.gravity is not None:
        return None
    if unit.metres != 1 and math.isclose(fall, _EARTH * unit.metres, rel_tol=0.03):
        factor, wanted = 1 / unit.metres, number_text(fall / unit.metres**2)
        message = f"gravity is {unit.speed_text(fall)}², but the scene is in {unit.name}"
        hint = f"write gravity in {unit.name}/s² too: {wanted}"
    elif math.isclose(fall, _EARTH, rel_tol=0.03) and not _TINY <= size <= _HUGE:
        metric = (each for each in UNITS if each.name in ("m", "cm", "mm"))
        likely = min(metric, key=lambda each: abs(math.log(size / unit.metres * each.metres)))
        factor = unit.metres / likely.metres
        pace = "slowly" if factor > 1 else "fast"
        message = f"{case.name} is {unit.length_text(size)} across, and falls too {pace} for its size"
        hint = f'if the scene is in {likely.name}, write "document": {{"defaultUnit": "{likely.name}"}}'
    else:
        return None
    laws = phase.laws._replace(gravity=scaled(case.gravity, factor))
    if _would_pass(case, need, phase, phase.laws) or not _would_pass(case, need, phase, laws):
        return None
    return Cause(case.body.id, message, hint)
