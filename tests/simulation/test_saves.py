import copy
import json
import zipfile
from pathlib import Path

import pytest

import rig
from rig.document.package import build_package
from rig.errors import InvalidSceneError
from rig.runner.stepping import Simulation
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, G, box, entity, floor, scene, sphere, turn
from tests.simulation.parts import KINEMATIC, animation, ball, near, platform, run, start, tween

STATE = "x.rigsim.state"
HERO = {"radius": 0.3, "height": 1.8, "jumpSpeed": 5}
SWING = [
    entity("swing", extra=HIDDEN_GROUP | {"rig.meta.named": {"name": "Swing", "stableId": "s1"}}),
    ball("seat", [1, 0, 0], parent="swing", collider=sphere(0.1), checks=[{"property": "speed", "max": 9}]),
    entity("pin", joint={"kind": "hinge", "a": None, "b": "seat", "axis": [0, 0, 1], "anchorA": [0, 0, 0]}),
]


def joined(kind, place=(1, 0, 0), *, body=None, drive=None, **fields):
    post = entity("post", body={"bodyType": "static"})
    parts = {"actuator": {"joint": "j", **drive}} if drive is not None else {}
    joint = entity("j", joint={"kind": kind, "a": "ball", "b": "post", **fields}, **parts)
    return post, ball(position=place, collider=sphere(0.1), body=body), joint


