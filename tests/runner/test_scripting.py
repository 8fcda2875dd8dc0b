import math

import numpy as np
import pytest

from rig.errors import InvalidActionError, InvalidSceneError, RigError
from rig.runner.stepping import Simulation
from tests.scenes import WEIGHTLESS, box, entity, floor, scene, sphere, turn
from tests.simulation.parts import ball, near, pairs, platform, run, start


def test_a_scene_with_errors_raises():
    with pytest.raises(InvalidSceneError, match="missing-shape-field"):
        start(entity("it", collider={"kind": "sphere"}))


@pytest.mark.parametrize("options", [{"step": 0}, {"step": math.nan}, {"host": "unreal"}])
def test_bad_options_raise(options):
    with pytest.raises(RigError):
        Simulation(scene(), **options)


def test_state_is_in_the_scenes_unit_and_follows_spawns():
    body = {"velocity": [100, 0, 0], "angularVelocityDegrees": [0, 90, 0]}
    sim = start(ball(collider=sphere(50), body=body), gravity=WEIGHTLESS, unit="cm")
    assert sim.spawn("ball", np.array([0, 300, 0]), turn("x", 90)) == "ball#1"
    assert sim.state().angular_velocities_degrees[:, 1] == near([90, 90])
    assert pairs(sim.step(60), "spawn") == [("ball#1", None)]
    state = sim.state()
    assert (sim.time, state.ids) == (1, ("ball", "ball#1"))
    assert state.positions == near(np.array([[100, 0, 0], [100, 300, 0]]), 0.01)
    assert state.rotations[0] == near(turn("y", 90))
    assert state.velocities[:, 0] == near([100, 100])


def test_verbs_match_the_same_actions_in_a_scene():
    actions = [
        {"impulse": [1, 2, 0], "point": [0, 0, 0.2]},
        {"force": [0, 0, 3], "until": 0.5},
        {"torque": [1, 0, 0]},
    ]
    written, scripted = start(ball(actions=actions)), start(ball())
    scripted.impulse("ball", (1, 2, 0), point=[0, 0, 0.2])
    scripted.force("ball", np.array([0, 0, 3], np.float32), until=0.5)
    scripted.torque("ball", [np.int64(1), 0, 0])
    assert run(written, 1) == run(scripted, 1)
    assert written.body("ball") == scripted.body("ball")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda sim: sim.impulse("platform", [1, 0, 0]), "needs a dynamic body"),
        (lambda sim: sim.jump("ball"), "needs a character"),
        (lambda sim: sim.impulse("bal", [1, 0, 0]), 'did you mean "ball"'),
        (lambda sim: sim.impulse(["ball"], [1, 0, 0]), "by its id"),
        (lambda sim: sim.velocity("ball", [math.nan, 0, 0]), "finite"),
        (lambda sim: sim.velocity("ball", [10**400, 0, 0]), "finite"),
        (lambda sim: sim.velocity("ball", [1, 0]), "3 numbers"),
        (lambda sim: sim.velocity("ball", "abc"), "3 numbers"),
        (lambda sim: sim.force("ball", [1, 0, 0], until=0.5), "1 s already"),
        (lambda sim: sim.teleport("ball", [1, 0, 0], [0, 0, 0, 0]), "length of 1"),
        (lambda sim: sim.spawn("nothing", [0, 0, 0]), "no entity"),
        (lambda sim: sim.spawn("ball", [0, math.inf, 0]), "finite"),
        (lambda sim: sim.set_target("ball", 1), "no actuator"),
        (lambda sim: sim.joint("ball"), "no joint"),
        (lambda sim: sim.cast_ray([0, 0, 0], [0, 0, 0]), "leads nowhere"),
        (lambda sim: sim.overlap_sphere([0, 0, 0], -1), "negative"),
    ],
)
def test_a_bad_call_says_why_and_changes_nothing(call, words):
    sim = start(ball(), platform(position=[9, 0, 0]), gravity=WEIGHTLESS)
    run(sim, 1)
    with pytest.raises(InvalidActionError, match=words):
        call(sim)
    assert sim.step() == []
    assert sim.state().positions.tolist() == [[0, 0, 0], [9, 0, 0]]


def test_setting_a_target():
    hinge = entity("hinge", joint={"kind": "hinge", "a": "ball", "b": None}, actuator={"joint": "hinge"})
    sim = start(ball(), hinge)
    sim.set_target("hinge", 50)
    run(sim, 2)
    assert sim.joint("hinge").position == near(50, 0.1)


def test_walking_and_jumping():
    sim = start(
        floor(), entity("hero", [0, 0.9, 0], character={"radius": 0.3, "height": 1.8, "jumpSpeed": 4})
    )
    sim.walk("hero", [2, 0, 0], until=1)
    run(sim, 2)
    sim.jump("hero")
    run(sim, 0.4)
    assert sim.body("hero").position == near([2, 0.9 + 4 * 0.4 - 9.81 * 0.08, 0], 0.015)


def test_queries_see_changes_at_once():
    sim = start(floor(), ball(position=[0, 2, 0]), entity("zone", [5, 2, 0], collider=box(sensor=True)))
    hit = sim.cast_ray([0, 9, 0], [0, -2, 0])
    assert (hit.entity, hit.body, hit.distance, *hit.normal) == ("ball", "ball", near(6.5), 0, near(1), 0)
    assert sim.cast_ray([0, 9, 0], [0, -1, 0], 6) is None
    assert sim.cast_ray([0, 9, 0], [0, -1, 0], ignore="ball").entity == "floor"
    sim.teleport("ball", [5, 2, 0], turn("y", 90))
    assert sim.body("ball").rotation == near(turn("y", 90))
    assert sim.overlap_sphere([5, 2, 0], 0.1) == ["ball"]
    assert sim.overlap_box([5, 2, 0], [3, 0.1, 0.1], turn("z", 90), sensors=True) == ["ball", "floor", "zone"]
    assert (sim.overlapping("zone"), sim.overlapping("ball")) == (["ball"], ["zone"])
    assert pairs(sim.step(2), "enter") == [("zone", "ball")]
    sim.remove("ball")
    assert sim.overlap_sphere([5, 2, 0], 0.1) == sim.overlapping("zone") == []
