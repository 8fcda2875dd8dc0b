"""All the watches of a stage. Each samples, and looks closely only at suspects, to stay all but free."""

from rig.findings import Finding
from rig.simulation.running import jumped_in
from rig.simulation.stage import Stage
from rig.simulation.watches.contacts import Sinking, Tunnelling
from rig.simulation.watches.energy import EnergyGain, explosions
from rig.simulation.watches.falling import Falling
from rig.simulation.watches.joints import Separation
from rig.simulation.watches.survey import Survey

_SAMPLE_SECONDS = 0.1


class Watches:
    """Make it before the first step, and call `after_step` after each. `findings` can be had at any time."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._period = max(round(_SAMPLE_SECONDS / stage.step_seconds), 1)
        self._survey = Survey(stage)
        self._energy = EnergyGain(stage, self._survey)
        self._falling = Falling(stage, self._survey)
        self._sinking = Sinking(stage)
        self._tunnelling = Tunnelling(stage)
        self._separation = Separation(stage)
        self._jumped: set[str] = set()  # since the last sample

    def after_step(self) -> None:
        jumped = jumped_in(self._stage)
        self._jumped.update(jumped)
        self._energy.after_step()
        self._tunnelling.after_step(jumped)
        self._separation.after_step()
        if self._stage.steps % self._period == 0:
            self._survey.update()
            self._energy.sample()
            self._sinking.sample()
            self._tunnelling.sample(
                self._survey, self._sinking.suspects, self._falling.sample(), self._jumped
            )
            self._jumped.clear()

    def findings(self) -> list[Finding]:
        """In the order of time. A body that fell through is not blamed again for what came of it."""
        through = self._tunnelling.findings
        found = [
            *explosions(self._stage),
            *self._energy.findings,
            *through.values(),
            *self._separation.findings,
        ]
        later = [*self._sinking.findings.values(), *self._falling.findings()]
        found += [each for each in later if through.keys().isdisjoint((each.entity, *each.related))]
        return sorted(found, key=lambda each: each.time or 0.0)
