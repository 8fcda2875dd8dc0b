"""What a URDF means: poses, masses and motion, from mechanics."""

import math
import pickle

import pytest

import rig
from rig.formats.reading import read_document
from tests.formats.urdf.robots import LIMIT, G, ball, collision, inertial, joint, link, pendulum, robot


@pytest.fixture
def run(write):
    def run(text, seconds=0.5, srdf=None, **scenario):
        if srdf:
            write(robot(*srdf), "srdf/bot.srdf")
        write(text, "urdf/robot.urdf")
        result = rig.simulate(write({"rigsim": 1, "scene": "urdf/robot.urdf", **scenario}), seconds=seconds)
        assert not [found for found in result.findings if found.severity == "error"]
        return result

    return run


def test_a_drive_holds_the_weight(run):
    result = run(pendulum())
    assert result.findings == ()
    assert result.joints["swing"].effort == pytest.approx(-0.5 * G, rel=0.005)


def test_a_weak_drive_is_reported_and_gives_way(run):
    result = run(pendulum(limit=LIMIT.replace('"100"', '"2"')))
    assert "weak-actuator" in {found.rule for found in result.findings}
    assert result.joints["swing"].position > 20


def test_rpy_turns_about_the_fixed_axes_x_then_y_then_z(run):
    turned = joint("a", "fixed", "base", "mid", at="1 0 0", rpy=f"{math.pi / 2} 0 {math.pi / 2}")
    text = robot(
        link("base"), link("mid"), link("tip"), turned, joint("b", "fixed", "mid", "tip", at="1 2 3")
    )
    assert run(text, 0).bodies["tip"].position == pytest.approx((1 + 3, 1, 2), abs=1e-6)


def test_an_inertia_is_turned_into_the_links_axes_and_cylinders_stand_along_z(write):
    rod = inertial(1, (0.085, 0.085, 0.005), rpy=f"0 {math.pi / 2} 0")
    path = write(robot(link("rod", rod, collision('<cylinder radius="0.1" length="1"/>'))), "rod.urdf")
    model = rig.resolve(path)
    assert model.bodies["rod"].inertia == pytest.approx((0.005, 0.085, 0.085, 0, 0, 0), abs=1e-9)
    assert model.bounds[0, 1] == pytest.approx((0.1, 0.1, 0.5))


def test_a_joint_starts_at_its_nearest_limit_unless_it_is_posed(run):
    text = pendulum(limit=LIMIT.replace('"-2"', '"0.5"'))
    result = run(text)
    assert [found.rule for found in result.findings] == ["starts-at-limit"]
    assert result.joints["swing"].effort == pytest.approx(-0.5 * G * math.cos(0.5), rel=0.005)
    assert run(text, 0, pose={"swing": 45}).findings == ()


def test_a_slider_mimics_a_hinge_in_metres_per_radian(run):
    mimic = '<mimic joint="swing" multiplier="0.1" offset="0.2"/>'
    text = pendulum(ball("cart"), joint("rack", "prismatic", "base", "cart", LIMIT, mimic, at="0 1 0"))
    result = run(text, pose={"swing": math.degrees(1)})
    assert result.bodies["cart"].position == pytest.approx((0.3, 1, 0), abs=0.002)


@pytest.mark.parametrize(
    ("dynamics", "speed"), [('damping="100"', G / 100), ('friction="4"', G - 4), ('friction="12"', 0)]
)
def test_damping_and_friction_brake_a_joint(run, dynamics, speed):
    parts = ('<axis xyz="0 0 -1"/><limit upper="50" effort="0" velocity="0"/>', f"<dynamics {dynamics}/>")
    text = robot(link("base"), ball("cart"), joint("rail", "prismatic", "base", "cart", *parts))
    assert run(text, 1).joints["rail"].velocity == pytest.approx(speed, rel=0.02, abs=0.002)


def test_a_base_falls_under_a_floating_joint_or_when_a_scenario_frees_it(run):
    floating = robot(link("world"), ball("base"), joint("free", "floating", "world", "base"))
    freed = {"base": {"rig.sim.articulation": {"fixedBase": False}}}
    for result in (run(floating), run(robot(ball("base")), entities=freed)):
        assert result.bodies["base"].velocity == pytest.approx((0, 0, -G / 2), abs=1e-3)
    assert run(robot(ball("base"))).bodies["base"].position == (0, 0, 0)


