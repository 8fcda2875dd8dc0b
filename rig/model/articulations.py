"""Articulations: bodies that joints link to one root."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rig.model.bodies import Body
from rig.model.components import ARTICULATION
from rig.model.graph import EntityTree
from rig.model.joints import Joint, joint_graph
from rig.model.nodes import Node


@dataclass(frozen=True, slots=True)
class Articulation:
    id: str
    node: Node
    root: str
    links: frozenset[str]  # the root, and every dynamic body that joints lead to from it
    fixed_base: bool
    self_collide: bool


def read_articulations(
    marked: Sequence[Node], nodes: Mapping[str, Node], bodies: Mapping[str, Body], joints: Collection[Joint]
) -> dict[str, Articulation]:
    """The root is the body on the marked entity, or else the highest body below it.

    Of several that are as high, it is the first that no joint moves as its `a` against another body.
    """
    if not marked:
        return {}
    tree, graph = EntityTree(nodes.values()), joint_graph(joints)
    driven = {joint.a for joint in joints if joint.b}

    def is_dynamic(end: str | None) -> bool:
        return end is not None and end in bodies and bodies[end].type == "dynamic"

    articulations = {}
    for node in marked:
        level = [node.id]
        while level and not any(id in bodies for id in level):
            level = [child for id in level for child in tree.children(id) if child != node.id]
        if level:
            root = min((id for id in level if id in bodies), key=driven.__contains__)
            links = frozenset(id for id in graph.connected(root, is_dynamic) if id is not None)
            fields = node.components[ARTICULATION]
            flags = fields.get("fixedBase", False), fields.get("selfCollide", False)
            articulations[node.id] = Articulation(node.id, node, root, links, *flags)
    return articulations
