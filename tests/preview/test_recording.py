import numpy as np
import pytest

from rig.errors import RigError
from rig.preview import recorder
from rig.preview.observers import check_output_names, observers_for
from tests.preview.runs import COMING_AND_GOING, DROP, PENDULUM, ball, observed, record
from tests.scenes import WEIGHTLESS, G, box, entity, scene, turn


def place_of(recording, id, frame):
    (row,) = (
        row
        for row, collider in enumerate(recording.colliders)
        if collider.id == id and frame in collider.frames
    )
    return recording.collider_poses(frame)[0][row]


def test_frames_follow_a_fall():
    recording = record(DROP, 0.5)
    assert recording.times == pytest.approx(np.arange(31) / 60)
    assert recording.positions[:, 0, 1] == pytest.approx(3 - G * recording.times**2 / 2, abs=0.01)
    assert recording.speeds[:, 0] == pytest.approx(G * recording.times, abs=0.01)
    assert [(collider.id, collider.kind) for collider in recording.colliders] == [
        ("floor", "static"),
        ("ball", "dynamic"),
    ]


def test_a_collider_turns_with_its_body():
    spinner = entity(
        "spinner", [0, 0, 0], body={"bodyType": "kinematic", "angularVelocityDegrees": [0, 0, 90]}
    )
    arm = entity("arm", [2, 0, 0], parent="spinner", rotation=turn("z", 30), collider=box())
    positions, rotations = record(scene(spinner, arm)).collider_poses(60)
    turned = np.array(turn("z", 120))
    assert abs(rotations[0] @ turned) == pytest.approx(1)
    assert np.linalg.norm(positions[0] - record(scene(spinner, arm)).positions[60, 0]) == pytest.approx(2)


def test_clones_come_and_removed_bodies_go():
    recording = record(COMING_AND_GOING, 2.5)
    lives = {
        collider.id: recording.times[[collider.frames[0], collider.frames[-1]]]
        for collider in recording.colliders
    }
    assert lives["brief"] == pytest.approx([0, 1.5], abs=0.02)
    assert lives["spout#1"] == pytest.approx([1, 2.5], abs=0.02)
    assert lives["spout#2"] == pytest.approx([2, 2.5], abs=0.02)
    assert np.isfinite(recording.positions).all()


def test_a_teleported_static_collider_is_followed():
    wall = entity("wall", [1, 0, 0], collider=box(), actions=[{"at": 0.5, "teleport": [4, 0, 0]}])
    recording = record(scene(wall))
    assert [place_of(recording, "wall", frame)[0] for frame in (0, 29, 32, 60)] == [1, 1, 4, 4]


def test_a_collider_animated_inside_its_body_is_followed():
    slide = {"target": "blade", "propertyKey": "position.x", "from": 1, "to": 3, "duration": 1}
    cart = entity("cart", [0, 0, 0], body={"bodyType": "kinematic", "velocity": [0, 0, 2]})
    recording = record(
        scene(cart, entity("blade", [1, 0, 0], parent="cart", collider=box()), entity("t", tween=slide))
    )
    for frame in (0, 30, 60):
        assert place_of(recording, "blade", frame) == pytest.approx([1 + frame / 30, 0, frame / 30], abs=0.04)


def test_the_ends_of_a_hinge_stay_at_its_anchor():
    assert record(PENDULUM).joint_anchors(40)[0] == pytest.approx(np.array([[0, 3, 0]] * 2), abs=0.005)


def test_a_long_run_is_thinned_evenly_and_keeps_its_end(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_FRAMES", 20)
    recording = record(scene(ball("it", [0, 0, 0], velocity=[1, 0, 0]), gravity=WEIGHTLESS), 5.05)
    assert 10 <= len(recording.times) <= 21
    assert np.ptp(np.diff(recording.times[:-1])) < 1e-9
    assert recording.times[[0, -1]] == pytest.approx([0, 5.05])
    assert recording.positions[:, 0, 0] == pytest.approx(recording.times, abs=1e-3)


@pytest.mark.parametrize("document", [DROP, COMING_AND_GOING, PENDULUM])
def test_recording_does_not_change_the_run(document, tmp_path):
    observers = observers_for([str(tmp_path / "a.glb")], str(tmp_path / "a.csv"))
    assert observed(document, 2, *observers) == observed(document, 2)


def test_an_unknown_extension_is_refused():
    check_output_names(["a.PNG", "b.gif", "c.glb"], "d.npz")
    with pytest.raises(RigError, match=r"a\.jpg: end its name in \.png, \.gif, \.glb or \.html"):
        check_output_names(["a.jpg"], None)
    with pytest.raises(RigError, match=r"\.csv or \.npz"):
        check_output_names([], "a.png")
