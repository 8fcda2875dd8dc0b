"""Times whole processes side by side: `python -m benchmarks.speed [WORD...]` picks rows by word."""

import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import robots, workloads
from benchmarks.formats_godot import godot_pile
from benchmarks.formats_urdf import urdf_walker

PROGRAMS = Path(sys.executable).parent
RIG = PROGRAMS / "rig"
ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "play-scene.json"
FIRST_RELEASE = "633e14f"
ROUNDS = 11
#: A row is not repeated once it has taken this many seconds.
PATIENCE = 30
ROBOT_SECONDS = 30

SMALL, MEDIUM, PILE, MESH = ("pile", 29), ("pile", 10_000), ("pile", 100_000), ("terrain", 1_000_000)


class Commands:
    """Makes command lines, and the files that they read."""

    def __init__(self, folder):
        self.folder = folder

    def file(self, workload, *arguments, suffix=".json"):
        """Written by another process, since a child's peak memory starts at its parent's."""
        path = self.folder / f"{workload}-{'-'.join(map(str, arguments))}{suffix}"
        if not path.exists():
            subprocess.run([sys.executable, "-m", __spec__.name, "--write", path], check=True)
        return path

    def validate(self, *workload):
        return [RIG, "validate", self.file(*workload)]

    def validate_many(self, count):
        folder = self.folder / "many"
        folder.mkdir(exist_ok=True)
        for number in range(count):
            (folder / f"{number}.json").write_bytes(self.file(*SMALL).read_bytes())
        return [RIG, "validate", folder]

    def simulate(self, count, seconds, workload="pile", quality="fast"):
        return [RIG, "simulate", self.file(workload, count), "--seconds", seconds, "--quality", quality]

    def first_release(self, count, seconds, workload):
        """It had no --quality: it ran over 100 dynamic bodies as `fast` does, and fewer as `accurate`."""
        archive = self.folder / "release.zip"
        source = self.folder / "release"
        if not source.exists():
            subprocess.run(["git", "archive", FIRST_RELEASE, "-o", archive], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, source)
            compileall.compile_dir(source / "rig", quiet=1)
        command = ["simulate", self.file(workload, count), "--seconds", seconds]
        return ["env", f"PYTHONPATH={source}", sys.executable, "-P", "-m", "rig", *command]

    def pile_on(self, engine):
        return [RIG, "simulate", self.file("pile", 1000), "--seconds", 5, "--engine", engine]

    def robot(self, name, engine, keeps_moving=False):
        path, scene = self.folder / f"{name}.json", os.path.relpath(robots.urdf(name), self.folder)
        path.write_text(json.dumps(robots.scenario(name, scene, keeps_moving=keeps_moving)))
        return [RIG, "simulate", path, "--seconds", ROBOT_SECONDS, "--engine", engine]

    def explore(self, *workload):
        return [RIG, "explore", self.file(*workload)]

    def zdm2(self, command):
        level = Path(os.environ["RIG_REFERENCE_DATA"], "real/godot/global_illumination/zdm2.glb")
        hero = workloads.explorer([11.8, 1.5, 7.5])["components"]
        path = self.folder / "zdm2.json"
        scenario = {"rigsim": 1, "scene": os.path.relpath(level, self.folder), "entities": {"hero": hero}}
        path.write_text(json.dumps(scenario))
        return [RIG, command, path]

    def bare_robot(self, name):
        return [sys.executable, "-m", "benchmarks.robots", name, ROBOT_SECONDS]

    def godot(self, count):
        return [RIG, "validate", self.file("pile", count, suffix=".tscn")]

    def godot_as_json(self, count):
        path = self.folder / f"godot-{count}.json"
        if not path.exists():
            subprocess.run(
                [RIG, "import", self.godot(count)[-1], "-o", path], capture_output=True, check=True
            )
        return [RIG, "validate", path]

    def urdf(self, legs):
        return [RIG, "validate", self.file("walker", legs, suffix=".urdf")]

    def simcheck(self, legs):
        return [PROGRAMS / "simcheck", "--static-only", self.urdf(legs)[-1]]

    def schema(self):
        path = self.folder / "schema.json"
        path.write_bytes(subprocess.run([RIG, "schema"], capture_output=True, check=True).stdout)
        return path

    def check_jsonschema(self, *workload):
        return [PROGRAMS / "check-jsonschema", "--schemafile", self.schema(), self.file(*workload)]

    def ajv(self, *workload):
        return ["node", Path(__file__).with_name("ajv.cjs"), self.schema(), self.file(*workload)]

    def json_load(self, *workload):
        return [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", self.file(*workload)]

    def rival(self, name):
        return [sys.executable, "-m", "benchmarks.rivals", name, 1000, 5]


#: What is timed, what it is timed beside, the highest ratio aimed for if any, and the two commands.
ROWS = [
    ("validate 30 entities", "check-jsonschema", 0.25, ("validate", *SMALL), ("check_jsonschema", *SMALL)),
    (
        "validate a pile of 10,000",
        "check-jsonschema",
        0.3,
        ("validate", *MEDIUM),
        ("check_jsonschema", *MEDIUM),
    ),
    ("validate a pile of 100,000", "json.load", 2.2, ("validate", *PILE), ("json_load", *PILE)),
    ("validate 1,000,000 triangles", "json.load", 1.6, ("validate", *MESH), ("json_load", *MESH)),
    ("validate 30 entities", "ajv", None, ("validate", *SMALL), ("ajv", *SMALL)),
    ("validate a pile of 100,000", "ajv", None, ("validate", *PILE), ("ajv", *PILE)),
    ("validate 1,000,000 triangles", "ajv", None, ("validate", *MESH), ("ajv", *MESH)),
    ("validate 200 small scenes", "one of them", 4, ("validate_many", 200), ("validate", *SMALL)),
    ("simulate a pile of 1,000 for 5 s", "bare Rapier", 1.6, ("simulate", 1000, 5), ("rival", "rapier")),
    (
        "the same pile at accurate",
        "bare Rapier at 240 Hz",
        2,
        ("simulate", 1000, 5, "pile", "accurate"),
        ("rival", "rapier-divided"),
    ),
    ("simulate a pile of 1,000 for 5 s", "MuJoCo", 1, ("simulate", 1000, 5), ("rival", "mujoco")),
    ("the same pile with --engine rapier", "bare Rapier", 2, ("pile_on", "rapier"), ("rival", "rapier")),
    ("the same pile with --engine jolt", "bare Jolt", 2, ("pile_on", "jolt"), ("rival", "jolt")),
    (
        "the same pile with --engine mujoco",
        "bare MuJoCo",
        2,
        ("pile_on", "mujoco"),
        ("rival", "mujoco-divided"),
    ),
    ("validate 100,000 with 5 faults", "no faults", 2, ("validate", *PILE, 5), ("validate", *PILE)),
    ("validate the triangles with a ball", "no ball", 2, ("validate", *MESH, 1), ("validate", *MESH)),
    ("validate 10 times the entities", "10,000", 12, ("validate", *PILE), ("validate", *MEDIUM)),
    ("validate 10 times the triangles", "100,000", 12, ("validate", *MESH), ("validate", "terrain", 100_000)),
    (
        "validate 10 times the faults",
        "1,000",
        12,
        ("validate", "pile", 10_000, 10_000),
        ("validate", "pile", 1000, 1000),
    ),
    (
        "simulate 10 times the seconds",
        "10 s of 200 bodies",
        12,
        ("simulate", 200, 100),
        ("simulate", 200, 10),
    ),
    (
        "simulate 300 characters for 2 s",
        "the first release",
        0.2,
        ("simulate", 300, 2, "crowd", "accurate"),
        ("first_release", 300, 2, "crowd"),
    ),
    (
        "simulate 3,000 checks for 2 s",
        "the first release",
        0.2,
        ("simulate", 3000, 2, "checked"),
        ("first_release", 3000, 2, "checked"),
    ),
    (
        "simulate 10 times the motorised hinges",
        "a chain of 20",
        12,
        ("simulate", 200, 5, "chain", "accurate"),
        ("simulate", 20, 5, "chain", "accurate"),
    ),
    ("validate a .tscn of 100 bodies", "the same as JSON", 2, ("godot", 100), ("godot_as_json", 100)),
    (
        "validate a .tscn of 10,000 bodies",
        "the same as JSON",
        2,
        ("godot", 10_000),
        ("godot_as_json", 10_000),
    ),
    ("validate 10 times the Godot nodes", "1,000 bodies", 12, ("godot", 10_000), ("godot", 1000)),
    ("validate a URDF of 29 links", "simcheck --static-only", 1, ("urdf", 4), ("simcheck", 4)),
    ("explore 10 times the area", "10 rooms", 12, ("explore", "rooms", 100), ("explore", "rooms", 10)),
    ("explore a plain of 1 km", "a tenth of it", 12, ("explore", "plain", 1000), ("explore", "plain", 316)),
]
if "RIG_REFERENCE_DATA" in os.environ:
    ROWS.append(("explore zdm2", "its validation", 15, ("zdm2", "explore"), ("zdm2", "validate")))
    ROWS += [
        (
            f"simulate {robot} for {ROBOT_SECONDS} s on {engine}",
            "bare MuJoCo",
            aim,
            ("robot", name, engine, keeps_moving),
            ("bare_robot", name),
        )
        for engine, aim in (("reference", 10), ("mujoco", 3))
        for name, robot, keeps_moving in (
            ("panda", "a Panda that keeps turning", True),
            ("panda", "a Panda that holds a pose", False),
            ("go1", "a standing Go1", False),
        )
    ]


def measure(command):
    """Wall seconds and peak megabytes of one process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if command[1] in ("validate", "explore") else (0,)):
        sys.exit(f"exit status {process.returncode} from {command}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(ours, theirs):
    """The medians of both, taken turn about so that a busy machine slows them alike."""
    rounds = []
    while len(rounds) < ROUNDS and sum(row[0] + row[2] for row in rounds) < PATIENCE:
        rounds.append((*measure(ours), *measure(theirs)))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main(words):
    print("| Work | Beside | Seconds | Ratio | Aim | Peak MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        commands = Commands(Path(folder))
        for work, beside, aim, *pair in ROWS:
            if words and not any(word in f"{work} {beside}" for word in words):
                continue
            ours, peak, theirs, their_peak = compare(
                *(getattr(commands, name)(*rest) for name, *rest in pair)
            )
            ratio = f"{ours / theirs:.2f}" + (" (missed)" if aim and ours / theirs > aim else "")
            times, peaks = f"{ours:.2f} / {theirs:.2f}", f"{peak:.0f} / {their_peak:.0f}"
            print(f"| {work} | {beside} | {times} | {ratio} | {aim or ''} | {peaks} |", flush=True)
        if not words or "preview" in words:
            png, gif = (
                [RIG, "simulate", EXAMPLE, "--preview", f"{folder}/run.{kind}"] for kind in ("png", "gif")
            )
            png_seconds, _, gif_seconds, _ = compare(png, gif)
            print(f"\n{EXAMPLE.name} with a preview: PNG {png_seconds:.1f} s, GIF {gif_seconds:.1f} s")


def write(path):
    """Writes the workload that `path` is named after."""
    name, *arguments = path.stem.split("-")
    if text := {".tscn": godot_pile, ".urdf": urdf_walker}.get(path.suffix):
        path.write_text(text(*map(int, arguments)))
        return
    document = getattr(workloads, name)(*map(int, arguments))
    path.write_text(json.dumps(document, indent=2 if name == "pile" else None))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(Path(sys.argv[2]))
    else:
        main(sys.argv[1:])
