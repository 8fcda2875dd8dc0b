"""Runs a stage in real time, and keeps its clients in step with it."""

import asyncio
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from rig.errors import InvalidActionError
from rig.net.access import Gate, is_local_origin
from rig.net.allowance import Allowance
from rig.net.errors import RefusedError
from rig.net.feed import Feed
from rig.net.orders import obey
from rig.net.peers import Peer
from rig.net.protocol import (
    HURRIED_UPDATE_SECONDS,
    MESSAGE_BURST,
    MESSAGES_PER_SECOND,
    MOST_MESSAGE_BYTES,
    UPDATE_SECONDS,
    VERSION,
    Message,
    decode,
    encode,
)
from rig.net.sockets import SOCKET_OPTIONS
from rig.simulation.stage import Stage

MOST_CLIENTS = 64
HANDSHAKE_SECONDS = 5.0
PING_SECONDS = 10.0
HEARTBEAT_SECONDS = 1.0
#: A server that is further behind than this gives the time up, and does not race to make it good.
_MOST_LAG_SECONDS = 0.25
#: The longest run of steps during which clients are not heard.
_SLICE_SECONDS = 0.01


@dataclass(slots=True)
class _Seat:
    player: int | None
    syncs: list[int] = field(default_factory=list)  # requests to answer after the next update
    last_update: float = field(default_factory=time.monotonic)


