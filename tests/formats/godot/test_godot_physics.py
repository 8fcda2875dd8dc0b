"""Shapes, bodies, joints and animations."""

import math

import pytest
from pytest import approx

import rig
from tests.formats.godot.tscn import (
    at,
    body,
    bounds,
    external,
    floor,
    found_in,
    marked,
    node,
    resource,
    shape,
    tscn,
    under,
)

G = 9.8
NOT_TURNED = at(0, 0, 0)
JOLT = '3d/physics_engine="Jolt Physics"\n'
CLOCKWISE_FROM_ABOVE = "PackedVector3Array(-9, 0, -9, 9, 0, -9, 0, 0, 9)"
L_SHAPE = "PackedVector2Array(0, 0, 2, 0, 2, 1, 1, 1, 1, 3, 0, 3)"


def ground(type, **properties):
    return resource(type, "own", **properties), body("Ground", "StaticBody3D", "own")


def after(path, seconds, id="Ball"):
    return rig.simulate(path, seconds=seconds).bodies[id]


def rules_in(path):
    return [rule for rule, _ in found_in(path)]


@pytest.mark.parametrize(
    ("type", "properties", "extent"),
    [
        ("BoxShape3D", {"size": "Vector3(2, 4, 6)"}, [-1, -2, -3, 1, 2, 3]),
        ("CapsuleShape3D", {"radius": 1.5}, [-1.5, -1.5, -1.5, 1.5, 1.5, 1.5]),
        ("CylinderShape3D", {}, [-0.5, -1, -0.5, 0.5, 1, 0.5]),
        (
            "ConvexPolygonShape3D",
            {"points": "PackedVector3Array(0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3)"},
            [0, 0, 0, 1, 2, 3],
        ),
        (
            "ConvexPolygonShape3D",
            {"points": "PackedVector3Array(0, 0, 0, 1, 0, 0, 0, 0, 3, 1, 0, 3)"},
            [0, 0, 0, 1, 0, 3],
        ),
        (
            "HeightMapShape3D",
            {"map_width": 3, "map_data": "PackedFloat32Array(0, 1, nan, 0, 2, nan)"},
            [-1, 0, -0.5, 0, 2, 0.5],
        ),
    ],
)
def test_shapes(type, properties, extent, level):
    path = level(*ground(type, **properties))
    assert bounds(path, "Ground/Shape") == approx(extent) and found_in(path) == []


def test_a_world_boundary_holds_far_from_its_origin(level):
    path = level(
        *ground("WorldBoundaryShape3D", plane="Plane(0, 1, 0, 2)"), body("Ball", transform=at(300, 3, 0))
    )
    assert after(path, 1).position == approx((300, 2.5, 0), abs=0.01)


@pytest.mark.parametrize(
    ("side", "backface", "is_held"), [(1, False, True), (-1, False, False), (-1, True, True)]
)
def test_a_concave_shape_holds_from_its_clockwise_side(side, backface, is_held, level):
    parts = ground("ConcavePolygonShape3D", data=CLOCKWISE_FROM_ABOVE, backface_collision=backface)
    path = level(*parts, body("Ball", transform=at(0, side, 0), gravity_scale=side))
    assert (side * after(path, 1).position[1] > 0.49) == is_held


def test_a_collision_polygon_keeps_its_hollow(level):
    model = rig.resolve(
        level(node("A", "RigidBody3D"), node("A/P", "CollisionPolygon3D", polygon=L_SHAPE, depth=2))
    )
    assert sum(each.shape.solid.volume for each in model.colliders.values()) == approx(4 * 2)


@pytest.mark.parametrize(
    ("type", "properties", "volume"),
    [
        ("CSGBox3D", {"size": "Vector3(1, 2, 3)"}, 6),
        ("CSGCylinder3D", {"sides": 4, "radius": 1}, 2 * 2),
        ("CSGCylinder3D", {"sides": 4, "radius": 1, "cone": True}, 2 * 2 / 3),
        ("CSGSphere3D", {"radial_segments": 4, "rings": 2, "radius": 1}, 4 / 3),
        ("CSGTorus3D", {"sides": 4, "ring_sides": 4, "inner_radius": 1, "outer_radius": 3}, 2 * 2 * 4),
        ("CSGPolygon3D", {"polygon": L_SHAPE}, 4),
    ],
)
def test_csg_solids_have_godots_own_facets(type, properties, volume, level):
    path = level(node("A", type, use_collision=True, **properties), node("Decoration", "CSGBox3D"))
    (solid,) = (each.shape for each in rig.resolve(path).colliders.values())
    assert (solid.mesh.signed_volume if hasattr(solid, "mesh") else solid.solid.volume) == approx(volume)


