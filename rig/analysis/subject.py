"""A scene as the rules see it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from rig.analysis.prototypes import with_prototypes
from rig.analysis.table import Table
from rig.document.document import Document
from rig.document.entity import AuthoredEntity
from rig.materials.registry import MaterialTable
from rig.model.model import Model
from rig.model.nodes import Node

if TYPE_CHECKING:
    from rig.schema.catalogue import Schemas

Analysis = TypeVar("Analysis")


@dataclass(frozen=True, eq=False)
class Subject:
    """Structure rules read `entities`, which hold the templates too. Physics rules read `model`."""

    document: Document
    entities: Sequence[AuthoredEntity]
    schemas: "Schemas"
    materials: MaterialTable
    model: Model
    _analyses: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)
    _fields: dict[str, set[str]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def by_component(self) -> Mapping[str, list[AuthoredEntity]]:
        index = defaultdict(list)
        for entity in self.entities:
            for component in entity.components:
                index[component].append(entity)
        return dict(index)

    def having(self, component: str) -> list[AuthoredEntity]:
        """The authored entities that carry `component`."""
        return self.by_component.get(component, [])

    def stating(self, component: str, *fields: str) -> list[AuthoredEntity]:
        """Those whose `component` states any of `fields`. Costs nothing where none does."""
        wanted = self.stated_fields(component).intersection(fields)
        entities = self.having(component) if wanted else ()
        return [entity for entity in entities if not wanted.isdisjoint(entity.components[component])]

    def stated_fields(self, component: str) -> set[str]:
        """The fields of `component` that occur anywhere in the scene."""
        if component not in self._fields:
            self._fields[component] = set().union(*[e.components[component] for e in self.having(component)])
        return self._fields[component]

    @cached_property
    def whole(self) -> Model:
        """`model`, followed by one clone of each hidden prototype: all that can take part in a run."""
        return with_prototypes(self.model)

    @cached_property
    def table(self) -> Table:
        """The colliders of `whole`, as arrays."""
        return Table(self.whole, len(self.model.colliders))

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        """Every authored entity, hidden or not, and every copy."""
        authored = self.model.context.hierarchy.nodes
        return authored if self.whole.nodes is authored else {**self.whole.nodes, **authored}

    def find(self, id: str | None) -> AuthoredEntity | None:
        """The entity that `id` names, or the one it names a copy of."""
        if id is None:
            return None
        node = self.model.context.hierarchy.nodes.get(id) or self.model.nodes.get(id)
        return node.entity if node else None

    def shared(self, analysis: Callable[["Subject"], Analysis]) -> Analysis:
        """The result of `analysis`, computed once however many rules ask for it."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        result: Analysis = self._analyses[analysis]
        return result
