"""Says in plain words what is wrong with a value that breaks its schema, and what to do about it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rig.document.recognition import SCHEMA
from rig.document.values import Tokens, is_number, shown
from rig.findings import Finding
from rig.schema.catalogue import Schemas
from rig.schema.linking import Schema
from rig.schema.scope import NON_POSITIVE_VALUE, Scope
from rig.schema.violations import Violation
from rig.text import listed, nearest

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


class SchemaFault(NamedTuple):
    finding: Finding
    paths: tuple[Tokens, ...]  # of what is wrong, missing or meant; an empty one is the whole value


def faults(violations: Iterable[Violation], scope: Scope, schemas: Schemas) -> Iterator[SchemaFault]:
    """At most one fault for each value, beside those about an object's keys."""
    by_path: dict[Tokens, list[Violation]] = {}
    for violation in violations:
        by_path.setdefault(violation.path, []).append(violation)
    for path, here in by_path.items():
        if about_keys := [found for found in here if found.keys]:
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
    needs = {name: found for found in violations if found.keyword == "required" for name in found.keys}
    missing = list(needs)
    unknown = {key for found in violations if found.keyword == "additionalProperties" for key in found.keys}
    parts = schemas.library.parts([found.schema for found in violations])
    fields = (field for part in parts for field in part.get("properties", {}).items())
    declared = {name: schema for name, schema in fields if name not in unknown}
    for key in (key for key in value if key in unknown):
        meant, hint = _unknown_key(key, violations[0], declared, missing, scope, schemas)
        missing = [name for name in missing if name != meant]
        message = f"{scope.name(path)} has no field {shown(key)}"
        found = scope.finding(SCHEMA, message, hint, (*path, key), at_key=True, variant="unknown")
        yield SchemaFault(found, ((*path, key), (*path, meant or key)))
    for name in missing:
        schema = schemas.resolved(declared.get(name))
        advice = f"add {shown(name)}: {_expected(schema, schemas)}" if schema else None
        message = f"{scope.name(path)} needs the field {shown(name)}{_reason_for(name, needs[name])}"
        found = scope.finding(SCHEMA, message, advice, path, variant="missing")
        yield SchemaFault(found, ((*path, name),))


def _reason_for(missing: str, violation: Violation) -> str:
    """Names the field that asks for the missing one, if it is not always needed."""
    schema = violation.schema
    for name, needed in (schema.get("dependencies", {}) | schema.get("dependentRequired", {})).items():
        if name in violation.value and isinstance(needed, list) and missing in needed:
            return f", because it has {shown(name)}"
    return ""


def _value_finding(violation: Violation, scope: Scope, schemas: Schemas) -> Finding:
    path, keyword, value, schema, _, repeats, _ = violation
    is_positive = keyword == "exclusiveMinimum" and schema[keyword] == 0
    message = f"{scope.name(path)} {_complaint(violation, schemas)}"
    if repeats > 1:
        message += f" ({repeats:,} elements of the array are wrong)"
    hint = _value_hint(violation, scope, schemas)
    rule = NON_POSITIVE_VALUE if is_positive else SCHEMA
    found_type = "number" if is_number(value) else type(value).__name__
    return scope.finding(rule, message, hint, path, count=repeats, variant=f"{keyword} {found_type}")


def _complaint(violation: Violation, schemas: Schemas) -> str:
    _, keyword, value, schema, detail, *_ = violation
    if keyword == "false" or schema.get("enum") == []:
        return "is not allowed here"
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
    if keyword == "oneOf":
        return "fits more than one of its schema's choices, and must fit exactly one"
    detail = detail if len(detail) < 200 else "…" + detail[-200:]
    if keyword == "propertyNames":
        return f"has a key that is not allowed: {detail}"
    return f"breaks its schema's {keyword}: {detail}"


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