def hollow_room(operation=2):
    room = node("All/Room", "CSGBox3D", size="Vector3(4, 4, 4)")
    inside = node(
        "All/Room/Inside", "CSGBox3D", size="Vector3(3, 3, 3)", transform=at(0, 1, 0), operation=operation
    )
    return (
        node("All", "CSGCombiner3D", use_collision=True),
        room,
        inside,
        node("All/Step", "CSGBox3D", transform=at(9, 0, 0)),
    )


@pytest.mark.parametrize(("operation", "volume"), [(1, 3 * 3 * 2.5), (2, 64 - 3 * 3 * 2.5)])
def test_csg_intersection_and_subtraction(operation, volume, level):
    colliders = rig.resolve(level(*hollow_room(operation))).colliders
    assert list(colliders) == ["All/Room", "All/Step"]
    assert colliders["All/Room"].shape.mesh.signed_volume == approx(volume)


def test_a_ball_lies_in_a_room_that_is_cut_from_a_box(level):
    path = level(*hollow_room(), body("Ball", transform=at(0, 1, 0)))
    assert found_in(path) == [] and after(path, 1).position[1] == approx(0, abs=0.01)


@pytest.mark.parametrize(("tilt", "extent"), [(0, [0, 0, 0, 10, 1, 1]), (math.pi / 2, [0, -1, 0, 10, 0, 1])])
def test_a_csg_polygon_follows_a_path(tilt, extent, level):
    """The path runs along X, so the polygon's X points along Z. A tilt turns it about the way ahead."""
    points = f"PackedVector3Array({'0, ' * 15}10, 0, 0)"
    curve = resource(
        "Curve3D", "way", _data=f'{{"points": {points}, "tilts": PackedFloat32Array({tilt}, {tilt})}}'
    )
    road = node("Road", "CSGPolygon3D", use_collision=True, mode=2, path_node='NodePath("../Way")')
    assert bounds(level(curve, road, node("Way", "Path3D", curve='SubResource("way")')), "Road") == approx(
        extent, abs=1e-6
    )


def test_grid_map_cells(level, write):
    item = f'item/3/shapes = [SubResource("1"), {at(1, 0, 0)}]'
    box = resource("BoxShape3D", 1, size="Vector3(2, 1, 1)")
    write(
        f'[gd_resource type="MeshLibrary" format=3]{box}[resource]\n{item}',
        "a.tres",
    )
    # At (-1, 2, 4), turned a quarter about Y.
    cells = f'{{"cells": PackedInt32Array({65535 + (2 << 16)}, 4, {3 + (16 << 16)})}}'
    path = level(
        external("res://a.tres", 1), node("Map", "GridMap", mesh_library='ExtResource("1")', data=cells)
    )
    assert bounds(path, "Map:-1,2,4") == approx([-1.5, 4.5, 7, -0.5, 5.5, 9])


def test_a_disabled_shape_or_body_takes_no_part(level):
    off = node("Off", "Node3D", process_mode=4), body("Off/B")
    path = level(node("A", "StaticBody3D"), shape("A", "box", disabled=True), *off)
    assert (dict(rig.resolve(path).colliders), found_in(path)) == ({}, [])


def test_default_damping_adds_to_a_bodys_own_unless_that_replaces_it(write):
    moving = {"linear_velocity": "Vector3(1, 0, 0)", "gravity_scale": 0, "linear_damp": 2}
    parts = body("A", **moving), body("B", transform=at(0, 5, 0), linear_damp_mode=1, **moving)
    bodies = rig.simulate(write(tscn(*parts), "a.tscn"), seconds=1).bodies
    assert [bodies[id].velocity[0] for id in "AB"] == approx(
        [(1 - 2.1 / 60) ** 60, (1 - 2 / 60) ** 60], rel=1e-3
    )


