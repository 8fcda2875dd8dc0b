import math

import pytest
from pytest import approx

import rig
from rig.engine.collision.characters import CharacterController
from tests.scenes import G, block_mesh, box, capsule, entity, floor, scene, sphere, turn

#: How far a character may stand clear of things.
CLEAR = 0.01


def hero(*actions, position=(0, 0.905, 0), **fields):
    return entity("hero", position, character={"radius": 0.3, "height": 1.8, **fields}, actions=list(actions))


def run_of(*entities, seconds):
    run = rig.simulate(scene(*entities), seconds=seconds)
    assert run.ok, run.findings
    return run


def end_of(*entities, seconds):
    return run_of(*entities, seconds=seconds).bodies["hero"].position


def slope(degrees):
    """Rises towards +X from x = 1."""
    angle = math.radians(degrees)
    centre = [1 + 10 * math.cos(angle) + math.sin(angle), 10 * math.sin(angle) - math.cos(angle), 0]
    return entity("slope", centre, rotation=turn("z", degrees), collider=box(10, 1, 5))


EAST = {"walk": [2, 0, 0]}


def test_it_falls_lands_and_stands_still():
    assert end_of(floor(), hero(position=[0, 9, 0]), seconds=1)[1] == approx(9 - G / 2, abs=1e-3)
    end = run_of(floor(), hero(position=[0, 9, 0]), seconds=3).bodies["hero"]
    assert end.position == approx([0, 0.9 + CLEAR / 2, 0], abs=CLEAR / 2)
    assert end.resting


def test_it_walks_at_its_speed_until_told_to_stop():
    end = end_of(floor(), hero({"walk": [3, 0, -4], "until": 2}), seconds=3)
    assert end == approx([6, 0.9, -8], abs=CLEAR)


def test_it_slides_along_a_wall_and_stops_in_a_corner():
    walls = [
        entity("east", [2, 1, 0], collider=box(0.5, 1, 9)),
        entity("south", [0, 1, 5], collider=box(9, 1, 0.5)),
    ]
    assert end_of(floor(), *walls, hero({"walk": [2, 0, 1]}), seconds=3) == approx([1.2, 0.9, 3], abs=CLEAR)
    assert end_of(floor(), *walls, hero({"walk": [2, 0, 1]}), seconds=6) == approx([1.2, 0.9, 4.2], abs=CLEAR)


@pytest.mark.parametrize("speed", [0.2, 2, 8])
@pytest.mark.parametrize(("limit", "height"), [(0.3, 0.15), (0.3, 0.3), (0.3, 0.31), (0.6, 0.55), (0, 0.15)])
def test_it_climbs_exactly_its_step_height(speed, limit, height):
    ledge = entity("ledge", [6, height / 2, 0], collider=box(5, height / 2, 5))
    x, y, _ = end_of(floor(), ledge, hero({"walk": [speed, 0, 0]}, stepHeight=limit), seconds=2 / speed)
    if height <= limit:
        assert (x, y) == (approx(2, abs=0.05), approx(0.9 + height, abs=CLEAR))
    else:
        assert x < 0.8 and y == approx(0.9, abs=CLEAR)


def test_it_climbs_a_flight_of_stairs_in_one_mesh():
    stairs = block_mesh(*(([1 + 0.25 * i, 0, -2], [9, 0.18 * (i + 1), 2]) for i in range(8)))
    flight = entity("stairs", mesh=stairs, collider={"kind": "mesh"})
    x, y, _ = end_of(floor(), flight, hero(EAST, stepHeight=0.2), seconds=2)
    assert (x, y) == (approx(4, abs=0.1), approx(0.9 + 8 * 0.18, abs=CLEAR))


@pytest.mark.parametrize("step_height", [0, 0.4])
def test_it_climbs_a_slope_only_up_to_its_limit(step_height):
    x, y, _ = end_of(floor(), slope(44), hero(EAST, stepHeight=step_height), seconds=2)
    angle = math.radians(44)
    assert (x, y) == approx((4, (x - 1) * math.tan(angle) + 0.6 + 0.3 / math.cos(angle)), abs=2 * CLEAR)
    assert end_of(floor(), slope(46), hero(EAST, stepHeight=step_height), seconds=2)[1] == approx(
        0.9, abs=CLEAR
    )


