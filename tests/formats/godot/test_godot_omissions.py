"""What a scene states, and a run must either honour or report."""

import pytest
from pytest import approx

import rig
from tests.formats.godot.test_godot_physics import JOLT, after, joined, lift, rules_in
from tests.formats.godot.tscn import at, body, external, floor, instance, node, resource, shape, tscn, under

WALK = {"x.rigsim.actions": {"actions": [{"walk": [2, 0, 0]}]}}


def player(form="capsule", **properties):
    return body("Player", "CharacterBody3D", form, transform=at(0, 1.004, 0), **properties)


def test_a_character_pushes_only_if_a_scenario_says_so(level):
    path = level(floor(), player(), body("Crate", form="box", transform=at(2, 0.5, 0)))
    touch = {"x.rigsim.expect": {"checks": [{"by": 2, "touches": "Crate"}]}}
    stopped = rig.simulate(under(path, Player=WALK | touch), seconds=2)
    assert stopped.ok and stopped.bodies["Crate"].position[0] == approx(2, abs=0.01)
    pushed = rig.simulate(under(path, Player=WALK | {"x.rigsim.capsule": {"pushes": True}}), seconds=2)
    assert pushed.bodies["Crate"].position[0] > 3


@pytest.mark.parametrize(("width", "rule"), [(0.6, "character-shape"), (2, "not-read")])
def test_a_character_much_wider_than_its_capsule_is_not_judged(width, rule, level):
    assert rules_in(
        level(resource("BoxShape3D", "own", size=f"Vector3(0.6, 2, {width})"), player("own"))
    ) == [rule]


@pytest.mark.parametrize("setting", [{"platform_floor_layers": 2}, {"platform_on_leave": 2}])
def test_platform_settings_are_reported_where_there_is_a_platform(setting, level):
    assert rules_in(level(player(**setting))) == []
    deck = body("Deck", "AnimatableBody3D", "box", transform=at(5, 0, 0))
    assert rules_in(level(player(**setting), deck)) == ["not-read"]


@pytest.mark.parametrize(
    ("properties", "is_seen"), [({}, True), ({"collision_mask": 2}, False), ({"monitoring": False}, False)]
)
def test_an_area_sees_only_what_it_watches(properties, is_seen, level):
    path = level(floor(), player(), body("Coin", "Area3D", transform=at(2, 1.5, 0), **properties))
    reach = {"x.rigsim.expect": {"checks": [{"by": 2, "overlaps": "Coin"}]}}
    assert rig.simulate(under(path, Player=WALK | reach), seconds=2).ok == is_seen


@pytest.mark.parametrize("is_monitorable", [True, False])
def test_an_area_sees_another_only_if_that_is_monitorable(is_monitorable, level):
    zone = body("Zone", "Area3D", transform=at(0, -3, 0), monitoring=False, monitorable=is_monitorable)
    path = level(body("Ball", collision_layer=2), body("Ball/Aura", "Area3D"), zone)
    check = {"x.rigsim.expect": {"checks": [{"by": 1, "overlaps": "Ball/Aura"}]}}
    assert rig.simulate(under(path, Zone=check), seconds=1).ok == is_monitorable


def test_a_csg_box_with_flipped_faces_is_a_room(level):
    room = node("Room", "CSGBox3D", use_collision=True, flip_faces=True, size="Vector3(8, 4, 8)")
    path = level(room, body("Ball"))
    assert rules_in(path) == [] and after(path, 2).position == approx((0, -1.5, 0), abs=0.01)
    assert rules_in(level(room, node("Room/Pillar", "CSGBox3D"))) == ["not-read"]


def test_a_run_lists_scripts(level):
    script = external("res://gone/spin.gd", "1", "Script")
    path = level(script, body("Ball"), node("Logic", "Node", script='ExtResource("1")'))
    assert rules_in(path) == []
    assert rig.simulate(path, seconds=0.1).not_simulated == ("rig.play.script",)


def test_a_moved_file_is_found_by_its_uid(level, write):
    wall = tscn(shape(".", "box"), root='name="Wall" type="StaticBody3D"')
    write(wall.replace("format=3", 'format=3 uid="uid://wall"'), "moved.tscn")
    named = external("res://wall.tscn", "1").replace("path=", 'uid="uid://wall" path=')
    assert list(rig.resolve(level(named, instance("Wall", "1"))).colliders) == ["Wall/Shape"]
    assert rules_in(level(named.replace("uid://wall", "uid://other"), instance("Wall", "1"))) == ["not-read"]


