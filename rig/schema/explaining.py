"""Says in plain words what is wrong with a value that the quick test rejected, and what to do about it.

It asks `jsonschema`, which is slow to import, so only a scene with such a value loads this module.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from rig.document.recognition import SCHEMA
from rig.document.values import Tokens, is_number, shown
from rig.errors import RigError
from rig.findings import Finding
from rig.schema.catalogue import Schemas, Test
from rig.schema.linking import Schema
from rig.schema.scope import NON_POSITIVE_VALUE, Scope
from rig.text import listed, nearest

_BATCH = 4096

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
    "multipleOf": "a multiple of",
}

_TRANSFORM, _BODY, _COLLIDER = "rig.spatial.transform", "rig.sim.rigidbody", "rig.sim.collider"
#: Where a field that is out of place most often belongs.
_USUAL_HOMES = (_TRANSFORM, "rig.spatial.relationship", _BODY, _COLLIDER)
#: Other engines' words for a field, in lower case and without underscores. Some mean a little else.
_FOREIGN_NAMES = {
    _TRANSFORM: {"translation": "position", "location": "position", "quaternion": "rotation"},
    _BODY: {"linearvelocity": "velocity", "ccd": "continuous", "bullet": "continuous", "type": "bodyType"},
    _COLLIDER: {
        **dict.fromkeys(("istrigger", "trigger"), "sensor"),
        **dict.fromkeys(("bounciness", "bounce", "elasticity"), "restitution"),
        **dict.fromkeys(("center", "centre"), "offset"),
    },
}
_FOREIGN_FIELDS = {
    (_BODY, "iskinematic"): 'write "bodyType": "kinematic", or leave it out for a dynamic body',
    (_BODY, "usegravity"): 'for no gravity, write "gravityScale": 0',
    (_BODY, "lineardamping"): 'use "drag", the fraction of velocity lost in one second',
    (_BODY, "angulardamping"): 'use "angularDrag", the fraction of spin lost in one second',
    (_COLLIDER, "size"): 'a box takes "halfExtents", each half of a side\'s length',
    (_COLLIDER, "material"): 'add the component "x.rigsim.material": {"id": "manifold:wood"}',
}
#: By component, field and the keyword that refuses the value.
_REMEDIES = {
    (_TRANSFORM, "rotation", "minItems"): (
        "it is a quaternion, not three angles: 90° about Y is [0, 0.7071, 0, 0.7071]"
    ),
    (_BODY, "mass", "exclusiveMinimum"): (
        'give a mass in kg; for a body that never moves, remove it and write "bodyType": "static"'
    ),
    (_COLLIDER, "kind", "enum"): (
        'for any other shape use "mesh", with a rig.geometry.mesh or a rig.cad.cylinder'
    ),
    (_COLLIDER, "mask", "minimum"): "for every layer, leave mask out or write 4294967295",
}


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
        for start in range(len(parent.get("prefixItems", ())), len(value), _BATCH):
            if all_valid(batch := value[start : start + _BATCH]):
                continue
            for index, item in enumerate(batch, start):
                if is_valid(item):
                    continue
                if isinstance(item, dict):
                    yield from validator.descend(item, schema, path=index)
                else:
                    plain.append(index)
        if not plain:
            return
        for error in validator.descend(value[plain[0]], schema, path=plain[0]):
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


class SchemaFault(NamedTuple):
    finding: Finding
    paths: tuple[Tokens, ...]  # of what is wrong, missing or meant; an empty one is the whole value


def faults(violations: Iterable[Violation], scope: Scope, schemas: Schemas) -> Iterator[SchemaFault]:
    """At most one fault for each value, beside those about an object's keys."""
    by_path: dict[Tokens, list[Violation]] = {}
    for violation in violations:
        by_path.setdefault(violation.path, []).append(violation)
    for path, here in by_path.items():
        if about_keys := [found for found in here if found.keyword in ("required", "additionalProperties")]:
            yield from _key_faults(about_keys, scope, schemas)
        elif not _is_in_array_of_wrong_length(path, by_path):
            first = next((found for found in here if found.keyword == "type"), here[0])
            yield SchemaFault(_value_finding(first, scope, schemas), (path,))


def _is_in_array_of_wrong_length(path: Tokens, by_path: dict[Tokens, list[Violation]]) -> bool:
    """An array of the wrong length is rewritten anyway, so its elements add nothing."""
    return bool(path) and any(
        found.keyword in ("minItems", "maxItems") for found in by_path.get(path[:-1], ())
    )


def _key_faults(violations: list[Violation], scope: Scope, schemas: Schemas) -> Iterator[SchemaFault]:
    path, value = violations[0].path, violations[0].value
    declared = {
        name: field for found in violations for name, field in found.schema.get("properties", {}).items()
    }
    required = (name for found in violations for name in found.schema.get("required", ()))
    missing = [name for name in dict.fromkeys(required) if name not in value]
    closed = [found.schema for found in violations if found.keyword == "additionalProperties"]
    for key in (key for key in value if any(not _declares(schema, key) for schema in closed)):
        meant, hint = _unknown_key(key, violations[0], declared, missing, scope, schemas)
        missing = [name for name in missing if name != meant]
        message = f"{scope.name(path)} has no field {shown(key)}"
        found = scope.finding(SCHEMA, message, hint, (*path, key), at_key=True, variant="unknown")
        yield SchemaFault(found, ((*path, key), (*path, meant or key)))
    for name in missing:
        schema = schemas.resolved(declared.get(name))
        advice = f"add {shown(name)}: {_expected(schema, schemas)}" if schema else None
        message = f"{scope.name(path)} needs the field {shown(name)}"
        found = scope.finding(SCHEMA, message, advice, path, variant="missing")
        yield SchemaFault(found, ((*path, name),))


