"""How a connection fails."""

from rig.errors import RigError


class RefusedError(RigError):
    """The server turned the client away. `reason` is protocol, token, materials or full."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.message, self.reason = message, reason

    def __str__(self) -> str:
        return self.message


class DisconnectedError(RigError):
    """The server cannot be reached, or the connection to it has ended."""
