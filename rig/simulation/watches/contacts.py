"""`sinking` and `fell-through`: contacts that do not hold."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.engine.crossing import Crossing, Crossings
from rig.engine.proximity import rank_by_size
from rig.engine.queries import cast_ray
from rig.engine.touching import contacts
from rig.findings import Finding
from rig.model.model import masks_agree
from rig.model.units import number_text
from rig.model.vectors import length, normalized, scaled, sub
from rig.simulation.stage import Stage
from rig.simulation.watches.joints import joined_groups
from rig.simulation.watches.survey import Survey, about_body

_SHARE, _SECONDS = 0.1, 0.5
#: The solver leaves any contact about this deep (m).
_LEAST_DEPTH = 0.0007
#: How many bodies a watch looks at closely in one go.
_CLOSELY = 32
#: With more awake than that, how many of them are followed from step to step.
_FOLLOWED = 8
_HEAVY = 10


class Sinking:
    """Takes the bodies that are or were awake in turn, and stays with the pairs that are too deep."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._queue: dict[LiveBody, None] = {}
        self._awake: Sequence[LiveBody] = ()
        self._since: dict[tuple[LiveCollider, LiveCollider], float] = {}
        self.findings: dict[LiveBody, Finding] = {}

    @property
    def suspects(self) -> list[LiveBody]:
        return list(dict.fromkeys(own.body for own, _ in self._since))

    def sample(self) -> None:
        stage, world = self._stage, self._stage.world
        awake = world.awake()
        if awake is not self._awake or len(self._queue) < _CLOSELY:
            self._awake = awake
            self._queue |= dict.fromkeys(awake)
        turn = list(self._queue)[:_CLOSELY]
        for body in turn:
            del self._queue[body]
        before, bodies, self._since = self._since, dict.fromkeys([*self.suspects[:_CLOSELY], *turn]), {}
        for body in bodies:
            if (
                body.model.type == "dynamic"
                and world.bodies.get(body.id) is body
                and body not in self.findings
            ):
                for own, other, depth in contacts(world, body):
                    if (
                        depth > _LEAST_DEPTH
                        and _gives_way(own, other)
                        and depth > _SHARE * _half_size(own, other)
                    ):
                        since = self._since[own, other] = before.get((own, other), stage.time)
                        if stage.time - since >= _SECONDS - 1e-6:
                            self.findings[body] = self._finding(own, other, depth, since)

    def _finding(self, own: LiveCollider, other: LiveCollider, depth: float, since: float) -> Finding:
        stage = self._stage
        what = f'sinks into "{other.id}", and {_SECONDS} s later is {stage.model.unit.length_text(depth)} deep in it'
        hint = (
            _pressure(stage, own.body)
            or "it is wedged in, or too small for its load: give it room, or take a shorter step"
        )
        return about_body("sinking", own.body, since, what, hint, related=(other.id,))


def _gives_way(own: LiveCollider, other: LiveCollider) -> bool:
    """Of two dynamic bodies the lighter is blamed, so that a pair is reported once."""
    a, b = own.body.model, other.body.model
    return b.type != "dynamic" or (a.mass, a.id) < (b.mass, b.id)


def _half_size(*pair: LiveCollider) -> float:
    return min((each.model.shape for each in pair), key=rank_by_size).half_size


def _pressure(stage: Stage, body: LiveBody) -> str | None:
    """What is pressing on a body too hard, if anything near it can."""
    near = [other.body.model for _, other, _ in contacts(stage.world, body)]
    heaviest = max(
        (each for each in near if each.type == "dynamic"), key=lambda each: each.mass, default=None
    )
    if heaviest and heaviest.mass > _HEAVY * body.model.mass:
        ratio = number_text(heaviest.mass / body.model.mass)
        return f'"{heaviest.id}" is {ratio} times as heavy and presses on it: bring the masses closer'
    if pushers := [each.id for each in near if each.type in ("kinematic", "character")]:
        return f'"{pushers[0]}" gives way to nothing and squeezes it: leave it room'
    return None


