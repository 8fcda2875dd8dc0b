"""How entities hang together: as parents and children, through joints, and by naming each other.

Nothing here recurses, and a cycle ends a walk instead of trapping it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from rig.document.values import Tokens
from rig.model.nodes import Node
from rig.schema.catalogue import Schemas

Edge = TypeVar("Edge")
End = TypeVar("End", bound=Hashable)


def _always(_: object) -> bool:
    return True


class EntityTree:
    """Parents and children, in the order in which the entities came."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._parents: dict[str, str | None] = {}
        self._children: dict[str, dict[str, None]] = {}
        self._add(nodes)

    def _add(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self._parents[node.id] = node.parent
            if node.parent is not None:
                self._children.setdefault(node.parent, {})[node.id] = None

    def children(self, id: str) -> Collection[str]:
        return self._children.get(id, {}).keys()

    def subtree(self, root: str) -> list[str]:
        """`root` and all below it, level by level."""
        ids = [root]
        for id in ids:
            ids += [child for child in self.children(id) if child != root]
        return ids

    def depth_first(self, root: str, enters: Callable[[str], bool] = _always) -> Iterator[str]:
        """`root` and all below it, each before its children. A child that fails `enters` is not entered."""
        stack = [root]
        while stack:
            yield (id := stack.pop())
            stack += reversed([child for child in self.children(id) if child != root and enters(child)])

    def ancestors(self, id: str) -> Iterator[str]:
        """The entities above `id`, nearest first."""
        seen = {id}
        above = self._parents.get(id)
        while above is not None and above in self._parents and above not in seen:
            seen.add(above)
            yield above
            above = self._parents[above]

    def with_ancestors(self, ids: Iterable[str], stops: Container[str] = ()) -> set[str]:
        """Those of `ids` that exist, and all above them, up to and including the first of `stops`."""
        found: set[str] = set()
        for start in ids:
            id: str | None = start
            while id is not None and id in self._parents and id not in found:
                found.add(id)
                id = None if id in stops else self._parents[id]
        return found


class LiveTree(EntityTree):
    """The tree of a run, in which entities come and go."""

    def add(self, nodes: Iterable[Node]) -> None:
        self._add(nodes)

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._children.pop(id, None)
            if (parent := self._parents.pop(id)) in self._children:
                del self._children[parent][id]


class Branch(NamedTuple, Generic[Edge, End]):
    """A joint as seen from one of its ends."""

    joint: Edge
    near: End
    far: End


class JointGraph(Generic[Edge, End]):
    """Joints as edges between their ends. Pass only the joints that count, each as (joint, a, b).

    An end may be any key: an id, None for the world, or an engine's own body. Where a method takes
    `through`, it visits only the ends that pass, so that two bodies on one wall need not count as joined.
    """

    def __init__(self, joints: Iterable[tuple[Edge, End, End]]) -> None:
        self._branches: dict[End, list[Branch[Edge, End]]] = defaultdict(list)
        for joint, a, b in joints:
            self._branches[a].append(Branch(joint, a, b))
            self._branches[b].append(Branch(joint, b, a))

    @property
    def ends(self) -> Collection[End]:
        return self._branches.keys()

    def branches(self, end: End) -> Sequence[Branch[Edge, End]]:
        """The joints at `end`, in their order."""
        return self._branches.get(end, ())

    def neighbours(self, end: End) -> list[End]:
        return [branch.far for branch in self.branches(end)]

    def spanning_tree(
        self, starts: Iterable[End], through: Callable[[End], bool] = _always, without: Edge | None = None
    ) -> list[Branch[Edge, End]]:
        """The joint by which each end is first reached from `starts`, breadth first."""
        reached = list(starts)
        seen, tree = set(reached), []
        for end in reached:
            for branch in self.branches(end):
                if branch.far not in seen and branch.joint is not without and through(branch.far):
                    seen.add(branch.far)
                    reached.append(branch.far)
                    tree.append(branch)
        return tree

    def connected(
        self, start: End, through: Callable[[End], bool] = _always, without: Edge | None = None
    ) -> list[End]:
        """`start` and all that joints lead to from it, nearest first."""
        return [start, *(branch.far for branch in self.spanning_tree([start], through, without))]

    def components(self, through: Callable[[End], bool] = _always) -> Iterator[list[End]]:
        """The connected components of the ends that pass."""
        seen: set[End] = set()
        for end in self._branches:
            if end not in seen and through(end):
                yield (component := self.connected(end, through))
                seen.update(component)

    def bridges(self, root: End) -> list[Branch[Edge, End]]:
        """The joints in no closed loop, which are the only way from `root` to their far end. Leaves first."""
        tree = self.spanning_tree([root])
        sizes = dict.fromkeys([root, *(branch.far for branch in tree)], 1)
        for _, near, far in reversed(tree):
            sizes[near] += sizes[far]
        # Ends are numbered so that each subtree is a range. No other joint leaves the range of a bridge.
        numbers, free = {root: 0}, {root: 1}
        for _, near, far in tree:
            numbers[far], free[far] = free[near], free[near] + 1
            free[near] += sizes[far]
        reach = {end: [number] for end, number in numbers.items()}
        bridges = []
        for joint, near, far in reversed(tree):
            reach[far] += [numbers[other.far] for other in self.branches(far) if other.joint is not joint]
            low, high = min(reach[far]), max(reach[far])
            reach[near] += [low, high]
            if numbers[far] <= low and high < numbers[far] + sizes[far]:
                bridges.append(Branch(joint, near, far))
        return bridges


class EntityReference(NamedTuple):
    """An id in a field that its schema gives the type `entity`."""

    component: str
    path: Tokens  # within the component
    target: str


@cache
def built_in_schemas() -> Schemas:
    return Schemas()


def references_in(components: Mapping[str, Any], schemas: Schemas | None = None) -> Iterator[EntityReference]:
    """Every reference of one entity. The components need not be valid."""
    schemas = schemas or built_in_schemas()
    for component, fields in components.items():
        for path, target in schemas.references(component, fields):
            yield EntityReference(component, path, target)


def cycles(following: Mapping[str, str]) -> Iterator[list[str]]:
    """Each loop in a graph where an id leads to at most one other."""
    seen: set[str] = set()
    for start in following:
        path: dict[str, int] = {}
        id = start
        while id in following and id not in seen:
            seen.add(id)
            path[id] = len(path)
            id = following[id]
        if id in path:
            yield list(path)[path[id] :]


class Ancestry:
    """Finds the nearest entity on or above another that passes a test."""

    def __init__(self, nodes: Mapping[str, Node], test: Callable[[Node], bool]) -> None:
        self._nodes = nodes
        self._test = test
        self._known: dict[str, Node | None] = {}

    def nearest(self, start: str) -> Node | None:
        path = []
        id: str | None = start
        while id is not None and id in self._nodes and id not in self._known:
            node = self._nodes[id]
            if self._test(node):
                self._known[id] = node
                break
            self._known[id] = None  # also ends the walk round a cycle
            path.append(id)
            id = node.parent
        found = None if id is None else self._known.get(id)
        self._known.update(dict.fromkeys(path, found))
        return found