def test_it_stands_on_a_gentle_slope_and_slides_off_a_steep_one():
    assert end_of(floor(), slope(30), hero(position=[4, 4, 0]), seconds=3)[0] == approx(4, abs=CLEAR)
    assert end_of(floor(), slope(60), hero(position=[3, 6, 0]), seconds=3)[1] == approx(0.9, abs=CLEAR)


def test_floor_snap_keeps_it_on_a_downward_slope():
    def gap(snap):
        angle = math.radians(30)
        standing = 0.6 + 0.3 / math.cos(angle)
        start = [8, 7 * math.tan(angle) + standing + 0.005, 0]
        x, y, _ = end_of(
            floor(), slope(30), hero({"walk": [-6, 0, 0]}, position=start, floorSnap=snap), seconds=0.35
        )
        return y - standing - (x - 1) * math.tan(angle)

    assert gap(0.2) == approx(0, abs=CLEAR)
    assert gap(0) == approx(6 * 0.35 * math.tan(math.radians(30)) - G * 0.35**2 / 2, abs=0.07)


def test_it_jumps_from_the_ground_only():
    jumps = hero({"jump": True}, {"at": 0.25, "jump": True}, jumpSpeed=G / 2)
    assert end_of(floor(), jumps, seconds=0.5)[1] == approx(0.9 + G / 8, abs=CLEAR)


def test_a_ceiling_ends_a_jump():
    ceiling = entity("ceiling", [0, 2.5, 0], collider=box(2, 0.5, 2))
    assert end_of(floor(), ceiling, hero({"jump": True}, jumpSpeed=9), seconds=0.4)[1] == approx(
        0.9, abs=CLEAR
    )


def test_it_walks_off_a_ledge():
    ledge = entity("ledge", [0, 1, 0], collider=box(1, 1, 1))
    x, y, _ = end_of(floor(), ledge, hero(EAST, position=[0, 2.905, 0], stepHeight=0.3), seconds=2)
    assert x >= 4 - CLEAR and y == approx(0.9, abs=CLEAR)


def test_it_pushes_a_crate_but_not_through_a_wall():
    crate = entity("crate", [1.5, 0.5, 0], body={"mass": 20}, collider=box())
    wall = entity("wall", [6, 1, 0], collider=box(0.5, 1, 3))
    run = run_of(floor(), crate, wall, hero(EAST, stepHeight=0.3), seconds=4)
    assert run.bodies["crate"].position == approx([5, 0.5, 0], abs=CLEAR)
    assert run.bodies["hero"].position == approx([4.2, 0.9, 0], abs=2 * CLEAR)


def test_it_sets_off_sensors_and_passes_what_its_mask_leaves_out():
    zone = entity("zone", [2, 1, 0], collider=sphere(sensor=True))
    veil = entity("veil", [4, 1, 0], collider=box(mask=2))
    run = run_of(floor(), zone, veil, hero(EAST), seconds=3)
    assert [(e.kind, e.time) for e in run.events] == [
        ("enter", approx(0.6, abs=0.02)),
        ("exit", approx(1.4, abs=0.02)),
    ]
    assert run.bodies["hero"].position[0] == approx(6, abs=CLEAR)


def platform(**motion):
    return entity("platform", [0, -0.1, 0], body={"bodyType": "kinematic", **motion}, collider=box(4, 0.1, 4))


@pytest.mark.parametrize("velocity", [[2, 0, 1], [0, 3, 0], [0, -3, 0]])
def test_it_rides_a_platform_and_walks_on_it(velocity):
    end = end_of(platform(velocity=velocity), hero({"walk": [0.5, 0, 0]}), seconds=4)
    assert end == approx([4 * velocity[0] + 2, 4 * velocity[1] + 0.9, 4 * velocity[2]], abs=CLEAR)


def test_it_turns_with_a_turntable():
    run = run_of(platform(angularVelocityDegrees=[0, 45, 0]), hero(position=[3, 0.905, 0]), seconds=2)
    assert run.bodies["hero"].position == approx([0, 0.9, -3], abs=CLEAR)
    assert run.bodies["hero"].rotation == approx(turn("y", 90), abs=1e-3)


