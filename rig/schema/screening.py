"""Checks a scene against its schemas, and hands on the part that passed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from operator import itemgetter
from typing import Any

from rig.document.entity import AuthoredEntity, Fields
from rig.document.limits import LIMIT_EXCEEDED, MAX_ENTITIES
from rig.document.recognition import FORMAT_VERSION, is_scene, not_a_scene
from rig.document.values import shown, without_gc
from rig.findings import Finding, Rule
from rig.schema.catalogue import Schemas
from rig.schema.keys import key_findings
from rig.schema.salvage import Salvager, components_of, entry_id
from rig.schema.scope import Scope

NEWER_VERSION = Rule(
    "newer-version",
    "warning",
    """The scene is written for a later version of the format than rig knows.

    Fields that were added since are reported as unknown. Update rig, or load the newer schemas with
    `--schemas DIR`.

    Bad:
        ```json
        {"rig": "1.99.0", "entities": []}
        ```

    Good:
        ```json
        {"rig": "1.2.0", "entities": []}
        ```
    """,
)


@dataclass(frozen=True, slots=True)
class Screened:
    findings: list[Finding] = field(default_factory=list)  # with pointers, not yet located
    entities: list[AuthoredEntity] = field(default_factory=list)  # each entry with a usable id, in file order
    header: Fields = field(default_factory=dict)  # the sound fields of `document`


def screen(value: Any, schemas: Schemas, *, strict: bool = False) -> Screened:
    """Screens a document's `value`. None, for a file that could not be read, gives nothing.

    Where a schema says integer, the entities hold an int even if the file says `1.0`.
    """
    if value is None:
        return Screened()
    if not is_scene(value):
        return Screened([not_a_scene(value)])
    entries = value["entities"] if isinstance(value.get("entities"), list) else []
    if len(entries) > MAX_ENTITIES:
        message = f"the scene has {len(entries):,} entities; the limit is {MAX_ENTITIES:,}"
        return Screened(
            [LIMIT_EXCEEDED.finding(message, hint="split it into several scenes", pointer="/entities")]
        )
    with without_gc():
        salvager = Salvager(schemas)
        header = salvager.header(value)
        keys = _component_keys(entries)
        entities = _entities(entries, keys, schemas, salvager)
        _make_integers(entities, keys, schemas)
        findings = [*_newer_version(value.get("rig")), *salvager.findings]
        if unchecked := keys - schemas.components:
            findings += key_findings(_uses(entries, unchecked), schemas, strict)
    return Screened(findings, entities, header)


def _component_keys(entries: list[Any]) -> set[str]:
    try:
        return set(chain.from_iterable(map(dict.keys, map(itemgetter("components"), entries))))
    except (TypeError, KeyError):
        return set(chain.from_iterable(map(components_of, entries)))


def _entities(
    entries: list[Any], keys: set[str], schemas: Schemas, salvager: Salvager
) -> list[AuthoredEntity]:
    if all(sound := list(map(schemas.entry_test(keys), entries))):
        rows = zip(
            map(itemgetter("id"), entries), count(), map(itemgetter("components"), entries), repeat(None)
        )
        return list(map(tuple.__new__, repeat(AuthoredEntity), rows))  # spares a Python call for each entity
    entities = (
        AuthoredEntity(entry["id"], number, entry["components"])
        if sound[number]
        else salvager.entity(entry, number)
        for number, entry in enumerate(entries)
    )
    return [entity for entity in entities if entity is not None]


def _make_integers(entities: list[AuthoredEntity], keys: set[str], schemas: Schemas) -> None:
    routes = {key: route for key in keys if (route := schemas.integer_route(key))}
    for key, route in routes.items():
        names = route.fields.keys()
        for place, entity in enumerate(entities):
            fields = entity.components.get(key)
            if type(fields) is dict and not names.isdisjoint(fields):
                whole = route.with_integers(fields)
                if whole is not fields:
                    entities[place] = entity._replace(components={**entity.components, key: whole})


def _uses(entries: list[Any], keys: set[str]) -> Iterator[Scope]:
    for number, entry in enumerate(entries):
        for key in components_of(entry):
            if key in keys:
                yield Scope(number, entry_id(entry), key)


def _newer_version(version: Any) -> Iterator[Finding]:
    if not isinstance(version, str) or not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", version):
        return
    if [*map(float, version.split("."))] > [*map(float, FORMAT_VERSION.split("."))]:
        message = f"the scene is written for Rig {shown(version)[1:-1]}, and rig knows {FORMAT_VERSION}"
        hint = "what is new will show as unknown: upgrade rig, or give the newer schemas with --schemas"
        yield NEWER_VERSION.finding(message, hint=hint, pointer="/rig")
