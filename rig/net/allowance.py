"""Rate limits."""

import time


class Allowance:
    """A token bucket: it holds up to `burst`, and fills by `rate` a second."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._time = burst, time.monotonic()

    def spend(self, amount: float = 1) -> float:
        """Returns how many seconds too early that was, or 0."""
        now = time.monotonic()
        self._left = min(self._left + (now - self._time) * self._rate, self._burst) - amount
        self._time = now
        return max(-self._left / self._rate, 0.0)
