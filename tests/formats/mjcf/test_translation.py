"""An MJCF model means what it means to MuJoCo."""

import math
import pickle
from itertools import combinations

import mujoco
import numpy as np
import pytest

import rig
from rig.formats.reading import read_document
from rig.geometry.inertia import to_matrix
from rig.geometry.vectors import axes_of
from tests.formats.mjcf.models import BALL, EVERYTHING, FLOOR, model, scenario

SLED = '<body name="sled"><joint name="rail" type="slide" axis="1 0 0" {}/><geom size="0.1" mass="2"/></body>'


def sled(write, joint="", rest="", entities=None, seconds=1):
    write(model(SLED.format(joint), rest), "m.xml")
    return rig.simulate(write(scenario(entities)), seconds=seconds).joints["rail"]


def test_masses_and_poses_are_mujocos(write):
    scene = rig.resolve(write(EVERYTHING, "m.xml"))
    truth = mujoco.MjModel.from_xml_string(EVERYTHING)
    data = mujoco.MjData(truth)
    data.qpos[:2] = 0.1, math.radians(20)  # the nearest that the ranges allow
    mujoco.mj_kinematics(truth, data)
    for name in ("arm", "palm", "left", "right", "rock", "lamp", "bob0", "bob1"):
        body, axes = scene.bodies[name], data.body(name).ximat.reshape(3, 3)
        own_axes = np.array(axes_of(body.pose.rotation))
        assert body.mass == pytest.approx(truth.body(name).mass[0])
        assert body.pose.apply(body.center_of_mass) == pytest.approx(data.body(name).xipos)
        inertia = own_axes.T @ to_matrix(body.inertia) @ own_axes
        assert inertia == pytest.approx(axes @ np.diag(truth.body(name).inertia) @ axes.T)
    assert scene.frames["tip"].pose.position == pytest.approx(data.site("tip").xpos)
    assert max(joint.apart for joint in scene.joints.values()) < 1e-9
    assert (scene.gravity, scene.step) == ((0, 0, -9.8), 0.004)


def test_a_sound_model_gets_only_notes(write):
    findings = rig.validate(write(EVERYTHING, "m.xml")).findings
    assert {found.severity for found in findings} == {"note"}


def test_ids_are_names_or_say_parent_kind_and_place(write):
    ids = set(rig.resolve(write(EVERYTHING, "m.xml")).nodes)
    assert {"world", "left", "left/joint", "left/geom1", "hook/site", "lift/actuator", "actuator2"} <= ids


@pytest.mark.parametrize(
    ("geom", "top"),
    [
        ('type="plane" size="1 1 1"', 0),
        ('type="sphere" size="0.3"', 0.3),
        ('type="capsule" size="0.1 0.3"', 0.4),
        ('type="cylinder" size="0.1 0.3"', 0.3),
        ('type="ellipsoid" size="0.5 0.4 0.2"', 0.2),
        ('type="box" size="0.5 0.4 0.2"', 0.2),
        ('type="mesh" mesh="cup"', 0.5),  # its hull
        ('type="hfield" hfield="land" pos="0.5 0.25 0"', 0.25),
    ],
)
def test_each_geom_stops_a_ball_at_its_top(write, geom, top):
    assets = """<asset><hfield name="land" nrow="2" ncol="3" size="1 1 0.5 0.1" elevation="0 1 0 0 1 0"/>
      <mesh name="cup" vertex="0 0 -1  1 0 0.5  -1 1 0.5  -1 -1 0.5  0 0 0" inertia="convex"
        face="0 2 1  0 3 2  0 1 3  4 1 2  4 2 3  4 3 1"/></asset>"""
    drop = BALL.replace("<freejoint/>", '<joint type="slide"/>').replace("0.1", "0.01")
    run = rig.simulate(write(model(f"<geom {geom}/>{drop}", assets), "m.xml"), seconds=0.7)
    assert run.bodies["ball"].position[2] == pytest.approx(top + 0.01, abs=0.003)


def test_the_same_geoms_collide_as_in_mujoco(write):
    bits = [(1, 1), (1, 0), (0, 1), (2, 4), (4, 0), (0, 0), (0, 0)]
    loose = "".join(
        f'<body name="b{n}"><freejoint/><geom name="g{n}" size="1" contype="{a}" conaffinity="{b}"/></body>'
        for n, (a, b) in enumerate(bits)
    )
    chain = """<geom name="post" size="1"/><body><joint/><geom name="upper" size="1"/>
      <body><geom name="welded" size="1"/><body><joint/><joint axis="1 0 0"/><geom name="lower" size="1"/>
      <body name="hand"><joint/><geom name="hand" size="1"/></body></body></body></body>"""
    contact = '<contact><exclude body1="hand" body2="b0"/><pair geom1="g5" geom2="g1"/></contact>'
    text = model(loose + chain, contact)
    truth = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(truth)
    mujoco.mj_forward(truth, data)
    expected = {frozenset(truth.geom(geom).name for geom in each.geom) for each in data.contact}
    scene = rig.resolve(write(text, "m.xml"))
    meeting = [(a, b) for a, b in combinations(scene.colliders.values(), 2) if not scene.barrier(a, b)]
    assert {frozenset(each.id.removesuffix("/geom") for each in pair) for pair in meeting} == expected


