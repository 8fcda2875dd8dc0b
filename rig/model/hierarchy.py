"""The tree of entities: templates, and the copies that instances and spawners make."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from rig.document.entity import AuthoredEntity, Fields
from rig.model.components import (
    ACTUATOR,
    AGENT,
    BODY,
    CHARACTER,
    COLLIDER,
    DOMAIN,
    EPISODE,
    EXPECT,
    GROUP,
    IGNORE,
    INSTANCE,
    JOINT,
    RELATIONSHIP,
    SPAWNER,
    TRACK,
    TRANSFORM,
    TWEEN,
    VISIBILITY,
)
from rig.model.nodes import Node

#: References that follow a copy. Meshes, sources and prototypes always mean the authored entity.
_REFERENCES = {
    RELATIONSHIP: ("parent",),
    JOINT: ("a", "b", "mimic"),
    ACTUATOR: ("joint",),
    AGENT: ("navmesh", "goal"),
    DOMAIN: ("target",),
    TRACK: ("clip", "target"),
    TWEEN: ("target",),
    EPISODE: ("clip", "actions", "observations"),
}
_PHYSICAL = frozenset((BODY, CHARACTER, COLLIDER))
_CHECK_TARGETS = ("distanceTo", "touches", "overlaps")


class Hierarchy:
    """The authored entities. Of two with one id, the first counts. Nothing here recurses."""

    def __init__(self, entities: Iterable[AuthoredEntity]) -> None:
        self.nodes: dict[str, Node] = {}
        self.sources: dict[str, str] = {}  # by instance
        self._prototypes: list[str] = []
        self._members: dict[str, list[Node]] = {}
        for entity in entities:
            id, _, components, _ = entity
            if id in self.nodes:
                continue
            parent = components[RELATIONSHIP].get("parent") if RELATIONSHIP in components else None
            self.nodes[id] = Node(id, entity, parent, components)
            if INSTANCE in components and (source := components[INSTANCE].get("source")):
                self.sources[id] = source
            if SPAWNER in components and (prototype := components[SPAWNER].get("prototype")):
                self._prototypes.append(prototype)

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        children = defaultdict(list)
        for node in self.nodes.values():
            if node.parent is not None:
                children[node.parent].append(node.id)
        return dict(children)

    @cached_property
    def templates(self) -> frozenset[str]:
        """The hidden groups that an instance or a spawner uses, in whole or in part."""
        above: set[str] = set()
        for start in [*self.sources.values(), *self._prototypes]:
            id: str | None = start
            while id in self.nodes and id not in above:
                above.add(id)
                id = self.nodes[id].parent
        return frozenset(id for id in above if _is_hidden_group(self.nodes[id]))

    @cached_property
    def dormant(self) -> frozenset[str]:
        """The entities that take no part in the run: templates and all that belongs to them."""
        inside = {node.id for root in self.templates for node in self._subtree(root)}
        members = (node for root in self.templates for node in self.members(root))
        return frozenset(inside | {n.id for n in members if _PHYSICAL.isdisjoint(n.entity.components)})

    def copy_sizes(self) -> dict[str, int]:
        """How many entities one copy of each source makes. Sources caught in a cycle are left out."""
        inner = {
            source: [used for node in self.members(source) if (used := self._source_of(node))]
            for source in self.nodes.keys() & {*self.sources.values(), *self._prototypes}
        }
        waiting = {source: len(used) for source, used in inner.items()}
        users = defaultdict(list)
        for source, others in inner.items():
            for other in others:
                users[other].append(source)
        sizes: dict[str, int] = {}
        ready = [source for source, count in waiting.items() if not count]
        while ready:
            source = ready.pop()
            sizes[source] = len(self.members(source)) + sum(sizes[other] for other in inner[source])
            for user in users[source]:
                waiting[user] -= 1
                if not waiting[user]:
                    ready.append(user)
        return sizes

    def members(self, source: str) -> list[Node]:
        """What a copy of `source` holds: its subtree, and the joints and drives inside that."""
        if source not in self._members:
            members = {node.id: node for node in self._subtree(source)}
            for component, ends in ((JOINT, ("a", "b")), (ACTUATOR, ("joint",))):
                for node in [node for id in members for node in self._attached.get((component, id), ())]:
                    targets = {node.components[component].get(end) for end in ends} - {None}
                    if node.id not in members and targets <= members.keys():
                        kept = {k: v for k, v in node.components.items() if k in (JOINT, ACTUATOR, IGNORE)}
                        members[node.id] = Node(node.id, node.entity, None, kept)
            self._members[source] = list(members.values())
        return self._members[source]

    def copies(self, source: str, root: str, prefix: str, parent: str | None) -> Iterator[Node]:
        """A copy of `source` named `root`, at its parent's pose. The rest are named `prefix` + id."""
        jobs = [(source, root, prefix, parent, ChainMap[str, str]())]
        while jobs:
            source, root, prefix, parent, outer = jobs.pop()
            members = self.members(source)
            names = outer.new_child({node.id: prefix + node.id for node in members} | {source: root})
            for node in members:
                id = names[node.id]
                components = {key: _renamed(key, fields, names) for key, fields in node.components.items()}
                if node.id == source:
                    yield Node(id, node.entity, parent, _as_root(components, parent))
                else:
                    yield Node(id, node.entity, node.parent and names[node.parent], components)
                if inner := self._source_of(node):
                    jobs.append((inner, f"{id}/{inner}", f"{id}/", id, names))

    def _source_of(self, node: Node) -> str | None:
        source = node.components[INSTANCE].get("source") if INSTANCE in node.components else None
        return source if source in self.nodes else None

    def _subtree(self, root: str) -> Iterator[Node]:
        """`root` and all below it, in order, without the templates kept inside it."""
        stack = [root]
        while stack:
            id = stack.pop()
            yield self.nodes[id]
            below = self.children.get(id, ())
            stack += [child for child in reversed(below) if child != root and child not in self.templates]

    @cached_property
    def _attached(self) -> Mapping[tuple[str, str], list[Node]]:
        attached = defaultdict(list)
        for node in self.nodes.values():
            for component, end in ((JOINT, "a"), (JOINT, "b"), (ACTUATOR, "joint")):
                if component in node.components and (target := node.components[component].get(end)):
                    attached[component, target].append(node)
        return attached


def _is_hidden_group(node: Node) -> bool:
    return GROUP in node.components and node.components.get(VISIBILITY, {}).get("visible") is False


def _as_root(components: dict[str, Fields], parent: str | None) -> dict[str, Fields]:
    """A copy's root takes the place of its parent, but keeps its own size."""
    transform = components.pop(TRANSFORM, {})
    components[TRANSFORM] = {key: transform[key] for key in ("scale", "shear") if key in transform}
    components[RELATIONSHIP] = {"parent": parent}
    if GROUP in components:
        components.pop(VISIBILITY, None)
    return components


def _renamed(component: str, fields: Fields, names: Mapping[str, str]) -> Fields:
    if component == EXPECT and "checks" in fields:
        return {**fields, "checks": [_with_names(check, _CHECK_TARGETS, names) for check in fields["checks"]]}
    return _with_names(fields, _REFERENCES[component], names) if component in _REFERENCES else fields


def _with_names(fields: Fields, keys: Iterable[str], names: Mapping[str, str]) -> Fields:
    def rename(value: Any) -> Any:
        if isinstance(value, list):
            return [rename(item) for item in value]
        return names.get(value, value) if isinstance(value, str) else value

    return {**fields, **{key: rename(fields[key]) for key in keys if key in fields}}
