"""A project's own schemas may use all of JSON Schema, and each fault is explained."""

import tracemalloc

import pytest

from rig.schema.catalogue import Schemas
from rig.schema.screening import screen
from tests.scenes import entity, scene

DOOR = "x.acme.door"
NUMBER = {"type": "number"}
DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
WIDE = {"allOf": [{"properties": {"width": NUMBER}}]}


@pytest.fixture
def door(write, tmp_path):
    def door(schema, **others):
        for name, each in {DOOR: schema, **others}.items():
            write(each, f"extra/{name}.schema.json")
        return Schemas([tmp_path / "extra"])

    return door


def faults(schemas, fields):
    findings = screen(scene(entity("it", extra={DOOR: fields})), schemas).findings
    return {found.pointer.partition(DOOR)[2]: f"{found.message}; {found.hint}" for found in findings}


@pytest.mark.parametrize(
    ("schema", "good", "bad", "place", "words"),
    [
        (WIDE | {"unevaluatedProperties": False}, {"width": 1}, {"widht": 1}, "/widht", 'mean "width"'),
        (WIDE | {"unevaluatedProperties": False}, {}, {"width": "wide"}, "/width", "must be a number"),
        (WIDE | {"unevaluatedProperties": {"minimum": 2}}, {"a": 2}, {"a": 1}, "/a", "at least 2"),
        ({"properties": {"a": {"pattern": r"^\p{L}+$"}}}, {"a": "Tür"}, {"a": "a1"}, "/a", "right form"),
        ({"patternProperties": {r"^\p{Lu}": NUMBER}}, {"ä": "a"}, {"Ä": "a"}, "/Ä", "must be a number"),
        ({"additionalProperties": {"multipleOf": 0.1}}, {"a": 0.3}, {"a": 0.3, "b": 0.35}, "/b", "multiple"),
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}, {"b": 1}, {"a": 1}, "", 'because it has "a"'),
        ({"dependentRequired": {"$id": ["b"]}}, {}, {"$id": 1}, "", 'needs the field "b"'),
        ({"propertyNames": {"enum": ["a"]}}, {"a": 1}, {"b": 1}, "", "has a key that is not allowed"),
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"a": 1}, {"a": 1, "b": 1}, "", "than one"),
        ({"properties": {"01": {"maximum": 1}}}, {"1": 2}, {"01": 2}, "/01", "at most 1"),
        ({"properties": {"": {"properties": {"7": NUMBER}}}}, {}, {"": {"7": "a"}}, "//7", "a number"),
        ({"$ref": "#", "required": ["a"]}, {"a": 1}, {}, "", 'needs the field "a"'),
        (
            {"properties": {"a": {"items": NUMBER, "unevaluatedItems": False}}},
            {"a": [1.5]}, {"a": [1.5, "b"]}, "/a/1", "must be a number",
        ),
        (
            {"properties": {"a": {"$ref": "size"}}, "$defs": {"b": {"$id": "size", "minimum": 0.5}}},
            {"a": 1}, {"a": 0}, "/a", "at least 0.5",
        ),
        (
            {"$schema": DRAFT_7, "properties": {"a": {"items": [NUMBER], "additionalItems": False}}},
            {"a": [1]}, {"a": [1, 2]}, "/a/1", "not allowed",
        ),
        (
            {"$schema": DRAFT_4, "properties": {"a": {"maximum": 1, "exclusiveMaximum": True}}},
            {"a": 0}, {"a": 1}, "/a", "below 1",
        ),
        (
            {"$schema": DRAFT_2019, "properties": {"a": NUMBER, "b": {"$recursiveRef": "#"}}},
            {"b": {"a": 1}}, {"b": {"a": "c"}}, "/b/a", "must be a number",
        ),
        (
            {"properties": {"a": {"$ref": "https://json-schema.org/draft/2020-12/schema"}}},
            {"a": {"minLength": 1}}, {"a": {"minLength": -1}}, "/a/minLength", "at least 0",
        ),
    ],
)  # fmt: skip
def test_a_keyword_gives_one_finding_at_its_place(door, schema, good, bad, place, words):
    schemas = door(schema)
    assert faults(schemas, good) == {}
    found = faults(schemas, bad)
    assert list(found) == [place]
    assert words in found[place]


def test_a_dynamic_reference_depends_on_the_way_to_it(door):
    def list_of(item):
        return {"$ref": "list.schema.json", "$defs": {"item": {"$dynamicAnchor": "item", **item}}}

    schemas = door(
        {"properties": {"sizes": {"$ref": "sizes.schema.json"}, "keys": {"$ref": "keys.schema.json"}}},
        list={"items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}},
        sizes=list_of(NUMBER),
        keys=list_of({"$ref": "_defs.schema.json#/$defs/entity"}),
    )
    fields = {"sizes": [1, "a"], "keys": [1, "a"]}
    assert faults(schemas, fields).keys() == {"/sizes/1", "/keys/0"}
    assert schemas.references(DOOR, fields) == [(("keys", 1), "a")]


def test_files_of_one_name_in_two_subfolders_stay_apart(door):
    fields = {name: {"$ref": f"{name}/common.schema.json"} for name in "ab"}
    schemas = door({"properties": fields}, **{"a/common": NUMBER, "b/common": {"type": "string"}})
    assert faults(schemas, {"a": 1, "b": "text"}) == {}
    assert faults(schemas, {"a": "text", "b": 1}).keys() == {"/a", "/b"}


LONG = list(range(10_000))


@pytest.mark.parametrize(
    ("schema", "array", "places"),
    [
        ({"items": NUMBER}, LONG, {""}),
        ({"items": NUMBER}, [*LONG, "a"], {"", "/a/10000"}),
        ({"items": NUMBER, "minItems": 9_000}, LONG, {""}),
        ({"allOf": [{"items": NUMBER}, {"maxItems": 9_000}]}, LONG, {"", "/a"}),
        ({"allOf": [{"items": NUMBER}, {"items": {"maximum": 9_998}}]}, LONG, {"", "/a/9999"}),
        ({"type": "object"}, LONG, {"", "/a"}),
    ],
)
def test_a_long_array_beside_a_fault_is_judged_whole(door, schema, array, places):
    assert faults(door({"properties": {"a": schema}, "required": ["b"]}), {"a": array}).keys() == places


def test_explaining_a_fault_does_not_copy_the_long_array_beside_it(door):
    schemas, fields = door({"properties": {"a": {"items": NUMBER}}, "required": ["b"]}), {"a": LONG * 50}
    faults(schemas, {"a": LONG})  # what is loaded once must not count
    tracemalloc.start()
    try:
        assert faults(schemas, fields).keys() == {""}
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(fields["a"])  # a copy takes 8 bytes for each element
