import json
import pickle

import pytest

from rig.document.recognition import SCHEMA
from rig.document.saving import edited_bytes, fixed_bytes
from rig.findings import REMOVE, Edit, Fix
from rig.formats.reading import read_document
from tests.scenes import entity, scene, sphere

BODY, COLLIDER = "rig.sim.rigidbody", "rig.sim.collider"
LEVEL = scene(entity("ball", body={"mass": 2, "drag": 0.1}, collider=sphere(height=1)))
CHANGES = {"ball": {BODY: {"mass": 5}}, "a/b": {COLLIDER: sphere()}}


@pytest.fixture
def read(write):
    write(LEVEL, "levels/one.json")

    def read(**keys):
        stated = {"rigsim": 1, "scene": "../levels/one.json", "entities": CHANGES} | keys
        return read_document(
            write({key: value for key, value in stated.items() if value is not None}, "tests/t.json")
        )

    return read


def test_components_merge_field_by_field(read, tmp_path):
    document = pickle.loads(pickle.dumps(read(seconds=8)))
    assert document.value == scene(
        entity("ball", body={"mass": 5, "drag": 0.1}, collider=sphere(height=1)),
        entity("a/b", collider=sphere()),
    )
    assert (document.seconds, document.findings, document.is_scene) == (8, (), True)
    assert document.files == (str(tmp_path / "tests/t.json"), str(tmp_path / "levels/one.json"))
    assert json.loads(edited_bytes(document, [])) == document.value


@pytest.mark.parametrize(
    ("pointer", "file", "own"),
    [
        (f"/entities/0/components/{BODY}/mass", "t.json", f"/entities/ball/{BODY}/mass"),
        (f"/entities/0/components/{BODY}", "t.json", f"/entities/ball/{BODY}"),
        (f"/entities/0/components/{BODY}/drag", "one.json", None),
        (f"/entities/0/components/{COLLIDER}", "one.json", None),
        ("/entities/0/id", "one.json", None),
        ("/entities/1/id", "t.json", "/entities/a~1b"),
        (f"/entities/1/components/{COLLIDER}/radius", "t.json", f"/entities/a~1b/{COLLIDER}/radius"),
        ("/rig", "one.json", None),
    ],
)
def test_findings_point_into_the_file_that_holds_the_value(read, pointer, file, own):
    [found] = read().locate([SCHEMA.finding("", pointer=pointer)])
    assert found.path.endswith(file)
    assert (found.pointer, found.line > 1) == (own or pointer, True)


def test_a_scenario_can_build_on_another(read, write):
    write({"rigsim": 1, "scene": "../levels/one.json", "seconds": 3, "entities": CHANGES}, "tests/base.json")
    document = read(scene="base.json", entities={"a/b": {COLLIDER: {"friction": 1}}})
    pointers = [f"/entities/1/components/{COLLIDER}/{name}" for name in ("friction", "radius")]
    located = document.locate(SCHEMA.finding("", pointer=pointer) for pointer in pointers)
    assert [found.path for found in located] == list(document.files[:2])
    assert document.seconds == 3


@pytest.mark.parametrize(
    ("keys", "pointer", "words"),
    [
        ({"rigsim": 2}, "/rigsim", "upgrade"),
        ({"rigsim": True}, "/rigsim", "version"),
        ({"scene": None}, "", "names no scene"),
        ({"scene": None, "sceen": "a.json"}, "/sceen", '"scene"?'),
        ({"scene": 3}, "/scene", "path"),
        ({"scene": "absent.json"}, "/scene", "missing"),
        ({"scene": "t.json"}, "/scene", "leads back"),
        ({"scene": "../package.json"}, "/scene", "not a Rig scene"),
        ({"seconds": 0}, "/seconds", "above 0"),
        ({"entities": []}, "/entities", "keyed by id"),
        ({"entities": {"ball": 1}}, "/entities/ball", "object of components"),
        ({"entities": {"ball": {"components": {}}}}, "/entities/ball/components", "directly under"),
    ],
)
def test_faults_of_a_scenario(read, write, keys, pointer, words):
    write({"name": "x"}, "package.json")
    [found] = read(**keys).findings
    assert (found.rule, found.pointer, found.line >= 1) == ("invalid-scenario", pointer, True)
    assert words in f"{found.message} {found.hint}"


def test_faults_of_the_scene_stay_in_its_file(read, write):
    path = write('{"rig": "1.10.0",}', "levels/one.json")
    document = read()
    assert [(found.rule, found.path) for found in document.findings] == [("invalid-json", str(path))]
    assert document.value is None


def test_a_scenario_is_fixed_and_its_scene_is_not(read):
    document = read()
    edits = [
        Edit(f"/entities/0/components/{COLLIDER}/height", REMOVE),
        Edit(f"/entities/0/components/{BODY}/mass", 6),
    ]
    scenario = json.loads(fixed_bytes(document, [Fix("", (edit,)) for edit in edits]))
    assert scenario["entities"]["ball"] == {BODY: {"mass": 6}}
    assert fixed_bytes(document, [Fix("", (edits[0],))]) is None
