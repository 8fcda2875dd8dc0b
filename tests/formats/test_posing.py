"""A scenario's `pose`, on scenes in Rig's own format."""

import json
import math

import pytest

import rig

G = 9.81


def body(x, **more):
    ball = {"kind": "sphere", "radius": 0.05}
    return {
        "rig.spatial.transform": {"position": [x, 0, 0]},
        "rig.sim.rigidbody": {},
        "rig.sim.collider": ball,
        **more,
    }


def hinge(id, a, b, **more):
    fields = {"kind": "hinge", "a": a, "b": b, "axis": [0, 0, 1], "anchorA": [-1, 0, 0], "anchorB": [0, 0, 0]}
    drive = {} if "mimic" in more else {"rig.sim.actuator": {"joint": id}}
    return {"rig.sim.joint": fields | more, **drive}


#: Two links of 1 m along X, with 1 kg at the end of each.
ARM = {
    "upper": body(1),
    "lower": body(2),
    "shoulder": hinge("shoulder", "upper", None, min=-100, max=100),
    "elbow": hinge("elbow", "lower", "upper"),
}


@pytest.fixture
def posed(tmp_path):
    def write(pose, **changes):
        entities = [{"id": id, "components": each} for id, each in (ARM | changes).items()]
        (tmp_path / "arm.json").write_text(json.dumps({"rig": "1.10.0", "entities": entities}))
        path = tmp_path / "test.json"
        path.write_text(json.dumps({"rigsim": 1, "scene": "arm.json", "pose": pose}, indent=1))
        return path

    return write


def test_links_move_and_drives_hold_them_there(posed):
    run = rig.simulate(posed({"shoulder": 60, "elbow": -60}), seconds=1)
    assert run.bodies["lower"].position == pytest.approx((1.5, math.sin(math.pi / 3), 0), abs=0.005)
    assert run.joints["elbow"].position == pytest.approx(-60, abs=0.2)
    assert run.joints["shoulder"].effort == pytest.approx((0.5 + 1.5) * G, rel=0.01)


@pytest.mark.parametrize(
    "changes",
    [
        {"lower": body(1, **{"rig.spatial.relationship": {"parent": "upper"}})},
        {
            "half": {"rig.spatial.transform": {"scale": [0.5, 0.5, 0.5]}},
            "lower": body(4, **{"rig.spatial.relationship": {"parent": "half"}}),
            "elbow": hinge("elbow", "lower", "upper", anchorA=[-2, 0, 0]),
        },
    ],
    ids=["nested", "scaled parent"],
)
def test_the_hierarchy_changes_nothing(posed, changes):
    run = rig.simulate(posed({"shoulder": 90, "elbow": -90}, **changes), seconds=0)
    assert run.bodies["lower"].position == pytest.approx((1, 1, 0), abs=1e-5)


def test_a_joint_may_name_the_moving_link_second(posed):
    elbow = hinge("elbow", "upper", "lower", anchorA=[0, 0, 0], anchorB=[-1, 0, 0])
    run = rig.simulate(posed({"elbow": 90}, elbow=elbow), seconds=0)
    assert run.bodies["lower"].position == pytest.approx((1, -1, 0), abs=1e-5)


def test_a_follower_moves_with_its_leader(posed):
    elbow = hinge("elbow", "lower", "upper", mimic="shoulder", mimicMultiplier=-1)
    run = rig.simulate(posed({"shoulder": 90}, elbow=elbow), seconds=0)
    assert run.bodies["lower"].position == pytest.approx((1, 1, 0), abs=1e-5)


def test_rules_see_the_pose(posed):
    lamp = {
        "rig.spatial.transform": {"position": [0, 2, 0]},
        "rig.sim.collider": {"kind": "sphere", "radius": 0.1},
    }
    assert [found.rule for found in rig.validate(posed({"shoulder": 90}, lamp=lamp)).findings] == [
        "initial-overlap"
    ]


@pytest.mark.parametrize(
    ("pose", "changes", "words", "pointer"),
    [
        ({"sholder": 1}, {}, 'did you mean "shoulder"', "/pose/sholder"),
        ({"elbow": "90"}, {}, "must be a number", "/pose/elbow"),
        ({"shoulder": 120}, {}, "from -100 to 100 degrees", "/pose/shoulder"),
        (
            {"elbow": 1},
            {"elbow": hinge("elbow", "lower", "upper", mimic="shoulder")},
            "mimics",
            "/pose/elbow",
        ),
        ({"shoulder": 30}, {"tie": hinge("tie", "lower", None, anchorB=[1, 0, 0])}, "closes a loop", "/pose"),
        ("home", {}, 'no pose named "home"', "/pose"),
        ([1], {}, "must be a name", "/pose"),
    ],
)
def test_a_bad_pose_is_an_error_in_the_scenario(posed, pose, changes, words, pointer):
    path = posed(pose, **changes)
    (found,) = [each for each in rig.validate(path).findings if each.severity == "error"]
    assert (found.rule, found.path, found.pointer) == ("invalid-scenario", str(path), pointer)
    assert found.line
    assert words in f"{found.message} {found.hint}"
