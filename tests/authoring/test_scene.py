import json
import math
import zipfile

import numpy as np
import pytest

from rig.authoring.scene import Scene, load
from rig.document.package import build_package
from rig.errors import InvalidSceneError, RigError
from rig.lint.validation import validate
from tests.scenes import turn

TEXT = """{ "rig":"1.10.0",
\t"entities":[
\t\t{"id":"floor", "components":{"rig.sim.collider":{"kind":"box","halfExtents":[5.0, 5e-1, 5.00]}}},
\t\t{"id":"bäll",   "components":{
\t\t\t"rig.spatial.transform":{"position":[0.0, 3.0, 0.0]}, "x.acme.thing":{"b":1.50,"a":2},
\t\t\t"rig.sim.rigidbody":{"mass":1.0}, "rig.sim.collider":{"kind":"sphere","radius":0.50},
\t\t\t"x.rigsim.expect":{"checks":[{"by":1.0,  "touches":"floor"}, {"resting":  true}]}}}
\t]}
""".replace("\n", "\r\n")


def errors(scene):
    return [found.message for found in validate(scene).findings if found.severity == "error"]


@pytest.fixture
def cart():
    scene = Scene()
    scene.add("floor", (0, -0.5, 0)).box(10, 1, 10)
    scene.add("cart", (0, 1, 0)).box(1, 0.2, 1).body(mass=5).expect(by=1, touches="floor")
    scene.add("wheel", (1, 0, 0), (90, 0, 0), parent="cart").cylinder(0.3, 0.1).body()
    scene.joint("axle", "hinge", "wheel", "cart", anchor_b=(1, 0, 0))
    scene.add("motor").set("rig.sim.actuator", {"joint": "axle", "mode": "velocity", "target": 90})
    return scene


def test_a_built_scene_is_valid_and_survives_saving(cart, tmp_path):
    assert errors(cart) == []
    assert cart["wheel"].get("rig.spatial.transform")["rotation"] == pytest.approx(turn("x", 90))
    for name in ("deep/cart.json", "cart.rigz"):
        cart.save(tmp_path / name)
        assert load(tmp_path / name).to_dict() == cart.to_dict()
    assert zipfile.is_zipfile(tmp_path / "cart.rigz")


def test_a_new_shape_keeps_the_surface_and_drops_the_old_sizes():
    ball = Scene().add("ball").capsule(1, 3, friction=0.1, restitution_combine="maximum")
    ball.box(2, 4, np.float32(6), friction=None)
    expected = {"kind": "box", "halfExtents": [1, 2, 3], "restitutionCombine": "maximum"}
    assert ball.get("rig.sim.collider") == expected


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_changes_only_what_was_edited(write, codec):
    path = write(TEXT.encode(codec))
    scene = load(path)
    ball = scene["bäll"].place((0, 4, 0)).sphere(0.5)
    scene.save()
    ball.body(mass=2)
    scene.save()
    assert path.read_bytes() == TEXT.replace("3.0", "4").replace('"mass":1.0', '"mass":2').encode(codec)


def test_other_checks_keep_their_text(write):
    path = write(TEXT)
    scene = load(path)
    scene["bäll"].expect("low", property="position.y", max=4)
    scene.save()
    scene.remove("floor", cascade=True)
    scene.save()
    assert '"checks":[{"resting":  true}, {"name":"low"' in path.read_text()


def test_a_package_keeps_its_assets(write):
    path = write(build_package(TEXT, {"a.wav": b"sound"}, "level.rig"), "level.rigz")
    scene = load(path)
    scene["bäll"].material("manifold:wood")
    scene.save()
    with zipfile.ZipFile(path) as package:
        assert package.read("data/a.wav") == b"sound"
        assert b"manifold:wood" in package.read("level.rig")


def test_a_file_that_changed_meanwhile_is_kept(write, tmp_path):
    path = write(TEXT)
    scene = load(path)
    scene.add("more")
    write(TEXT + " ")
    for target in (None, tmp_path / "." / "scene.json"):
        with pytest.raises(RigError, match="changed on disk"):
            scene.save(target)
    assert path.read_bytes() == (TEXT + " ").encode()
    scene.save(tmp_path / "other.json")
    assert "more" in load(tmp_path / "other.json")


def test_saving_finds_its_file_from_another_folder(write, tmp_path, monkeypatch):
    path = write(TEXT, "a/scene.json")
    monkeypatch.chdir(path.parent)
    scene = load("scene.json")
    monkeypatch.chdir(tmp_path)
    scene.add("more")
    scene.save()
    assert "more" in load(path)


