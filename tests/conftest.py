import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds the public `rig-format/` and `gltf-physics/` data."""
    folder = os.environ.get("RIG_REFERENCE_DATA")
    if not folder:
        pytest.skip("RIG_REFERENCE_DATA does not name the folder of public test data")
    return Path(folder).resolve()


@pytest.fixture
def write(tmp_path):
    """Writes a scene, text or bytes into the test's folder and returns the path."""

    def write(content, name="scene.json"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a `rig` command inside this process, in the test's folder, and checks its exit status."""
    from click.testing import CliRunner

    from rig.cli.main import cli

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def rig_process(tmp_path):
    """Like `cli`, as a process of its own."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "rig", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr + done.stdout
        return done

    return run
