"""Reports what is wrong with one part of a scene, and keeps the rest of it."""

import math
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rig.document.entity import AuthoredEntity, Fields
from rig.document.parsing import NON_FINITE_NUMBER
from rig.document.recognition import SCHEMA
from rig.document.values import Tokens, numbers_beyond, shown
from rig.findings import Finding
from rig.schema.catalogue import Schemas, Test
from rig.schema.library import ENVELOPE, Schema, is_simulated, ref_to
from rig.schema.scope import Scope

if TYPE_CHECKING:
    from rig.schema.violations import Explainer

FLOAT32_MAX = 3.4028235e38

_DOUBLE_MAX = sys.float_info.max


class Salvager:
    """Collects `findings`. NaN and infinities are left out in silence, because reading has reported them."""

    def __init__(self, schemas: Schemas) -> None:
        self.findings: list[Finding] = []
        self._schemas = schemas
        self._entry_schema = schemas.entry_schema()
        self._tests: dict[str, Test] = {}

    def header(self, scene: dict[str, Any]) -> Fields:
        """Checks the top level, and gives the sound fields of `document`."""
        top = scene | {"entities": []} if isinstance(scene.get("entities"), list) else scene
        wrong = self._check(top, ENVELOPE, Scope())
        header = scene.get("document")
        if not isinstance(header, dict):
            return {}
        return {
            name: value
            for name, value in header.items()
            if all(path[:2] != ("document", name) for path in wrong)
        }

    def entity(self, entry: Any, number: int) -> AuthoredEntity | None:
        """None for an entry without a usable id."""
        id, stated = entry_id(entry), components_of(entry)
        self._check(entry | {"components": {}} if stated else entry, None, Scope(number, id))
        components, damaged = {}, {}
        for key, fields in stated.items():
            components[key], wrong = self._component(fields, key, Scope(number, id, key))
            if wrong is not None:
                damaged[key] = wrong
        return None if id is None else AuthoredEntity(id, number, components, damaged or None)

    def _component(self, fields: Any, key: str, scope: Scope) -> tuple[Fields, frozenset[str] | None]:
        if key in self._schemas.components:
            wrong = self._check(fields, key, scope)
        else:
            wrong = self._set_aside_numbers(fields, scope)
        if not wrong:  # a component without a schema may be any value, but later layers expect fields
            return fields if isinstance(fields, dict) else {}, None
        if () in wrong or not isinstance(fields, dict):
            return {}, frozenset(self._schemas.fields(key) or ())
        names = frozenset(str(path[0]) for path in wrong)
        kept = {name: _sound_records(name, fields[name], wrong) for name in names.intersection(fields)}
        return {name: value for name, value in (fields | kept).items() if name not in names or value}, names

    def _check(self, value: Any, name: str | None, scope: Scope) -> set[Tokens]:
        """The paths at fault under the schema `name`, or under that of an entry if it is None."""
        schema = self._entry_schema if name is None else ref_to(name)
        wrong = self._set_aside_numbers(value, scope)
        if wrong:
            value = _with_zeros(value, (), wrong)
        if (name or "") not in self._tests:
            self._tests[name or ""] = self._schemas.test(schema)
        return wrong if self._tests[name or ""](value) else wrong | self._explain(value, schema, scope, wrong)

    def _explain(self, value: Any, schema: Schema, scope: Scope, reported: set[Tokens]) -> set[Tokens]:
        from rig.schema.wording import faults

        violations = [
            found for found in self._explainer.violations(schema, value) if found.path not in reported
        ]
        found = list(faults(violations, scope, self._schemas))
        if not found and not reported:  # the two validators read a few patterns differently
            hint = "look for a stray line break or an unusual character"
            self.findings.append(scope.finding(SCHEMA, f"{scope.name()} does not match its schema", hint))
            return {()}
        self.findings += [fault.finding for fault in found]
        return {path for fault in found for path in fault.paths}

    def _set_aside_numbers(self, value: Any, scope: Scope) -> set[Tokens]:
        """The paths of the numbers that nothing later may see."""
        if isinstance(value, float) and not math.isfinite(value):
            return {()}
        if self._schemas.is_ordinary(value):
            return set()
        limit = FLOAT32_MAX if scope.component and is_simulated(scope.component) else _DOUBLE_MAX
        paths: set[Tokens] = set()
        for numbers in numbers_beyond(value, limit):
            paths.update(path for path, _ in numbers)
            if large := [(path, number) for path, number in numbers if abs(number) <= _DOUBLE_MAX]:
                path, number = large[0]
                message = f"{scope.name(path)} is {shown(number)}, too large for the solver's 32-bit numbers"
                hint = "stay far below 3.4e38; to mean no limit, leave the field out"
                self.findings.append(
                    scope.finding(NON_FINITE_NUMBER, message, hint, path, count=len(large), variant="float32")
                )
        return paths

    @cached_property
    def _explainer(self) -> "Explainer":
        from rig.schema.violations import Explainer

        return Explainer(self._schemas)


def entry_id(entry: Any) -> str | None:
    id = entry.get("id") if isinstance(entry, dict) else None
    return id if isinstance(id, str) and id else None


def components_of(entry: Any) -> Mapping[str, Any]:
    components = entry.get("components") if isinstance(entry, dict) else None
    return components if isinstance(components, dict) else {}


def _sound_records(name: str, value: Any, wrong: set[Tokens]) -> list[Any]:
    """Of a field that lists objects, the sound ones, with an empty object in the place of each other."""
    if (name,) in wrong or not isinstance(value, list):
        return []
    faulty = {path[1] for path in wrong if path[0] == name}
    if not all(isinstance(item, dict) or number in faulty for number, item in enumerate(value)):
        return []
    records: list[Any] = [{} if number in faulty else item for number, item in enumerate(value)]
    return records if any(records) else []


def _with_zeros(value: Any, path: Tokens, paths: set[Tokens]) -> Any:
    """A copy with 0 at `paths`, so that the rest can be judged by validators that know only JSON."""
    if isinstance(value, dict):
        return {key: _with_zeros(item, (*path, key), paths) for key, item in value.items()}
    if isinstance(value, list):
        return [
            item
            if type(item) in (int, float) and abs(item) < FLOAT32_MAX
            else _with_zeros(item, (*path, index), paths)
            for index, item in enumerate(value)
        ]
    return 0 if path in paths else value
