"""What to do about a key or a value that a schema refuses."""

import re
from functools import lru_cache
from typing import Any

from rig.document.values import is_number, shown
from rig.schema.catalogue import Schemas
from rig.schema.library import Schema
from rig.schema.scope import Scope
from rig.schema.violations import Violation
from rig.text import nearest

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
    (_BODY, "lineardamping"): 'use "drag", the share of velocity lost in one second',
    (_BODY, "angulardamping"): 'use "angularDrag", the share of spin lost in one second',
    (_COLLIDER, "size"): 'a box takes "halfExtents", each half of a side\'s length',
    (_COLLIDER, "material"): 'add the component "x.rigsim.material": {"id": "manifold:wood"}',
}
#: By component, field and the keyword that refuses the value.
_REMEDIES = {
    (
        _TRANSFORM,
        "rotation",
        "minItems",
    ): "it is a quaternion, not three angles: 90° about Y is [0, 0.7071, 0, 0.7071]",
    (
        _BODY,
        "mass",
        "exclusiveMinimum",
    ): 'give a mass in kg; for a body that never moves, remove it and write "bodyType": "static"',
    (
        _COLLIDER,
        "kind",
        "enum",
    ): 'for any other shape use "mesh", with a rig.geometry.mesh or a rig.cad.cylinder',
    (_COLLIDER, "mask", "minimum"): "for every layer, leave mask out or write 4294967295",
}


def stray_key(
    key: str, owner: Violation, declared: Schema, missing: list[str], scope: Scope, schemas: Schemas
) -> tuple[str | None, str]:
    """The field that `key` was meant to be, if that is plain, and the hint."""
    component, plain = "" if owner.path else scope.component or "", key.casefold().replace("_", "")
    if hint := _FOREIGN_FIELDS.get((component, plain)) or _misplaced(key, component, schemas):
        return None, hint
    unused = tuple(name for name in declared if name not in owner.value)
    meant = _FOREIGN_NAMES.get(component, {}).get(plain)
    meant = meant if meant in unused else _closest(key, unused)
    meant = meant or next((name for name in missing if _lists(declared.get(name), owner.value[key])), None)
    if meant:
        return meant, f'did you mean "{meant}"?'
    return (
        None,
        f"remove it; the fields are {', '.join(declared)}" if declared else "remove it; there are no fields",
    )


def _misplaced(key: str, component: str, schemas: Schemas) -> str | None:
    if key == "$schema":
        return "the format has no such key: tie the schema to the file in the editor's settings instead"
    if key in schemas.components:
        return 'it is a component: put it directly inside the entity\'s "components"'
    homes = (home for home in _USUAL_HOMES if component and key in (schemas.fields(home) or ()))
    return next((f'"{key}" is a field of {home}: move it there' for home in homes), None)


def _lists(schema: Any, value: Any) -> bool:
    """Whether the value gives away the field, as "sphere" does in {"type": "sphere"}."""
    return isinstance(schema, dict) and isinstance(value, str) and value in schema.get("enum", ())


@lru_cache(maxsize=1024)
def _closest(word: str, choices: tuple[str, ...]) -> str | None:
    if match := nearest(word, choices):
        return match[0]
    longer = [choice for choice in choices if len(word) > 2 and word.casefold() in choice.casefold()]
    return longer[0] if len(longer) == 1 else None


def value_hint(violation: Violation, scope: Scope, schemas: Schemas) -> str | None:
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
