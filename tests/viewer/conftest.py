import signal
import subprocess
import sys

import pytest

from tests.browser import chromium, tab  # noqa: F401

pytest.importorskip("viser", reason="the view extra is not installed")


@pytest.fixture
def view_process(tmp_path):
    """Starts `rig view` in the test's folder. The process has its `url`, and ends with the test."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "rig", "view", *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        started.append(process)
        process.url = process.stdout.readline().strip()
        return process

    yield start
    for process in started:
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