def test_a_jump_on_a_moving_platform_lands_where_it_began():
    end = end_of(platform(velocity=[3, 0, 0]), hero({"at": 0.5, "jump": True}, jumpSpeed=4), seconds=2)
    assert end == approx([6, 0.9, 0], abs=3 / 60 + CLEAR)


def test_a_moving_wall_shoves_it():
    wall = entity(
        "wall", [-2, 1, 0], body={"bodyType": "kinematic", "velocity": [1, 0, 0]}, collider=box(0.5, 1, 2)
    )
    assert end_of(floor(), wall, hero(), seconds=4) == approx([2.8, 0.9, 0], abs=1 / 60 + CLEAR)


def test_it_climbs_out_of_the_floor_that_it_starts_in():
    assert end_of(floor(), hero(position=[0, 0.5, 0]), seconds=1) == approx([0, 0.9, 0], abs=CLEAR)


def test_a_floating_one_flies():
    assert end_of(hero({"walk": [1, 2, 0]}, position=[0, 0, 0], motion="floating"), seconds=2) == approx(
        [2, 4, 0]
    )


def test_up_may_be_any_direction():
    ground = entity("ground", [0, 0, -1], collider=box(9, 9, 1))
    document = scene(ground, hero(EAST, position=[0, 0, 2], up=[0, 0, 1]), gravity=[0, 0, -G])
    assert rig.simulate(document, seconds=2).bodies["hero"].position == approx([4, 0, 0.9], abs=CLEAR)


@pytest.mark.parametrize("as_mesh", [False, True])
def test_it_keeps_its_pace_over_a_vast_floor_and_up_a_long_kerb(as_mesh):
    def block(id, low, high):
        if as_mesh:
            return entity(id, mesh=block_mesh((low, high)), collider={"kind": "mesh"})
        ends = list(zip(low, high, strict=True))
        return entity(id, [(a + b) / 2 for a, b in ends], collider=box(*((b - a) / 2 for a, b in ends)))

    ground = (
        block("ground", [-1000, -1, -1000], [1000, 0, 1000]),
        block("kerb", [9, 0, -500], [500, 0.29, 500]),
    )
    end = end_of(*ground, hero({"walk": [2, 0, 0.7]}, stepHeight=0.3), seconds=10)
    assert end == approx([20, 1.19, 7], abs=2 * CLEAR)


@pytest.mark.parametrize("speed", [0.3, 5])
@pytest.mark.parametrize(("step_height", "climbs"), [(0, False), (0.04, False), (0.05, True)])
def test_a_low_kerb_counts_as_a_step(speed, step_height, climbs):
    kerb = entity("kerb", [5.5, 0, 0], collider=box(5, 0.05, 5))
    end = end_of(floor(), kerb, hero({"walk": [speed, 0, 0]}, stepHeight=step_height), seconds=1 / speed)
    assert end[1] == approx(0.9 + 0.05 * climbs + CLEAR / 2, abs=CLEAR / 2)


def test_a_ball_does_not_shove_it():
    ball = entity("ball", [-3, 1, 0], body={"velocity": [10, 0, 0], "gravityScale": 0}, collider=sphere(0.2))
    assert end_of(floor(), ball, hero(), seconds=1) == approx([0, 0.9, 0], abs=CLEAR)


def test_two_that_meet_squarely_stop_each_other():
    other = {**hero({"walk": [-2, 0, 0]}, position=[2, 0.905, 0]), "id": "other"}
    assert end_of(floor(), other, hero(EAST), seconds=3) == approx([0.7, 0.9, 0], abs=2 / 60 + CLEAR)


def test_a_driven_wall_pushes_it_along():
    wall = entity("wall", [-1, 1, 0], body={}, collider=box(0.2, 0.8, 2))
    rail = {"kind": "slider", "axis": [1, 0, 0], "a": "wall", "b": None, "position": 0}
    drive = entity("rail", joint=rail, actuator={"joint": "rail", "target": 2, "maxSpeed": 1})
    assert end_of(floor(), wall, drive, hero(), seconds=3)[0] == approx(1 + 0.2 + 0.3, abs=0.03)


