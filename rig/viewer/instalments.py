"""Records a run for a viewer that must not wait for its end."""

from collections.abc import Callable, Sequence
from time import monotonic

from rig.preview.recorder import Recorder
from rig.preview.recording import Recording
from rig.simulation.results import Event, Run
from rig.simulation.stage import Stage

#: Seconds between breaks, until the first instalment, and at least between the later ones.
_BREAK, _FIRST, _LATER = 1 / 30, 0.4, 1.0
#: The run gets at least this many times as long as an instalment took.
_PRIORITY = 5


class Instalments:
    """An observer. `deliver` gets each recording and whether it is whole; `take_break` may raise to stop."""

    def __init__(self, deliver: Callable[[Recording, bool], None], take_break: Callable[[], None]) -> None:
        self._deliver, self._take_break = deliver, take_break
        self._recorder = Recorder()

    def start(self, stage: Stage, steps: int) -> None:
        self._recorder.start(stage, steps)
        self._next_break, self._next_delivery = monotonic() + _BREAK, monotonic() + _FIRST

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        self._recorder.after_step(stage, events)
        if (began := monotonic()) > self._next_delivery:
            self._recorder.finish(stage, Run("", stage.model.host.name))
            self._deliver(self._recorder.recording, False)
            self._next_delivery = monotonic() + max(_LATER, _PRIORITY * (monotonic() - began))
        if began > self._next_break:
            self._take_break()
            self._next_break = monotonic() + _BREAK

    def finish(self, stage: Stage, run: Run) -> None:
        self._recorder.finish(stage, run)
        self._deliver(self._recorder.recording, True)
