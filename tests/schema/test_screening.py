import json
import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rig
from rig.document.editing import edit_value
from rig.findings import REMOVE, Edit
from rig.schema import screening
from rig.schema.catalogue import Schemas
from rig.schema.screening import screen
from tests.document.json_text import places_in, values
from tests.scenes import CUBE_MESH, box, entity, scene, sphere

SCHEMAS = Schemas()
BODY, COLLIDER, MESH = "rig.sim.rigidbody", "rig.sim.collider", "rig.geometry.mesh"
SOUND = scene(
    entity("a", [0, 1, 0], body={"mass": 1}, collider=sphere(layer=1), checks=[{"touches": {"tag": "b"}}]),
    entity("b", mesh=CUBE_MESH, parent="a", extra={"x.acme.thing": {"size": [1]}}),
    unit="m",
)


def screened(strict=False, **parts):
    return screen(scene(entity("it", **parts)), SCHEMAS, strict=strict)


def test_the_public_scenes_pass(reference_data):
    for path in (reference_data / "rig-format/scenes").iterdir():
        value = json.loads(path.read_bytes())
        result = screen(value, SCHEMAS, strict=True)
        assert (result.findings, len(result.entities)) == ([], len(value["entities"]))


def test_a_sound_scene_does_not_load_the_explanations():
    code = f"from rig.schema.screening import *; screen({SOUND}, Schemas())"
    code += "; import sys; print('rig.schema.violations' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize(
    ("collider", "place", "words", "damaged"),
    [
        (sphere(restitution=1.5), "/restitution", "at most 1, not 1.5", {"restitution"}),
        (sphere(friction="0.5"), "/friction", "without quotes", {"friction"}),
        ({"kind": "Sphere"}, "/kind", 'did you mean "sphere"', {"kind"}),
        ({"kind": 3}, "/kind", '"capsule" or "mesh", not 3', {"kind"}),
        ({"kind": "box", "radus": 1}, "/radus", 'did you mean "radius"', {"radus", "radius"}),
        ({"knd": "box"}, "/knd", 'did you mean "kind"', {"knd", "kind"}),
        ({"type": "box"}, "/type", 'did you mean "kind"', {"type", "kind"}),
        ({}, "", 'needs the field "kind"', {"kind"}),
        (sphere(mass=1), "/mass", BODY, {"mass"}),
        (sphere(isTrigger=True), "/isTrigger", 'did you mean "sensor"', {"isTrigger", "sensor"}),
        ({"kind": "box", "size": [1, 1, 1]}, "/size", "half of a side", {"size"}),
        ({"kind": "cylinder"}, "/kind", "rig.cad.cylinder", {"kind"}),
        (sphere(mask=-1), "/mask", "leave mask out", {"mask"}),
        (sphere(drag=1), "/drag", BODY, {"drag"}),
        (sphere(offset=[1, "a"]), "/offset", "3 numbers, but has 2", {"offset"}),
        (sphere(offset={"z": 3, "x": 1, "y": 2}), "/offset", "write [1, 2, 3]", {"offset"}),
        (box(1, None, 1), "/halfExtents/1", "a number, not null", {"halfExtents"}),
    ],
)
def test_one_fault_is_one_finding_and_the_rest_is_kept(collider, place, words, damaged):
    result = screened(collider=collider, body={})
    [found], [it] = result.findings, result.entities
    assert (found.rule, found.entity, found.pointer) == ("schema", "it", it.pointer(COLLIDER) + place)
    assert words in f"{found.message} {found.hint}"
    assert COLLIDER in found.message
    assert it.damaged == {COLLIDER: damaged}
    assert it.components == {BODY: {}, COLLIDER: {name: collider[name] for name in collider.keys() - damaged}}


def test_a_component_that_is_wrong_as_a_whole_is_empty():
    [it] = screened(collider=[]).entities
    assert it.components[COLLIDER] == {}
    assert it.is_damaged(COLLIDER, "kind")


@pytest.mark.parametrize(
    ("target", "words"), [(3, "text or an object, not 3"), ({"tags": "a"}, 'did you mean "tag"')]
)
def test_a_union_gives_one_finding(target, words):
    [found] = screened(checks=[{"touches": target}]).findings
    assert words in f"{found.message} {found.hint}"


def test_bad_elements_of_an_array_fold():
    [found] = screened(mesh=CUBE_MESH | {"indices": [0] * 5000 + [-1, "a"] * 3000}).findings
    assert (found.pointer.rpartition("/")[2], found.count) == ("5000", 6000)


@pytest.mark.parametrize(
    "parts", [{"body": {"mass": 0}}, {"collider": box(density=-1)}, {"world": {"stepSeconds": 0}}]
)
def test_values_that_must_be_positive(parts):
    assert [found.rule for found in screened(**parts).findings] == ["non-positive-value"]