@pytest.mark.parametrize("holder", ["WorldEnvironment", "SubViewport"])
def test_a_missing_instance_is_reported_under_any_node_that_may_hold_3d(holder, level):
    path = level(external("res://gone.tscn", "1"), node("Holder", holder), instance("Holder/Map", "1"))
    assert rules_in(path) == ["not-read"]


@pytest.mark.parametrize("setting", ["process_mode = 4", "process_mode = 2", "callback_mode_process = 2"])
def test_a_stopped_player_moves_nothing(setting, level):
    *parts, last = lift()
    assert after(level(*parts, last + setting), 1, "Lift/Deck").position == approx((1, 0, 0))


@pytest.mark.parametrize(("path", "rules"), [(".:position", ["not-read"]), (".:visible", [])])
def test_an_animation_tree_is_reported_if_it_can_move_a_body(path, rules, level):
    *parts, last = lift(path)
    tree = node(
        "Tree", "AnimationTree", tree_root='SubResource("up")', anim_player='NodePath("../Lift/Player")'
    )
    assert rules_in(level(*parts, last.replace("autoplay", "unused"), tree)) == rules


@pytest.mark.parametrize(
    ("path", "rules"),
    [
        ("Deck:process_mode", ["not-read"]),
        ("Ball:gravity_scale", ["not-read"]),
        ("Wall:size", ["not-read"]),
        ("Wall:use_collision", ["not-read"]),
        ("Wall/Hole:position", ["not-read"]),
        ("Wall:material:albedo_color", []),
    ],
)
def test_every_animated_physics_property_is_reported(path, rules, level):
    wall = node("Lift/Wall", "CSGBox3D", use_collision=True, transform=at(0, 9, 0))
    more = wall, node("Lift/Wall/Hole", "CSGBox3D"), body("Lift/Ball", transform=at(5, 0, 0))
    assert rules_in(level(*lift(path), *more)) == rules


def test_an_animation_that_starts_another_player_is_reported(level):
    animation, *parts = lift("Other")
    path = level(animation.replace('"value"', '"animation"'), *parts, node("Lift/Other", "AnimationPlayer"))
    assert rules_in(path) == ["not-read"]


@pytest.mark.parametrize(("settings", "rules", "height"), [("", ["not-read"], -1), (JOLT, [], -0.098)])
def test_a_joint_spring_works_only_under_jolt(settings, rules, height, level):
    parts = joined(
        "Generic6DOFJoint3D",
        linear_limit_y__lower_distance=-1,
        linear_spring_y__enabled=True,
        linear_spring_y__stiffness=100,
    )
    path = level(*parts, settings=settings)
    assert rules_in(path) == rules and after(path, 4).position[1] == approx(height, abs=0.01)


@pytest.mark.parametrize(("up", "rules"), [("0, 1, 0", ["not-read"]), ("-1, 0, 0", [])])
def test_a_character_that_lies_across_its_up_direction_is_reported(up, rules, level):
    lying = at(0, 0, 0, "0, -1, 0, 1, 0, 0, 0, 0, 1")
    path = level(body("Player", "CharacterBody3D", "capsule", transform=lying, up_direction=f"Vector3({up})"))
    assert rules_in(path) == rules


@pytest.mark.parametrize(("x", "rules"), [(3, []), (0, ["not-read"])])
def test_a_follower_that_is_saved_off_its_path_is_reported(x, rules, level):
    points = f"PackedVector3Array({'0, ' * 15}8, 0, 0)"
    path = level(
        resource("Curve3D", "line", _data=f'{{"points": {points}, "tilts": PackedFloat32Array(0, 0)}}'),
        node("Path", "Path3D", curve='SubResource("line")'),
        node("Path/Cart", "PathFollow3D", transform=at(x, 0, 0), progress=3),
        body("Path/Cart/Deck", "StaticBody3D"),
    )
    assert rules_in(path) == rules


def test_a_moved_model_is_found_by_the_uid_of_its_import_file(level, write):
    write(b"scenery", "moved.fbx")
    write('[remap]\n\nimporter="scene"\nuid="uid://tree"\n', "moved.fbx.import")
    named = external("res://tree.fbx", "1").replace("path=", 'uid="uid://tree" path=')
    assert rules_in(level(named, instance("Tree", "1"))) == []
