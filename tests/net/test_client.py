"""The client, against servers that misbehave."""

import json
import math
import struct
import threading
from contextlib import ExitStack, suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve as serve_websocket

from rig import join
from rig.errors import RigError
from rig.net.transport import DisconnectedError
from tests.net.talking import ADRIFT

WELCOME = {"type": "welcome", "protocol": 1, "scene": "a", "step": 0.01, "unit": "m", "metresPerUnit": 1}
BODY = {"id": "a", "number": 5, "type": "dynamic", "mass": 1}
POSE = {"position": [0, 0, 0], "rotation": [0, 0, 0, 1]}
COLLIDER = {"id": "a", "body": None, "sensor": False, "shape": {"kind": "sphere", "radius": 1}, **POSE}


def update(*records, time=0.0, **changes):
    text = json.dumps(changes).encode()
    return struct.pack("<dII", time, len(records), len(text)) + b"".join(records) + text


def record(number, value=0.0):
    return struct.pack("<I13fd", number, *[value] * 13, math.nan)


@pytest.fixture
def mock_server():
    """Starts a server on loopback that answers a hello with these messages, and then with silence."""
    with ExitStack() as stack:

        def start(*messages):
            def attend(connection):
                with suppress(ConnectionClosed):
                    connection.recv()
                    for message in messages:
                        connection.send(json.dumps(message) if isinstance(message, dict) else message)
                    list(connection)

            server = stack.enter_context(serve_websocket(attend, "127.0.0.1", 0))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

        yield start


@pytest.mark.parametrize(
    "messages",
    [
        ["hello"],
        [b"\xff"],
        [{"type": "refused"}],
        [{"type": "refused", "reason": "materials", "message": "no", "digests": 3}],
        [WELCOME | {"metresPerUnit": 0}, update()],
        [WELCOME | {"protocol": 2}, update()],
        [WELCOME, WELCOME],
    ],
)
def test_a_malformed_handshake_is_one_error(mock_server, messages):
    with pytest.raises(DisconnectedError, match="does not speak"):
        join(mock_server(*messages))


@pytest.mark.parametrize(
    "message",
    [
        b"short",
        struct.pack("<dII", 0, 2**32 - 1, 0),
        "[" * 100_000,
        {"type": "reply", "id": []},
        update(time=math.nan),
        update(record(4)),
        update(record(6)),
        update(record(5, math.inf)),
        update(bodies=[BODY]),
        update(bodies=[BODY | {"id": "b", "number": -1}]),
        update(bodies=[BODY | {"id": 7, "number": 9}]),
        update(bodies=3),
        update(removedBodies=["b"]),
        update(colliders=[COLLIDER | {"body": "b"}]),
        update(colliders=[COLLIDER | {"shape": {"kind": "convex", "mesh": 0}}]),
        update(meshes=[{"vertices": "A" * 16, "triangles": "B" * 16}], colliders=[COLLIDER]),
        update(events=[{"kind": "impact"}]),
    ],
    ids=lambda _: "",
)
def test_a_malformed_update_ends_the_connection_and_spoils_nothing(mock_server, message):
    with join(mock_server(WELCOME, update(record(5, 2.0), bodies=[BODY]), message)) as client:
        with pytest.raises(DisconnectedError, match="does not speak"):
            client.wait(30)
        assert client.bodies["a"].position == (2, 2, 2)


def test_what_a_later_server_may_add_is_passed_over(mock_server):
    later = [WELCOME | {"motto": ""}, update(weather=[1]), {"type": "chat"}, update(time=3), b"end"]
    with join(mock_server(*later)) as client, pytest.raises(DisconnectedError):
        client.wait(30)
    assert client.time == 3


def test_a_silent_server_is_given_up_on(mock_server, monkeypatch):
    monkeypatch.setattr("rig.net.connection.TIMEOUT_SECONDS", 1)
    with join(mock_server(WELCOME, update())) as client, pytest.raises(DisconnectedError, match="not answer"):
        client.wait()


def test_a_proxy_in_the_environment_is_not_used(serve, mock_server, monkeypatch):
    proxy = mock_server().replace("ws:", "http:")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("ws_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy)
    with join(serve(ADRIFT)) as client:
        assert "ball" in client.bodies


@pytest.mark.parametrize("url", ["", "127.0.0.1", "http://127.0.0.1", "ws://", "ws://127.0.0.1:x", "ws://["])
def test_a_bad_url_is_explained(url):
    with pytest.raises(RigError, match="write it like ws://"):
        join(url)
