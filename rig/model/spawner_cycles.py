"""Prototypes whose clones make more clones of themselves."""

from graphlib import CycleError, TopologicalSorter

from rig.model.components import SPAWNER
from rig.model.hierarchy import Hierarchy, read_spawner


def spawner_cycles(hierarchy: Hierarchy, spawners: list[str]) -> list[list[str]]:
    """Loops of `spawners` and instances in which each one's copy holds the next. Each starts at a spawner."""
    sources = dict(hierarchy.sources)
    sources |= {id: read_spawner(hierarchy.nodes[id]).prototype or "" for id in spawners}
    # A maker leads to what it copies, and that to the makers inside it.
    graph: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for maker, source in sources.items():
        if hierarchy.can_copy(source):
            graph["maker", maker] = [("source", source)]
            if ("source", source) not in graph:
                members = hierarchy.members(source)
                graph["source", source] = [("maker", node.id) for node in members if node.id in sources]
    found = []
    while loop := _cycle_in(graph):
        makers = [id for kind, id in loop if kind == "maker"]
        first = min(makers, key=lambda id: (SPAWNER not in hierarchy.nodes[id].components, id))
        at = makers.index(first)
        found.append(makers[at:] + makers[:at])
        del graph["maker", first]
    return found


def _cycle_in(graph: dict[tuple[str, str], list[tuple[str, str]]]) -> list[tuple[str, str]]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1][:0:-1])
    return []
