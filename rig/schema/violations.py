"""Lists the ways in which a value breaks a schema. Only a scene with such a value loads this module."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from jsonschema_rs import ValidationError, Validator

from rig.document.values import Tokens
from rig.schema.catalogue import Schemas, Test
from rig.schema.field_search import SAME_VALUE
from rig.schema.linking import Schema
from rig.schema.validator import compiled, pattern_test

_BATCH = 4096


class Violation(NamedTuple):
    path: Tokens
    keyword: str  # "false" where the schema allows nothing
    value: Any
    schema: Schema  # the one that holds the keyword
    detail: str  # the validator's own words
    repeats: int = 1  # how many elements of its array are wrong
    keys: Sequence[str] = ()  # those that "required" misses, or that "additionalProperties" refuses


class ViolationFinder:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._validators: dict[str, tuple[Schema, Validator]] = {}
        self._keywords = {"items": _items_keyword(schemas)}

    def violations(self, schema: Any, value: Any, path: Tokens = ()) -> list[Violation]:
        """`path` is where `value` stands."""
        key = json.dumps(schema)
        if key not in self._validators:
            whole = self._schemas.standalone(schema)
            self._validators[key] = whole, compiled(whole, self._keywords)
        whole, validator = self._validators[key]
        found = self._from_errors(list(validator.iter_errors(self._abridged(schema, value))), whole, value)
        return [each._replace(path=(*path, *each.path)) for each in found]

    def _abridged(self, schema: Any, value: Any) -> Any:
        """An object that has the same errors, and no long arrays: each error copies the value it is about."""
        if not isinstance(value, dict):
            return value
        long = {key: field for key, field in value.items() if isinstance(field, list) and len(field) > _BATCH}
        parts = self._schemas.library.parts(schema) if long else []
        if not all(_says_only(part, "properties", "required", "additionalProperties") for part in parts):
            return value
        short = {}
        for key, array in long.items():
            stated = [part.get("properties", {}).get(key, part.get("additionalProperties")) for part in parts]
            own = self._schemas.library.parts(stated)
            if all(_says_only(part, "items") for part in own):
                firsts = (islice(self._wrong_indices(part, array), 1) for part in own if "items" in part)
                short[key] = [array[index] for index in chain(*firsts)]
        return value | short

    def _wrong_indices(self, schema: Schema, array: list[Any]) -> Iterator[int]:
        """Those of the elements that break the schema's `items`."""
        items = schema["items"]
        is_valid, all_valid = self._schemas.test(items), self._schemas.test({"items": items})
        for start in range(len(schema.get("prefixItems", ())), len(array), _BATCH):
            if not all_valid(batch := array[start : start + _BATCH]):
                yield from (index for index, item in enumerate(batch, start) if not is_valid(item))

    def _from_errors(self, errors: Sequence[ValidationError], whole: Schema, top: Any) -> list[Violation]:
        found: list[Violation] = []
        unevaluated = []
        for error in errors:
            violation = _violation(error, whole, top)
            kind: Any = error.kind
            if violation.keyword == "items":
                found += self._of_elements(violation)
            elif violation.keyword == "unevaluatedProperties":
                unevaluated.append(violation._replace(keys=kind.unexpected))
            elif violation.keyword in ("anyOf", "oneOf") and all(branches := kind.context):
                found += _likeliest(violation, [self._from_errors(each, whole, top) for each in branches])
            elif violation.keyword == "required":
                found.append(violation._replace(keys=[kind.property]))
            elif violation.keyword == "additionalProperties":
                found.append(violation._replace(keys=kind.unexpected))
            else:
                found.append(violation)
        faulty = {each.path[:depth] for each in found for depth in range(len(each.path) + 1)}
        for violation in unevaluated:
            found += self._of_unevaluated(violation, violation.path in faulty)
        return found

    def _of_elements(self, array: Violation) -> Iterator[Violation]:
        """Objects are explained one by one; of other values, the first."""
        schema = array.schema["items"]
        plain = []
        for index in self._wrong_indices(array.schema, array.value):
            if isinstance(item := array.value[index], dict):
                yield from self.violations(schema, item, (*array.path, index))
            else:
                plain.append(index)
        if plain:
            first = self.violations(schema, array.value[plain[0]], (*array.path, plain[0]))
            yield from (found._replace(repeats=len(plain)) for found in first)

    def _of_unevaluated(self, owner: Violation, has_other_faults: bool) -> Iterator[Violation]:
        """A part that fails leaves all its fields unevaluated, which is no fault of theirs."""
        parts = self._schemas.library.parts(owner.schema, SAME_VALUE) if has_other_faults else []
        keys = [key for key in owner.keys if not any(_declares(part, key) for part in parts)]
        schema = owner.schema["unevaluatedProperties"]
        if schema is not False:
            for key in keys:
                yield from self.violations(schema, owner.value[key], (*owner.path, key))
        elif keys:
            yield owner._replace(keyword="additionalProperties", keys=keys)