ARM = {"axis": [0, 0, 1], "anchorA": [-1, 0, 0], "anchorB": [0, 0, 0]}
SCENES = {
    "actions": scene(
        ball(
            actions=[
                {"impulse": [1, 0, 0]},
                {"at": 0.7, "impulse": [0, 1, 0]},
                {"at": 0.2, "until": 1.7, "force": [0, 0, 1], "point": [0, 0.1, 0]},
            ]
        ),
        platform(
            position=[9, 0, 0],
            actions=[{"at": 0.1, "velocity": [0, 1, 0]}, {"at": 1, "moveAndCollide": [1, 0, 0]}],
        ),
        entity("wall", [0, 9, 0], collider=box(), actions=[{"at": 0.3, "teleport": [0, 9, 5]}]),
        gravity=WEIGHTLESS,
    ),
    "sensors": scene(
        ball(body={"velocity": [1, 0, 0]}),
        entity("zone", collider=box(1.1, 1, 1, sensor=True)),
        gravity=WEIGHTLESS,
    ),
    "tracks": scene(
        platform(),
        animation("platform", "position.y", [0, 0.9], [0, 2], wrap="ping-pong"),
        animation("platform", "position.x", [0, 3], [0, 2], id="late", actions=[{"at": 0.3, "play": True}]),
        tween("platform", "position.z", 0, 1, 0.8, easing="ease-in", loop=True),
        ball(position=[9, 0, 0]),
        animation("ball", "velocity.x", [0, 0.2], [0, 1], id="over"),
        tween("ball", "velocity.y", 0, 1, 0.2, id="done"),
        tween("world", "gravity.y", 0, -3, 1, id="heavier"),
        gravity=WEIGHTLESS,
    ),
    "parents": scene(
        entity("group", [1, 2, 3], rotation=turn("z", 30), scale=[1, 2, -3]),
        tween("group", "position.x", 1, 5, 3),
        ball(
            parent="group", collider=box(), body={"angularVelocityDegrees": [0, 70, 0], "velocity": [0, 1, 0]}
        ),
        platform(position=[20, 0, 0], parent="group", body={"angularVelocityDegrees": [0, 40, 0]}),
        entity("aura", [0, 3, 0], parent="ball", body=KINEMATIC, collider=sphere(sensor=True)),
        entity("post", [0, 5, 0], parent="platform", body={"bodyType": "static"}),
        tween("post", "position.y", 5, 6, 3, id="lift"),
        gravity=WEIGHTLESS,
    ),
    "millimetres": scene(
        entity("floor", [0, -500, 0], collider=box(9000, 500, 9000)),
        ball(position=[0, 500, 0], collider=sphere(500), actions=[{"force": [1000, 0, 0]}]),
        unit="mm",
    ),
    "spring": scene(*joined("spring", (0, -1, 0), stiffness=40)),
    "sprung slider": scene(*joined("slider", (0, -1, 0), stiffness=40)),
    "hinge": scene(*joined("hinge", **ARM, position=20, velocity=90)),
    "motor": scene(*joined("hinge", **ARM, drive={"mode": "velocity", "target": 400}), gravity=WEIGHTLESS),
    "holding drive": scene(*joined("hinge", **ARM, drive={"stiffness": 100, "damping": 30})),
    "cone": scene(
        *joined("ball", (0, -1, 0), body={"velocity": [1, 0, 0]}, anchorA=[0, 1, 0], swingDegrees=60)
    ),
    "broken": scene(*joined("fixed", breakForce=G / 60)),
    "spawner": scene(
        ball(body={"velocity": [2, 0, 0]}),
        entity("tip", [0, 1, 0], parent="ball", collider=sphere(0.1)),
        entity("spout", [0, 9, 0], spawner={"prototype": "ball", "period": 0.6, "maxAlive": 3}),
        gravity=WEIGHTLESS,
    ),
    "removed prototype": scene(
        ball(body={"velocity": [2, 0, 0]}, actions=[{"at": 0.1, "remove": True}]),
        entity("spout", [0, 9, 0], spawner={"prototype": "ball", "period": 0.6, "maxAlive": 3}),
        entity("world", world={"gravity": [0, 0, 1]}, actions=[{"remove": True}]),
    ),
    "instances": scene(
        *SWING,
        entity("a", [5, 0, 0], rotation=turn("y", 60), instance="swing"),
        entity("b", [-5, 0, 0], instance="swing", actions=[{"at": 0.2, "remove": True}]),
    ),
    "instances in a prototype": scene(
        *SWING,
        entity("park", [0, 0, 9]),
        entity("a", parent="park", instance="swing"),
        entity("kit", extra=HIDDEN_GROUP),
        ball("pea", parent="kit"),
        entity("b", [4, 0, 0], parent="park", instance="kit"),
        entity("spout", [0, 9, 0], spawner={"prototype": "park", "period": 1.6}),
    ),
    "removed with ties": scene(
        entity("post", body={"bodyType": "static"}, actions=[{"at": 0.2, "remove": True}]),
        ball(joint={"kind": "hinge", "a": "ball", "b": "post", "max": 90}),
        entity("drive", actuator={"joint": "ball"}),
        tween("ball", "max", 90, 80, 3),
        tween("drive", "target", 0, 0, 3, id="aim"),
    ),
    "agent": scene(
        floor(),
        entity("yard", navmesh={}, mesh={"mode": "triangles", "positions": [-9, 0, -9, -9, 0, 9, 9, 0, 0]}),
        entity(
            "hero",
            [0, 0.9, 0],
            character=HERO,
            agent={"navmesh": "yard", "speed": 2, "destination": [5, 0, 0]},
        ),
        tween("hero", "speed", 2, 0, 1),
    ),
    "character": scene(
        floor(),
        entity(
            "hero",
            [0, 0.9, 0],
            character=HERO,
            actions=[{"walk": [1, 0, 0], "until": 1.4}, {"at": 0.5, "jump": True}],
        ),
    ),
}


def assert_same(a, b, tolerance):
    assert a.time == near(b.time, 1e-9)
    assert set(a.state().ids) == set(b.state().ids)
    for id in a.state().ids:
        first, second = a.body(id), b.body(id)
        assert second.position == near(first.position, tolerance), id
        assert second.velocity == near(first.velocity, 10 * tolerance), id
        assert abs(sum(map(float.__mul__, first.rotation, second.rotation))) == near(1, 1e-5), id
        assert second.resting == first.resting, id
    assert set(a._stage.joints) == set(b._stage.joints)
    for id in a._stage.joints:
        assert b.joint(id).broken == a.joint(id).broken
        assert a.joint(id).broken or b.joint(id).position == near(a.joint(id).position, 100 * tolerance)


def outline(events):
    return [(round(event.time, 6), event.kind, event.a, event.b) for event in events]


@pytest.mark.parametrize("name", SCENES)
def test_continuing_equals_not_stopping(name, write):
    straight = Simulation(SCENES[name])
    expected = run(straight, 2.1)
    path, events = write(SCENES[name]), []
    for seconds in (0.7, 0, 0.7):
        sim = Simulation(path)
        events += run(sim, seconds)
        sim.save(path)
    sim = Simulation(path)
    events += run(sim, 0.7)
    assert outline(events) == outline(expected)
    assert_same(straight, sim, 1 if name == "millimetres" else 0.002)
    assert {found.rule for found in sim.findings if found.severity != "note"} <= {
        found.rule for found in straight.findings
    } | {"tunnelling-risk"}


