import math

import pytest

from tests.scenes import CUBE_MESH, WEIGHTLESS, G, block_mesh, box, entity, floor, sphere, turn
from tests.simulation.parts import KINEMATIC, ball, findings, near, pairs, platform, run, start


def adrift(*actions, **options):
    return start(ball(actions=list(actions)), gravity=WEIGHTLESS, **options)


def test_a_force_acts_from_at_to_until():
    sim = adrift({"at": 0.5, "until": 1.5, "force": [4, 0, 0]})
    run(sim, 2)
    assert sim.body("ball").velocity == near([2, 0, 0])
    assert sim.body("ball").position == near([1 + 2 * 0.5, 0, 0], 0.005)


def test_forces_add_up_and_end_apart():
    sim = adrift({"force": [2, 0, 0]}, {"force": [2, 0, 0]}, {"force": [0, 2, 0], "until": 1})
    run(sim, 2)
    assert sim.body("ball").velocity == near([4, 1, 0], 1e-3)


def test_torques_and_points_turn_a_body():
    for action, radians in [
        ({"torque": [0, 0, 0.1]}, 0.5),
        ({"angularImpulse": [0, 0, 0.2]}, 1),
        ({"force": [1, 0, 0], "point": [0, -0.5, 0]}, 2.5),
        ({"impulse": [1, 0, 0], "point": [0, 0.5, 0]}, -2.5),
    ]:
        sim = adrift(action)
        run(sim, 1)
        assert sim.body("ball").angular_velocity_degrees == near([0, 0, math.degrees(radians)], 0.02)


def test_a_torque_has_two_lengths_in_its_unit():
    wheel = ball(collider=sphere(500), actions=[{"torque": [0, 1e5, 0]}])
    sim = start(wheel, gravity=WEIGHTLESS, unit="mm")
    run(sim, 1)
    assert sim.body("ball").angular_velocity_degrees[1] == near(math.degrees(0.1 / 0.2), 0.01)


def test_an_action_waits_for_the_first_step_that_starts_at_or_after_its_time():
    sim = adrift({"at": 0.02, "velocity": [6, 0, 0]})
    sim.step(3)
    assert sim.body("ball").position[0] == near(6 / 60)


@pytest.mark.parametrize("scale", [-1, 0, 0.5])
def test_gravity_scale_of_any_sign(scale):
    sim = start(ball(body={"gravityScale": scale}))
    run(sim, 1)
    assert sim.body("ball").velocity[1] == near(-G * scale, 1e-3)


def test_a_force_wakes_a_sleeping_body():
    sim = start(floor(), ball(position=[0, 0.5, 0], actions=[{"at": 4, "force": [0, 4 * G, 0]}]))
    run(sim, 5)
    assert sim.body("ball").velocity[1] == near(G, 0.05)


def test_a_teleported_static_takes_its_static_and_kinematic_children_but_not_dynamic_ones():
    sim = start(
        entity("shelf", collider=box(), actions=[{"teleport": [10, 0, 0]}]),
        entity("peg", [0, 2, 0], parent="shelf", collider=box()),
        entity("post", [0, 4, 0], parent="shelf", body={"bodyType": "static"}, collider=box()),
        entity("tip", [0, 1, 0], parent="post"),
        platform(position=[0, 6, 0], parent="shelf"),
        ball(position=[0, 8, 0], parent="shelf"),
        gravity=WEIGHTLESS,
    )
    sim.step()
    assert [sim.pose(id)[0][0] for id in ("shelf", "peg", "post", "tip", "platform", "ball")] == [10] * 5 + [
        0
    ]
    assert sim.cast_ray([10, 2, -5], [0, 0, 1]).entity == "peg"
    assert sim.body("platform").velocity == (0, 0, 0)


def test_a_part_of_a_static_body_can_be_teleported():
    house = entity("house", [1, 0, 0], rotation=turn("y", 90), scale=[2, 2, 2], body={"bodyType": "static"})
    sim = start(house, entity("door", parent="house", collider=box()))
    sim.teleport("door", [5, 0, 0])
    assert sim.cast_ray([5, 9, 0], [0, -1, 0]).point == near([5, 1, 0])
    assert sim.body("house").position == (1, 0, 0)


