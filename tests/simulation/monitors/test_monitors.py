import math
import random

import pytest
from pytest import approx

from rig.engine.protocol import SolverError
from rig.engine.rapier.engine import RapierEngine
from tests import PROJECT
from tests.scenes import CUP_MESH, WEIGHTLESS, G, block_mesh, box, entity, floor, scene, sphere, turn
from tests.simulation.samples import drop, run_of

KINEMATIC = {"bodyType": "kinematic"}
PANE = entity("pane", [5.3, 0, 0], body=KINEMATIC, collider=box(0.01, 1, 1))


def of_run(content, seconds=3, **options):
    return [found for found in run_of(content, seconds, **options).findings if found.time is not None]


def only(rule, content, seconds=3):
    (found,) = of_run(content, seconds)
    assert (found.rule, bool(found.hint)) == (rule, True)
    return found


def ball(position, radius=0.5, restitution=0, **body):
    return entity("it", position, body=body, collider=sphere(radius, restitution=restitution))


def pile(side, collider, spacing):
    def place(n):
        return [n % side * spacing + n % 7 * 0.003, 1 + n // side**2 * spacing, n // side % side * spacing]

    return [entity(f"b{n}", place(n), body={}, collider=collider) for n in range(side**3)]


def joint(**fields):
    return entity("joint", joint={"a": "it", "b": None} | fields)


def rotor(position, speed=720):
    hinge = {"kind": "hinge", "a": "rotor", "b": None, "axis": [0, 0, 1], "anchorA": [0, 0, 0]}
    return [
        entity("rotor", position, body={"mass": 50}, collider=box(1.2, 0.1, 0.1)),
        entity("axle", joint=hinge, actuator={"joint": "axle", "mode": "velocity", "target": speed}),
    ]


QUIET = {
    "drop": drop(),
    "no world to leave": scene(ball([0, 0, 0])),
    "elastic ball": scene(floor(restitution=1), ball([0, 3, 0], restitution=1)),
    "elastic box": scene(
        floor(restitution=1),
        entity("it", [0, 3, 0], rotation=turn("z", 20), body={}, collider=box(restitution=1)),
    ),
    "pendulum below the world": scene(floor(), ball([90, 5, 0]), joint(kind="distance", anchorB=[70, 5, 0])),
    "spring": scene(ball([0, -1, 0]), joint(kind="spring", stiffness=20)),
    "lift going up": scene(
        floor(),
        entity("lift", [0, 1, 0], body=KINEMATIC | {"velocity": [0, 2, 0]}, collider=box()),
        ball([0, 2, 0]),
    ),
    "lift going down": scene(
        floor(),
        entity("lift", [60, 1, 0], body=KINEMATIC | {"velocity": [0, -3, 0]}, collider=box()),
        ball([60, 2, 0]),
    ),
    "kick": drop(actions=[{"at": 1.5, "impulse": [0, 20, 0]}]),
    "teleport past a wall": scene(
        PANE,
        entity(
            "it", body={"velocity": [1, 0, 0]}, collider=sphere(), actions=[{"at": 1, "teleport": [9, 0, 0]}]
        ),
        gravity=WEIGHTLESS,
    ),
    "convoy": scene(
        *(entity(f"b{n}", [n, 0, 0], body={"velocity": [200, 0, 0]}, collider=sphere(0.1)) for n in range(4)),
        gravity=WEIGHTLESS,
    ),
    "paddle that bats a sleeping ball": scene(
        ball([0, 0, 0], restitution=1),
        entity(
            "paddle",
            [-1, 0, 0],
            body=KINEMATIC,
            collider=box(0.1, 1, 1, restitution=1),
            actions=[{"at": 2.5, "velocity": [40, 0, 0]}],
        ),
        gravity=WEIGHTLESS,
    ),
    "balloon": scene(floor(), ball([60, -9, 0], gravityScale=0, velocity=[0, -1, 0])),
    "rising balloon": scene(floor(), ball([0, 3, 0], gravityScale=-1)),
    "motor that bats a ball at another": scene(
        *rotor([0, 0, 0]),
        ball([0, 1, 0], 0.2, restitution=1),
        entity("next", [-9, 1.4, 0], body={}, collider=box(1, 9, 9)),
        gravity=WEIGHTLESS,
    ),
    "motor that winds a spring": scene(
        *rotor([0, 0, 0], speed=20),
        ball([30, 0, 0]),
        joint(kind="spring", b="rotor", anchorB=[1, 0, 0], stiffness=50),
        gravity=WEIGHTLESS,
    ),
    "pile of boxes": scene(floor(), *pile(7, box(), 1.2)),
    "pile of balls": scene(floor(), *pile(6, sphere(0.1), 0.25)),
    "tiny stack": scene(
        floor(),
        *(entity(f"b{n}", [0, 0.005 + n / 100, 0], body={}, collider=box(*[0.005] * 3)) for n in range(5)),
    ),
}


@pytest.mark.parametrize("name", QUIET)
def test_no_false_alarm(name):
    assert of_run(QUIET[name]) == []


@pytest.mark.slow
def test_no_false_alarm_on_the_examples():
    paths = sorted((PROJECT / "examples").glob("*.json"))
    assert paths
    assert [found for path in paths for found in of_run(path, None) if found.rule != "not-simulated"] == []


def test_no_false_alarm_on_the_public_scenes(reference_data):
    paths = sorted((reference_data / "rig-format" / "scenes").glob("*.json"))
    assert paths
    assert [found for path in paths for found in of_run(path, None) if found.rule != "not-simulated"] == []


def test_exploded_ends_the_run():
    run = run_of(scene(ball([0, 0, 0], gravityScale=3e38)), 1)
    assert ([found.entity for found in run.findings if found.rule == "exploded"], run.ok) == (["it"], False)
    assert run.steps < 60


def test_an_overlap_that_bursts_is_reported_once():
    crates = [entity(f"b{n}", [n * 0.05, 0.5 + n * 0.02, 0], body={}, collider=box()) for n in range(8)]
    assert "starts inside" in only("energy-gain", scene(floor(), *crates)).hint


@pytest.mark.parametrize("elsewhere", [[], rotor([20, 0, 0])])
def test_anchors_that_snap_together_add_energy(elsewhere):
    content = scene(ball([0, -3, 0]), joint(kind="ball", anchorA=[0, 1, 0], anchorB=[0, 0, 0]), *elsewhere)
    found = only("energy-gain", content)
    assert found.related == ("joint",)
    assert f"{2 * G:.4g} J" in found.message


@pytest.mark.parametrize(
    "crowd", [[], [entity(f"b{n}", [0, 9, n], body={"canSleep": False}) for n in range(40)]]
)
def test_a_bullet_through_a_pane(crowd):
    found = only(
        "fell-through",
        scene(ball([0, 0, 0], 0.05, velocity=[300, 0, 0]), PANE, *crowd, gravity=WEIGHTLESS),
        0.5,
    )
    assert (found.entity, found.related) == ("it", ("pane",))
    assert found.time == approx(5.3 / 300, abs=1 / 60)
    assert "continuous" in found.hint


def test_a_paddle_through_a_ball():
    paddle = entity("paddle", body=KINEMATIC | {"velocity": [200, 0, 0]}, collider=box(0.01, 1, 1))
    assert (
        only("fell-through", scene(ball([5.3, 0, 0], 0.05), paddle, gravity=WEIGHTLESS), 0.5).entity == "it"
    )


def test_hanging_from_the_same_world_does_not_let_two_bodies_pass():
    pane = entity("pane", [5.3, 0, 0], body={}, collider=box(0.01, 1, 1))
    hinge = entity("hinge", joint={"kind": "hinge", "a": "pane", "b": None, "anchorA": [0, 0, 1]})
    bullet, rail = ball([0, 0, 0], 0.05, velocity=[300, 0, 0]), joint(kind="slider", axis=[1, 0, 0])
    assert only("fell-through", scene(pane, hinge, bullet, rail, gravity=WEIGHTLESS), 0.5).entity == "it"


def test_thin_shapes_that_knock_each_other_about_have_not_fallen_through():
    shapes, chance = [box(0.4, 0.015, 0.3), box(0.45, 0.03, 0.03), box(0.2, 0.2, 0.2)], random.Random(1)
    bodies = [
        entity(
            f"b{n}",
            [n % 6 * 1.1, 1 + n // 36 * 1.1, n // 6 % 6 * 1.1],
            rotation=turn(chance.choice("xz"), chance.uniform(0, 180)),
            body={},
            collider=chance.choice(shapes),
        )
        for n in range(108)
    ]
    assert [found for found in of_run(scene(floor(), *bodies), 1.5) if found.rule == "fell-through"] == []


def test_left_world():
    found = only("left-world", scene(floor(), ball([60, 3, 0])))
    assert found.time == approx(math.sqrt(2 * 5 / G), abs=0.1)


def test_left_world_follows_the_worlds_gravity():
    assert only("left-world", scene(floor(), ball([0, 3, 0]), gravity=[0, G, 0])).entity == "it"


def test_left_world_blames_a_mask():
    content = scene(floor(layer=3), entity("it", [0, 1, 0], body={}, collider=sphere(mask=7)))
    assert "masks" in only("left-world", content).hint


def test_sinking_blames_the_heavy_body():
    light = entity("light", [0, 0.5, 0], body={}, collider=box())
    heavy = entity("heavy", [0, 1.5, 0], body={"mass": 1e5}, collider=box())
    found = only("sinking", scene(floor(), light, heavy))
    assert (found.entity, '"heavy"' in found.hint) == ("light", True)


def test_sinking_at_quality_fast_suggests_accurate_which_cures_it():
    light = entity("light", [0, 0.1, 0], body={}, collider=box(0.1, 0.1, 0.1))
    heavy = entity("heavy", [0, 0.3, 0], body={"mass": 90}, collider=box(0.1, 0.1, 0.1))
    content = scene(floor(), light, heavy)
    assert "--quality accurate" in of_run(content, 1, quality="fast")[0].hint
    assert of_run(content, 1) == []


def test_sinking_into_a_mesh_is_found():
    room = block_mesh(([-5, -1, -5], [5, 0, 5]), ([-5, 0.8, -5], [5, 2, 5]))
    crate = entity("crate", [0, 0.4, 0], body={}, collider=box())
    found = of_run(scene(entity("room", mesh=room, collider={"kind": "mesh"}), crate), 1)
    assert [(each.entity, each.related) for each in found if each.rule == "sinking"] == [("crate", ("room",))]


def test_a_ball_that_has_landed_hard_in_a_cup_is_not_sinking():
    cup = entity("cup", [0, 0.3, 0], body={}, mesh=CUP_MESH, shape="decompose", collider={"kind": "mesh"})
    assert of_run(scene(floor(), cup, entity("it", [0, 2, 0], body={}, collider=sphere(0.1))), 2) == []


@pytest.mark.parametrize(("light", "heavy"), [(1, 1e5), (1e-5, 1)])
def test_a_crushed_body_is_found_at_once_in_a_crowd(light, heavy):
    crowd = [
        entity(f"b{n}", [3 + n % 20, 0.2, n // 20], body={"canSleep": False}, collider=sphere(0.2))
        for n in range(600)
    ]
    pair = [
        entity("light", [0, 0.5, 0], body={"mass": light}, collider=box(2, 0.5, 2)),
        entity("heavy", [0, 1.5, 0], body={"mass": heavy}, collider=box()),
    ]
    assert only("sinking", scene(floor(), *crowd[:300], *pair, *crowd[300:]), 1).entity == "light"


def test_joint_separated():
    hook = entity("hook", [0, 2, 0], body=KINEMATIC | {"velocity": [0, 1, 0]})
    upper = entity("upper", joint={"kind": "distance", "a": "it", "b": "hook"})
    found = of_run(scene(hook, ball([0, 1, 0]), upper, joint(kind="distance")), 1)
    assert {each.rule for each in found} == {"joint-separated"}
    assert 0.1 <= found[0].time <= 0.25  # two joints share a gap that grows by 1 m a second


def test_run_findings_can_be_ignored_and_are_folded():
    silenced = entity(
        "it", [60, 0, 0], body={}, collider=sphere(), extra={"x.rigsim.ignore": {"rules": ["left-world"]}}
    )
    assert of_run(scene(floor(), silenced)) == []
    rain = [entity(f"b{n}", [60, 0, 2 * n], body={}, collider=sphere()) for n in range(30)]
    assert only("left-world", scene(floor(), *rain)).count == 30


def test_a_solver_that_gives_up_is_a_finding(monkeypatch):
    step, steps = RapierEngine.step, iter(range(10))

    def failing(engine):
        if next(steps, None) is None:
            raise SolverError("the solver gave up: no")
        return step(engine)

    monkeypatch.setattr(RapierEngine, "step", failing)
    run = run_of(drop({"never": True, "touches": "floor"}), 1)
    assert ([found.rule for found in run.findings], run.steps) == (["run-failed"], 10)
    assert not run.checks[0].passed


def mover(position, velocity, shape=None):
    return entity("mover", position, body={**KINEMATIC, "velocity": velocity}, collider=shape or box())


def crate(id, position, **parts):
    return entity(id, position, body={}, collider=box(), **parts)


HERO = {"radius": 0.3, "height": 1.8}
FAR_WORK = {
    "kinematic body": [mover([20, 5, 0], [1, 0, 0])],
    "pushed crate": [mover([19, 0.6, 0], [1, 0, 0]), crate("far", [20, 0.5, 0])],
    "forces on both sides": [
        crate(f"far{x}", [x, 0.5, 0], actions=[{"force": [0, 0, 7]}]) for x in (-20, 20)
    ],
    "character": [entity("hero", [20, 0.9, 0], character=HERO, actions=[{"walk": [1, 0, 0]}])],
    "spawner": [
        crate("far", [20, 0.5, 0]),
        entity("gun", [30, 1, 0], spawner={"prototype": "far", "period": 0.05}),
    ],
    "track": [
        crate("far", [20, 0.5, 0]),
        entity("fade", tween={"target": "far", "propertyKey": "mass", "from": 1, "to": 9, "duration": 9}),
    ],
}


@pytest.mark.parametrize("work", FAR_WORK)
def test_work_elsewhere_excuses_no_gain(work):
    assert not of_run(scene(floor(), *FAR_WORK[work]), 1)
    found = only("energy-gain", scene(floor(), crate("it", [0, 0.1, 0]), *FAR_WORK[work]), 1)
    assert found.entity == "it"


@pytest.mark.parametrize("speed", [0.4, 3, 12])
def test_what_a_kinematic_body_sets_going_is_excused(speed):
    balls = [entity(f"b{n}", [1.2 + 2 * n, 0, 0], body={}, collider=sphere(restitution=1)) for n in range(3)]
    assert not of_run(
        scene(mover([0, 0, 0], [speed, 0, 0], box(restitution=1)), *balls, gravity=WEIGHTLESS), 2
    )


def test_what_hangs_from_a_kinematic_body_is_excused():
    rope = joint(kind="distance", b="mover")
    assert not of_run(scene(mover([0, 9, 0], [2, 2, 0]), ball([0, 0, 0]), rope))


WALL = entity("wall", [2, 1.5, 0], collider=box(0.05, 1.5, 5))
VICTIMS = {
    "character": [entity("it", [0, 0.9, 0], character=HERO)],
    "crate": [crate("it", [0, 0.5, 0])],
    "ball": [ball([0, 0.5, 0])],
    "row": [crate("it", [0, 0.5, 0]), crate("next", [1.1, 0.5, 0])],
}


@pytest.mark.parametrize("quality", ["accurate", "fast"])
@pytest.mark.parametrize("speed", [1, 8])
@pytest.mark.parametrize("victim", VICTIMS)
def test_a_squeeze_names_both_sides(victim, speed, quality):
    content = scene(floor(), WALL, mover([-1, 1, 0], [speed, 0, 0], box(0.4, 1, 2)), *VICTIMS[victim])
    findings = of_run(content, 2.6 / speed, quality=quality)
    (found,) = [each for each in findings if each.rule == "squeezed"]
    assert (found.entity, found.related) == ("it", ("mover", "wall"))
    assert "sinking" not in [each.rule for each in findings]


def test_a_squeeze_is_found_among_many_walkers():
    walk = [{"walk": [0, 0, 1]}]
    walkers = [entity(f"w{n}", [-4 - n, 0.9, 0], character=HERO, actions=walk) for n in range(4)]
    press = mover([-1, 1, 0], [8, 0, 0], box(0.4, 1, 2))
    findings = of_run(scene(floor(), WALL, press, *VICTIMS["crate"], *walkers), 2.6 / 8)
    assert [each.related for each in findings if each.rule == "squeezed"] == [("mover", "wall")]


@pytest.mark.parametrize("speed", [1, 8])
@pytest.mark.parametrize("victim", VICTIMS)
def test_a_push_with_a_way_out_is_no_squeeze(victim, speed):
    slanted = entity("wall", [3, 1.5, 0], rotation=turn("y", 60), collider=box(0.05, 1.5, 2, friction=0))
    content = scene(
        floor(), slanted, mover([-1, 1, 0], [speed, 0, 0], box(0.4, 1, 9, friction=0)), *VICTIMS[victim]
    )
    assert "squeezed" not in [each.rule for each in of_run(content, 5 / speed)]


@pytest.mark.parametrize("quality", ["accurate", "fast"])
@pytest.mark.parametrize("speed", [30, 100])
@pytest.mark.parametrize("radius", [0.1, 0.5])
def test_a_fast_crusher_is_named_together_with_what_it_crushes_against(radius, speed, quality):
    ball = entity("it", [0, radius, 0], body={}, collider=sphere(radius))
    content = scene(floor(), mover([0, 3.2, 0], [0, -speed, 0], box(2, 0.5, 2)), ball)
    first = of_run(content, 0.3, quality=quality)[0]
    assert (first.entity, first.related) == ("it", ("mover", "floor"))


def test_a_lift_squeezes_its_rider_against_the_roof():
    roof = entity("roof", [0, 3, 0], collider=box(3, 0.1, 3))
    lift = mover([0, -0.5, 0], [0, 1, 0], box(2, 0.5, 2))
    found = only("squeezed", scene(lift, roof, *VICTIMS["character"]), 1.5)
    assert (found.related, found.time) == (("mover", "roof"), approx(2.9 - 1.8 + 0.03, abs=0.05))


def far_crowd(count):
    return [
        entity(
            f"far{n}",
            [500 + n % 20, 0, n // 20],
            body={"canSleep": False, "gravityScale": 0},
            collider=sphere(0.2),
        )
        for n in range(count)
    ]


ELSEWHERE = {
    "a crowd": far_crowd(210),
    "a falling boulder": [
        entity("boulder", [40, 3, 0], body={"mass": 1000, "velocity": [0, -5, 0]}, collider=box())
    ],
    "a driven spring": [
        *rotor([30, 5, 0], speed=20),
        entity("bob", [34, 5, 0], body={}, collider=sphere()),
        entity("coil", joint={"kind": "spring", "a": "bob", "b": "rotor", "stiffness": 50}),
    ],
}
FAULTS = {
    "energy-gain": [ball([0, 0.1, 0]), joint(kind="spring", anchorB=[0, 9, 0], stiffness=0.01)],
    "sinking": [ball([0, 0.35, 0]), entity("roof", [0, 1.7, 0], collider=box(5, 1, 5))],
    "fell-through": [
        entity("pane", [5.3, 2, 0], body=KINEMATIC, collider=box(0.01, 1, 1)),
        entity(
            "it", [0, 2, 0], body={}, collider=sphere(0.05), actions=[{"at": 0.25, "velocity": [300, 0, 0]}]
        ),
    ],
}


@pytest.mark.parametrize("elsewhere", ELSEWHERE)
@pytest.mark.parametrize("rule", FAULTS)
def test_far_things_change_no_finding(rule, elsewhere):
    def found_with(*others):
        findings = of_run(scene(floor(), *FAULTS[rule], *others), 0.7)
        return [(each.message, each.time) for each in findings if each.rule == rule]

    assert found_with(*ELSEWHERE[elsewhere]) == found_with() != []


def test_a_solid_that_it_excludes_does_not_hide_the_pane_behind():
    bullet = ball([0, 0, 0], 0.05, velocity=[300, 0, 0])
    bullet["components"]["x.rigsim.exclude"] = {"bodies": ["curtain"]}
    curtain = entity("curtain", [5.1, 0, 0], collider=box(0.01, 1, 1))
    wall = entity("wall", [7, 0, 0], body=KINEMATIC, collider=box(0.01, 1, 1))
    crowd = [entity(f"b{n}", [0, 9, n], body={"canSleep": False}) for n in range(40)]
    findings = of_run(scene(bullet, curtain, wall, *crowd, gravity=WEIGHTLESS), 0.5, quality="fast")
    assert [(each.rule, each.related) for each in findings] == [("fell-through", ("wall",))]
