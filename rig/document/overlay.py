"""Merges a scenario's components into a scene, and remembers which file holds each value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rig.document.pointers import index_of, tokens_of
from rig.document.source import SourceFile
from rig.findings import pointer_to


@dataclass(frozen=True, slots=True)
class Patch:
    """What a scenario states about one entity."""

    id: str
    is_new: bool
    inherited: Mapping[str, frozenset[str]]  # for each component it names, the fields left to the scene


@dataclass(frozen=True, slots=True)
class Overlay:
    """A scenario's file, and its patches by the entity's place in the merged scene."""

    source: SourceFile
    patches: Mapping[int, Patch]

    def own_pointer(self, pointer: str) -> str | None:
        """Where the scenario holds what `pointer` names in the merged scene; None if it does not."""
        patch, path = self._patch_at(pointer)
        if patch is None:
            return None
        if len(path) < 2:
            return pointer_to("entities", patch.id) if patch.is_new else None
        inherited = patch.inherited.get(path[1])
        if patch.is_new or (inherited is not None and not inherited.intersection(path[2:3])):
            return pointer_to("entities", patch.id, *path[1:])
        return None

    def _patch_at(self, pointer: str) -> tuple[Patch | None, list[str]]:
        tokens = tokens_of(pointer)
        number = index_of(tokens[1]) if len(tokens) > 1 and tokens[0] == "entities" else None
        return None if number is None else self.patches.get(number), tokens[2:]


def merge(scene: dict[str, Any], changes: Mapping[str, Mapping[str, Any]]) -> tuple[Any, dict[int, Patch]]:
    """The scene with components merged in by entity id, field by field. `scene` stays as it is."""
    if not isinstance(scene.get("entities"), list):
        return scene, {}
    entries = list(scene["entities"])
    numbers: dict[str, int] = {}
    for number, entry in enumerate(entries):
        if isinstance(entry, dict) and isinstance(entry.get("id"), str):
            numbers.setdefault(entry["id"], number)
    patches = {}
    for id, stated in changes.items():
        number = numbers.get(id, len(entries))
        if id not in numbers:
            entries.append({"id": id, "components": {}})
        if isinstance(entries[number].get("components"), dict):  # otherwise the schema check reports it
            components, inherited = _merge_components(entries[number]["components"], stated)
            entries[number] = {**entries[number], "components": components}
            patches[number] = Patch(id, id not in numbers, inherited)
    return {**scene, "entities": entries}, patches


def _merge_components(
    own: Mapping[str, Any], stated: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, frozenset[str]]]:
    components = {**own, **stated}
    inherited = dict.fromkeys(stated, frozenset[str]())
    for key, fields in stated.items():
        if isinstance(fields, dict) and isinstance(own.get(key), dict):
            components[key] = {**own[key], **fields}
            inherited[key] = frozenset(own[key].keys() - fields.keys())
    return components, inherited
