"""An entity as the layers after the schema check see it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rig.findings import pointer_to

#: The fields of one component, as parsed. Shared with the document, so never changed in place.
Fields = Mapping[str, Any]


class AuthoredEntity(NamedTuple):
    """One entry of `entities`, with only the values that passed their schema.

    `damaged` names, for each component with a fault that is already reported, the fields at fault:
    invalid (and so left out of `components`), required but missing, or misspelt (by the suggested
    name). A component that is wrong as a whole is present and empty, and so is a faulty object in a list
    of objects that has sound ones too. Later checks keep quiet about these.
    """

    id: str
    number: int  # its place in `entities`
    components: Mapping[str, Fields]
    damaged: Mapping[str, frozenset[str]] | None = None

    def pointer(self, *tokens: str | int) -> str:
        """The JSON Pointer of this entity, or of a component and a path within it."""
        return f"/entities/{self.number}" + (pointer_to("components", *tokens) if tokens else "")

    def is_damaged(self, component: str, field: str | None = None) -> bool:
        """Whether a fault is already reported in `component`, or in that one field of it."""
        if self.damaged is None or component not in self.damaged:
            return False
        return field is None or field in self.damaged[component]