@pytest.mark.parametrize(
    ("floor", "box", "rest", "friction"),
    [
        ('friction="0.2"', 'friction="0.4"', "", 0.4),
        ('friction="0.9"', 'friction="0.3" priority="1"', "", 0.3),
        ('condim="1"', 'condim="1"', "", 0),
        ("", "", '<option o_friction="0.1"><flag override="enable"/></option>', 0.1),
        (
            "",
            'contype="0" conaffinity="0"',
            '<contact><pair geom1="a" geom2="b" friction="0.2 0.2"/></contact>',
            0.2,
        ),
    ],
)
def test_friction_follows_priority_condim_and_pairs(write, floor, box, rest, friction):
    bodies = f"""<geom name="a" type="plane" size="1 1 1" {floor}/>
      <body name="box" pos="0 0 0.02"><freejoint/><geom name="b" type="box" size="0.2 0.2 0.02" {box}/>
      </body>"""
    run = rig.simulate(write(model(bodies, f'{rest}<option gravity="6 0 -10"/>'), "m.xml"), seconds=0.5)
    assert not run.findings
    assert run.bodies["box"].velocity[0] == pytest.approx((6 - 10 * friction) * 0.5, rel=0.02)


def test_a_spring_pulls_towards_its_springref(write):
    half_period = math.pi * math.sqrt(2 / 200)
    joint = sled(write, 'stiffness="200" springref="0.1"', seconds=half_period)
    assert joint.position == pytest.approx(0.2, abs=0.003)


def test_a_motor_idles_until_a_scenario_drives_it_within_its_range(write):
    motor = '<actuator><motor name="push" joint="rail" gear="3" ctrlrange="-2 2"/></actuator>'
    assert sled(write, rest=motor).position == pytest.approx(0, abs=1e-6)
    joint = sled(write, rest=motor, entities={"push": {"rig.sim.actuator": {"target": 100}}})
    assert joint.velocity == pytest.approx(3 * 2 / 2, rel=0.01)


def test_a_servo_has_its_gains_through_its_gear(write):
    rest = """<option gravity="10 0 0"/>
      <actuator><position joint="rail" gear="2" kp="100" kv="14" ctrlrange="0.2 1"/></actuator>"""
    assert sled(write, rest=rest).position == pytest.approx(0.2 / 2 + 2 * 10 / (100 * 2**2), rel=0.01)


def test_an_equality_makes_the_undriven_joint_follow(write):
    wheel = '<body pos="0 1 0"><joint name="wheel"/><geom size="0.1"/></body>'
    rest = """<equality><joint joint1="rail" joint2="wheel" polycoef="0.1 0.5 0 0 0"/></equality>
      <actuator><position joint="rail" kp="1"/></actuator>"""
    follower = rig.resolve(write(model(SLED.format("") + wheel, rest), "m.xml")).joints["wheel"]
    assert follower.mimic == "rail"
    assert (follower.mimic_multiplier, follower.mimic_offset, follower.position) == pytest.approx(
        (2, -0.2, -0.2)
    )


def test_a_scenario_poses_a_model_by_a_keyframe(write):
    keys = '<keyframe><key name="home" qpos="0.3  0 2 3  1 0 0 0"/></keyframe>'
    write(model(SLED.format("") + BALL, keys), "m.xml")
    bodies = rig.resolve(write(scenario(pose="home"))).bodies
    assert [*bodies["sled"].pose.position, *bodies["ball"].pose.position] == pytest.approx(
        [0.3, 0, 0, 0, 2, 3]
    )


