"""Spawners: entities that clone a prototype during a run."""

import math
from typing import NamedTuple

from rig.model.components import SPAWNER
from rig.model.nodes import Node


class Spawner(NamedTuple):
    id: str
    node: Node
    prototype: str | None
    period: float  # s
    max_alive: int
    active: bool


def read_spawner(node: Node) -> Spawner:
    """A faulty spawner reads as one that never makes anything."""
    fields = node.components[SPAWNER]
    prototype, period = fields.get("prototype"), fields.get("period", math.inf)
    return Spawner(node.id, node, prototype, period, fields.get("maxAlive", 1), fields.get("active", True))