def test_a_planar_joint_slides_and_turns_in_its_plane(run):
    text = robot(link("world"), ball("puck"), joint("ice", "planar", "world", "puck", '<axis xyz="0 0 1"/>'))
    pushes = {"actions": [{"force": [1, 2, 0]}, {"torque": [0.001, 0, 0.001]}]}
    result = run(text, 1, entities={"puck": {"x.rigsim.actions": pushes}})
    assert result.findings == ()
    assert result.bodies["puck"].velocity == pytest.approx((1, 2, 0), rel=0.03, abs=0.005)
    assert result.joints["ice"].velocity == pytest.approx(math.degrees(1), rel=0.03)


def test_a_massless_link_between_joints_adds_no_weight(run):
    second = joint("turn", "revolute", "arm", "hand", '<axis xyz="0 1 0"/>', LIMIT, at="0.5 0 0")
    result = run(pendulum(ball("hand", "0.5 0 0"), second, arm=link("arm")))
    assert [found.rule for found in result.findings] == ["massless-link"]
    assert result.joints["swing"].effort == pytest.approx(-G, rel=0.005)


def test_a_scenario_hangs_a_load_on_a_massless_frame(run):
    text = pendulum(link("tool"), joint("mount", "fixed", "arm", "tool", at="1 0 0"))
    result = run(text, entities={"tool": {"rig.sim.rigidbody": {"mass": 2}}})
    assert result.joints["swing"].effort == pytest.approx(-2.5 * G, rel=0.005)


def test_a_joint_may_have_the_name_of_a_link(run):
    result = run(pendulum().replace('"swing"', '"arm"'), pose={"arm": 30})
    assert result.joints["arm"].position == pytest.approx(30, abs=0.1)
    assert "arm" in result.bodies


def test_an_impossible_inertia_is_an_error_but_runs_and_saves_with_the_shapes(write, tmp_path):
    arm = link("arm", inertial(1, (1, 1, 5)), collision('<sphere radius="0.5"/>'))
    path = write(robot(link("base"), arm, joint("spin", "continuous", "base", "arm")), "bad.urdf")
    assert not rig.validate(path).ok
    twist = {"arm": {"x.rigsim.actions": {"actions": [{"torque": [0.1, 0, 0]}]}}}
    result = rig.simulate(
        write({"rigsim": 1, "scene": "bad.urdf", "entities": twist}), seconds=1, save=tmp_path / "s.json"
    )
    (found,) = result.findings
    assert (found.rule, found.severity) == ("impossible-inertia", "warning")
    assert "shape instead" in found.hint
    assert result.joints["spin"].velocity == pytest.approx(math.degrees(0.1 / (0.4 * 0.5**2)), rel=0.01)
    assert rig.simulate(tmp_path / "s.json", seconds=0.1).ok


def test_an_srdf_names_poses_and_places_the_base(run):
    values = '<joint name="root" value="0 0 2 0 0 0 1"/><joint name="swing" value="-0.5"/>'
    result = run(pendulum(), srdf=[f'<group_state name="up" group="all">{values}</group_state>'], pose="up")
    assert result.bodies["arm"].position == pytest.approx((0, 0, 2), abs=1e-3)
    assert result.joints["swing"].position == pytest.approx(math.degrees(-0.5), abs=0.1)


def test_only_an_srdf_turns_on_contact_between_links_and_it_names_the_exceptions(run):
    other = joint("other", "revolute", "base", "twin", LIMIT)
    text = pendulum(
        ball("twin", "0.5 0 0.099"), other, ball("far", "0 0.1 0"), joint("f", "fixed", "base", "far")
    )

    def rules(*pair):
        srdf = ['<disable_collisions link1="{}" link2="{}"/>'.format(*pair)] if pair else None
        return [found.rule for found in run(text, 0, srdf).findings]

    assert [rules(), rules("arm", "far"), rules("twin", "arm")] == [[], ["initial-overlap"], []]


def test_a_document_can_go_to_another_machine(write):
    document = read_document(write(pendulum(), "robot.urdf"))
    assert pickle.loads(pickle.dumps(document)).value == document.value


ROBOTS = "real/robots/example-robot-data/robots"


@pytest.mark.parametrize(
    ("path", "faulty"),
    [
        ("ur_description/urdf/ur5_robot.urdf", {"wrist_1_link", "wrist_2_link", "wrist_3_link"}),
        ("panda_description/urdf/panda.urdf", {"panda_link1", "panda_link2", "panda_link7"}),
        ("go1_description/urdf/go1.urdf", {"base"}),
    ],
)
def test_real_robots_show_their_known_faults_and_no_others(reference_data, path, faulty):
    findings = rig.validate(reference_data / ROBOTS / path).findings
    assert {found.entity for found in findings if found.severity != "note"} == faulty