@pytest.mark.parametrize(
    ("joint", "rest", "what"),
    [
        ("", '<tendon><fixed stiffness="5"><joint joint="rail" coef="1"/></fixed></tendon>', "tendon"),
        ("", '<option viscosity="0.1"/>', "medium"),
        ("", '<equality><joint joint1="rail"/></equality>', "equality"),
        ("", '<actuator><plugin joint="rail" plugin="mujoco.pid"/></actuator>', "<plugin>"),
        ("", '<actuator><muscle joint="rail" lengthrange="0 1"/></actuator>', "<muscle>"),
        ('stiffness="1 5"', "", "nonlinear"),
        ('range="-1 1" margin="0.5"', "", "margin"),
        ("", '<actuator><position joint="rail" forcerange="0 50"/></actuator>', "one direction"),
        ('range="0 1" solreflimit="1 1"', "", "softness"),
        ("", '<equality><weld body1="sled" solref="-10 -1"/></equality>', "softness"),
        ("", '<actuator><motor joint="rail" damping="0 50"/></actuator>', "damping"),
        (
            "",
            '<tendon><fixed name="t"><joint joint="rail" coef="1"/></fixed></tendon>'
            '<actuator><motor tendon="t" damping="50"/></actuator>',
            "damping",
        ),
    ],
)
def test_what_cannot_be_run_leaves_checks_unjudged(write, joint, rest, what):
    write(model(SLED.format(joint), rest), "m.xml")
    checks = {"sled": {"x.rigsim.expect": {"checks": [{"property": "speed", "max": 1}]}}}
    run = rig.simulate(write(scenario(checks)), seconds=0.01)
    (found,) = [each for each in run.findings if each.rule == "not-read"]
    assert what in found.message and found.line == (5 if rest else 3)
    assert [check.verdict for check in run.checks] == ["unjudged"]


def verdict_on_ball(write, text, **keys):
    write(text, "m.xml")
    checks = {"ball": {"x.rigsim.expect": {"checks": [{"property": "speed", "max": 1}]}}}
    run = rig.simulate(write(scenario(checks, **keys)), seconds=0.01)
    return run.checks[0].verdict, " ".join(each.message for each in run.findings if each.rule == "not-read")


PAIR = '<contact><pair geom1="floor" geom2="skin" {}/></contact>'


@pytest.mark.parametrize(
    ("floor", "ball", "rest", "what"),
    [
        ('condim="6"', "", "", 'rolling friction of "skin" on "floor"'),
        ('margin="0.2"', "", "", "margin"),
        ('solref="1 1"', "", "", "softness"),
        ("", "", PAIR.format('solref="-1000 0"'), "bounce"),
        ("", "", PAIR.format('friction="1 0.01"'), "uneven friction"),
        ("", "", PAIR.format('condim="6"'), "rolling friction"),
        ("", "", '<option o_solref="-1000 0"><flag override="enable"/></option>', "override"),
        ("", 'sleep="init"', '<option><flag sleep="enable"/></option>', "sleep"),
        ('condim="6" priority="-1"', "", "", ""),
        ('margin="0.01"', "", PAIR.format('friction="1 1"'), ""),
    ],
)
def test_a_contact_that_rig_lacks_leaves_checks_unjudged(write, floor, ball, rest, what):
    bodies = FLOOR.replace("/>", f" {floor}/>") + BALL.replace('pos="0 0 1"', f'pos="0 0 0.1" {ball}')
    verdict, messages = verdict_on_ball(write, model(bodies, rest))
    assert what in messages and (verdict == "unjudged") == bool(what)


def test_a_ball_on_a_slide_bounces_like_a_free_one(write):
    body = BALL.replace("<freejoint/>", '<joint type="slide"/>').replace("size=", 'solref="-1000 0" size=')
    assert "bounce" in verdict_on_ball(write, model(body))[1]


@pytest.mark.parametrize(("gravcomp", "verdict"), [(0, "unjudged"), (1, "pass")])
def test_welded_bodies_need_the_same_gravity_compensation(write, gravcomp, verdict):
    load = f'<body pos="1 0 0" gravcomp="{gravcomp}"><geom size="0.1"/></body></body>'
    body = BALL.replace("pos=", 'gravcomp="1" pos=').replace("</body>", load)
    assert verdict_on_ball(write, model(body))[0] == verdict


def test_an_idle_motor_does_not_strengthen_a_servo(write):
    rest = """<option gravity="10 0 0"/><actuator><motor joint="rail" ctrlrange="-500 500"/>
      <position joint="rail" kp="1e5" forcerange="-4 4"/></actuator>"""
    assert sled(write, rest=rest, seconds=0.5).position == pytest.approx((10 - 4 / 2) * 0.5**2 / 2, rel=0.02)


def test_gravity_compensation_through_a_limited_actuator_is_not_read(write):
    joint = '<joint type="slide" actuatorgravcomp="true" actuatorfrcrange="-1 1"/>'
    body = BALL.replace("<freejoint/>", joint).replace("pos=", 'gravcomp="1" pos=')
    assert verdict_on_ball(write, model(body))[0] == "unjudged"


