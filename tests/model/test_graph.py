"""The tree of entities, the graph of joints, and references."""

from hypothesis import given
from hypothesis import strategies as st

from rig.model.graph import JointGraph, LiveTree, references_in
from rig.model.hierarchy import Hierarchy
from tests.scenes import entity


def nodes(**parents):
    return Hierarchy.of({id: entity(id, parent=parent)["components"] for id, parent in parents.items()}).nodes


def test_a_subtree_is_walked_by_level_or_by_depth():
    tree = LiveTree(nodes(cart=None, axle="cart", seat="cart", wheel="axle").values())
    assert tree.subtree("cart") == ["cart", "axle", "seat", "wheel"]
    assert list(tree.depth_first("cart")) == ["cart", "axle", "wheel", "seat"]
    assert list(tree.depth_first("cart", enters=lambda id: id != "axle")) == ["cart", "seat"]
    assert tree.with_ancestors(["wheel"], stops={"axle"}) == {"wheel", "axle"}
    assert list(tree.ancestors("wheel")) == ["axle", "cart"]
    assert tree.with_ancestors(["wheel", "nobody"]) == {"wheel", "axle", "cart"}


def test_a_cycle_of_parents_ends_every_walk():
    tree = LiveTree(nodes(a="b", b="a", c="b").values())
    assert tree.subtree("a") == list(tree.depth_first("a")) == ["a", "b", "c"]
    assert list(tree.ancestors("c")) == ["b", "a"]


def test_entities_come_and_go_in_a_live_tree():
    tree = LiveTree(nodes(cart=None, axle="cart", wheel="axle").values())
    tree.add(nodes(seat="cart").values())
    tree.remove(["axle", "wheel"])
    assert tree.subtree("cart") == ["cart", "seat"]
    assert list(tree.ancestors("wheel")) == []


def test_two_bodies_on_one_wall_are_joined_only_through_it():
    graph = JointGraph([("left", "a", "wall"), ("right", "b", "wall"), ("elbow", "c", "b")])
    assert list(graph.components()) == [["a", "wall", "b", "c"]]
    assert list(graph.components(through=lambda end: end != "wall")) == [["a"], ["b", "c"]]
    assert graph.connected("c", without="right") == ["c", "b"]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=12))
def test_a_bridge_is_a_joint_without_which_less_is_reached(pairs):
    joints = [(object(), a, b) for a, b in pairs]
    graph = JointGraph(joints)
    reached = len(graph.connected(0))
    cut = {joint for joint, _, _ in joints if len(graph.connected(0, without=joint)) < reached}
    assert {branch.joint for branch in graph.bridges(0)} == cut


def test_references_are_the_fields_that_a_schema_types_as_entities():
    checks = [{"touches": {"tag": "lava"}}, {"name": "goal", "overlaps": "exit"}]
    parts = entity(
        "it", parent="cart", tags=["cart"], checks=checks, joint={"a": "arm", "b": None, "mimic": 3}
    )
    assert sorted((each.path, each.target) for each in references_in(parts["components"])) == [
        (("a",), "arm"),
        (("checks", 1, "overlaps"), "exit"),
        (("parent",), "cart"),
    ]
