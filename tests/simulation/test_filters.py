"""Several layers, excluded pairs, and the masks of Godot, which work one way."""

import pytest

import rig
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, G, box, entity, floor, scene, sphere
from tests.simulation.parts import KINEMATIC, ball, near, pairs, run, start

HERO = {"radius": 0.3, "height": 1.8}


def godot(*entities, **options):
    return rig.Simulation(scene(*entities, **options), host="godot")


def rules(*entities, host="reference"):
    return [found.rule for found in rig.simulate(scene(*entities), seconds=0, host=host).findings]


def rests(simulation, id="ball"):
    run(simulation, 1)
    return simulation.body(id).position[1] > 0


@pytest.mark.parametrize(("layers", "lands"), [([0, 3], True), ([3, 31], True), ([0, 2], False), ([], False)])
def test_a_mask_needs_to_hold_only_one_of_several_layers(layers, lands):
    ground = entity("floor", [0, -1, 0], collider=box(5, 1, 5), layers=layers)
    assert rests(start(ground, ball(position=[0, 1, 0], collider=sphere(mask=8)))) == lands


def test_a_character_without_a_collider_takes_layers():
    zone = entity("zone", [0, 1, 0], collider=box(sensor=True, mask=4))
    simulation = start(floor(), zone, entity("hero", [0, 0.9, 0], character=HERO, layers=[1, 2]))
    simulation.step()
    assert simulation.overlapping("zone") == ["hero"]


@pytest.mark.parametrize("holder", ["ball", "shelf"])
def test_an_excluded_pair_passes_and_all_others_collide(holder):
    named = {"ball": {}, "shelf": {}} | {holder: {"exclude": ["shelf" if holder == "ball" else "ball"]}}
    level = scene(
        floor(),
        entity("shelf", [0, 2, 0], collider=box(3, 0.1, 3), **named["shelf"]),
        ball(position=[0, 2.3, 0], **named["ball"]),
        ball("other", [2, 2.6, 0]),
    )
    result = rig.simulate(level, seconds=2)
    assert result.bodies["ball"].position[1] == near(0.5, 0.005)
    assert result.bodies["other"].position[1] == near(2.6, 0.005)
    assert not result.findings


def test_an_exclusion_stops_no_character_or_cast_and_blinds_no_sensor():
    simulation = start(
        floor(),
        entity("wall", [1, 1, 0], collider=box(0.1, 1, 5), exclude=["hero", "probe"]),
        entity("zone", [2, 1, 0], collider=box(sensor=True), exclude=["hero"]),
        entity("hero", [0, 0.9, 0], character=HERO),
        entity("probe", [0, 1, 3], body=KINEMATIC, collider=sphere()),
    )
    simulation.walk("hero", [2, 0, 0])
    simulation.move_and_collide("probe", [3, 0, 0])
    assert pairs(run(simulation, 1), "enter") == [("zone", "hero")]
    assert [simulation.body(id).position[0] for id in ("hero", "probe")] == near([2, 3], 0.01)


def test_a_clone_excludes_what_its_prototype_does_also_after_a_save(tmp_path):
    simulation = start(
        floor(),
        entity("table", [0, 2, 0], body={"bodyType": "static"}),
        entity("top", parent="table", collider=box(3, 0.1, 3)),
        entity("gone", [9, 9, 9], collider=box()),
        entity("kit", extra=HIDDEN_GROUP),
        ball("shot", parent="kit", exclude=["top", "gone"]),
        entity("gun", [0, 3, 0], spawner={"prototype": "shot", "period": 0.1}),
    )
    run(simulation, 0.2)
    simulation.remove("gone")
    simulation.save(tmp_path / "save.json")
    for each in (simulation, rig.Simulation(tmp_path / "save.json")):
        run(each, 2)
        assert each.body("gun#1").position[1] == near(0.5, 0.005)


def test_a_kinematic_child_does_not_push_what_carries_it():
    level = scene(
        ball(),
        entity("arm", [0.3, 0, 0], parent="ball", body=KINEMATIC, collider=box()),
        entity("hand", [0, 0.2, 0], parent="arm", body=KINEMATIC, collider=box()),
        gravity=WEIGHTLESS,
    )
    result = rig.simulate(level, seconds=1)
    assert result.bodies["ball"].position == (0, 0, 0)
    assert not result.findings


def test_faulty_filters_are_reported():
    assert rules(ball(exclude=["nobody"])) == ["dangling-reference"]
    assert rules(ball(exclude=["mark"]), entity("mark", [0, 0, 0])) == ["wrong-reference"]
    assert rules(ball(layers=[32])) == ["schema"]
    assert rules(ball(collider=sphere(layer=4), layers=[1])) == ["ignored-field"]
    assert rules(entity("mark", layers=[1], exclude=[])) == ["ignored-field"] * 2


@pytest.mark.parametrize(("own", "floors", "lands"), [(1, 0, True), (2, 3, False)])
def test_on_godot_a_body_lands_by_its_own_mask(own, floors, lands):
    falling = ball(position=[0, 1, 0], collider=sphere(layer=1, mask=own))
    assert rests(godot(floor(mask=floors), falling)) == lands


def test_on_godot_a_body_on_no_layer_still_lands():
    assert rests(godot(floor(), ball(position=[0, 1, 0], layers=[])))


