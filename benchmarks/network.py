"""Serves a pile of 1,000 boxes to 16 client processes on loopback. Takes under two minutes.

Fifteen of the clients are bots that keep kicking boxes. The other one, in this process, measures.
"""

import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from websockets.sync.client import connect

import rig
from rig.net.protocol import VERSION, unpack_update

SIDE = 10
CLIENTS = 16
BUSY_SECONDS, REST_SECONDS, MOST_SETTLING_SECONDS = 10, 5, 45


class Traffic(NamedTuple):
    """What one client received, for each second on the wall clock."""

    simulated_seconds: float
    updates: float
    states: float
    bytes: float


def pile():
    def entity(id, position, half_extents, components):
        collider = {"kind": "box", "halfExtents": half_extents}
        placed = {"rig.spatial.transform": {"position": position}, "rig.sim.collider": collider}
        return {"id": id, "components": placed | components}

    boxes = [
        entity(f"box{n}", [1.1 * x + 0.1 * y, 1.1 * y + 0.6, 1.1 * z], [0.5] * 3, {"rig.sim.rigidbody": {}})
        for n, (x, y, z) in enumerate(product(range(SIDE), repeat=3))
    ]
    return {"rig": "1.10.0", "entities": [entity("floor", [0, -1, 0], [500, 1, 500], {}), *boxes]}


def bot(url, player, joined, calm):
    draw = random.Random(player)
    with suppress(rig.DisconnectedError), rig.join(url, player=player) as client:
        joined.wait(60)
        while not calm.is_set():
            client.act(f"box{draw.randrange(SIDE**3)}", impulse=[draw.uniform(-2, 2), 4, draw.uniform(-2, 2)])
            client.wait(0.1)
        client.wait(MOST_SETTLING_SECONDS + 10 * REST_SECONDS)


def measure(url, seconds):
    with connect(url, proxy=None, max_size=None) as connection:
        hello = {"type": "hello", "protocol": VERSION, "materials": rig.load_materials().hash}
        connection.send(json.dumps(hello))
        *_, first = (connection.recv(30) for _ in range(3))  # the welcome, the snapshot and a fresh update
        start, sizes, states = time.monotonic(), [], 0
        while (elapsed := time.monotonic() - start) < seconds:
            update = unpack_update(data := connection.recv(30))
            sizes.append(len(data))
            states += len(update.records)
    totals = (update.time - unpack_update(first).time, len(sizes), states, sum(sizes))
    return Traffic(*(total / elapsed for total in totals))


def settle(url):
    end = time.monotonic() + MOST_SETTLING_SECONDS
    with rig.join(url) as client:
        while (moving := sum(not body.resting for body in client.bodies.values())) and time.monotonic() < end:
            client.wait(0.5)
        asleep = client.time + 3  # bodies count as resting a little before they stop altogether
        while client.time < asleep and time.monotonic() < end:
            client.wait(0.5)
    return moving


def run(url):
    joined, calm = multiprocessing.Barrier(CLIENTS), multiprocessing.Event()
    bots = [
        multiprocessing.Process(target=bot, args=(url, player, joined, calm), daemon=True)
        for player in range(1, CLIENTS)
    ]
    for each in bots:
        each.start()
    joined.wait(60)
    busy = measure(url, BUSY_SECONDS)
    print(f"{SIDE**3:,} bodies, {1 + sum(each.is_alive() for each in bots)} clients")
    print(
        f"in motion: {busy.simulated_seconds:.2f} x real time; each client gets {busy.updates:.0f} updates/s"
        f" of {busy.states / busy.updates:.0f} bodies, {busy.bytes / 1e6:.2f} MB/s"
    )
    calm.set()
    moving = settle(url)
    print(
        f"at rest ({moving} bodies still move): each client gets {measure(url, REST_SECONDS).bytes:,.0f} B/s"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pile.json")
        path.write_text(json.dumps(pile()))
        command = [sys.executable, "-m", "rig", "serve", path, "--port", "0", "--quality", "fast"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                run(server.stdout.readline().strip())
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
