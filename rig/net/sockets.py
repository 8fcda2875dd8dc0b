"""Options for the WebSocket library that both ends use."""

import logging
import os
from typing import Any

SOCKET_OPTIONS: dict[str, Any] = {
    "compression": None,  # it would be done again for each client
    "close_timeout": 1,
    # The library logs every frame at debug level, and the first one holds the token.
    "logger": logging.Logger("rig.net", logging.CRITICAL + 1),
}


def cause_of(error: OSError) -> str:
    """In a few words, without the error's number."""
    is_system_error = error.errno is not None and error.errno > 0 and type(error).__module__ == "builtins"
    return os.strerror(error.errno or 0) if is_system_error else error.strerror or str(error)
