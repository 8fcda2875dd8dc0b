"""`sinking`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rig.findings import Finding, Rule
from rig.simulation.monitors import _late
from rig.simulation.monitors.survey import CROWD, Survey, about_body
from rig.text import number_text

if TYPE_CHECKING:
    from rig.engine.rapier.bodies import LiveBody
    from rig.engine.rapier.colliders import LiveCollider
    from rig.simulation.stage import Stage

SINKING = Rule(
    "sinking",
    "warning",
    """A body stayed inside another shape for half a second, by over a tenth of the smaller one's half size.

    A far heavier body presses on it, a kinematic body squeezes it, or it does not fit where it is. Bring the
    masses closer, give it room, or take a shorter step.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        roof: position: [0, 1.7, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.35, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        roof: position: [0, 2.1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """,
    during_run=True,
)


_SHARE, _SECONDS = 0.1, 0.5
#: The solver leaves any contact about this deep (m).
_LEAST_DEPTH = 0.0007
#: How many bodies of a crowd have their turn in one sample.
_TURNS = 20
#: And how many of its oddly light ones, and of those that its oddly heavy ones touch.
_ODD_TURNS = 6
#: A body this many times as heavy as another can crush it.
HEAVY = 10

Pair = tuple["LiveCollider", "LiveCollider"]


class Sinking:
    """Takes the bodies that are or were awake in turn, and stays with the pairs that are too deep.

    A crowd gives for a while as it lands, so there a pair with nothing heavy on it must stay too deep.
    """

    def __init__(self, stage: Stage, survey: Survey) -> None:
        self._stage, self._survey = stage, survey
        self._odd_turns = 0
        self._queue: dict[LiveBody, None] = {}
        self._since: dict[Pair, float] = {}
        self._found: dict[LiveBody, Finding] = {}
        self._may_recover: dict[LiveBody, Pair] = {}

    @property
    def suspects(self) -> list[LiveBody]:
        return list(dict.fromkeys(own.body for own, _ in self._since))

    def sample(self) -> None:
        stage, awake = self._stage, self._stage.world.awake()
        is_crowd = len(awake) > CROWD
        before, bodies, self._since = self._since, [*self.suspects[:CROWD], *self._turn(awake)], {}
        for body in dict.fromkeys([*bodies, *self._odd_turn()] if is_crowd else bodies):
            is_new = body not in self._found and stage.world.bodies.get(body.id) is body
            for pair, depth in self._too_deep(body, is_crowd) if is_new else ():
                since = self._since[pair] = before.get(pair, stage.time)
                if stage.time - since >= _SECONDS - 1e-6:
                    self._report(pair, depth, since, is_crowd)

    def findings(self) -> Iterator[Finding]:
        world = self._stage.world
        for body, found in self._found.items():
            pair = self._may_recover.get(body)
            if not pair or (
                all(c.id in world.colliders for c in pair)
                and _late("touching").depth_of(world, *pair) > _limit(pair)
            ):
                yield found

    def _turn(self, awake: Sequence[LiveBody]) -> list[LiveBody]:
        if len(self._queue) < _TURNS:
            self._queue |= dict.fromkeys(awake)
        turn = list(self._queue)[: _TURNS if len(awake) > CROWD else CROWD]
        for body in turn:
            del self._queue[body]
        return turn

    def _odd_turn(self) -> Iterator[LiveBody]:
        """Where one body can crush another, the mass of one of them is far from the crowd's."""
        survey, world = self._survey, self._stage.world
        if not survey.bodies:
            return
        ratios = survey.masses / np.median(survey.masses)
        rows = np.flatnonzero(np.maximum(ratios, 1 / ratios) ** 2 > HEAVY)
        self._odd_turns += _ODD_TURNS
        for row in np.roll(rows, self._odd_turns)[:_ODD_TURNS].tolist():
            body = survey.bodies[row]
            if ratios[row] < 1:
                yield body
            elif body.id in world.bodies:
                near = (other.body for _, other, _ in _late("touching").contacts(world, body))
                yield from (each for each in near if 0 < each.model.mass * HEAVY < body.model.mass)

    def _too_deep(self, body: LiveBody, is_crowd: bool) -> Iterator[tuple[Pair, float]]:
        world = self._stage.world
        for own, other, rough in (
            _late("touching").contacts(world, body) if body.model.type == "dynamic" else ()
        ):
            pair = own, other
            is_worth_measuring = _gives_way(own, other) and (not is_crowd or rough > _limit(pair) / 2)
            if is_worth_measuring and (depth := _late("touching").depth_of(world, own, other)) > _limit(pair):
                yield pair, depth

    def _report(self, pair: Pair, depth: float, since: float, is_crowd: bool) -> None:
        (own, other), deep = pair, self._stage.model.unit.length_text(depth)
        what = f'sinks into "{other.id}", and {_SECONDS} s later is {deep} deep in it'
        cause = pressure_on(own.body, self._stage)
        if is_crowd and not cause:
            self._may_recover[own.body] = pair
        hint = cause or "it is wedged in, or too small for its load: give it room, or take a shorter step"
        self._found[own.body] = about_body(SINKING, own.body, since, what, hint, related=(other.id,))


def pressure_on(body: LiveBody, stage: Stage) -> str | None:
    """What is pressing on a body too hard, if anything that touches it can."""
    near = [other.body.model for _, other, _ in _late("touching").contacts(stage.world, body)]
    heaviest = max((each for each in near if each.type == "dynamic"), key=lambda b: b.mass, default=None)
    if heaviest and heaviest.mass > HEAVY * body.model.mass:
        ratio = number_text(heaviest.mass / body.model.mass)
        return f'"{heaviest.id}" is {ratio} times as heavy and presses on it: bring the masses closer'
    if pushers := [each.id for each in near if each.type in ("kinematic", "character")]:
        return f'"{pushers[0]}" gives way to nothing and squeezes it: leave it room'
    return None


def _gives_way(own: LiveCollider, other: LiveCollider) -> bool:
    """Of two dynamic bodies the lighter is blamed, so that a pair is reported once."""
    a, b = own.body.model, other.body.model
    return b.type != "dynamic" or (a.mass, a.id) < (b.mass, b.id)


def _limit(pair: Pair) -> float:
    smaller = min((each.model.shape for each in pair), key=_late("proximity").rank_by_size)
    return max(_SHARE * smaller.half_size, _LEAST_DEPTH)
