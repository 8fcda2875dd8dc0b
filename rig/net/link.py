"""A client's connection: the handshake, and a thread that takes in whatever the server sends."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from rig.errors import RigError
from rig.materials.registry import MaterialTable
from rig.model.units import Unit
from rig.net.access import material_differences
from rig.net.allowance import Allowance
from rig.net.errors import DisconnectedError, RefusedError
from rig.net.mirror import MALFORMED, Mirror, read_event, text
from rig.net.protocol import (
    DEFAULT_PORT,
    MESSAGE_BURST,
    MESSAGES_PER_SECOND,
    VERSION,
    Message,
    decode,
    encode,
    unpack_update,
)
from rig.net.shapes import finite
from rig.net.sockets import SOCKET_OPTIONS, cause_of
from rig.simulation.results import Event

#: How long the server may take to answer, in seconds.
PATIENCE = 20.0
_MOST_UPDATE_BYTES = 2**30
_MOST_EVENTS = 100_000
_LONGEST_STEP = 3600.0


class Link:
    """Any thread may use it. `mirror` follows the server by itself, so a busy program is not dropped."""

    def __init__(self, url: str, table: MaterialTable, player: int | None, token: str | None) -> None:
        self._server = _address_of(url)
        self._socket = _open(url, self._server)
        self._events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self._replies: dict[int, Message | None] = {}  # None while one is awaited
        self._request_ids = count()
        # Half of the server's burst is left for messages that the network delivers in a bunch.
        self._pace = Allowance(MESSAGES_PER_SECOND * 0.95, MESSAGE_BURST / 2)
        self._news = threading.Condition()
        self._failure: DisconnectedError | None = None
        try:
            with self._reporting():
                self._greet(table, player, token)
        except BaseException:
            self._socket.close()
            raise
        threading.Thread(target=self._listen, name="rig-client", daemon=True).start()

    def request(self, message: Message) -> Message:
        """Sends `message`, and returns the reply."""
        with self._news:
            id, delay = next(self._request_ids), self._pace.spend()
        self.sleep(delay)
        self._replies[id] = None
        try:
            with self._reporting():
                self._socket.send(encode(message | {"id": id}))
                with self._news:
                    self._news.wait_for(lambda: self._replies[id] or self._failure, self._patience)
                if reply := self._replies[id]:
                    return reply
                raise self._failure or TimeoutError
        finally:
            del self._replies[id]

    def sleep(self, seconds: float) -> None:
        """Raises as soon as the connection has ended."""
        end = time.monotonic() + seconds
        with self._news:
            while not self._failure and (left := end - time.monotonic()) > 0:
                self._news.wait(min(left, 1.0))  # on Windows, only a wait's end lets Ctrl-C through
        if self._failure:
            raise DisconnectedError(*self._failure.args)

    def take_events(self) -> list[Event]:
        with self._news:
            events = list(self._events)
            self._events.clear()
        return events

    def close(self) -> None:
        self._end(DisconnectedError("the client is closed"))

    def _greet(self, table: MaterialTable, player: int | None, token: str | None) -> None:
        hello = {"type": "hello", "protocol": VERSION, "materials": table.hash}
        self._socket.send(encode(hello | {"player": player, "token": token}))
        answer = decode(self._socket.recv(PATIENCE))
        if answer["type"] == "refused":
            raise self._refusal(answer, table)
        unit = Unit(text(answer["unit"]), finite(answer["metresPerUnit"]))
        self.scene, self.step = text(answer["scene"]), finite(answer["step"])
        if answer["type"] != "welcome" or answer["protocol"] != VERSION or min(unit.metres, self.step) <= 0:
            raise ValueError("the welcome is damaged")
        self._patience = PATIENCE + min(self.step, _LONGEST_STEP)
        snapshot = self._socket.recv(PATIENCE)
        if not isinstance(snapshot, bytes):
            raise ValueError("no update follows the welcome")
        self.mirror = Mirror.empty(unit).after(unpack_update(snapshot))

    def _refusal(self, answer: Message, table: MaterialTable) -> RefusedError:
        message, reason = text(answer["message"]), text(answer["reason"])
        if reason == "materials":
            message += f": {material_differences(table.digests, answer['digests'])}"
        return RefusedError(f"{self._server} refused the connection: {message}", reason)

    def _listen(self) -> None:
        try:
            with self._reporting():
                while True:
                    self._take(self._socket.recv(self._patience))
        except DisconnectedError as error:
            self._end(error)

    def _take(self, data: str | bytes) -> None:
        if isinstance(data, bytes):
            update = unpack_update(data)
            events = list(map(read_event, update.changes.get("events", ())))
            self.mirror = self.mirror.after(update)
            with self._news:
                self._events += events
        elif (message := decode(data))["type"] == "reply" and message["id"] in self._replies:
            with self._news:
                self._replies[message["id"]] = message
                self._news.notify_all()

    def _end(self, failure: DisconnectedError) -> None:
        with self._news:
            self._failure = self._failure or failure
            self._news.notify_all()
        self._socket.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except ConnectionClosed as error:
            reason = error.rcvd.reason if error.rcvd and error.rcvd.reason else "it was cut off"
            raise DisconnectedError(f"the connection to {self._server} ended: {reason}") from None
        except TimeoutError:
            raise DisconnectedError(f"{self._server} does not answer") from None
        except MALFORMED as error:
            raise DisconnectedError(f"{self._server} does not speak rig's protocol {VERSION}") from error


def _address_of(url: str) -> str:
    """The host and port alone: the rest of a URL may hold a secret."""
    try:
        parts = parse_uri(url)
    except (InvalidURI, ValueError):
        raise RigError(f"that is not a server's URL: write it like ws://127.0.0.1:{DEFAULT_PORT}") from None
    return f"[{parts.host}]:{parts.port}" if ":" in parts.host else f"{parts.host}:{parts.port}"


def _open(url: str, server: str) -> ClientConnection:
    try:
        return connect(
            url,
            proxy=None,  # one named in the environment would be shown the token
            open_timeout=PATIENCE / 2,
            ping_interval=None,  # the server's heartbeat shows that it lives
            max_size=_MOST_UPDATE_BYTES,
            **SOCKET_OPTIONS,
        )
    except OSError as error:
        cause = cause_of(error)
    except InvalidStatus as error:
        cause = f"it answers with HTTP status {error.response.status_code}"
    except (WebSocketException, EOFError):
        cause = "it is not a WebSocket server"
    except UnicodeError:
        cause = "that is no host name"
    raise DisconnectedError(f"cannot connect to {server}: {cause}")
