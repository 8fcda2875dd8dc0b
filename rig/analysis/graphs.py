"""Walks along one reference for each entity, such as its parent, without recursion."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rig.model.nodes import Node

_LONGEST_SHOWN = 6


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


def cycle_text(ids: Sequence[str]) -> str:
    names = [f'"{id}"' for id in ids[:_LONGEST_SHOWN]]
    if len(ids) > _LONGEST_SHOWN:
        names.append(f"{len(ids) - _LONGEST_SHOWN:,} more")
    return " -> ".join([*names, names[0]])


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
