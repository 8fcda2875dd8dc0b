"""An entity at its place in the resolved scene."""

from collections.abc import Mapping
from typing import NamedTuple

from rig.document.entity import AuthoredEntity, Fields


class Node(NamedTuple):
    """An authored entity, or one copy of it made by an instance or a spawner.

    A copy has an id of its own, and its `components` refer to its fellow copies. Their values are
    still in the scene's units. `entity` is where it was written, and so where findings point.
    """

    id: str
    entity: AuthoredEntity
    parent: str | None
    components: Mapping[str, Fields]

    @property
    def is_copy(self) -> bool:
        return self.id != self.entity.id

    def pointer(self, *tokens: str | int) -> str:
        return self.entity.pointer(*tokens)

    def field_pointer(self, component: str, field: str) -> str:
        """Points at `field` if it is stated, else at the component that leaves it out."""
        stated = field in self.entity.components.get(component, ())
        return self.entity.pointer(component, field) if stated else self.entity.pointer(component)

    def is_damaged(self, *components: str) -> bool:
        damaged = self.entity.damaged
        return damaged is not None and any(component in damaged for component in components)
