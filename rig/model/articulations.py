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
    """The root is the body on the marked entity, or else the highest body below it."""
    if not marked:
        return {}
    neighbours, children = defaultdict(list), defaultdict(list)
    for joint in joints:
        neighbours[joint.a].append(joint.b)
        neighbours[joint.b].append(joint.a)
    for node in nodes.values():
        children[node.parent].append(node.id)
    articulations = {}
    for node in marked:
        below = [node.id]
        for id in below:
            if id in bodies:
                fields = node.components[ARTICULATION]
                flags = fields.get("fixedBase", False), fields.get("selfCollide", False)
                articulations[node.id] = Articulation(
                    node.id, node, id, _links(id, neighbours, bodies), *flags
                )
                break
            below += [child for child in children[id] if child != node.id]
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
