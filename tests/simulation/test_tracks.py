import math

import pytest

from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, G, box, entity, floor, sphere, turn
from tests.simulation.parts import KINEMATIC, animation, ball, near, pairs, platform, run, start, tween


def heights(sim, *times, id="platform"):
    found = []
    for time in times:
        run(sim, time - sim.time)
        found.append(sim.pose(id)[0][1])
    return found


@pytest.mark.parametrize(
    ("wrap", "expected"), [("once", [1, 2, 2]), ("loop", [1, 0.5, 1.5]), ("ping-pong", [1, 1.5, 1.5])]
)
def test_wrapping(wrap, expected):
    sim = start(platform(), animation("platform", "position.y", [0, 1], [0, 2], wrap=wrap))
    assert heights(sim, 0.5, 1.25, 2.75) == near(expected)


@pytest.mark.parametrize(
    ("easing", "fraction"),
    [("linear", 0.25), ("ease-in", 1 / 16), ("ease-out", 7 / 16), ("ease-in-out", 1 / 8)],
)
def test_easing(easing, fraction):
    sim = start(platform(), tween("platform", "position.y", 0, 1, 2, easing=easing))
    assert heights(sim, 0.5, 3) == near([fraction, 1])


def test_a_tween_starts_from_elapsed_and_a_paused_one_does_nothing():
    paused = tween("platform", "position.x", 5, 9, 1, id="paused", playing=False)
    sim = start(platform(), tween("platform", "position.y", 0, 4, 4, elapsed=1, loop=True), paused)
    assert heights(sim, 1, 3.5) == near([2, 0.5])
    assert sim.body("platform").position[0] == 0


def test_play_and_stop():
    actions = [{"at": 1, "play": True}, {"at": 2, "stop": True}, {"at": 3, "play": True}]
    sim = start(platform(), animation("platform", "position.y", [0, 4], [0, 4], actions=actions))
    assert heights(sim, 1, 1.5, 3, 3.25) == near([0, 0.5, 1, 0.25])


def test_rotations_turn_at_an_even_rate():
    sim = start(platform(), animation("platform", "rotation", [0, 1], turn("y", 0) + turn("y", 160)))
    run(sim, 0.25)
    assert sim.body("platform").rotation == near(turn("y", 40))
    assert sim.body("platform").angular_velocity_degrees == near([0, 160, 0], 0.01)


def test_a_tracked_platform_carries_a_crate_by_friction():
    crate = entity("crate", [0, 0.6, 0], body={}, collider=box())
    sim = start(platform(), crate, animation("platform", "position", [0, 2], [0, 0, 0, 2, 0, 0]))
    run(sim, 1.5)
    slip = 1 / (2 * 0.5 * G)
    assert sim.body("crate").position[0] == near(1.5 - slip, 0.01)


@pytest.mark.parametrize("values", [[3, 3], [3, 2]], ids=["at the start", "at each loop"])
def test_a_jump_in_a_track_flings_nothing(values):
    sim = start(
        platform(),
        ball(position=[0, 1, 0]),
        animation("platform", "position.y", [0, 1], values, wrap="loop"),
        gravity=WEIGHTLESS,
    )
    for _ in range(150):
        sim.step()
        assert abs(sim.body("platform").velocity[1]) <= 1 + 1e-6
    assert sim.body("ball").position == (0, 1, 0)


def test_a_track_is_local_and_in_the_scenes_unit():
    sim = start(
        entity("rig", [100, 0, 0], rotation=turn("z", 90), scale=[2, 1, 1]),
        platform(parent="rig", collider=box(50, 5, 50), body={"velocity": [0, 0, 30]}),
        animation("platform", "position.x", [0, 1], [0, 40]),
        unit="cm",
    )
    run(sim, 1)
    assert sim.body("platform").position == near([100, 80, 30], 1e-3)


def test_a_group_takes_along_all_below_it_but_dynamic_bodies():
    sim = start(
        entity("group"),
        platform(parent="group"),
        entity("wall", [9, 0, 0], parent="group", collider=box()),
        entity("marker", [0, 1, 0], parent="platform"),
        ball(position=[-9, 0, 0], parent="group"),
        tween("group", "position.y", 0, 2, 2),
        gravity=WEIGHTLESS,
    )
    run(sim, 1)
    assert [sim.pose(id)[0][1] for id in ("platform", "wall", "marker", "ball")] == near([1, 1, 2, 0])
    assert sim.body("platform").velocity == near([0, 1, 0])
    assert sim.cast_ray([9, 9, 0], [0, -1, 0]).point[1] == near(1.5)


def test_a_collider_moves_within_its_body():
    sim = start(
        entity("cart", body={**KINEMATIC, "velocity": [1, 0, 0]}),
        entity("probe", parent="cart", collider=sphere(sensor=True)),
        ball(position=[1, 4, 0]),
        tween("probe", "position.y", 0, 4, 1),
        gravity=WEIGHTLESS,
    )
    assert pairs(run(sim, 1), "enter") == [("probe", "ball")]
    assert sim.cast_ray([1, 4, -9], [0, 0, 1], sensors=True, ignore="ball").point == near([1, 4, -0.5])


