"""Scenes to serve, and ways to talk to a server without rig's client."""

import json
import socket
import time
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from rig.materials.registry import load_materials
from tests.scenes import WEIGHTLESS, entity, floor, scene, sphere

DROP = scene(floor(), entity("ball", [1, 1, 0], body={}, collider=sphere()))
ADRIFT = scene(entity("ball", [0, 0, 0], body={"mass": 2}, collider=sphere()), gravity=WEIGHTLESS)
HELLO = {"type": "hello", "protocol": 1, "materials": load_materials().hash}


def replica(**fields):
    return {"rig.net.replica": {"netId": "n", **fields}}


def until(condition):
    """Returns the condition's first true value. The limit only keeps a failing test from hanging."""
    end = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return value


def dial(url, **options):
    return connect(url, proxy=None, max_size=None, close_timeout=1, **options)


def greet(url, **fields):
    """A connection whose hello has been sent, and the answer to it."""
    connection = dial(url, max_queue=None)
    connection.send(json.dumps(HELLO | fields))
    return connection, json.loads(connection.recv(30))


def plain_socket(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


def farewell(connection):
    """Reads until the server closes the connection, and returns its close frame."""
    try:
        for _ in range(5000):
            connection.recv(30)
    except ConnectionClosed as closed:
        return closed.rcvd
    raise AssertionError("the connection stays open")
