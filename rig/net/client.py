"""The client for bots and games."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

from rig.errors import InvalidActionError, RigError
from rig.geometry.vectors import Vec3
from rig.model.actions import read_action
from rig.net.link import Link
from rig.net.mirror import Mirror
from rig.net.protocol import MOST_MESSAGE_BYTES, encode
from rig.simulation.results import BodyState, Event

_ENVELOPE_BYTES = 32  # room for a request's id


class Client:
    """A place at a served scene, as `rig.join` gives it. Lengths are in the scene's unit.

    `time` and `bodies` follow the server by themselves. Once the connection has ended they keep their last
    values, and `act` and `wait` raise `DisconnectedError`.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._read: tuple[Mirror, dict[str, BodyState]] | None = None

    @property
    def unit(self) -> str:
        return self._link.mirror.unit.name

    @property
    def time(self) -> float:
        """The server's clock at its latest update, in seconds."""
        return self._link.mirror.time

    @property
    def bodies(self) -> Mapping[str, BodyState]:
        """Every body and character at the latest update. The mapping that is returned does not change."""
        mirror = self._link.mirror
        if self._read is None or self._read[0] is not mirror:
            self._read = mirror, mirror.states()
        return self._read[1]

    def position(self, id: str) -> Vec3:
        """Of a body, or else of a collider's centre. Raises `KeyError` if there is neither."""
        mirror = self._link.mirror
        return mirror.unit.vector(mirror.pose_of(id).position)

    def act(self, id: str, /, **action: Any) -> None:
        """Sends one action, written as in `x.rigsim.actions`: `act("ball", impulse=[0, 5, 0])`.

        Raises `InvalidActionError` if it is wrong, or if the entity does not obey this client.
        """
        read_action(action, self._link.mirror.unit.metres)
        message = {"type": "act", "entity": id, "action": {key: _plain(action[key]) for key in action}}
        if not isinstance(id, str) or len(encode(message)) + _ENVELOPE_BYTES > MOST_MESSAGE_BYTES:
            raise InvalidActionError(f"{id!r:.60} cannot be sent as an entity's id")
        if error := self._link.request(message).get("error"):
            raise InvalidActionError(str(error))

    def wait(self, seconds: float = 0.0) -> list[Event]:
        """Waits for `seconds`, then for the next update. Returns the events since the last call."""
        if not 0 <= seconds < math.inf:
            raise RigError(f"cannot wait for {seconds} seconds: use a finite number, from 0")
        self._link.sleep(seconds)
        self._link.request({"type": "sync"})
        return self._link.take_events()

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _plain(value: Any) -> Any:
    """A checked value of an action, with arrays and their numbers as JSON takes them."""
    if value is True:
        return value
    return float(value) if isinstance(value, Real) else list(map(float, value))