@pytest.mark.parametrize("number", [1e39, -(10**39)])
def test_numbers_beyond_32_bits_matter_only_where_simulated(number):
    result = screened(
        body={"mass": number, "velocity": [1e38, 0, 0]}, extra={"rig.play.health": {"current": number}}
    )
    assert [(found.rule, found.pointer[-4:]) for found in result.findings] == [("non-finite-number", "mass")]
    assert result.entities[0].components[BODY] == {"velocity": [1e38, 0, 0]}


def test_entries_without_an_id_are_checked_and_left_out():
    entries = [3, entity("", body={"mass": "a"}), {"id": "a"}, entity("a")]
    result = screen(scene(*entries), SCHEMAS)
    assert [(it.id, it.number) for it in result.entities] == [("a", 2), ("a", 3)]
    assert [found.pointer.split("/")[2] for found in result.findings] == ["0", "1", "1", "2"]


def test_whole_floats_become_integers_without_touching_the_document():
    collider, mesh = sphere(1.0, layer=2.0), CUBE_MESH | {"indices": [0, 1.0, 2]}
    [it] = screened(collider=collider, mesh=mesh).entities
    assert (
        repr([*it.components[COLLIDER].values(), it.components[MESH]["indices"]])
        == "['sphere', 1.0, 2, [0, 1, 2]]"
    )
    assert repr(collider["layer"]) == "2.0"


@pytest.mark.parametrize(
    ("key", "strict", "rule", "severity", "hint"),
    [
        ("rig.sim.colider", False, "unknown-component", "warning", COLLIDER),
        ("rig.physics.rigidbody", True, "unknown-component", "error", BODY),
        ("x.rigsim.expects", False, "unknown-component", "error", "x.rigsim.expect"),
        ("Collider", False, "schema", "error", COLLIDER),
        ("rig.sim.collider\n", False, "schema", "error", COLLIDER),
        ("rig.cad.boolean", True, "unchecked-component", "note", "--schemas"),
        ("x.rigsm.expect", True, "unchecked-component", "note", "x.rigsim.expect"),
    ],
)
def test_keys_without_a_schema(key, strict, rule, severity, hint):
    [found] = screened(strict, extra={key: {}}).findings
    assert (found.rule, found.severity, found.at_key) == (rule, severity, True)
    assert hint in found.hint


def test_unchecked_components_fold_by_key():
    result = screen(scene(*(entity(id, extra={"x.acme.thing": 1}) for id in "abc")), SCHEMAS)
    [found] = result.findings
    assert result.entities[0].components == {"x.acme.thing": {}}
    assert (found.entity, found.count) == ("a", 3)


@pytest.mark.parametrize(
    ("version", "rules"), [("1.9.9", []), ("1.11.0", ["newer-version"]), ("1.10", ["schema"])]
)
def test_versions(version, rules):
    assert [found.rule for found in screen(scene() | {"rig": version}, SCHEMAS).findings] == rules


def test_the_header_keeps_its_sound_fields():
    result = screen(scene() | {"document": {"defaultUnit": 1, "title": "T", "own": math.nan}}, SCHEMAS)
    assert (result.header, len(result.findings)) == ({"title": "T"}, 1)


@pytest.mark.parametrize("value", [{"name": "x", "version": "1"}, [1], "a"])
def test_other_json_gets_one_error(value):
    [found] = screen(value, SCHEMAS).findings
    assert "not a Rig scene" in found.message


def test_entity_limit(monkeypatch):
    monkeypatch.setattr(screening, "MAX_ENTITIES", 1)
    assert [found.rule for found in screen(SOUND, SCHEMAS).findings] == ["limit-exceeded"]


@given(st.data(), values | st.just(REMOVE))
def test_whatever_is_handed_on_is_sound(data, value):
    result = screen(edit_value(SOUND, [Edit(data.draw(places_in(SOUND))[0], value)]), SCHEMAS)
    for it in result.entities:
        again = screen(scene({"id": it.id, "components": dict(it.components)}), SCHEMAS).findings
        faults = [found for found in again if found.severity == "error" and not found.at_key]
        assert all(it.damaged and "needs the field" in found.message for found in faults)


@given(st.data(), st.sampled_from([math.nan, math.inf, -math.inf]))
def test_non_finite_numbers_are_never_handed_on_nor_reported_again(data, number):
    pointer, _, old = data.draw(places_in(SOUND))
    result = screen(edit_value(SOUND, [Edit(pointer, number)]), SCHEMAS)
    json.dumps([result.header, [it.components for it in result.entities]], allow_nan=False)
    assert not [
        found for found in result.findings if found.pointer == pointer and found.severity == "error"
    ], old


def test_a_flood_of_wrong_values_folds_by_their_type():
    masses = ["heavy"] * 21 + [None] * 21 + [[1]]
    bodies = (entity(f"b{n}", body={"mass": mass}) for n, mass in enumerate(masses))
    findings = rig.validate(scene(*bodies)).findings
    assert sorted(found.count for found in findings if found.rule == "schema") == [1, 21, 21]