def _declares(schema: Schema, key: str) -> bool:
    patterns = schema.get("patternProperties", ())
    return key in schema.get("properties", ()) or any(re.search(pattern, key) for pattern in patterns)


def _value_finding(violation: Violation, scope: Scope, schemas: Schemas) -> Finding:
    path, keyword, value, schema, _, repeats = violation
    is_positive = keyword == "exclusiveMinimum" and schema[keyword] == 0
    message = f"{scope.name(path)} {_complaint(violation, schemas)}"
    if repeats > 1:
        message += f" ({repeats:,} elements of the array are wrong)"
    hint = _value_hint(violation, scope, schemas)
    rule = NON_POSITIVE_VALUE if is_positive else SCHEMA
    found_type = "number" if is_number(value) else type(value).__name__
    return scope.finding(rule, message, hint, path, count=repeats, variant=f"{keyword} {found_type}")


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


def _unknown_key(
    key: str, owner: Violation, declared: Schema, missing: list[str], scope: Scope, schemas: Schemas
) -> tuple[str | None, str]:
    """The field that `key` was meant to be, if that is plain, and the hint."""
    component, plain = "" if owner.path else scope.component or "", key.casefold().replace("_", "")
    if hint := _FOREIGN_FIELDS.get((component, plain)) or _misplaced(key, component, schemas):
        return None, hint
    unused = tuple(name for name in declared if name not in owner.value)
    meant = _FOREIGN_NAMES.get(component, {}).get(plain)
    meant = meant if meant in unused else _closest(key, unused)
    meant = meant or next((name for name in missing if _in_enum(declared.get(name), owner.value[key])), None)
    if meant:
        return meant, f'did you mean "{meant}"?'
    others = f"the fields are {', '.join(declared)}" if declared else "there are no fields"
    return None, f"remove it; {others}"


def _misplaced(key: str, component: str, schemas: Schemas) -> str | None:
    if key == "$schema":
        return "the format has no such key: tie the schema to the file in the editor's settings instead"
    if key in schemas.components:
        return 'it is a component: put it directly inside the entity\'s "components"'
    homes = (home for home in _USUAL_HOMES if component and key in (schemas.fields(home) or ()))
    return next((f'"{key}" is a field of {home}: move it there' for home in homes), None)


def _in_enum(schema: Any, value: Any) -> bool:
    """Whether the value gives away the field, as "sphere" does in {"type": "sphere"}."""
    return isinstance(schema, dict) and isinstance(value, str) and value in schema.get("enum", ())


@lru_cache(maxsize=1024)
def _closest(word: str, choices: tuple[str, ...]) -> str | None:
    if match := nearest(word, choices):
        return match[0]
    longer = [choice for choice in choices if len(word) > 2 and word.casefold() in choice.casefold()]
    return longer[0] if len(longer) == 1 else None


def _value_hint(violation: Violation, scope: Scope, schemas: Schemas) -> str | None:
    path, keyword, value, schema, *_ = violation
    field = str(path[0]) if len(path) == 1 else ""
    return (
        _respelling(keyword, value, schema)
        or _REMEDIES.get((scope.component or "", field, keyword))
        or _description(violation, (schemas.fields(scope.component or "") or {}).get(field, schema))
    )


def _respelling(keyword: str, value: Any, schema: Schema) -> str | None:
    if "enum" in schema and isinstance(value, str):
        meant = _closest(value, tuple(choice for choice in schema["enum"] if isinstance(choice, str)))
        return f'did you mean "{meant}"?' if meant else None
    if keyword == "const" and value is False:
        return "to turn it off, remove it"
    if keyword != "type":
        return None
    wanted = schema.get("type")
    if isinstance(value, str) and wanted in ("number", "integer") and re.fullmatch(r"-?\d+(\.\d+)?", value):
        return "write it without quotes"
    if wanted == "boolean" and value in ("true", "false"):
        return "write it without quotes"
    if wanted == "array" and isinstance(value, dict) and value and value.keys() <= set("xyzw"):
        numbers = [value[axis] for axis in sorted(value, key="xyzw".index)]
        return f"write {shown(numbers)}" if all(map(is_number, numbers)) else None
    return None


def _description(violation: Violation, field: Schema) -> str:
    """What the field is for, which is the best guide to a right value."""
    if purpose := field.get("description", "").partition(". ")[0].rstrip("."):
        return f"the schema says: {purpose}"
    if violation.keyword == "pattern":
        return f"it must match {violation.schema['pattern']}"
    return "correct it; `rig schema` prints what is allowed"


def _either(choices: list[str]) -> str:
    return listed(dict.fromkeys(choices), "or")
