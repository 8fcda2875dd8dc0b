"""What both ends of a connection agree on. docs/network.md describes it; a change needs a new `VERSION`."""

import json
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

VERSION = 1
DEFAULT_PORT = 7744

#: The time between two updates of a scene in motion, and that on a server that is behind its clock.
UPDATE_SECONDS, HURRIED_UPDATE_SECONDS = 1 / 30, 1 / 10
#: The limits on what one client sends.
MOST_MESSAGE_BYTES = 4096
MESSAGES_PER_SECOND = 200
MESSAGE_BURST = 400

#: The state of one body. `motion` is position, rotation, velocity and spin; NaN means it is not resting.
RECORD = np.dtype([("number", "<u4"), ("motion", "<f4", 13), ("resting_since", "<f8")])
POSITION, ROTATION, VELOCITY, SPIN = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
_HEADER = struct.Struct("<dII")

Records = NDArray[np.void]
Message = dict[str, Any]


class Update(NamedTuple):
    time: float
    records: Records
    changes: Message


def pack_update(time: float, records: Records, changes: bytes = b"") -> bytes:
    return b"".join([_HEADER.pack(time, len(records), len(changes)), records.tobytes(), changes])


def unpack_update(data: bytes) -> Update:
    """Raises `ValueError` for anything else."""
    if len(data) < _HEADER.size:
        raise ValueError("an update is cut short")
    time, count, size = _HEADER.unpack_from(data)
    end = _HEADER.size + count * RECORD.itemsize
    if end + size != len(data):
        raise ValueError("an update is not as long as its header says")
    return Update(time, np.frombuffer(data, RECORD, count, _HEADER.size), decode(data[end:]) if size else {})


def encode(message: Message) -> str:
    return json.dumps(message, separators=(",", ":"))


def decode(text: str | bytes) -> Message:
    """Raises `ValueError` unless `text` is a JSON object."""
    try:
        message = json.loads(text)
    except RecursionError:
        message = None
    if not isinstance(message, dict):
        raise ValueError("a message is not a JSON object")
    return message