class Server:
    """`tell` is given a line when a client comes or goes, and when the run is in trouble."""

    def __init__(self, stage: Stage, name: str, gate: Gate, tell: Callable[[str], None]) -> None:
        self._stage, self._gate, self._tell = stage, gate, tell
        self._feed = Feed(stage)
        self._seats: dict[Peer, _Seat] = {}
        self._strangers: dict[Peer, None] = {}
        self._is_stopping = False
        self._has_lagged = False
        unit = stage.model.unit
        self._welcome = {"type": "welcome", "protocol": VERSION, "scene": name, "step": stage.step_seconds}
        self._welcome |= {"unit": unit.name, "metresPerUnit": unit.metres}

    def stop(self) -> None:
        """Has `run` return after the step under way. Safe in a signal handler and from any thread."""
        self._is_stopping = True

    async def run(self, listener: socket.socket) -> None:
        server = await serve(
            self._attend,
            sock=listener,
            create_connection=self._new_peer,  # type: ignore[arg-type]
            process_request=_check_origin,
            server_header=None,
            open_timeout=HANDSHAKE_SECONDS,
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
            max_size=MOST_MESSAGE_BYTES,
            **SOCKET_OPTIONS,
        )
        farewell = CloseCode.INTERNAL_ERROR, "the simulation failed"
        try:
            await self._keep_time()
            self._publish()
            farewell = CloseCode.GOING_AWAY, "the server stopped"
        finally:
            for peer in [*self._strangers, *self._seats]:
                peer.drop(*farewell)
            server.close(close_connections=False)
            await server.wait_closed()

    async def _keep_time(self) -> None:
        step = self._stage.step_seconds
        due = time.monotonic() + step
        next_update = 0.0
        while not self._is_stopping:
            await asyncio.sleep(min(due - time.monotonic(), _MOST_LAG_SECONDS))
            start = time.monotonic()
            if start - due > _MOST_LAG_SECONDS:
                due = start - _MOST_LAG_SECONDS
                self._report_lag()
            now, steps = start, self._stage.steps
            while due <= now < start + _SLICE_SECONDS:
                self._step()
                due, now = due + step, time.monotonic()
            if self._stage.steps > steps and now >= next_update:
                gap = HURRIED_UPDATE_SECONDS if now - due > UPDATE_SECONDS else UPDATE_SECONDS
                next_update = max(next_update, now - UPDATE_SECONDS / 2) + gap
                self._publish()
            self._beat()

    def _step(self) -> None:
        stage = self._stage
        self._feed.after_step(stage.step())
        for id in stage.exploded:
            if id in stage.bodies:
                self._tell(f'"{id}" exploded at {stage.time:.2f} s, and is removed')
                stage.act(id, {"remove": True})
        stage.exploded.clear()

    def _report_lag(self) -> None:
        if not self._has_lagged:
            self._tell("the machine cannot keep up: the scene runs slower than real time")
        self._has_lagged = True

    def _publish(self) -> None:
        update, now = self._feed.take_update(), time.monotonic()
        for peer, seat in self._seats.items():
            if update or seat.syncs:
                peer.post(update or self._feed.heartbeat())
                seat.last_update = now
            for id in seat.syncs:
                peer.post(_reply(id))
            seat.syncs.clear()

    def _beat(self) -> None:
        now = time.monotonic()
        for peer, seat in self._seats.items():
            if now - seat.last_update >= HEARTBEAT_SECONDS:
                peer.post(self._feed.heartbeat())
                seat.last_update = now

    def _new_peer(self, *arguments: Any, **options: Any) -> Peer:
        peer = Peer(*arguments, **options)
        peer.strangers = self._strangers
        return peer

    async def _attend(self, peer: ServerConnection) -> None:
        assert isinstance(peer, Peer)
        who = f"a client at {(peer.remote_address or ['an unknown address'])[0]}"
        try:
            seat = await self._seat(peer)
            who = who if seat.player is None else f"player {seat.player}"
            self._tell(f"{who} joined")
            await self._listen(peer, seat)
        except RefusedError as refusal:
            self._refuse(peer, refusal)
        except TimeoutError:
            peer.drop(CloseCode.POLICY_VIOLATION, "the client sent no hello")
        except ValueError as error:
            peer.drop(CloseCode.POLICY_VIOLATION, f"malformed message: {error!s:.90}")
        except ConnectionClosed as error:
            peer.fault = peer.fault or (
                error.sent.reason if error.sent and not error.rcvd_then_sent else None
            )
        finally:
            self._seats.pop(peer, None)
        if not self._is_stopping:
            self._tell(f"{who} was dropped: {peer.fault}" if peer.fault else f"{who} left")
        await peer.wait_closed()

    async def _seat(self, peer: Peer) -> _Seat:
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            player = self._gate.admit(await _receive(peer))
        if len(self._seats) >= MOST_CLIENTS:
            raise RefusedError(f"the server is full, with {MOST_CLIENTS} clients", "full")
        self._strangers.pop(peer, None)
        seat = self._seats[peer] = _Seat(player)
        peer.post(encode(self._welcome))
        peer.post(self._feed.snapshot())
        return seat

    def _refuse(self, peer: Peer, refusal: RefusedError) -> None:
        answer: Message = {"type": "refused", "reason": refusal.reason, "message": refusal.message}
        if refusal.reason == "materials":
            answer["digests"] = self._gate.table.digests
        peer.post(encode(answer))
        peer.drop(CloseCode.POLICY_VIOLATION, f"refused ({refusal.reason})")

    async def _listen(self, peer: Peer, seat: _Seat) -> None:
        allowance = Allowance(MESSAGES_PER_SECOND, MESSAGE_BURST)
        while True:
            message = await _receive(peer)
            if allowance.spend():
                peer.drop(CloseCode.POLICY_VIOLATION, "the client sent too many messages")
            if not peer.fault:
                self._answer(peer, seat, message)
            await asyncio.sleep(0)  # a queue of messages must not keep the clock and the others waiting

    def _answer(self, peer: Peer, seat: _Seat, message: Message) -> None:
        match message:
            case {"type": "sync", "id": int(id)}:
                seat.syncs.append(id)
            case {"type": "act", "id": int(id), "entity": str(entity), "action": dict(action)}:
                try:
                    obey(self._stage, seat.player, entity, action)
                    peer.post(_reply(id))
                except InvalidActionError as error:
                    peer.post(_reply(id, str(error)))
            case _:
                raise ValueError("it is neither an act nor a sync")


async def _receive(peer: Peer) -> Message:
    text = await peer.recv()
    if not isinstance(text, str):
        raise ValueError("it is not text")
    return decode(text)


def _reply(id: int, error: str | None = None) -> str:
    return encode({"type": "reply", "id": id, "error": error})


def _check_origin(peer: ServerConnection, request: Request) -> Response | None:
    if all(map(is_local_origin, request.headers.get_all("Origin"))):
        return None
    return peer.respond(HTTPStatus.FORBIDDEN, "Only pages served from localhost may connect.\n")
