"""Where in a recording the viewer is."""

import numpy as np

from rig.preview.recording import Floats

#: Seconds that the last frame stays before the run plays again.
HOLD = 1.0


class Playhead:
    def __init__(self) -> None:
        self.is_playing = True
        self._times: Floats = np.zeros(1)
        self._is_whole = True
        self._elapsed = 0.0  # since the first frame

    @property
    def frame(self) -> int:
        return int(np.abs(self._times - self._elapsed).argmin())

    def load(self, times: Floats, is_whole: bool) -> None:
        """Until a recording `is_whole`, playing waits at its end for more."""
        self._times, self._is_whole = times - times[0], is_whole

    def advance(self, seconds: float) -> None:
        if not self.is_playing:
            return
        self._elapsed += seconds
        if not self._is_whole:
            self._elapsed = min(self._elapsed, self._times[-1])
        elif self._elapsed > self._times[-1] + HOLD:
            self.restart()

    def toggle(self) -> None:
        self.is_playing = not self.is_playing

    def restart(self) -> None:
        self._elapsed = 0.0

    def seek(self, elapsed: float) -> None:
        self.is_playing, self._elapsed = False, elapsed

    def step(self, frames: int) -> None:
        self.seek(self._times[np.clip(self.frame + frames, 0, len(self._times) - 1)])
