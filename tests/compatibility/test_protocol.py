"""A server still holds the conversation that a version 1 client had with the first release."""

import base64
import json
import struct
import subprocess
import sys

import pytest
from websockets.sync.client import connect

import rig
from tests.compatibility.surface import STORED


@pytest.fixture
def url(tmp_path):
    (tmp_path / "token").write_text("open-sesame\n")
    command = [sys.executable, "-m", "rig", "serve", STORED / "served.json", "--port", "0"]
    command += ["--token-file", "token"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def decode(update):
    """The states by body number, and the changes, at the offsets of version 1."""
    _, count, size = struct.unpack_from("<dII", update)
    end = 16 + 64 * count
    assert len(update) == end + size
    states = {number: rest for number, *rest in struct.iter_unpack("<I13fd", update[16:end])}
    return states, json.loads(update[end:] or "{}")


def converse(connection, message):
    """The answer to a message, and the updates that came before it."""
    connection.send(json.dumps(message))
    updates = []
    while isinstance(answer := connection.recv(30), bytes):
        updates.append(decode(answer))
    return json.loads(answer), updates


def covers(new, old):
    """Keys may be added, and messages may be worded anew."""
    if isinstance(old, dict):
        worded = {key for key in ("message", "error") if old.get(key) and isinstance(new.get(key), str)}
        return all(key in worded or (key in new and covers(new[key], old[key])) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(covers, new, old))
    return new == pytest.approx(old, abs=1e-3)


def test_a_version_1_conversation(url):
    recorded = json.loads((STORED / "protocol-version-1.json").read_text())
    for hello, refusal in recorded["refusals"]:
        with connect(url, proxy=None) as connection:
            assert covers(converse(connection, hello)[0], refusal)

    with connect(url, proxy=None, max_queue=None) as connection:
        hello, welcome = recorded["handshake"]
        assert covers(converse(connection, hello)[0], welcome)
        states, changes = decode(connection.recv(30))
        assert covers(changes, recorded["firstChanges"])
        assert len(base64.b64decode(changes["meshes"][0]["vertices"])) == 4 * 12
        ball = next(body["number"] for body in changes["bodies"] if body["id"] == "ball")
        assert states[ball][:7] == pytest.approx([0, 0.5, 0, 0, 0, 0, 1], abs=0.01)

        updates = []
        for request, reply in recorded["requests"]:
            answer, more = converse(connection, request)
            assert covers(answer, reply)
            updates += more

    latest = {number: state for states, _ in updates for number, state in states.items()}
    assert latest[ball][7] == pytest.approx(2, abs=0.01)  # 4 N·s on 2 kg
    later = {key: items for _, changes in updates for key, items in changes.items()}
    assert (later["removedBodies"], later["removedColliders"]) == (["spare"], ["spare"])
    assert covers(later["moved"], [{"id": "post", "position": [-9, 1, 3], "rotation": [0, 0, 0, 1]}])
    assert covers(later["events"], [{"kind": "remove", "a": "spare", "b": None}])
    assert later["events"][0]["time"] > 0


def test_the_client_has_its_attributes(url):
    with rig.join(url, player=0, token="open-sesame") as client:
        assert isinstance(client, rig.Client)
        assert (client.unit, client.bodies["ball"].type) == ("m", "dynamic")
        assert client.time >= 0
