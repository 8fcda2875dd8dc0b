import asyncio
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack

import pytest

from rig.api.resolving import resolve
from rig.materials.registry import load_materials
from rig.net.access import Gate
from rig.net.listening import listen, url_of
from rig.net.server import Server
from rig.simulation.stage import Stage


@pytest.fixture
def told():
    """The lines that the servers of `serve` have logged."""
    return []


@pytest.fixture
def serve(told):
    """Serves a scene on loopback from a thread, and returns the URL."""
    with ExitStack() as stack:

        def serve(scene, token=None):
            model, started = resolve(scene), Future()
            listener = stack.enter_context(listen("127.0.0.1", 0, token))
            url = url_of(listener)

            def run():
                server = Server(Stage(model), "scene.json", Gate(load_materials(), token), told.append)
                started.set_result(server)
                asyncio.run(server.run(listener))

            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            stack.callback(thread.join, 30)
            stack.callback(started.result(30).stop)
            return url

        yield serve


@pytest.fixture
def server_process(tmp_path, write):
    """Starts `rig serve` on loopback, and returns the process and its URL."""
    with ExitStack() as stack:

        def start(scene, *flags):
            command = [sys.executable, "-m", "rig", "serve", write(scene), "--port", "0", *flags]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        yield start