def test_a_scenario_is_saved_only_under_a_new_name(write, tmp_path):
    level = write(TEXT)
    changes = {"bäll": {"rig.sim.rigidbody": {"mass": 7}}}
    scene = load(write({"rigsim": 1, "scene": "scene.json", "entities": changes}, "test.json"))
    for target in (None, level):
        with pytest.raises(RigError, match="scenario"):
            scene.save(target)
    scene.save(tmp_path / "merged.json")
    assert load(tmp_path / "merged.json")["bäll"].get("rig.sim.rigidbody") == {"mass": 7}


def test_removal_refuses_to_leave_references_dangling(cart):
    before = cart.to_dict()
    with pytest.raises(RigError, match=r'"axle" \(rig.sim.joint\)'):
        cart.remove("wheel")
    with pytest.raises(RigError, match=r"x\.rigsim\.expect"):
        cart.remove("floor")
    assert cart.to_dict() == before
    assert cart.remove("cart", cascade=True) == ("cart", "wheel", "axle", "motor")
    assert errors(cart) == []


def test_a_body_outlives_the_joint_that_it_carries(cart):
    cart.add("flag", (0, 3, 0)).sphere(0.1).body()
    cart.joint("flag", "hinge", "flag", "cart").set("rig.sim.actuator", {"joint": "flag"})
    cart.remove("cart", cascade=True)
    assert cart["flag"].components == ("rig.spatial.transform", "rig.sim.collider", "rig.sim.rigidbody")


def test_references_to_copies_count(cart):
    cart.add("other", (5, 0, 0)).set("rig.spatial.instance", {"source": "cart"})
    cart["floor"].expect(never=True, touches="other/wheel")
    with pytest.raises(RigError, match='"floor"'):
        cart.remove("other")


def test_a_duplicate_brings_its_children_joints_and_drives(cart):
    assert cart.duplicate("cart").place((0, 1, 3)).id == "cart_2"
    assert cart["wheel_2"].parent == "cart_2"
    assert [cart["axle_2"].get("rig.sim.joint")[end] for end in "ab"] == ["wheel_2", "cart_2"]
    assert cart["motor_2"].get("rig.sim.actuator")["joint"] == "axle_2"
    assert cart["cart"].get("rig.spatial.transform") == {"position": [0, 1, 0]}
    assert cart.duplicate("cart_2").id == "cart_3"
    assert errors(cart) == []


def test_a_new_shape_drops_the_geometry_of_a_cylinder_but_not_artwork():
    scene = Scene()
    assert scene.add("plain").cylinder(1, 2).sphere(1).components == ("rig.sim.collider",)
    painted = scene.add("painted").cylinder(1, 2).update("rig.geometry.mesh", {"colors": [1, 0, 0]})
    assert "rig.geometry.mesh" in painted.sphere(1).components


def test_the_world_is_set_where_it_is(cart):
    cart.world(gravity=(0, -1, 0))
    assert cart.world(step_seconds=0.01).get("rig.sim.world") == {"gravity": [0, -1, 0], "stepSeconds": 0.01}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda scene: scene["kart"], 'did you mean "cart"'),
        (lambda scene: scene.add("cart"), "already has"),
        (lambda scene: scene.add(""), "not empty"),
        (lambda scene: scene.add("new", (math.nan, 0, 0)), "cannot hold"),
        (lambda scene: scene.add("new", (1, 2)), "position takes 3 numbers"),
        (lambda scene: scene.add("new", rotation=90), "rotation takes 3 or 4 numbers"),
        (lambda scene: scene["cart"].place(scale=2), "scale takes 3 numbers"),
        (lambda scene: scene["cart"].box(1, 1, "2"), "box takes 3 numbers"),
        (lambda scene: scene.add("new", parent=scene["cart"]), 'by its id, "cart"'),
        (lambda scene: scene.add("new", parent="nobody"), "no entity"),
        (lambda scene: scene.joint("new", "ball", "nobody"), "no entity"),
        (lambda scene: scene["cart"].attach("wheel"), "contain itself"),
        (lambda scene: scene["cart"].body(mas=1), "did you mean 'mass'"),
        (lambda scene: scene["motor"].collider(friction=1), "no collider"),
        (lambda scene: scene.save(), "no file yet"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(cart, mistake, message):
    before = cart.to_dict()
    with pytest.raises((RigError, TypeError), match=message):
        mistake(cart)
    assert cart.to_dict() == before


def test_a_faulty_scene_can_be_opened_but_broken_json_cannot(write):
    path = write({"rig": "1.10.0", "entities": [7, {"id": "a", "components": {"rig.sim.joint": 3}}]})
    scene = load(path)
    scene.remove("a")
    scene.save()
    assert json.loads(path.read_text())["entities"] == [7]
    with pytest.raises(InvalidSceneError, match="invalid-json"):
        load(write(TEXT[:-9]))
    with pytest.raises(RigError, match="not a Rig scene"):
        load(write([1]))
