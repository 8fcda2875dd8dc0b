"""What an entity says about itself that moves nothing: tags, silenced rules, picking and ownership."""

from collections.abc import Sequence
from typing import NamedTuple

from rig.model.components import IGNORE, REPLICA, SELECTABLE, TAGS
from rig.model.nodes import Node


class Replica(NamedTuple):
    player: int | None  # who commands the entity; None if only the server does


def tags_of(node: Node) -> Sequence[str]:
    return tuple(node.components.get(TAGS, {}).get("tags", ()))


def ignored_rules(node: Node) -> Sequence[str]:
    return tuple(node.components.get(IGNORE, {}).get("rules", ()))


def is_selectable(*nodes: Node) -> bool:
    """The first of `nodes` that has a `rig.interact.selectable` decides."""
    marks = (node.components[SELECTABLE] for node in nodes if SELECTABLE in node.components)
    return bool(next(marks, {}).get("enabled", True))


def replica_of(node: Node) -> Replica | None:
    if (fields := node.components.get(REPLICA)) is None:
        return None
    return Replica(None if fields.get("authority") == "server" else fields.get("owner"))
