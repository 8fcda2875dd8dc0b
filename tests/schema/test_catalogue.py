import math
import pickle

import pytest

from rig.errors import RigError
from rig.schema.catalogue import Schemas
from rig.schema.screening import screen
from tests.scenes import entity, scene, sphere

ENTITY = {"$ref": "./_defs.schema.json#/$defs/entity"}


@pytest.fixture
def extra(write, tmp_path):
    def extra(files):
        for name, schema in files.items():
            write(schema, f"extra/{name}.schema.json")
        return pickle.loads(pickle.dumps(Schemas([tmp_path / "extra"])))

    return extra


def places(schemas, key, fields):
    findings = screen(scene(entity("it", extra={key: fields})), schemas).findings
    return [found.pointer.partition(key)[2] for found in findings]


def test_fields_are_resolved():
    schemas = Schemas()
    assert schemas.fields("rig.spatial.transform")["rotation"]["minItems"] == 4
    assert schemas.fields("rig.geometry.mesh")["indices"]["items"]["type"] == "integer"
    assert schemas.fields("rig.cad.boolean") is None


@pytest.mark.parametrize(
    ("key", "fields", "found"),
    [
        ("rig.sim.joint", {"kind": "ball", "a": "x", "b": None}, [(("a",), "x")]),
        ("rig.play.inventory", {"slots": [{}, {"item": "x"}]}, [(("slots", 1, "item"), "x")]),
        (
            "x.rigsim.expect",
            {"checks": [{"name": "n", "touches": "x", "overlaps": {"tag": "t"}}]},
            [(("checks", 0, "touches"), "x")],
        ),
        ("rig.meta.named", {"name": "x"}, []),
        ("x.acme.thing", {"a": "x"}, []),
    ],
)
def test_references(key, fields, found):
    assert list(Schemas().references(key, fields)) == found
    assert set(Schemas().referring(key, fields)) >= {path[0] for path, _ in found}


def test_an_added_schema_is_checked_and_its_references_are_found(extra):
    tree = {"properties": {"next": {"$ref": "#"}, "size": {"$ref": "shared.schema.json#size"}}}
    tree |= {"patternProperties": {"^to": ENTITY}, "additionalProperties": {"prefixItems": [True, ENTITY]}}
    schemas = extra(
        {"x.acme.tree": tree, "shared": {"$defs": {"a b": {"$anchor": "size", "multipleOf": 0.5}}}}
    )
    fields = {"next": {"next": {"toA": "x", "size": 0.3}, "pair": ["no", "y"]}, "size": math.inf}
    assert places(schemas, "x.acme.tree", fields) == ["/next/next/size"]
    assert [id for _, id in schemas.references("x.acme.tree", fields)] == ["x", "y"]
    assert "x.acme.tree" in schemas.bundle()["$defs"]


def test_a_replacement_adds_fields_but_keeps_the_types_that_rig_reads(extra):
    schemas = extra({"rig.sim.collider": {"properties": {"grip": {"type": "number"}}}, "rig.play.item": {}})
    assert places(schemas, "rig.sim.collider", sphere(grip=1)) == []
    assert sorted(places(schemas, "rig.sim.collider", sphere("a", grip="b"))) == ["/grip", "/radius"]
    assert places(schemas, "rig.play.item", {"maxStack": "many"}) == []


def test_the_public_schemas_can_stand_in(reference_data):
    schemas = Schemas([reference_data / "rig-format/schemas"])
    assert places(schemas, "rig.sim.rigidbody", {"mass": 0, "drag": 2}) in (
        ["/mass", "/drag"],
        ["/drag", "/mass"],
    )


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("{", "cannot read"),
        ([], "must be an object"),
        ({"type": "vector"}, "at /type"),
        ({"$ref": "absent.schema.json"}, "nothing is fetched"),
        ({"$ref": "#/$defs/absent"}, "not found"),
        ({"pattern": "("}, "schema"),
        ({"$dynamicRef": "#absent"}, "not found"),
    ],
)
def test_a_bad_schema_is_a_plain_error(extra, schema, words):
    with pytest.raises(RigError, match=words):
        places(extra({"x.acme.thing": schema}), "x.acme.thing", {})


def test_a_missing_folder(tmp_path):
    with pytest.raises(RigError, match="no such folder"):
        Schemas([tmp_path / "absent"])
