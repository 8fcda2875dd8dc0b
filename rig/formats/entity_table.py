"""The entities that a reader makes, with the place in its files of each value."""

from typing import Any, Literal

from rig.document.source import Span
from rig.findings import pointer_to
from rig.model.components import UNREAD


class EntityTable:
    def __init__(self, whole: Span) -> None:
        self.entities: list[dict[str, Any]] = []
        self.spans: dict[str, Span] = {"": whole}  # by pointer
        self._numbers: dict[str, int] = {}

    def components(self, id: str) -> dict[str, Any]:
        components: dict[str, Any] = self.entities[self._numbers[id]]["components"]
        return components

    def put(self, id: str, component: str, fields: dict[str, Any], at: Span, **places: Span) -> None:
        """The first component of an entity makes it. `places` are by field."""
        if id not in self._numbers:
            self._numbers[id] = len(self.entities)
            self.entities.append({"id": id, "components": {}})
            self.spans[pointer_to("entities", self._numbers[id])] = at
        self.components(id)[component] = fields
        pointer = self._pointer(id, component)
        self.spans[pointer] = at
        self.spans.update((f"{pointer}/{field}", span) for field, span in places.items())

    def add_unread(self, id: str, what: str, affects: Literal["body", "world"], hint: str, at: Span) -> None:
        parts = self.components(id).setdefault(UNREAD, {"parts": []})["parts"]
        self.spans[self._pointer(id, UNREAD, "parts", len(parts))] = at
        parts.append({"what": what, "affects": affects, "hint": hint})

    def _pointer(self, id: str, *path: str | int) -> str:
        return pointer_to("entities", self._numbers[id], "components", *path)
