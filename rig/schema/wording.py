"""Turns schema violations into findings in plain words."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rig.document.recognition import SCHEMA
from rig.document.values import Tokens, shown
from rig.findings import Finding
from rig.schema.catalogue import Schemas
from rig.schema.hints import stray_key, value_hint
from rig.schema.library import Schema
from rig.schema.scope import NON_POSITIVE_VALUE, Scope
from rig.schema.violations import Violation

_TYPE_NAMES = {
    "array": "an array",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "text",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
_BOUNDS |= {"multipleOf": "a multiple of"}


class Fault(NamedTuple):
    finding: Finding
    paths: tuple[Tokens, ...]  # of what is wrong, missing or meant; an empty one is the whole value


def faults(violations: Iterable[Violation], scope: Scope, schemas: Schemas) -> Iterator[Fault]:
    """At most one fault for each value, beside those about an object's keys."""
    by_path: dict[Tokens, list[Violation]] = {}
    for violation in violations:
        by_path.setdefault(violation.path, []).append(violation)
    for path, here in by_path.items():
        if about_keys := [found for found in here if found.keyword in ("required", "additionalProperties")]:
            yield from _key_faults(about_keys, scope, schemas)
        elif not _is_inside_misshapen(path, by_path):
            first = next((found for found in here if found.keyword == "type"), here[0])
            yield Fault(_value_finding(first, scope, schemas), (path,))


def _is_inside_misshapen(path: Tokens, by_path: dict[Tokens, list[Violation]]) -> bool:
    """An array of the wrong length is rewritten anyway, so its elements add nothing."""
    return bool(path) and any(
        found.keyword in ("minItems", "maxItems") for found in by_path.get(path[:-1], ())
    )


def _key_faults(violations: list[Violation], scope: Scope, schemas: Schemas) -> Iterator[Fault]:
    path, value = violations[0].path, violations[0].value
    declared = {
        name: field for found in violations for name, field in found.schema.get("properties", {}).items()
    }
    required = (name for found in violations for name in found.schema.get("required", ()))
    missing = [name for name in dict.fromkeys(required) if name not in value]
    closed = [found.schema for found in violations if found.keyword == "additionalProperties"]
    for key in (key for key in value if any(not _declares(schema, key) for schema in closed)):
        meant, hint = stray_key(key, violations[0], declared, missing, scope, schemas)
        missing = [name for name in missing if name != meant]
        message = f"{scope.name(path)} has no field {shown(key)}"
        found = scope.finding(SCHEMA, message, hint, (*path, key), at_key=True, variant="unknown")
        yield Fault(found, ((*path, key), (*path, meant or key)))
    for name in missing:
        schema = schemas.resolved(declared.get(name))
        advice = f"add {shown(name)}: {_expected(schema, schemas)}" if schema else None
        message = f"{scope.name(path)} needs the field {shown(name)}"
        found = scope.finding(SCHEMA, message, advice, path, variant="missing")
        yield Fault(found, ((*path, name),))


def _declares(schema: Schema, key: str) -> bool:
    patterns = schema.get("patternProperties", ())
    return key in schema.get("properties", ()) or any(re.search(pattern, key) for pattern in patterns)


def _value_finding(violation: Violation, scope: Scope, schemas: Schemas) -> Finding:
    path, keyword, _, schema, _, repeats = violation
    is_positive = keyword == "exclusiveMinimum" and schema[keyword] == 0
    message = f"{scope.name(path)} {_complaint(violation, schemas)}"
    if repeats > 1:
        message += f" ({repeats:,} elements of the array are wrong)"
    hint = value_hint(violation, scope, schemas)
    return scope.finding(
        NON_POSITIVE_VALUE if is_positive else SCHEMA, message, hint, path, count=repeats, variant=keyword
    )


def _complaint(violation: Violation, schemas: Schemas) -> str:
    _, keyword, value, schema, detail, _ = violation
    if keyword in ("type", "enum", "const"):
        return f"must be {_expected(schema, schemas)}, not {shown(value)}"
    if keyword in _BOUNDS:
        return f"must be {_BOUNDS[keyword]} {schema[keyword]}, not {shown(value)}"
    if keyword in ("minItems", "maxItems"):
        return f"must be {_expected(schema | {'type': 'array'}, schemas)}, but has {len(value):,}"
    if keyword in ("minLength", "minProperties") and schema[keyword] == 1:
        return "must not be empty"
    if keyword == "pattern":
        return f"is not in the right form: {shown(value)}"
    if keyword == "false":
        return "is not allowed here"
    return f"breaks its schema's {keyword}: {detail if len(detail) < 200 else '…' + detail[-200:]}"


def _expected(schema: Schema, schemas: Schemas) -> str:
    """What a schema asks for, as in "an array of 3 numbers"."""
    if "const" in schema:
        return shown(schema["const"])
    if "enum" in schema:
        return _either([shown(choice) for choice in schema["enum"]])
    if "anyOf" in schema and "type" not in schema:
        return _either([_expected(schemas.resolved(choice), schemas) for choice in schema["anyOf"]])
    if schema.get("type") == "array":
        return _expected_array(schema, schemas.resolved(schema.get("items")).get("type"))
    types = schema.get("type", [])
    return (
        _either([_TYPE_NAMES[name] for name in ([types] if isinstance(types, str) else types)]) or "any value"
    )


def _expected_array(schema: Schema, item_type: Any) -> str:
    least, most = schema.get("minItems", 0), schema.get("maxItems")
    noun = "number" if item_type in ("number", "integer") else "element"
    noun += "" if (most or least) == 1 else "s"
    if most is None and not least:
        return "an array of numbers" if noun == "numbers" else "an array"
    size = f"at least {least}" if most is None else str(most) if least == most else f"{least} to {most}"
    return f"an array of {size} {noun}"


def _either(choices: list[str]) -> str:
    choices = list(dict.fromkeys(choices))
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))