def test_an_agent_follows_an_animated_goal():
    yard = {"mode": "triangles", "positions": [-20, 0, -20, -20, 0, 20, 20, 0, 0]}
    agent = {"navmesh": "yard", "speed": 3, "goal": "flag"}
    sim = start(
        floor(),
        entity("yard", navmesh={}, mesh=yard),
        entity("flag"),
        entity("dog", [0, 0.9, 0], character={"radius": 0.3, "height": 1.8}, agent=agent),
        tween("flag", "position.x", 0, 4, 2),
    )
    run(sim, 3)
    assert sim.body("dog").position[0] == near(4, 0.02)


@pytest.mark.parametrize(
    ("target", "key", "values", "speed"),
    [
        ("world", "gravity.y", [0, -8], -4),
        ("ball", "gravityScale", [0, 2], -10),
        ("ball", "gravity.x", [0, 0], -10),
        ("ball", "velocity.y", [0, 3], 3),
    ],
)
def test_tracks_on_how_a_body_falls(target, key, values, speed):
    sim = start(ball(), animation(target, key, [0, 1], values), gravity=[0, -10, 0])
    run(sim, 1)
    assert sim.body("ball").velocity[1] == near(speed, 0.17)  # a value holds for the step that ends with it


@pytest.mark.parametrize(("key", "value"), [("mass", 8), ("density", 8)])
def test_tracks_on_mass(key, value):
    sim = start(entity("it", body={}, collider=box()), tween("it", key, 1, value, 1), gravity=WEIGHTLESS)
    run(sim, 1)
    sim.impulse("it", [16, 0, 0])
    assert sim.body("it").velocity[0] == near(2)


def test_a_track_on_friction_brakes_a_sliding_box():
    grip = box(friction=0, frictionCombine="minimum")
    sled = entity("sled", [0, 0.5, 0], body={"velocity": [5, 0, 0]}, collider=grip)
    sim = start(floor(friction=1), sled, animation("sled", "friction", [1, 1.001], [0, 0.3]))
    run(sim, 2)
    assert sim.body("sled").velocity[0] == near(5 - 0.3 * G, 0.02)


def test_tracks_on_a_drive_and_on_a_limit():
    slider = {"kind": "slider", "a": "ball", "b": None, "min": 0}
    sim = start(ball(), entity("j", joint=slider), tween("j", "min", 0, -1, 2))
    run(sim, 3)
    assert sim.joint("j").position == near(-1, 0.005)
    drive = {"joint": "j", "stiffness": 100, "damping": 60, "target": 0}
    free = {"kind": "slider", "a": "ball", "b": None}
    tweens = tween("j", "target", 0, 1, 1), tween("j", "stiffness", 100, 400, 1, id="gain")
    sim = start(ball(), entity("j", joint=free, actuator=drive), *tweens)
    run(sim, 4)
    assert sim.joint("j").position == near(1 - 2 * G / 400, 0.002)


def test_limits_that_cross_are_reported_once():
    slider = {"kind": "slider", "a": "ball", "b": None, "min": -1, "max": 0}
    sim = start(ball(), entity("j", joint=slider), tween("j", "min", -1, 1, 1))
    run(sim, 2)
    assert [found.rule for found in sim.findings if found.time] == ["not-simulated"]


def test_a_recording_is_not_played():
    episode = entity("take", extra={"rig.sim.episode": {"observations": ["clip"]}})
    sim = start(platform(), animation("platform", "position.y", [0, 1], [0, 2]), episode)
    assert heights(sim, 1) == [0]


def test_each_instance_plays_its_own_track():
    template = [
        entity("lift", extra=HIDDEN_GROUP),
        platform(parent="lift"),
        animation("platform", "position.y", [0, 1], [0, 2], parent="lift"),
    ]
    tilted = entity("b", [9, 0, 0], rotation=turn("z", 30), instance="lift")
    sim = start(*template, entity("a", instance="lift"), tilted)
    run(sim, 1)
    assert sim.body("a/platform").position == near([0, 2, 0])
    assert sim.body("b/platform").position == near([8, math.sqrt(3), 0])


def test_two_keyframes_at_one_time_cut_to_the_second_and_fling_nothing():
    cut = animation("platform", "position.x", [0, 1, 1, 2], [0, 1, 9, 10])
    simulation = start(platform(), ball(position=[6, 0, 0]), cut, gravity=WEIGHTLESS)
    run(simulation, 1.5)
    assert simulation.body("platform").position == near([9.5, 0, 0])
    assert simulation.body("ball").velocity == near([0, 0, 0])


def test_a_sensor_that_a_track_moves_reports_static_colliders():
    scanner, wall = entity("scanner", collider=box(sensor=True)), entity("wall", [3, 0, 0], collider=box())
    events = run(start(scanner, wall, tween("scanner", "position.x", 0, 6, 3)), 3)
    assert [(event.kind, event.b, event.time) for event in events] == [
        ("enter", "wall", near(1, 0.02)),
        ("exit", "wall", near(2, 0.02)),
    ]
