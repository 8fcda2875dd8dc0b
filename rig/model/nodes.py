"""An entity in the resolved scene: where it came from, and its tags and other marks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rig.document.entity import AuthoredEntity, Fields
from rig.model.components import IGNORE, REPLICA, SELECTABLE, TAGS


class Origin(NamedTuple):
    """How one copy of an entity and its members came about."""

    maker: "Node | None"  # the instance or spawner; None for a clone that a script asked for
    source: str  # the authored entity that was copied
    root: str  # the id of that entity's copy
    is_clone: bool  # made during a run, and not by an instance


class Node(NamedTuple):
    """An authored entity, or one copy of it made by an instance or a spawner.

    A copy has an id of its own, and its `components` refer to its fellow copies. Their values are
    still in the scene's units. `entity` is where it was written, and so where findings point.
    """

    id: str
    entity: AuthoredEntity
    parent: str | None
    components: Mapping[str, Fields]
    origin: Origin | None = None

    @property
    def is_copy(self) -> bool:
        return self.id != self.entity.id

    def origins(self) -> Iterator[Origin]:
        """Its own origin, then that of its maker, and so on outwards."""
        origin = self.origin
        while origin:
            yield origin
            origin = origin.maker.origin if origin.maker else None

    def makers(self) -> list["Node"]:
        """The instances and spawners that made it, the authored one first."""
        return [origin.maker for origin in self.origins() if origin.maker][::-1]

    def lineage(self) -> set[str]:
        """The authored entities behind it: its own, and its makers'. A script's prototype counts as one."""
        makers = (origin.maker.entity.id if origin.maker else origin.source for origin in self.origins())
        return {self.entity.id, *makers}

    def pointer(self, *tokens: str | int) -> str:
        return self.entity.pointer(*tokens)

    def field_pointer(self, component: str, field: str) -> str:
        """Points at `field` if it is stated, else at the component that leaves it out."""
        stated = field in self.entity.components.get(component, ())
        return self.entity.pointer(component, field) if stated else self.entity.pointer(component)

    def is_damaged(self, *components: str) -> bool:
        damaged = self.entity.damaged
        return damaged is not None and any(component in damaged for component in components)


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
