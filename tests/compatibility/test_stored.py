"""The files in `stored/` were written by a release, so they must open for good. Never write them again."""

import json
import shutil

import numpy as np
import pytest

import rig
from tests.compatibility.surface import STORED


def near(expected, tolerance=1e-4):
    return pytest.approx(expected, abs=tolerance)


def test_a_version_1_scenario_runs():
    run = rig.simulate(STORED / "scenario-version-1.json")
    assert run.seconds == near(0.75)
    assert [(check.name, check.passed) for check in run.checks] == [("lands", True)]
    assert run.bodies["probe"].position == near([3, 9, 9], 0.01)
    crate = rig.load(STORED / "scenario-version-1.json")["crate"].get("rig.sim.rigidbody")
    assert (crate["mass"], crate["drag"]) == (40, 0.1)


def test_a_version_1_save_continues():
    """Saved at 1 s. The puck has 1 m/s and a push of 1 m/s² until 2 s; the weight hangs on a spring."""
    sim = rig.Simulation(STORED / "save-version-1.json")
    events = sim.step(round(2 / sim.step_seconds))
    assert [(round(each.time, 6), each.kind, each.a, each.b) for each in events] == [
        (1.5, "spawn", "spout#2", "spout")
    ]
    assert sim.body("puck").velocity == near([3, 0, 0], 1e-3)
    assert sim.body("spout#2").velocity == near([1, 0, 0])
    assert sim.body("lift").position[1] == near(2.5)
    assert sim.body("weight").position[1] == near(-1 - 2 * 9.81 / 100, 0.002)
    assert sim.joint("weld").broken


def test_a_version_1_save_keeps_verdicts_jumps_and_drives():
    """Saved at 1 s, with the hero in mid-jump and the arm on its way to 90° at 60°/s."""
    run = rig.simulate(STORED / "save-version-1-checks.json", seconds=2)
    assert {check.name: (check.passed, check.time) for check in run.checks} == {
        "set off": (True, near(0.4, 0.02)),
        "stayed down": (False, near(0.82, 0.02)),
        "has jumped": (True, near(1.08, 0.04)),
        "was there": (True, near(0.25)),
    }
    assert run.bodies["hero"].position == near([1.5, 0.9, 0], 0.02)
    assert run.bodies["still"].resting_since == near(0, 0.1)
    assert run.joints["hinge"].position == near(90, 0.1)
    assert "gone" not in run.bodies
    assert not run.events


def test_a_version_1_model_restores_its_extras(tmp_path):
    done = rig.import_model(STORED / "model-version-1.gltf", tmp_path / "scene.json")
    assert not done.warnings
    scene = rig.load(done.path)
    switches = {"lockRotation": True, "canSleep": False, "continuous": True}
    for id, component, fields in [
        ("crate", "rigidbody", {"mass": 5, "drag": 0.1, "angularDrag": 0.2, "gravity": [0, -5, 0]}),
        ("crate", "rigidbody", switches),
        ("crate", "collider", {"restitution": 0.5, "restitutionThreshold": 0.25}),
        ("base", "rigidbody", {"bodyType": "dynamic"}),
        ("base", "articulation", {"fixedBase": True, "selfCollide": True}),
        ("hinge", "joint", {"min": -90, "max": 90, "position": 10, "velocity": 20, "breakForce": 50}),
        ("hinge", "actuator", {"mode": "position", "target": 45, "effort": 80, "maxSpeed": 60}),
        ("slider", "joint", {"mimic": "hinge", "mimicMultiplier": 0.01, "mimicOffset": -0.1}),
        ("spring", "joint", {"kind": "spring", "stiffness": 100, "damping": 10}),
        ("world", "world", {"gravity": [0, -9, 0], "stepSeconds": 0.01}),
    ]:
        restored = scene[id].get(f"rig.sim.{component}")
        for field, value in fields.items():
            assert restored[field] == near(value), (id, field)


def test_a_trace_has_the_arrays_of_version_1(tmp_path):
    """Users' programs read traces, so it is the writer that must keep to the stored one."""
    rig.simulate(STORED / "traced.json", seconds=0.05, trace=tmp_path / "run.npz")
    with np.load(STORED / "trace-version-1.npz") as old, np.load(tmp_path / "run.npz") as new:
        assert (old["version"], old["unit"], old["entity"].tolist()) == (1, "cm", ["puck", "wheel"])
        assert old["position"][-1, 0] == near([5, 0, 0], 0.01)
        assert old["joint_position"][-1] == near([4.5], 0.01)
        for name in old.files:
            assert (new[name].shape, new[name].dtype.kind) == (old[name].shape, old[name].dtype.kind), name
            expected = near(old[name], 0.01) if old[name].dtype.kind == "f" else old[name]
            assert np.all(new[name] == expected), name


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED / "project", tmp_path, dirs_exist_ok=True)


def reported(cli, *arguments, status):
    files = json.loads(cli("validate", *arguments, "--format", "json", status=status).stdout)["files"]
    return {(each["entity"], each["rule"], each["severity"]) for file in files for each in file["findings"]}


def test_a_version_1_baseline_silences_its_faults(project, cli):
    (project / "rig.toml").write_text('select = ["body-without-collider", "initial-overlap"]')
    assert len(reported(cli, "levels/old.json", status=0)) == 2
    assert not reported(cli, "levels/old.json", "--baseline", "baseline-version-1.json", status=0)


def test_every_setting_takes_effect(project, cli):
    """The project has a fault for each setting to hide or raise."""
    assert reported(cli, ".", status=1) == {
        ("fresh", "body-without-collider", "warning"),
        ("thing", "unknown-component", "error"),
    }
    assert reported(cli, "levels/new.json", status=1) == {("fresh", "body-without-collider", "warning")}
    assert ("pill", "capsule-too-short", "note") in reported(
        cli, "levels/odd.json", "--select", "capsule-too-short", status=0
    )
    assert reported(cli, "levels/new.json", "--select", "schema", status=1) == {("ball", "schema", "error")}