@pytest.mark.parametrize("action", [{"teleport": [200, -1, 0]}, {"remove": True}])
def test_a_sleeping_body_falls_when_its_floor_goes(action):
    ground = entity("floor", [0, -1, 0], collider=box(5, 1, 5), actions=[{"at": 4, **action}])
    sim = start(ground, ball(position=[0, 0.5, 0]))
    run(sim, 5)
    assert sim.body("ball").velocity[1] == near(-G, 0.1)


def test_move_and_collide_slides_along_the_floor_and_stops_at_the_wall():
    sim = start(
        floor(),
        entity("box", [0, 0.5, 0], body=KINEMATIC, collider=box()),
        entity("gate", [2, 1, 0], collider=box(0.1, 0.9, 1, sensor=True)),
        entity("veil", [3, 1, 0], collider=box(0.1, 1, 1, mask=0)),
        entity("wall", [6, 1, 0], collider=box(0.5, 1, 5)),
    )
    sim.move_and_collide("box", [9, 0, 0])
    events = sim.step(2)
    assert sim.body("box").position == near([5, 0.5, 0], 1e-3)
    assert pairs(events, "blocked") == [("box", "wall")]
    assert pairs(events, "enter") == [("gate", "box")]
    for shift, is_blocked in [([1, 0, 0], True), ([0, 0, 1], False), ([0, -1, 0], True), ([-1, 0, 0], False)]:
        sim.move_and_collide("box", shift)
        assert bool(pairs(sim.step(), "blocked")) == is_blocked
    assert sim.body("box").position == near([4, 0.5, 1], 1e-3)


def test_move_and_collide_does_not_kick_what_stops_it():
    mover = entity("box", body=KINEMATIC, collider=box(), actions=[{"moveAndCollide": [9, 0, 0]}])
    sim = start(mover, ball(position=[4, 0, 0]), gravity=WEIGHTLESS)
    run(sim, 1)
    assert sim.body("ball").position == near([4, 0, 0], 0.01)


TILES = [([x, -1, -2], [x + 1, 0, 2]) for x in range(-1, 9)] + [([6, 0, -2], [7, 2, 2])]


@pytest.mark.parametrize("shape", [box(), sphere(), {"kind": "mesh"}], ids=lambda shape: shape["kind"])
@pytest.mark.parametrize("moves", [1, 20])
def test_move_and_collide_crosses_the_seams_of_a_floor_but_not_its_wall(shape, moves):
    room = entity("room", mesh=block_mesh(*TILES), collider={"kind": "mesh"})
    sim = start(room, entity("it", [0.1, 0.4995, 0], body=KINEMATIC, mesh=CUBE_MESH, collider=shape))
    for _ in range(moves):
        sim.move_and_collide("it", [8 / moves, 0, 0])
        sim.step()
    assert sim.body("it").position[0] == near(5.5, 1e-3)


def test_move_and_collide_can_leave_a_solid_that_it_starts_in():
    sim = start(entity("rock", collider=box()), entity("it", [0.7, 0, 0], body=KINEMATIC, collider=box()))
    for shift, x in [(-1, 0.7), (1, 1.7)]:
        sim.move_and_collide("it", [shift, 0, 0])
        sim.step()
        assert sim.body("it").position[0] == near(x)


def test_a_kinematic_child_is_carried_and_adds_its_own_velocity():
    sim = start(
        platform("child", [3, 0, 0], parent="table", body={"velocity": [0, 1, 0]}),
        platform("table", body={"angularVelocityDegrees": [0, 90, 0]}),
    )
    run(sim, 1)
    child = sim.body("child")
    assert child.position == near([0, 1, -3])
    assert child.rotation == near(turn("y", 90))
    assert math.hypot(*child.velocity) == near(math.hypot(1, 3 * math.pi / 2), 1e-3)


def test_a_trigger_on_a_falling_body_keeps_its_place_and_senses():
    sim = start(
        ball(position=[0, 10, 0]),
        entity("aura", [3, 0, 0], parent="ball", body=KINEMATIC, collider=sphere(sensor=True)),
        entity("coin", [3, 7, 0], collider=sphere(0.1)),
    )
    events = run(sim, 1)
    assert sim.body("aura").position == near([3, sim.body("ball").position[1], 0], 1e-5)
    assert pairs(events, "enter") == pairs(events, "exit") == [("aura", "coin")]


