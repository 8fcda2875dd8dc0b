"""The server's end of one connection. Nothing here ever waits for the client."""

import asyncio

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.frames import CloseCode
from websockets.protocol import State

from rig.net.allowance import Allowance

#: Connections that have not been admitted yet. One more pushes the oldest out, so idle ones lock nobody out.
MOST_STRANGERS = 64
#: How far a client may fall behind, beyond the largest message that it was sent.
MOST_BACKLOG_BYTES = 4 * 2**20
#: Counted before parsing, so that pings and empty fragments are limited too.
_BYTES_PER_SECOND = 128 * 2**10


class Peer(ServerConnection):
    #: Shared by the peers of one server, oldest first.
    strangers: dict["Peer", None]
    #: Why the server ended the connection, if it did.
    fault: str | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._allowance = Allowance(_BYTES_PER_SECOND, _BYTES_PER_SECOND)
        self._largest_sent = 0
        self.strangers[self] = None
        if len(self.strangers) > MOST_STRANGERS:
            oldest = next(iter(self.strangers))
            del self.strangers[oldest]
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self.strangers.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._allowance.spend(len(data)):
            self.transport.pause_reading()
            self.drop(CloseCode.POLICY_VIOLATION, "the client sent too much data")
        else:
            super().data_received(data)

    def pause_writing(self) -> None:
        """`post` bounds the backlog. Waiting for it to drain would stall pings and closing for good."""

    def resume_writing(self) -> None:
        """Writing is never paused."""

    def post(self, message: str | bytes) -> None:
        if self.fault or self.transport.is_closing():
            return
        self._largest_sent = max(self._largest_sent, len(message))
        if self.transport.get_write_buffer_size() > MOST_BACKLOG_BYTES + self._largest_sent:
            self.fault = "the client fell behind"
            self.transport.abort()
        else:
            broadcast([self], message)

    def drop(self, code: CloseCode, fault: str) -> None:
        if self.fault:
            return
        self.fault = fault
        if self.state is State.OPEN:
            self._closing = self.loop.create_task(self.close(code, fault))
        else:
            self.transport.abort()