def test_what_a_script_began_goes_on(tmp_path):
    sim = start(ball(body={"velocity": [1, 0, 0]}), platform(position=[0, -9, 0]), gravity=WEIGHTLESS)
    sim.spawn("ball", [0, 5, 0])
    sim.force("ball#1", [0, 2, 0], until=1.5)
    sim.impulse("ball", [0, 0, 2])
    run(sim, 1)
    sim.move_and_collide("platform", [1, 0, 0])
    sim.save(tmp_path / "save.json")
    later = Simulation(tmp_path / "save.json")
    for each in (sim, later):
        assert each.spawn("ball", [0, 20, 0]) == "ball#2"
        run(each, 1)
    assert_same(sim, later, 1e-4)


def test_a_scene_at_rest_keeps_every_byte(write):
    text = """{ "rig":"1.10.0",\r\n\t"entities": [\r
\t\t{"id":"kit","components":{"rig.sim.collider":{"kind":"sphere","radius":5e-1}}},
\t\t{"id":"copy", "components":{"rig.spatial.instance":{"source":"kit"},"x.acme.note":{"é": 1.50}}},
\t\t{"id":"lift","components":{"rig.spatial.transform":{"position":[0.10,7,0]},
\t\t"rig.sim.rigidbody":{"bodyType":"kinematic"}}}"""
    path = write(text + "\r\n\t]}")
    sim = Simulation(path)
    sim.step(5)
    sim.save(path)
    assert path.read_bytes().startswith(text.encode() + b",")


def as_another_host_reads(path):
    saved = json.loads(path.read_text())
    for each in saved["entities"]:
        each["components"].pop("x.rigsim.expect", None)
    return {**saved, "entities": [each for each in saved["entities"] if STATE not in each["components"]]}


@pytest.mark.parametrize("name", ["hinge", "motor", "holding drive", "instances", "parents"])
def test_the_standard_fields_are_enough_for_another_host(name, tmp_path):
    sim = Simulation(SCENES[name])
    run(sim, 1)
    sim.save(tmp_path / "save.json")
    other = Simulation(as_another_host_reads(tmp_path / "save.json"))
    run(sim, 0.5), run(other, 0.5)
    for id in sim.state().ids:
        assert other.body(id).position == near(sim.body(id).position, 0.002)
    for id in sim._stage.joints:
        assert other.joint(id).position == near(sim.joint(id).position, 0.2)


def test_a_shape_survives_turning_under_an_uneven_parent(tmp_path):
    sim = Simulation(SCENES["parents"])
    run(sim, 1)
    sim.save(tmp_path / "save.json")
    ray = [sim.body("ball").position, [1, 2, 3]]
    assert Simulation(tmp_path / "save.json").cast_ray(*ray).distance == near(sim.cast_ray(*ray).distance)


def test_a_removed_entity_that_nothing_names_is_left_out(tmp_path):
    sim = start(ball(), ball("other", [5, 0, 0]))
    sim.remove("ball")
    sim.save(tmp_path / "save.json")
    assert [each["id"] for each in as_another_host_reads(tmp_path / "save.json")["entities"]] == ["other"]


def test_packages_and_scenarios(write, tmp_path):
    write(build_package(json.dumps(scene(ball())), {"note.txt": b"kept"}), "level.rigz")
    changes = {"ball": {"rig.sim.rigidbody": {"velocity": [3, 0, 0]}}}
    scenario = write({"rigsim": 1, "scene": "level.rigz", "entities": changes}, "test.json")
    for source, speed in ((tmp_path / "level.rigz", 0), (scenario, 3)):
        sim = Simulation(source)
        run(sim, 1)
        for name in ("save.rigz", "save.json"):
            sim.save(tmp_path / name)
            assert Simulation(tmp_path / name).body("ball").velocity == near([speed, -G, 0], 1e-3)
        assert zipfile.ZipFile(tmp_path / "save.rigz").read("data/note.txt") == b"kept"
        assert "rig" in json.loads((tmp_path / "save.json").read_text())


FROZEN = Path(__file__).parents[1] / "compatibility/stored/save-version-1.json"


