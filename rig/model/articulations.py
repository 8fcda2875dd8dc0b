"""Articulations: bodies that joints link to one root."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rig.model.bodies import Body
from rig.model.components import ARTICULATION
from rig.model.joints import Joint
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
    marked: list[Node], nodes: Mapping[str, Node], bodies: Mapping[str, Body], joints: Iterable[Joint]
) -> dict[str, Articulation]:
    """The root is the body on the marked entity, or else the highest body below it.

    Of several that are as high, it is the first that no joint moves as its `a` against another body.
    """
    if not marked:
        return {}
    neighbours, children = defaultdict(list), defaultdict(list)
    driven = set()
    for joint in joints:
        driven.add(joint.a if joint.b else None)
        neighbours[joint.a].append(joint.b)
        neighbours[joint.b].append(joint.a)
    for node in nodes.values():
        children[node.parent].append(node.id)
    articulations = {}
    for node in marked:
        level = [node.id]
        while level and not any(id in bodies for id in level):
            level = [child for id in level for child in children[id] if child != node.id]
        if level:
            root = min((id for id in level if id in bodies), key=driven.__contains__)
            fields = node.components[ARTICULATION]
            flags = fields.get("fixedBase", False), fields.get("selfCollide", False)
            articulations[node.id] = Articulation(
                node.id, node, root, _links(root, neighbours, bodies), *flags
            )
    return articulations


def _links(
    root: str, neighbours: Mapping[str | None, list[str | None]], bodies: Mapping[str, Body]
) -> frozenset[str]:
    links, stack = {root}, [root]
    while stack:
        for other in neighbours.get(stack.pop(), ()):
            if other and other in bodies and other not in links and bodies[other].type == "dynamic":
                links.add(other)
                stack.append(other)
    return frozenset(links)