def test_the_project_gives_gravity_and_rate(level):
    settings = "3d/default_gravity=4.0\n3d/default_gravity_vector=Vector3(1, 0, 0)\n"
    settings += "common/physics_ticks_per_second=30"
    run = rig.simulate(
        level(body("Ball", mass=2, constant_force="Vector3(0, 6, 0)"), settings=settings, name="a/b.tscn"),
        seconds=1,
    )
    assert (run.steps, run.bodies["Ball"].velocity) == (30, approx((4, 3, 0), abs=1e-3))


def test_a_crate_slides_on_the_lower_friction(level):
    slides = {"linear_velocity": "Vector3(4, 0, 0)", "physics_material_override": 'SubResource("ice")'}
    crate = body("Ball", form="box", transform=at(0, 0.5, 0), **slides)
    assert after(level(resource("PhysicsMaterial", "ice", friction=0.2), floor(), crate), 1).velocity[
        0
    ] == approx(4 - 0.2 * G, abs=0.05)


@pytest.mark.parametrize(("friction", "rules"), [(0.5, []), (2, ["not-read"])])
def test_a_rough_material_matters_only_above_another_friction(friction, rules, level):
    ball = body("Ball", transform=at(0, 1, 0), physics_material_override='SubResource("m")')
    assert (
        rules_in(level(resource("PhysicsMaterial", "m", friction=friction, rough=True), floor(), ball))
        == rules
    )


@pytest.mark.parametrize(("mask", "is_held"), [(4, True), (2, True), (1, False)])
def test_a_body_is_held_by_any_layer_in_its_own_mask(mask, is_held, level):
    path = level(floor(collision_layer=6), body("Ball", transform=at(0, 0.5, 0), collision_mask=mask))
    assert (after(path, 0.5).position[1] > 0.49) == is_held


def test_mask_findings_count_layers_from_1_and_name_them(level):
    parts = floor(collision_mask=0), body("Ball", transform=at(0, 1, 0), collision_mask=4)
    (found,) = rig.validate(level(*parts, settings='[layer_names]\n3d_physics/layer_3="Water"')).findings
    assert (found.rule, marked(found)) == (
        "collides-with-nothing",
        "4",
    ) and 'layer 3 ("Water")' in found.message


@pytest.mark.parametrize(("mask", "severities"), [(1, ["warning"]), (8, ["note"]), (4, [])])
def test_an_area_that_sees_nothing_is_taken_as_meant_if_its_layers_have_names(mask, severities, level):
    parts = floor(), *player(collision_layer=2), body("Goal", "Area3D", collision_mask=mask)
    findings = rig.validate(level(*parts, settings='[layer_names]\n3d_physics/layer_3="Enemies"')).findings
    assert [found.severity for found in findings] == severities


def test_a_body_that_falls_through_its_floor(level):
    parts = floor(collision_layer=6), body("Far", "StaticBody3D", transform=at(9, 0, 0))
    (found,) = rig.validate(level(*parts, body("Ball", transform=at(0, 0.5, 0)))).findings
    assert found.message.endswith('"Floor/Shape": its collision_mask leaves out layers 2 and 3')


def test_a_box_without_thickness_is_a_floor(level):
    path = level(*ground("BoxShape3D", size="Vector3(4, 0, 4)"), body("Ball", transform=at(0, 1, 0)))
    assert found_in(path) == [] and after(path, 1).position[1] == approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("parts", "text", "words"),
    [
        (ground("BoxShape3D", size="Vector3(4, -1, 4)"), "Vector3(4, -1, 4)", "size must be above 0"),
        ([body("Ball", linear_damp=-1)], "-1", "linear_damp must be at least 0"),
    ],
)
def test_a_value_out_of_range_has_its_name_in_godot(parts, text, words, level):
    (found,) = rig.validate(level(*parts)).findings
    assert (found.severity, marked(found)) == ("error", text) and words in found.message


@pytest.mark.parametrize(("settings", "radius", "rules"), [("", 0.5, ["scaled-collision"]), (JOLT, 1, [])])
def test_only_jolt_keeps_the_scale_of_a_rigid_body(settings, radius, rules, level):
    path = level(body("Ball", transform=at(0, 0, 0, "2, 0, 0, 0, 2, 0, 0, 0, 2")), settings=settings)
    assert (rig.resolve(path).colliders["Ball/Shape"].shape.radius, rules_in(path)) == (radius, rules)