class Tunnelling:
    """Follows every awake body of a small scene; in a large one, the fastest and the deepest."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._crossings = Crossings(stage.world, self._may_pass)
        self._chosen: list[LiveBody] = []
        self._revision = stage.revision
        self._edition = -1
        self._pressures: dict[LiveBody, str | None] = {}
        self.findings: dict[str | None, Finding] = {}
        awake = stage.world.awake()
        if len(awake) > _CLOSELY:
            self._chosen = sorted(awake, key=lambda body: -length(body.model.velocity))[:_FOLLOWED]
        self.after_step(())

    def after_step(self, jumped: Collection[str]) -> None:
        stage, world = self._stage, self._stage.world
        if self._revision != stage.revision:
            self._revision = stage.revision
            self._crossings.forget()
            self._chosen = [body for body in self._chosen if world.bodies.get(body.id) is body]
        awake = world.awake()
        for crossing in self._crossings.look(
            awake if len(awake) <= _CLOSELY else self._chosen, jumped, widely=len(awake) <= _CLOSELY
        ):
            self._report(crossing)

    def sample(
        self, survey: Survey, deep: Sequence[LiveBody], dropped: Iterable[LiveBody], jumped: Collection[str]
    ) -> None:
        """`dropped` have just got below the world; unless they were followed, their last stretch tells how."""
        stage = self._stage
        self._pressures = {
            body: _pressure(stage, body) or self._pressures.get(body) for body in deep[:_FOLLOWED]
        }
        if len(stage.world.awake()) <= _CLOSELY or not survey.bodies:
            return
        fastest = np.argsort(-survey.kinetic / survey.masses, kind="stable")[:_FOLLOWED].tolist()
        followed, self._chosen = self._chosen, [*deep[:_FOLLOWED], *(survey.bodies[row] for row in fastest)]
        for body in dropped:
            if body not in followed and body.id not in jumped and body.model.type == "dynamic":
                self._look_back(body, scaled(survey.earlier[survey.rows[body]], 1.0), survey)

    def _look_back(self, body: LiveBody, start: tuple[float, float, float], survey: Survey) -> None:
        world, end = self._stage.world, body.center_of_mass
        own = next((each for each in world.colliders_of(body) if not each.model.sensor), None)
        if own is None:
            return

        def should_hit(other: LiveCollider) -> bool:
            is_ground = other.body.model.type == "static" and not other.model.sensor
            return is_ground and masks_agree(own.model, other.model, world.model.host)

        back, up = sub(start, end), normalized(scaled(survey.gravities[survey.rows[body]], -1.0))
        # Only if it is right under the solid: a body that rolls off an edge also cuts the corner.
        hits = [cast_ray(world, end, way, should_hit, length(back)) for way in (normalized(back), up)]
        if hits[0] and hits[1] and hits[0].collider == hits[1].collider:
            self._report(Crossing(own, world.colliders[hits[0].collider], length(body.velocity)))

    def _may_pass(self, a: LiveBody, b: LiveBody) -> bool:
        """Bodies that are joined, even through others, may be meant not to collide."""
        return b.id in joined_groups(self._stage).get(a.id, ())

    def _report(self, crossing: Crossing) -> None:
        stage, (mover, solid, speed) = self._stage, crossing
        body = mover.body
        if body.id in self.findings or solid.body.id in self.findings:
            return
        is_fast = speed * stage.step_seconds > mover.model.shape.half_size
        hint = self._pressures.get(body) or _pressure(stage, body)
        if hint is None and is_fast:
            is_swept = body.model.continuous or solid.body.model.type == "static"
            remedy = "" if is_swept else 'set "continuous": true on it, '
            hint = f"they met at {stage.model.unit.speed_text(speed)}: {remedy}thicken the solid, or take a shorter step"
        hint = hint or "something forced it through: thicken the solid, or take a shorter step"
        what = f'has passed through "{solid.id}", which it should have hit'
        self.findings[body.id] = about_body("fell-through", body, stage.time, what, hint, related=(solid.id,))