@pytest.mark.parametrize("restitution", [0, 1])
def test_on_godot_a_body_that_is_not_heeded_acts_as_if_infinitely_heavy(restitution):
    simulation = godot(
        ball("plough", body={"velocity": [2, 0, 0]}, collider=sphere(mask=1, restitution=restitution)),
        ball("debris", [2, 0, 0], body={"mass": 50}, collider=sphere(layer=1, mask=1)),
        gravity=WEIGHTLESS,
    )
    assert pairs(run(simulation, 1), "impact") == [("debris", "plough")]
    assert simulation.body("plough").velocity == near((2, 0, 0))
    assert simulation.body("debris").velocity == near((2 * (1 + restitution), 0, 0), 0.05)
    assert simulation.overlap_sphere([2, 0, 0], 0.1) == ["plough"]


def test_on_godot_bodies_that_heed_each_other_still_share_their_momentum():
    simulation = godot(
        ball("plough", body={"velocity": [2, 0, 0]}, collider=sphere(mask=1)),
        ball("crate", [2, 0, 0]),
        ball("debris", [0, 9, 0], collider=sphere(layer=1, mask=1)),
        gravity=WEIGHTLESS,
    )
    run(simulation, 1)
    assert [simulation.body(id).velocity[0] for id in ("plough", "crate")] == near([1, 1], 0.02)


def test_on_godot_debris_lies_on_a_crate_until_that_is_removed():
    simulation = godot(
        floor(),
        entity("crate", [0, 0.5, 0], body={}, collider=box(mask=1)),
        entity("debris", [0, 1.5, 0], body={"mass": 1e4}, collider=box(layer=1, mask=1)),
    )
    run(simulation, 4)
    assert simulation.body("debris").position[1] == near(1.5, 0.005)
    simulation.remove("crate")
    run(simulation, 0.3)
    assert simulation.body("debris").position[1] == near(1.5 - G * 0.3**2 / 2, 0.02)


def test_on_godot_a_sensor_sees_by_its_own_mask():
    level = scene(
        entity("goal", [0, -2, 0], collider=box(3, 0.2, 3, sensor=True, mask=2)),
        ball("hero", collider=sphere(layer=1, mask=0), checks=[{"overlaps": "goal", "by": 1}]),
        ball("crate", [2, 0, 0], checks=[{"overlaps": "goal", "never": True}]),
    )
    result = rig.simulate(level, seconds=1, host="godot")
    assert [check.passed for check in result.checks] == [True, True]
    assert pairs(result.events, "enter") == [("goal", "hero")]


@pytest.mark.parametrize(("own", "crates", "reach"), [(1, 3, 4), (5, 1, 1.2)])
def test_on_godot_a_character_is_stopped_by_its_own_mask_and_pushes_by_the_others(own, crates, reach):
    simulation = godot(
        floor(),
        entity("hero", [0, 0.9, 0], character=HERO, collider=sphere(0.3, layer=1, mask=own)),
        entity("crate", [2, 1, 0], body={}, collider=box(0.5, 1, 1, layer=2, mask=crates)),
    )
    simulation.walk("hero", [2, 0, 0])
    run(simulation, 2)
    assert simulation.body("hero").position[0] == near(reach, 0.02)
    assert (simulation.body("crate").position[0] > 2.1) == (crates == 3)


def test_the_usual_masks_of_godot_are_no_fault_there():
    level = (
        floor(mask=1),
        ball(position=[0, 0.5, 0], collider=sphere(layer=1, mask=1)),
        entity("coin", [3, 1, 0], collider=sphere(sensor=True, layer=2, mask=2)),
        entity("sword", [5, 1, 0], collider=sphere(sensor=True, mask=8), layers=[]),
        entity("weak spot", [7, 1, 0], collider=sphere(sensor=True, layer=3, mask=0)),
    )
    assert rules(*level, host="godot") == []
    assert {"one-sided-mask", "silent-sensor"} <= set(rules(*level))


def test_on_godot_a_blind_sensor_and_a_lost_floor_are_still_faults():
    player = ball(position=[0, 0.5, 0], collider=sphere(layer=1))
    coins = [entity(f"coin{n}", [3 * n, 3, 0], collider=sphere(sensor=True, mask=1)) for n in (1, 2)]
    assert set(rules(floor(), player, *coins, host="godot")) == {"silent-sensor"}
    assert "one-sided-mask" in rules(floor(), ball(position=[0, 1, 0], collider=sphere(mask=2)), host="godot")


@pytest.mark.parametrize(("excluded", "lands"), [("ball", False), ("cap", True)])
def test_an_exclusion_holds_for_one_link_of_a_weld(excluded, lands):
    simulation = start(
        entity("floor", [0, -1, 0], collider=box(5, 1, 5), exclude=[excluded]),
        ball(position=[0, 0.5, 0]),
        ball("cap", [0, 1.5, 0]),
        entity("weld", joint={"kind": "fixed", "a": "cap", "b": "ball"}, extra={"x.rigsim.weld": {}}),
    )
    assert rests(simulation) == lands
    assert simulation.body("cap").position[1] > 0


def test_on_godot_a_push_one_way_is_no_gain_of_energy():
    plough = ball("plough", body={"velocity": [4, 0, 0]}, collider=sphere(mask=1))
    debris = ball("debris", [2, 0, 0], body={"mass": 50}, collider=sphere(layer=1, mask=1))
    content = scene(plough, debris, ball("crate", [0, 9, 0]), gravity=WEIGHTLESS)
    assert not rig.simulate(content, seconds=2, host="godot").findings
