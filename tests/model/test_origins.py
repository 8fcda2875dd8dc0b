"""Where copies and clones come from, and what their names mean."""

import pytest

import rig
from rig.model.hierarchy import Hierarchy
from rig.model.resolve import model_holding
from rig.model.state import as_authored
from tests.scenes import HIDDEN_GROUP, entity, scene, sphere

ENTITIES = [
    entity("drop", extra=HIDDEN_GROUP),
    entity("part", parent="drop", body={}, collider=sphere()),
    entity("sink", extra=HIDDEN_GROUP),
    entity("tap", parent="sink", spawner={"prototype": "drop", "period": 1}),
    entity("room", extra=HIDDEN_GROUP),
    entity("basin", parent="room", instance="sink"),
    entity("flat/1", instance="room"),
    entity("hose#2", spawner={"prototype": "drop", "period": 1}),
    entity("a"),
    entity("a/b#1"),
]


@pytest.fixture(scope="module")
def model():
    return rig.resolve(scene(*ENTITIES))


def test_a_copy_knows_the_instances_that_made_it(model):
    node = model.nodes["flat/1/basin/tap"]
    assert [maker.id for maker in node.makers()] == ["flat/1", "flat/1/basin"]
    assert node.lineage() == {"flat/1", "basin", "tap"}


@pytest.mark.parametrize(
    "id, lineage",
    [
        ("a/b#1", {"a/b#1"}),
        ("flat/1/basin", {"flat/1", "basin"}),
        ("hose#2#30", {"hose#2", "drop"}),
        ("hose#2#30/part", {"hose#2", "part"}),
        ("flat/1/basin/tap#3/part", {"flat/1", "basin", "tap", "part"}),
    ],
)
def test_a_name_is_resolved_against_real_instances_and_spawners(model, id, lineage):
    assert model.hierarchy.find(id).lineage() == lineage
    assert id in model_holding(model, id).nodes


@pytest.mark.parametrize(
    "id", ["a/b", "a#1", "hose#1", "hose#2#0", "hose#2#1x", "hose#2#1/tap", "flat/1/part"]
)
def test_a_name_that_nothing_makes_is_not_found(model, id):
    assert model.hierarchy.find(id) is None
    assert model_holding(model, id) is None


def test_a_spawner_in_a_template_makes_no_clone_in_the_run(model):
    assert model_holding(model, "tap#1") is None


def test_the_clone_of_a_script_is_named_after_its_prototype(model):
    assert model.hierarchy.find("drop#4/part", scripted=True).lineage() == {"drop", "part"}


def test_only_an_instance_or_a_spawner_names_other_entities(model):
    assert model.hierarchy.maker_named_in("hose#2#1/gone").id == "hose#2"
    assert model.hierarchy.maker_named_in("a/b#1") is None


def test_an_instance_of_itself_is_not_followed():
    hierarchy = Hierarchy.of({"loop": entity("loop", instance="loop")["components"]})
    assert not hierarchy.can_copy("loop")
    assert hierarchy.find("loop/loop") is None


def test_fields_of_the_wrong_type_are_passed_over():
    faulty = entity("it", parent=["a"], instance={}, joint={"a": [], "b": 1}, spawner=7)
    hierarchy = Hierarchy.of({"it": faulty["components"]})
    assert [node.id for node in hierarchy.members("it")] == ["it"]


def test_every_reference_into_a_template_follows_the_copy():
    skeleton = {"rig.anim.skeleton": {"root": "part", "bones": ["part", "a"]}}
    entities = [*ENTITIES, entity("bones", parent="drop", extra=skeleton), entity("one", instance="drop")]
    hierarchy = Hierarchy.of({each["id"]: each["components"] for each in entities})
    copied = hierarchy.find("one/bones").components["rig.anim.skeleton"]
    assert copied == {"root": "one/part", "bones": ["one/part", "a"]}
    assert skeleton["rig.anim.skeleton"]["bones"] == ["part", "a"]


def test_a_save_keeps_an_entity_that_is_only_named_like_a_copy():
    saved = rig.resolve(scene(entity("source"), entity("one"), entity("one/source"), entity("one/other")))
    authored = as_authored(saved, {"authored": {"one": {"rig.spatial.instance": {"source": "source"}}}})
    assert list(authored.hierarchy.nodes) == ["source", "one", "one/other"]