@pytest.mark.parametrize(
    ("joint", "key", "what"),
    [
        ("<freejoint/>", 'qvel="5 0 0 0 0 0"', "velocity"),
        ('<joint type="ball"/>', 'qpos="1 1 0 0"', "rotation"),
    ],
)
def test_what_a_pose_cannot_set_counts_only_when_its_keyframe_is_used(write, joint, key, what):
    text = model(BALL.replace("<freejoint/>", joint), f'<keyframe><key name="go" {key}/></keyframe>')
    verdict, messages = verdict_on_ball(write, text, pose="go")
    assert verdict == "unjudged" and what in messages
    assert verdict_on_ball(write, text)[1] == ""


def test_a_keyframe_places_a_mocap_body(write):
    keys = '<keyframe><key name="up" mpos="1 2 3"/></keyframe>'
    write(model('<body name="hand" mocap="true"><geom size="0.1"/></body>', keys), "m.xml")
    assert rig.resolve(write(scenario(pose="up"))).bodies["hand"].pose.position == pytest.approx((1, 2, 3))


@pytest.mark.parametrize(("control", "lines"), [(0.3, []), (0.5, [6])])
def test_a_keyframes_control_gets_a_note_unless_it_holds_the_pose(write, control, lines):
    rest = f"""<actuator><position joint="rail"/></actuator>
      <keyframe><key name="home" qpos="0.3" ctrl="{control}"/></keyframe>"""
    write(model(SLED.format(""), rest), "m.xml")
    findings = rig.validate(write(scenario(pose="home"))).findings
    assert [each.line for each in findings if each.rule == "approximated"] == lines


def test_a_motor_that_pushes_one_way_gets_a_note(write):
    path = write(
        model(SLED.format(""), '<actuator><motor joint="rail" ctrlrange="0 4"/></actuator>'), "m.xml"
    )
    assert any("4 on its joint both ways" in each.message for each in rig.validate(path).findings)


def test_a_flex_is_not_read_and_the_rest_is(write):
    cloth = '<flexcomp name="cloth" type="grid" count="3 3 1" dim="2" pos="0 0 3"/>'
    path = write(model(FLOOR + BALL + cloth), "m.xml")
    assert [found.rule for found in rig.validate(path).findings] == ["not-read"]
    assert set(rig.resolve(path).bodies) == {"world", "ball"}


def test_an_import_runs_like_its_model(write, tmp_path):
    path = write(EVERYTHING, "m.xml")
    rig.import_model(path, tmp_path / "m.json")
    first, second = (rig.simulate(each, seconds=0.1).bodies for each in (path, tmp_path / "m.json"))
    assert second["left"].position == pytest.approx(first["left"].position, abs=1e-5)


def test_public_models_are_quiet(reference_data):
    for path in (reference_data / "real/mjcf").glob("*.xml"):
        for found in rig.validate(path).findings:
            assert found.rule == "starts-at-limit" or (found.rule, found.variant) == (
                "approximated",
                "margin",
            )


def test_a_height_field_has_mujocos_surface(write):
    land = '<hfield name="land" nrow="3" ncol="3" size="2 1 0.5 0.1" elevation="0 1 5 2 9 0 7 0 3"/>'
    text = model('<geom type="hfield" hfield="land"/>', f"<asset>{land}</asset>")
    truth = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(truth)
    mujoco.mj_forward(truth, data)
    (collider,) = rig.resolve(write(text, "m.xml")).colliders.values()
    mesh = collider.shape.mesh
    for x, y, z in mesh.vertices[mesh.triangles[mesh.area_normals[:, 2] > 0]].mean(axis=1):
        assert 1 - mujoco.mj_rayHfield(truth, data, 0, [x, y, 1], [0, 0, -1]) == pytest.approx(z, abs=1e-6)


@pytest.mark.parametrize(
    "equality",
    [
        '<weld body1="ball" body2="post" anchor="0.3 0.2 0.1"/>',
        '<weld body1="post" body2="ball" anchor="0.3 0.2 0.1"/>',
        '<weld body1="ball"/>',
    ],
)
def test_a_weld_holds_a_body_where_it_is(write, equality):
    bodies = BALL.replace("pos=", 'euler="10 50 0" pos=') + '<body name="post" pos="1 0 2" euler="0 30 70"/>'
    run = rig.simulate(write(model(bodies, f"<equality>{equality}</equality>"), "m.xml"), seconds=0.2)
    assert not run.findings
    assert run.bodies["ball"].position == pytest.approx((0, 0, 1), abs=1e-3)


def test_a_document_can_go_to_a_worker(write):
    document = read_document(write(EVERYTHING, "m.xml"))
    assert pickle.loads(pickle.dumps(document)).dialect == document.dialect