@pytest.mark.parametrize(
    ("parts", "rules"),
    [
        ([node("A", "RigidBody3D")], ["missing-shape"]),
        (
            [node("A", "Area3D"), node("A/B", "Node3D"), shape("A/B", "box")],
            ["missing-shape", "shape-without-body"],
        ),
        (
            [body("A", "StaticBody3D", transform=at(0, 0, 0, "2, 0, 0, 0, 1, 0, 0, 0, 1"))],
            ["scaled-collision"],
        ),
        (
            [
                resource("ConcavePolygonShape3D", "c", data=CLOCKWISE_FROM_ABOVE),
                body("A", "CharacterBody3D", "c"),
            ],
            ["static-only-shape"],
        ),
        ([body("A", "VehicleBody3D"), node("A/W", "VehicleWheel3D")], ["not-read"]),
        ([body("A", axis_lock_linear_z=True)], ["not-read"]),
        ([body("A", "Area3D", gravity_space_override=3)], ["not-read"]),
        ([body("A", "CharacterBody3D", axis_lock_linear_z=True)], ["not-read"]),
        ([node("A", "SoftBody3D")], ["not-read"]),
    ],
)
def test_each_mistake_or_lack_is_reported_once(parts, rules, level):
    assert rules_in(level(*parts)) == rules


def player(**properties):
    return node("Player", "CharacterBody3D", **properties), shape("Player", "capsule", transform=at(0, 1, 0))


def test_a_character_keeps_its_origin_at_its_feet_and_meets_areas_by_group(level):
    coin = body("Coin", "Area3D", heading='groups=["loot"]', transform=at(2, 2.2, 0), collision_mask=2)
    wall = body("Wall", "StaticBody3D", "box", transform=at(5, 1, 0))
    ghost = body("Ghost", "StaticBody3D", "box", transform=at(3, 1, 0), collision_layer=4, collision_mask=2)
    path = level(floor(), coin, wall, ghost, *player(transform=at(0, 1, 0), collision_layer=2))
    walk = {"x.rigsim.actions": {"actions": [{"walk": [3, 0, 0]}]}}
    checks = {"x.rigsim.expect": {"checks": [{"by": 2, "overlaps": {"tag": "loot"}}, {"touches": "Wall"}]}}
    run = rig.simulate(under(path, Player=walk | checks), seconds=2)
    assert run.ok and run.bodies["Player"].position == approx((4, 0, 0), abs=0.01)


def test_an_area_goes_with_the_body_that_it_is_on(level):
    path = level(body("Ball"), body("Ball/Aura", "Area3D", transform=at(3, 0, 0)))
    assert after(path, 1, "Ball/Aura").position == approx((3, -G / 2, 0), abs=0.2)


def joined(type, turned=NOT_TURNED, **properties):
    """A fixed node A at the origin, and a free node B one metre along X."""
    ends = {"node_a": 'NodePath("../Post")', "node_b": 'NodePath("../Ball")'}
    joint = node("Joint", type, transform=turned, **ends | properties)
    return (
        body("Post", "StaticBody3D"),
        body("Ball", transform=at(1, 0, 0), angular_damp=3, linear_damp=3),
        joint,
    )


@pytest.mark.parametrize(
    "parts",
    [
        joined(
            "HingeJoint3D", angular_limit__enable=True, angular_limit__lower=-0.1, angular_limit__upper=0.5
        ),
        joined("Generic6DOFJoint3D", angular_limit_z__lower_angle=-0.1, angular_limit_z__upper_angle=0.5),
        joined("ConeTwistJoint3D", swing_span=0.5),
    ],
)
def test_node_b_turns_clockwise_to_the_upper_limit(parts, level):
    assert after(level(*parts), 3).position == approx((math.cos(0.5), -math.sin(0.5), 0), abs=0.02)


@pytest.mark.parametrize(("settings", "angle"), [("", 0.1), (JOLT, 0.5)])
def test_a_lone_body_is_node_a_except_under_jolt(settings, angle, level):
    limits = {"angular_limit__enable": True, "angular_limit__lower": -0.1, "angular_limit__upper": 0.5}
    path = level(*joined("HingeJoint3D", node_a='NodePath("")', **limits)[1:], settings=settings)
    assert after(path, 3).position[1] == approx(-math.sin(angle), abs=0.02)


