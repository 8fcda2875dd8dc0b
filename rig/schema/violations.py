"""Asks `jsonschema` what is wrong with a value that the quick test rejected."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from rig.document.values import Tokens
from rig.errors import RigError
from rig.schema.catalogue import Schemas, Test
from rig.schema.library import Schema

_STRETCH = 4096


class Violation(NamedTuple):
    path: Tokens
    keyword: str  # "false" where the schema allows nothing
    value: Any
    schema: Schema  # the one that holds the keyword
    detail: str  # jsonschema's own words
    repeats: int = 1  # how many elements of its array are wrong


class Explainer:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._tests: dict[int, tuple[Any, Test, Test]] = {}  # holds the schema, so its id stays its own
        self._validator = validators.extend(Draft202012Validator, {"$ref": self._ref, "items": self._items})  # type: ignore[no-untyped-call]

    def violations(self, schema: Schema, value: Any) -> list[Violation]:
        try:
            errors = self._validator(schema, registry=Registry()).iter_errors(value)
            return [violation for error in errors for violation in _narrowed(error)]
        except RecursionError as error:
            raise RigError("a schema from --schemas refers to itself without end") from error
        except re.error as error:
            raise RigError(f"a schema from --schemas has a pattern that cannot be used: {error}") from error

    def _tests_of(self, schema: Any) -> tuple[Test, Test]:
        """The quick tests of one value, and of an array of such values."""
        if id(schema) not in self._tests:
            self._tests[id(schema)] = (
                schema,
                self._schemas.test(schema),
                self._schemas.test({"items": schema}),
            )
        return self._tests[id(schema)][1:]

    def _ref(self, validator: Any, ref: str, value: Any, _: Schema) -> Iterator[ValidationError]:
        target = self._schemas.library.target(ref)
        if not self._tests_of(target)[0](value):
            yield from validator.descend(value, target)

    def _items(self, validator: Any, schema: Any, value: Any, parent: Schema) -> Iterator[ValidationError]:
        """Looks only at failing elements. Objects are explained one by one; of other values, the first."""
        if not isinstance(value, list):
            return
        is_valid, all_valid = self._tests_of(schema)
        plain = []
        for start in range(len(parent.get("prefixItems", ())), len(value), _STRETCH):
            if all_valid(stretch := value[start : start + _STRETCH]):
                continue
            for index, item in enumerate(stretch, start):
                if is_valid(item):
                    continue
                if isinstance(item, dict):
                    yield from validator.descend(item, schema, path=index)
                else:
                    plain.append(index)
        for error in validator.descend(value[plain[0]], schema, path=plain[0]) if plain else ():
            error.repeats = len(plain)
            yield error


def _narrowed(error: ValidationError) -> Iterator[Violation]:
    """For a union, the errors of the branch that was most likely meant."""
    path = tuple(error.absolute_path)
    schema = error.schema if isinstance(error.schema, dict) else {}
    repeats = getattr(error, "repeats", 1)
    if not error.context:
        yield Violation(path, str(error.validator or "false"), error.instance, schema, error.message, repeats)
        return
    branches: dict[Any, list[Violation]] = {}
    for inner in error.context:
        branch = inner.relative_schema_path[0] if inner.relative_schema_path else None
        branches.setdefault(branch, []).extend(_narrowed(inner))
    mismatches = [
        next((found for found in reversed(branch) if found.path == path and found.keyword == "type"), None)
        for branch in branches.values()
    ]
    if fitting := [
        branch for branch, mismatch in zip(branches.values(), mismatches, strict=True) if not mismatch
    ]:
        yield from (found._replace(repeats=max(repeats, found.repeats)) for found in min(fitting, key=len))
    else:
        choices = {"anyOf": [mismatch.schema for mismatch in mismatches if mismatch]}
        yield Violation(path, "type", error.instance, choices, error.message, repeats)