def _says_only(schema: Schema, *keywords: str) -> bool:
    """Whether it asks nothing else of a value, apart from its type and what its parts ask."""
    plain = {*keywords, "type", "$ref", "allOf", "$defs", "title", "description", "default"}
    return all(keyword in plain or keyword.startswith("x-") for keyword in schema)


def _items_keyword(schemas: Schemas) -> type:
    class Items:
        """Gives one error for an array. The validator's own gives one for each of a million elements."""

        def __init__(self, parent: Schema, schema: Any, path: Any) -> None:
            self._schema = {"prefixItems": [True] * len(parent.get("prefixItems", ())), "items": schema}

        @cached_property
        def _is_valid(self) -> Test:
            return schemas.test({keyword: value for keyword, value in self._schema.items() if value != []})

        def validate(self, value: Any) -> None:
            if not self._is_valid(value):
                raise ValueError("an element is wrong")

    return Items


def _violation(error: ValidationError, whole: Schema, top: Any) -> Violation:
    places = list(_places(top, error.instance_path))
    if len(places) > 1:
        places.sort(key=lambda place: place[1] != error.instance)
    path, value = places[0]
    if error.kind.name == "falseSchema":
        return Violation(path, "false", value, {}, error.message)
    *inside, keyword = error.schema_path
    holders = (part for _, part in _places(whole, inside) if isinstance(part, dict) and keyword in part)
    return Violation(path, error.kind.name, value, next(holders, {}), error.message)


def _places(value: Any, tokens: Sequence[str | int], path: Tokens = ()) -> Iterator[tuple[Tokens, Any]]:
    """What a path of the validator can mean. It turns keys such as "01" into numbers, and leaves out ""."""
    if not tokens:
        yield path, value
    elif isinstance(value, list) and isinstance(tokens[0], int) and tokens[0] < len(value):
        yield from _places(value[tokens[0]], tokens[1:], (*path, tokens[0]))
    elif isinstance(value, dict):
        for key in _keys_for(tokens[0], value):
            yield from _places(value[key], tokens[1:], (*path, key))
    if isinstance(value, dict) and "" in value:
        yield from _places(value[""], tokens, (*path, ""))


def _keys_for(token: str | int, value: dict[str, Any]) -> list[str]:
    if str(token) in value:
        return [str(token)]
    return [key for key in value if isinstance(token, int) and re.fullmatch(rf"\+?0*{token}", key)]


def _likeliest(union: Violation, branches: list[list[Violation]]) -> list[Violation]:
    """The violations of the branch that was most likely meant."""
    mismatches = [
        next((found for found in branch if (found.path, found.keyword) == (union.path, "type")), None)
        for branch in branches
    ]
    if fitting := [branch for branch, mismatch in zip(branches, mismatches, strict=True) if not mismatch]:
        return min(fitting, key=len)
    choices = {"anyOf": [mismatch.schema for mismatch in mismatches if mismatch]}
    return [union._replace(keyword="type", schema=choices)]


def _declares(schema: Schema, key: str) -> bool:
    patterns = schema.get("patternProperties", ())
    return key in schema.get("properties", ()) or any(pattern_test(pattern)(key) for pattern in patterns)