def frozen_with(**members):
    saved = json.loads(FROZEN.read_text())
    saved["entities"][-1]["components"][STATE] |= members
    return saved


def test_a_newer_save_is_a_clear_error():
    with pytest.raises(InvalidSceneError, match=r"saved in version 2 of x\.rigsim\.state"):
        Simulation(frozen_with(version=2))


def test_a_stale_state_is_survived(tmp_path):
    saved = json.loads(FROZEN.read_text())
    for number in range(len(saved["entities"]) - 1):
        edited = copy.deepcopy(saved)
        edited["entities"][number]["components"] = {}
        renamed = copy.deepcopy(saved)
        renamed["entities"][number]["id"] = "renamed"
        for source in (edited, renamed):
            try:
                sim = Simulation(source)
            except InvalidSceneError as error:
                assert {found.rule for found in error.findings} & {"dangling-reference", "wrong-reference"}
                continue
            run(sim, 0.6)
            sim.save(tmp_path / "save.json")
            assert Simulation(tmp_path / "save.json").time == near(1.6)


@pytest.mark.parametrize(
    "members",
    [
        {"actions": [{"on": "lift", "action": {"force": [1, 0, 0]}}]},
        {"actions": [{"on": "puck", "action": {"at": "soon"}}]},
        {"authored": {"puck": {"rig.sim.collider": {"kind": "sphere", "radius": -1}}}},
        {"authored": {"puck": {"rig.spatial.instance": {"source": "puck"}}}},
    ],
)
def test_what_cannot_go_on_is_reported(members):
    sim = Simulation(frozen_with(**members))
    run(sim, 1)
    assert "not-simulated" in [found.rule for found in sim.findings]


def test_a_save_right_after_a_teleport_has_the_joined_bodies_along(tmp_path):
    weld = entity("weld", joint={"kind": "fixed", "a": "ball", "b": "other"})
    simulation = start(ball(), ball("other", [2, 0, 0]), weld, gravity=WEIGHTLESS)
    simulation.teleport("ball", [0, 5, 0])
    simulation.save(tmp_path / "save.json")
    assert Simulation(tmp_path / "save.json").body("other").position == near([2, 5, 0])


@pytest.mark.parametrize("drive", [{"target": 90}, {"mode": "effort"}])
def test_a_drive_goes_on_as_it_would_have(tmp_path, drive):
    simulation = start(*joined("hinge", drive=drive, **ARM))
    run(simulation, 0.2)
    simulation.save(tmp_path / "save.json")
    continued = Simulation(tmp_path / "save.json")
    for each in (simulation, continued):
        run(each, 0.2)
    assert continued.joint("j").position == near(simulation.joint("j").position, 0.05)


def test_a_word_that_is_no_reference_does_not_keep_a_removed_entity(tmp_path):
    sim = start(ball(), entity("sphere", [5, 0, 0], collider=box()))  # the ball's "kind" is that word too
    sim.remove("sphere")
    sim.save(tmp_path / "save.json")
    saved = json.loads((tmp_path / "save.json").read_text())
    assert [each["id"] for each in saved["entities"]] == ["ball", "rigsim-state"]


def test_any_word_in_a_component_of_another_vendor_keeps_a_removed_entity(tmp_path):
    quest = entity("quest", extra={"x.acme.quest": {"steps": [{"fetch": "ball"}]}})
    sim = start(ball(), quest)
    sim.remove("ball")
    sim.save(tmp_path / "save.json")
    saved = {each["id"]: each for each in json.loads((tmp_path / "save.json").read_text())["entities"]}
    assert saved["ball"]["components"]["rig.spatial.relationship"] == {"parent": "rigsim-removed"}


def test_a_package_that_lacks_an_asset_is_warned_of(write, tmp_path):
    sounds = [
        entity(id, extra={"rig.media.asset_ref": {"kind": "audio", "path": f"{id}.wav"}})
        for id in ("here", "lost")
    ]
    path, package = write(scene(*sounds)), tmp_path / "save.rigz"
    (tmp_path / "here.wav").write_bytes(b"RIFF")
    simulation = rig.Simulation(path)
    simulation.save(package)
    for findings in (simulation.findings, rig.simulate(path, seconds=0.1, save=package).findings):
        assert [(found.rule, found.entity) for found in findings] == [("missing-asset", "lost")]
    simulation.save(tmp_path / "save.json")
    assert not simulation.findings