def test_node_b_slides_to_the_lower_limit(level):
    upright = at(0, 0, 0, "0, -1, 0, 1, 0, 0, 0, 0, 1")
    path = level(*joined("SliderJoint3D", upright, linear_limit__lower_distance=-0.25))
    assert after(path, 2).position == approx((1, -0.25, 0), abs=0.01)


def test_a_hinge_motor_turns_node_b_clockwise(level):
    path = level(
        *joined("HingeJoint3D", motor__enable=True, motor__target_velocity=0.5, motor__max_impulse=10)
    )
    assert after(path, 2).position == approx((math.cos(1), -math.sin(1), 0), abs=0.03)


def test_a_joint_with_a_lost_end_hangs_on_the_world(level):
    path = level(*joined("PinJoint3D", node_a='NodePath("../Gone")')[1:])
    assert found_in(path) == [("unconnected-joint", 'NodePath("../Gone")')]
    assert after(path, 6).position == approx((0, -1, 0), abs=0.02)


def lift(path=".:position", transition=1, loop=0, sync=False, values="Vector3(0, 0, 0), Vector3(0, 4, 0)"):
    keys = f'{{"times": PackedFloat32Array(0, 2), "transitions": PackedFloat32Array({transition}, 1),'
    keys += f' "values": [{values}]}}'
    track = {"tracks__0__type": '"value"', "tracks__0__path": f'NodePath("{path}")', "tracks__0__keys": keys}
    return (
        resource("Animation", "up", length=4, loop_mode=loop, **track),
        resource("AnimationLibrary", "all", _data='{&"up": SubResource("up")}'),
        node("Lift", "Node3D"),
        body("Lift/Deck", "AnimatableBody3D", "box", transform=at(1, 0, 0), sync_to_physics=sync),
        node("Lift/Player", "AnimationPlayer", libraries='{"": SubResource("all")}', autoplay='&"up"'),
    )


@pytest.mark.parametrize(
    ("details", "seconds", "place"),
    [
        ({}, 1, (1, 2, 0)),
        ({"transition": 2}, 1, (1, 1, 0)),
        ({}, 3, (1, 4, 0)),
        ({"sync": True}, 3, (1, 0, 0)),
        ({"loop": 1}, 3.5, (1, 1, 0)),
        (
            {"path": ".:rotation", "values": "Vector3(0, 0, 0), Vector3(0, 6, 0)"},
            1,
            (math.cos(3), 0, -math.sin(3)),
        ),
    ],
)
def test_autoplay_moves_a_platform(details, seconds, place, level):
    assert after(level(*lift(**details)), seconds, "Lift/Deck").position == approx(place, abs=0.01)


def test_animated_angles_turn_in_the_rotation_order(level):
    """XYZ turns about Y first, which takes +X to -Z, and then about X, which takes that to +Y."""
    parts = list(lift(".:rotation_degrees", values="Vector3(0, 0, 0), Vector3(90, 90, 0)"))
    parts[2] = node("Lift", "Node3D", rotation_order=0)
    assert after(level(*parts), 3, "Lift/Deck").position == approx((0, 1, 0), abs=0.01)


@pytest.mark.parametrize(("path", "rules"), [("Deck/Shape:disabled", ["not-read"]), ("Deck:visible", [])])
def test_other_animated_properties_are_reported_if_they_matter(path, rules, level):
    assert rules_in(level(*lift(path, values="false, true"))) == rules


@pytest.mark.parametrize(("type", "is_carried"), [("AnimatableBody3D", True), ("StaticBody3D", False)])
def test_an_animated_static_body_carries_nothing(type, is_carried, level):
    *parts, _, player = lift(values="Vector3(0, 0, 0), Vector3(0.4, 0, 0)")
    deck = body("Lift/Deck", type, "box", sync_to_physics=False)
    path = level(*parts, deck, player, body("Crate", "RigidBody3D", "box", transform=at(0, 1, 0)))
    assert rules_in(path) == ([] if is_carried else ["animated-static"])
    assert after(path, 2, "Crate").position[0] == approx(0.4 * is_carried, abs=0.03)


def test_a_rigid_body_under_an_animated_node_is_reported(level):
    assert "not-read" in rules_in(level(*lift(), body("Lift/Ball", transform=at(5, 0, 0))))