def test_removing_takes_children_joints_and_drives_along():
    hinge = {"kind": "hinge", "a": "ball", "b": "post"}
    sim = start(
        entity("post", body={"bodyType": "static"}, actions=[{"at": 1, "remove": True}]),
        entity(
            "sign", [3, 0, 0], parent="post", collider=box(), actions=[{"at": 1.5, "teleport": [0, 0, 0]}]
        ),
        ball(),
        entity("hinge", joint=hinge),
        entity("drive", actuator={"joint": "hinge"}),
    )
    assert pairs(run(sim, 2), "remove") == [("post", None)]
    assert sim.state().ids == ("ball",)
    assert sim.body("ball").velocity[1] == near(-G, 0.01)
    assert sim.overlap_sphere([3, 0, 0], 1) == []


def test_a_body_that_loses_a_collider_loses_its_mass():
    parts = [entity(id, [x, 0, 0], parent="cart", collider=box(density=3)) for id, x in (("a", 0), ("b", 1))]
    sim = start(entity("cart", body={}), *parts, gravity=WEIGHTLESS)
    sim.remove("b")
    sim.impulse("cart", [6, 0, 0])
    assert sim.body("cart").velocity == near([2, 0, 0])


@pytest.mark.parametrize(
    ("action", "member", "words"),
    [
        ({"walk": [1, 0, 0]}, "/walk", "needs a character"),
        ({"moveAndCollide": [1, 0, 0]}, "/moveAndCollide", "is a dynamic body"),
        ({"play": True}, "/play", "needs a clip"),
        ({"at": 1}, "", "no verb"),
        ({"force": [1, 0, 0], "impulse": [1, 0, 0]}, "/impulse", "2 verbs"),
        ({"at": 2, "until": 1, "force": [1, 0, 0]}, "/until", "ends at 1 s"),
        ({"until": 1, "impulse": [1, 0, 0]}, "/until", "takes no"),
        ({"velocity": [1e13, 0, 0]}, "/velocity", "cannot compute"),
    ],
)
def test_a_bad_action_is_located(action, member, words):
    (found,) = findings(ball(actions=[{"impulse": [0, 1, 0]}, action]))
    assert found.rule == "invalid-action"
    assert found.pointer.endswith(f"/actions/1{member}")
    assert words in found.message


def test_an_action_on_a_part_points_to_its_body():
    part = entity("wheel", parent="ball", collider=box(), actions=[{"impulse": [0, 1, 0]}])
    assert findings(ball(), part, rule="invalid-action")[0].hint == 'aim it at "ball"'


@pytest.mark.parametrize("collider", [box(), sphere()])
@pytest.mark.parametrize(
    "ground",
    [
        {"collider": box(2000, 1, 2000)},
        {"collider": {"kind": "mesh"}, "mesh": CUBE_MESH, "scale": [4000, 2, 4000]},
    ],
)
def test_move_and_collide_lands_exactly_on_ground_that_is_kilometres_wide(ground, collider):
    mover = platform(position=[1, 3, 2], collider=collider, actions=[{"moveAndCollide": [5, -5, 0]}])
    simulation = start(entity("ground", [0, -1, 0], **ground), mover)
    simulation.step()
    assert simulation.body("platform").position == near([3.5, 0.5, 2], 2e-3)


def test_a_fixed_base_that_is_kinematic_still_moves():
    simulation = start(platform(body={"velocity": [1, 0, 0]}, articulation={"fixedBase": True}))
    run(simulation, 1)
    assert simulation.body("platform").position == near([1, 0, 0])


@pytest.mark.parametrize(
    "tile", [{"collider": box()}, {"collider": {"kind": "mesh"}, "mesh": CUBE_MESH, "shape": "convex"}]
)
def test_move_and_collide_is_not_blocked_by_the_seams_of_its_floor(tile):
    tiles = [entity(f"tile{x}", [x, -1, 0], **tile) for x in range(10)]
    simulation = start(*tiles, platform(collider=box(), actions=[{"moveAndCollide": [9, 0, 0]}]))
    assert simulation.step() == []
    assert simulation.body("platform").position == near([9, 0, 0])
