"""`Schemas`: fast tests of values against the loaded schemas, and look-ups of their fields."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from rig.document.entity import Fields
from rig.document.values import Tokens, dig, tokens_of
from rig.schema.drafts import LATEST
from rig.schema.field_search import FieldSearch
from rig.schema.linking import (
    ENTRY_PATH,
    ENVELOPE,
    SCENARIO,
    Library,
    Schema,
    catalogue_ids,
    ref_to,
    subschemas,
)
from rig.schema.validator import compiled

Test = Callable[[Any], bool]

#: Far below the largest 32-bit float, because jsonschema-rs is many times slower with a wider bound.
_HUGE = 10**15
#: Any value without a huge number. NaN and the infinities have no JSON type.
_NO_HUGE_NUMBER = {
    "type": ["number", "string", "array", "object", "boolean", "null"],
    "minimum": -_HUGE,
    "maximum": _HUGE,
    "items": ref_to("ordinary value"),
    "additionalProperties": ref_to("ordinary value"),
}
_NO_HUGE_FIELD = _NO_HUGE_NUMBER | {"type": "object"}


class Schemas:
    """The built-in schemas, with those of `extra_dirs` added or put in their place (the last folder wins).

    Make one and use it for every file: a schema is read and compiled once, when it is first needed.
    """

    def __init__(self, extra_dirs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.__setstate__(Library(extra_dirs))

    def __getstate__(self) -> Library:
        return self.library

    def __setstate__(self, library: Library) -> None:
        self.library = library
        self._tests: dict[str, Test] = {}
        self._fields: dict[str, Mapping[str, Schema]] = {}
        self._reference_searches: dict[str, FieldSearch | None] = {}
        self._integer_searches: dict[str, FieldSearch | None] = {}
        self._entry_test: tuple[frozenset[str], Test] | None = None

    @property
    def components(self) -> frozenset[str]:
        """The component keys that have a schema."""
        return self.library.components

    @property
    def known(self) -> frozenset[str]:
        """The components that have a schema, and those that the public catalogue only names."""
        return self.components | catalogue_ids()

    def fields(self, component: str) -> Mapping[str, Schema] | None:
        """Each field's schema, with its `$ref` and that of its `items` merged in. None without a schema."""
        if component not in self._fields:
            if component not in self.components:
                return None
            stated: dict[str, list[Any]] = {}
            for part in self.library.parts(self.library.linked(component)):
                for name, schema in part.get("properties", {}).items():
                    stated.setdefault(name, []).append(schema)
            self._fields[component] = {
                name: self._with_items(self.resolved(both)) for name, both in stated.items()
            }
        return self._fields[component]

    def resolved(self, schema: Any) -> Schema:
        """The keywords of `schema` over those of what it refers to."""
        parts = reversed(self.library.parts(schema))
        return {keyword: value for part in parts for keyword, value in part.items() if keyword != "$ref"}

    def referring(self, component: str, names: Iterable[str]) -> list[str]:
        """Those of the component's fields `names` that can hold an entity's id."""
        search = self._reference_search(component)
        return [name for name in names if search.field(name)] if search else []

    def references(self, component: str, fields: Fields) -> Sequence[tuple[Tokens, str]]:
        """Each id in a field of type entity, with its path inside the component."""
        found: list[tuple[Tokens, str]] = []
        if search := self._reference_search(component):
            search.find(fields, (), found)
        return found

    def integer_search(self, component: str) -> FieldSearch | None:
        """The search for the component's integers, if it has any."""
        if component not in self._integer_searches:
            self._integer_searches[component] = self._search(
                component, lambda part: part.get("type") == "integer"
            )
        return self._integer_searches[component]

    def bundle(self) -> Schema:
        """One schema for scenes and scenarios that refers to no other file."""
        definitions: Schema = json.loads(
            json.dumps(self.library.definitions([ENVELOPE, SCENARIO, *self.components]))
        )
        keys = sorted(self.components)
        components = dig(definitions[ENVELOPE], (*ENTRY_PATH, "properties", "components"))
        components["properties"] = {key: ref_to(key) for key in keys}
        if changes := dig(definitions[SCENARIO], ("properties", "entities", "additionalProperties")):
            changes["properties"] = {key: self._partial(key) for key in keys}
        return {
            "$schema": LATEST,
            "title": "Rig scene or scenario",
            "type": "object",
            "if": {"required": ["rigsim"]},
            "then": ref_to(SCENARIO),
            "else": ref_to(ENVELOPE),
            "$defs": definitions,
        }

    def test(self, schema: Any) -> Test:
        """A fast test of whether a value fits a linked schema."""
        key = json.dumps(schema)
        if key not in self._tests:
            self._tests[key] = compiled(self.standalone(schema)).is_valid
        return self._tests[key]

    def standalone(self, schema: Any) -> Schema:
        """A linked schema, with all that it refers to."""
        refs = (part["$ref"] for _, part in subschemas(schema) if "$ref" in part)
        names = {tokens_of(unquote(ref))[1] for ref in refs}
        return {"allOf": [schema], "$defs": self.library.definitions(names)}

    @cached_property
    def has_no_huge_number(self) -> Test:
        """A quick way to know that a value holds no number that is non-finite or huge."""
        return _test_with_bounds(_NO_HUGE_NUMBER, {})

    def entry_test(self, keys: Iterable[str]) -> Test:
        """A fast test of an entry whose components are among `keys`. It refuses huge numbers too."""
        wanted = self.components.intersection(keys)
        if self._entry_test is None or not wanted <= self._entry_test[0]:
            wanted |= self._entry_test[0] if self._entry_test else frozenset()
            schema: Schema = json.loads(json.dumps(dig(self.library.linked(ENVELOPE), ENTRY_PATH)))
            if ENVELOPE in self.library.extra_files:
                schema.setdefault("allOf", []).append(self.entry_schema())
            components = schema["properties"]["components"]
            components.pop("propertyNames", None)  # each distinct key is looked at once instead
            components["properties"] = {key: self._without_huge_numbers(key) for key in wanted}
            components["additionalProperties"] = _NO_HUGE_FIELD
            definitions = self.library.definitions([ENVELOPE, *wanted])
            self._entry_test = wanted, _test_with_bounds(schema, _bounded(definitions))
        return self._entry_test[1]

    def entry_schema(self) -> Schema:
        """The schema of an entry of `entities`, apart from what is in its components."""
        names = [name for name in self.library.definitions([ENVELOPE]) if name.endswith(ENVELOPE)]
        return {"allOf": [ref_to(name, *ENTRY_PATH) for name in names]}

    def _without_huge_numbers(self, component: str) -> Schema:
        """Our schemas of the format type every value, so `_bounded` spares them a second pass."""
        is_ours = self.library.extra_files.keys().isdisjoint([component, "_defs"])
        types_every_value = is_ours and component.startswith("rig.")
        return ref_to(component) if types_every_value else {"allOf": [ref_to(component), _NO_HUGE_FIELD]}

    def _reference_search(self, component: str) -> FieldSearch | None:
        if component not in self._reference_searches:
            entity = self.library.target(ref_to("_defs", "$defs", "entity")["$ref"])
            self._reference_searches[component] = self._search(component, lambda part: part is entity)
        return self._reference_searches[component]

    def _search(self, component: str, wanted: Callable[[Schema], bool]) -> FieldSearch | None:
        if component not in self.components:
            return None
        search = FieldSearch(self.library, [self.library.linked(component)], wanted)
        return search if search.leads_anywhere else None

    def _with_items(self, schema: Schema) -> Schema:
        return schema | {"items": self.resolved(schema["items"])} if "items" in schema else schema

    def _partial(self, component: str) -> Schema:
        """A component as a scenario may state it: with any of its fields."""
        schema = self.library.linked(component)
        partial: Schema = {
            keyword: schema[keyword] for keyword in ("description", "type") if keyword in schema
        }
        if schema.get("additionalProperties") is False and "patternProperties" not in schema:
            partial["additionalProperties"] = False
        return partial | {
            "properties": {
                name: ref_to(component, "properties", name) for name in schema.get("properties", {})
            }
        }


def _bounded(definitions: dict[str, Schema]) -> dict[str, Schema]:
    """A copy in which no number may be huge."""
    copy: dict[str, Schema] = json.loads(json.dumps(definitions))
    for _, part in subschemas(list(copy.values())):
        if part.get("type") in ("number", "integer"):
            part.setdefault("minimum", -_HUGE)
            part.setdefault("maximum", _HUGE)
    return copy


def _test_with_bounds(schema: Schema, definitions: dict[str, Schema]) -> Test:
    return compiled(schema | {"$defs": definitions | {"ordinary value": _NO_HUGE_NUMBER}}).is_valid
