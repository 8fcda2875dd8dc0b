"""Finds the values of one type in a component, without looking at the fields that cannot hold any."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rig.document.values import Tokens
from rig.schema.linking import Library, Schema
from rig.schema.validator import pattern_test

#: The keywords whose schemas describe the value that their own schema does.
SAME_VALUE = ("allOf", "anyOf", "oneOf", "then", "else")


class FieldSearch:
    """The paths from one place in a schema to the parts that `wanted` accepts. Lazy, as schemas recurse."""

    def __init__(self, library: Library, schemas: list[Any], wanted: Callable[[Schema], bool]) -> None:
        self._library, self._wanted = library, wanted
        self._parts = library.parts(schemas, SAME_VALUE)
        self.ends_here = any(map(wanted, self._parts))

    @cached_property
    def leads_anywhere(self) -> bool:
        seen: set[int] = set()
        waiting = list(self._parts)
        while waiting:
            part = waiting.pop()
            if self._wanted(part):
                return True
            if id(part) not in seen:
                seen.add(id(part))
                named = [*part.get("properties", {}).values(), *part.get("patternProperties", {}).values()]
                inner = [named, part.get("additionalProperties"), part.get("items"), part.get("prefixItems")]
                waiting += self._library.parts(inner, SAME_VALUE)
        return False

    @cached_property
    def fields(self) -> dict[str, "FieldSearch"]:
        """The declared fields that lead somewhere."""
        searches = ((name, self._onward(self._schemas_of_field(name))) for name in self._declared)
        return {name: search for name, search in searches if search}

    @cached_property
    def has_open_fields(self) -> bool:
        """Whether fields that are not declared by name lead somewhere."""
        others = [
            [part.get("additionalProperties"), *part.get("patternProperties", {}).values()]
            for part in self._parts
        ]
        return self._onward(others) is not None

    def field(self, name: str) -> "FieldSearch | None":
        if name in self._declared or not self.has_open_fields:
            return self.fields.get(name)
        return self._onward(self._schemas_of_field(name))

    def element(self, index: int) -> "FieldSearch | None":
        return self._elements[min(index, len(self._elements) - 1)]

    def find(self, value: Any, path: Tokens, found: list[tuple[Tokens, str]]) -> None:
        """Adds each string at the end of such a path to `found`."""
        if isinstance(value, str):
            if self.ends_here:
                found.append((path, value))
        elif isinstance(value, dict):
            names = value if self.has_open_fields else self.fields
            for name in names:
                if name in value and (search := self.field(name)):
                    search.find(value[name], (*path, name), found)
        elif isinstance(value, list) and any(self._elements):
            for index, item in enumerate(value):
                if search := self.element(index):
                    search.find(item, (*path, index), found)

    def with_integers(self, value: Any) -> Any:
        """`value` with ints for the whole floats at the end of each path, or itself if it has none."""
        if isinstance(value, float):
            return int(value) if self.ends_here and value.is_integer() else value
        if isinstance(value, dict):
            for name, search in self.fields.items():
                if name in value and (item := search.with_integers(value[name])) is not value[name]:
                    value = {**value, name: item}
        elif isinstance(value, list) and any(self._elements) and not _holds_only_ints(value):
            searches = map(self.element, range(len(value)))
            return [
                search.with_integers(item) if search else item
                for search, item in zip(searches, value, strict=True)
            ]
        return value

    @cached_property
    def _declared(self) -> dict[str, None]:
        return {name: None for part in self._parts for name in part.get("properties", {})}

    @cached_property
    def _elements(self) -> list["FieldSearch | None"]:
        """One for each of `prefixItems`, then one for all later elements."""
        shapes = [(part.get("prefixItems", []), part.get("items")) for part in self._parts]
        return [
            self._onward([first[index] if index < len(first) else rest for first, rest in shapes])
            for index in range(max((len(first) for first, _ in shapes), default=0) + 1)
        ]

    def _schemas_of_field(self, name: str) -> list[Any]:
        schemas = []
        for part in self._parts:
            own = [
                schema
                for pattern, schema in part.get("patternProperties", {}).items()
                if pattern_test(pattern)(name)
            ]
            if name in part.get("properties", {}):
                own.append(part["properties"][name])
            schemas += own or [part.get("additionalProperties")]
        return schemas

    def _onward(self, schemas: list[Any]) -> "FieldSearch | None":
        search = FieldSearch(self._library, schemas, self._wanted)
        return search if search.leads_anywhere else None


def _holds_only_ints(items: list[Any]) -> bool:
    try:
        return isinstance(sum(items), int)
    except (TypeError, OverflowError):
        return False
