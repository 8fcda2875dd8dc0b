"""Runs a stage for a while, with observers looking on."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from rig.simulation.readings import body_state, joint_state, state_hash
from rig.simulation.results import Event, Run
from rig.simulation.stage import Stage

DEFAULT_SECONDS = 5.0
#: A time counts as reached this share of a step early, which forgives a step written with few digits.
STEP_SLACK = 1e-2


class Observer(Protocol):
    """Looks at a run and never changes it."""

    def start(self, stage: Stage, steps: int) -> None:
        """Called before the first of `steps` steps."""

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None: ...

    def finish(self, stage: Stage, run: Run) -> None:
        """Called with the finished result, also when the run ended early."""


def steps_in(seconds: float, step: float) -> int:
    """Enough whole steps to cover `seconds`."""
    return max(math.ceil(min(seconds / step, 1e18) - STEP_SLACK), 0)


def advance(
    stage: Stage, steps: int, observers: Sequence[Observer] = (), events: list[Event] | None = None
) -> list[Event]:
    """Starts the observers and steps, until a body explodes. The caller finishes them.

    What happens is added to `events` as it comes, so that an error loses none of it.
    """
    for observer in observers:
        observer.start(stage, steps)
    events = [] if events is None else events
    for _ in range(steps):
        happened = stage.step()
        events += happened
        for observer in observers:
            observer.after_step(stage, happened)
        if stage.exploded:
            break
    return events


def jumped_in(stage: Stage) -> Collection[str]:
    """The bodies and colliders that may have got to their place by no path in the last step.

    What is joined to a teleported body goes along, and only the world knows of that.
    """
    return {*stage.displaced, *stage.world.teleported} if stage.displaced else ()


def with_state(run: Run, stage: Stage, events: Sequence[Event]) -> Run:
    """`run`, filled in with where `stage` has got to."""
    return replace(
        run,
        unit=stage.model.unit.name,
        seconds=round(stage.steps * stage.step_seconds, 9),
        steps=stage.steps,
        state_hash=state_hash(stage),
        bodies={id: body_state(stage, id) for id in stage.bodies},
        joints={id: joint_state(stage, id) for id in stage.joints},
        events=tuple(events),
        not_simulated=stage.not_simulated,
        start_time=stage.start_time,
    )