def test_a_character_does_not_freeze_where_it_grazes_the_top_of_a_dome():
    dome = entity("dome", [2.5, -0.3, 0], collider=sphere(0.5))
    walker = hero({"walk": [2.6, 0, 0]}, position=(0, 0.9, 0), slopeLimitDegrees=60)
    assert end_of(floor(), dome, walker, seconds=2) == approx((2.6 * 2, 0.9, 0), abs=0.1)


@pytest.mark.parametrize("rotation", [turn("y", 0), turn("y", 30), turn("x", 90), turn("z", 180)])
def test_a_walk_on_an_open_floor_is_the_one_that_casts_find(monkeypatch, rotation):
    def walk():
        slab = entity("slab", [0, -3, 0], rotation=rotation, collider=box(3, 3, 3))
        post = entity("post", [1.5, 1, 0.35], collider=box(0.1, 1, 0.1))
        walker = hero(EAST, {"at": 0.1, "jump": True}, jumpSpeed=1)
        return end_of(slab, post, walker, seconds=2.5)

    in_the_open = walk()
    monkeypatch.setattr(CharacterController, "is_in_the_open", lambda *_: False)
    assert in_the_open[1] < 0  # it has gone over the edge
    assert in_the_open == approx(walk(), abs=1e-3)


@pytest.mark.parametrize("size", [1.0, 0.1], ids=["as tall", "low enough to step on"])
def test_a_walk_past_another_character_is_the_one_that_casts_find(monkeypatch, size):
    def walk():
        shape = {"radius": 0.3 * size, "height": 1.8 * size}
        other = entity("other", [1, 0.9 * size, 0.2 * size], character=shape)
        return end_of(floor(), other, hero(EAST, stepHeight=0.3), seconds=1.5)

    on_top = walk()
    for shortcut in ("is_in_the_open", "stays_on_top"):
        monkeypatch.setattr(CharacterController, shortcut, lambda *_: False)
    assert on_top[0] > 2
    assert on_top == approx(walk(), abs=1e-3)


def test_a_log_stops_a_walk_far_from_its_centre():
    log = entity("log", [2, 0.9, 3], rotation=turn("x", 90), collider=capsule(0.2, 8))
    assert end_of(floor(), log, hero(EAST), seconds=2)[0] == approx(2 - 0.2 - 0.3, abs=CLEAR)


def walker(id, position, velocity, radius=0.3, height=1.8):
    return entity(id, position, character={"radius": radius, "height": height}, actions=[{"walk": velocity}])


RING = [(math.cos(number), math.sin(number)) for number in range(6)]
MEETINGS = {
    "a mouse gets under its foot": [
        walker("mouse", [2, 0.06, 0.02], [-1, 0, 0], 0.06, 0.12),
        hero(radius=0.5),
    ],
    "a crowd closes in": [walker(f"c{x}", [x, 0.9, z], [-2 * x, 0, -2 * z]) for x, z in RING],
}


@pytest.mark.parametrize("meeting", MEETINGS)
def test_characters_that_meet_find_the_ground_that_casts_find(monkeypatch, meeting):
    def ends():
        bodies = run_of(floor(), *MEETINGS[meeting], seconds=3).bodies
        return [number for body in bodies.values() for number in body.position]

    on_top = ends()
    monkeypatch.setattr(CharacterController, "stays_on_top", lambda *_: False)
    assert on_top == approx(ends(), abs=1e-3)


def test_a_step_is_measured_from_where_a_teleported_floor_now_is():
    lifted = entity(
        "floor", [0, -0.5, 0], collider=box(30, 0.5, 30), actions=[{"teleport": [0, -0.3, 0], "at": 0.5}]
    )
    step = entity("step", [13.2, 0.2, 0], collider=box(10, 0.15, 3))
    runner = hero({"at": 1, "until": 1.9, "walk": [20, 0, 0]}, stepHeight=0.2)
    assert end_of(lifted, step, runner, seconds=2) == approx((20 * 0.9, 0.35 + 0.9, 0), abs=CLEAR)
