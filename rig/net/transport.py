"""What both ends of a WebSocket connection use: its errors, its options and its rate limits."""

import logging
import os
import time
from typing import Any

from rig.errors import RigError

SOCKET_OPTIONS: dict[str, Any] = {
    "compression": None,  # it would be done again for each client
    "close_timeout": 1,
    # The library logs every frame at debug level, and the first one holds the token.
    "logger": logging.Logger("rig.net", logging.CRITICAL + 1),
}


class RefusedError(RigError):
    """The server turned the client away. `reason` is protocol, token, materials or full."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.message, self.reason = message, reason

    def __str__(self) -> str:
        return self.message


class DisconnectedError(RigError):
    """The server cannot be reached, or the connection to it has ended."""


def cause_of(error: OSError) -> str:
    """In a few words, without the error's number."""
    is_system_error = error.errno is not None and error.errno > 0 and type(error).__module__ == "builtins"
    return os.strerror(error.errno or 0) if is_system_error else error.strerror or str(error)


class TokenBucket:
    """A rate limit. It holds up to `burst`, and fills by `rate` a second."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._time = burst, time.monotonic()

    def spend(self, amount: float = 1) -> float:
        """Returns how many seconds too early that was, or 0."""
        now = time.monotonic()
        self._left = min(self._left + (now - self._time) * self._rate, self._burst) - amount
        self._time = now
        return max(-self._left / self._rate, 0.0)
