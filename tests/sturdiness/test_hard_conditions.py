"""Real processes under caps on memory, time and disk, and killed while they write."""

import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest

from tests.scenes import entity, floor, scene, sphere

resource = pytest.importorskip("resource")

MEGABYTE = 2**20
FIXABLE = scene(floor(), entity("ball", [0, 2, 0], body={}, collider=sphere(height=1)))
WRITERS = {
    "fix": ["validate", "scene.json", "--fix"],
    "save": ["simulate", "scene.json", "--save", "scene.json"],
}


def capped(**limits):
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return apply


def oversized_file(path):
    path.write_text('{"rig": "1.10.0", "entities": []}')
    os.truncate(path, 513 * MEGABYTE)


def package_that_unpacks_too_far(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("a.rig", "w") as file,
    ):
        for _ in range(513):
            file.write(b" " * MEGABYTE)


def package_of_too_many_entries(path):
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("a.rig", json.dumps(scene()))
        for number in range(10_000):
            package.writestr(f"data/{number}", "")


def nested_too_deep(path):
    path.write_text('{"rig": "1.10.0", "entities": ' + "[" * 200 + "]" * 200 + "}")


def too_many_entities(path):
    entities = ",".join(f'{{"id":"{number}","components":{{}}}}' for number in range(1_000_001))
    path.write_text(f'{{"rig": "1.10.0", "entities": [{entities}]}}')


def too_many_steps(path):
    path.write_text(json.dumps(scene(entity("world", world={"stepSeconds": 4e-7}))))


@pytest.mark.parametrize(
    "make",
    [
        oversized_file,
        package_that_unpacks_too_far,
        package_of_too_many_entries,
        nested_too_deep,
        too_many_entities,
        too_many_steps,
    ],
)
def test_a_limit_stops_a_scene_within_modest_memory_and_time(make, rig_process, tmp_path):
    path = tmp_path / ("scene.rigz" if "package" in make.__name__ else "scene.json")
    make(path)
    caps = capped(DATA=1000 * MEGABYTE, CPU=60)
    done = rig_process("simulate", path, "--format", "json", status=1, preexec_fn=caps)
    assert [found["rule"] for found in json.loads(done.stdout)["runs"][0]["findings"]] == ["limit-exceeded"]


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_full_disk_leaves_the_file_whole_and_nothing_beside_it(command, rig_process, write):
    path = write(FIXABLE)
    before = path.read_bytes()
    done = rig_process(
        *command, status=2, preexec_fn=capped(FSIZE=100), env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert "cannot write" in done.stdout + done.stderr
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_kill_while_writing_leaves_the_file_whole(command, write):
    path = write(FIXABLE)
    before = path.read_bytes()
    script = "import os, rig.cli.main as m; os.fsync = lambda _: os.kill(os.getpid(), 9); m.main()"
    done = subprocess.run([sys.executable, "-c", script, *command], cwd=path.parent, capture_output=True)
    assert done.returncode == -signal.SIGKILL and path.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        ["validate", "scene.json"],
        ["inspect", "scene.json"],
        ["simulate", "scene.json"],
        ["schema"],
        ["explain"],
    ],
)
def test_a_closed_pipe_ends_a_command_quietly(command, write):
    folder = write(FIXABLE).parent
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "rig", *command], cwd=folder, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize("command", ["validate", "simulate", "inspect"])
def test_ctrl_c_ends_a_command_with_status_130(command):
    process = subprocess.Popen(
        [sys.executable, "-m", "rig", command, "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdin.write(b" " * MEGABYTE)  # more than a pipe holds, so this returns once rig is reading
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and b"Traceback" not in errors
