"""A document's entities while they are edited, and the edits that lead to them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rig.document.document import Document
from rig.document.editing import edit_value, edited_bytes
from rig.errors import InvalidSceneError, RigError
from rig.findings import REMOVE, Edit, pointer_to
from rig.formats.reading import document_from_value, parse_document

#: An entity's components by key. Shared with the document, so replaced and never changed in place.
Components = Mapping[str, Any]


class Draft:
    """Entries that are no sound entity, and repeats of an id, are out of reach and stay as they are."""

    def __init__(self, document: Document) -> None:
        self.start_from(document)

    def start_from(self, document: Document) -> None:
        if document.value is None:
            raise InvalidSceneError(document.findings)
        entries = document.value.get("entities") if isinstance(document.value, dict) else None
        if not isinstance(entries, list):
            raise RigError(f'{document.path} is not a Rig scene: it has no "entities" array')
        self.base = document
        self.entities: dict[str, Components] = {}
        self._numbers: dict[str, int] = {}
        for number, entry in enumerate(entries):
            if _is_entity(entry) and entry["id"] not in self.entities:
                self.entities[entry["id"]] = entry["components"]
                self._numbers[entry["id"]] = number

    def edits(self) -> list[Edit]:
        edits = []
        for id, number in self._numbers.items():
            old = self.base.value["entities"][number]["components"]
            if id not in self.entities:
                edits.append(Edit(f"/entities/{number}", REMOVE))
            elif self.entities[id] is not old:
                edits += _differences(old, self.entities[id], f"/entities/{number}/components")
        added = (id for id in self.entities if id not in self._numbers)
        return edits + [Edit("/entities/-", {"id": id, "components": self.entities[id]}) for id in added]

    def value(self) -> Any:
        return edit_value(self.base.value, self.edits())

    def document(self) -> Document:
        """Its findings have the lines that the file will have once it is saved."""
        base, edits = self.base, self.edits()
        if not edits:
            return base
        if base.source.text is not None and not base.overlays:
            return parse_document(edited_bytes(base, edits), base.path)
        merged = document_from_value(edit_value(base.value, edits), base.source.path)
        source = replace(merged.source, package=base.source.package)
        return replace(merged, source=source, seconds=base.seconds, assets=base.assets)


def _is_entity(entry: Any) -> bool:
    is_object = isinstance(entry, dict)
    return is_object and isinstance(entry.get("id"), str) and isinstance(entry.get("components"), dict)


def _differences(old: Any, new: Any, pointer: str) -> Iterator[Edit]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (Edit(pointer + pointer_to(key), REMOVE) for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from _differences(old[key], value, pointer + pointer_to(key))
            else:
                yield Edit(pointer + pointer_to(key), value)
    elif isinstance(old, list) and isinstance(new, list) and old and isinstance(old[0], dict):
        yield from _list_differences(old, new, pointer)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Edit(pointer, new)


def _list_differences(old: list[Any], new: list[Any], pointer: str) -> Iterator[Edit]:
    """For lists such as checks, so that adding or removing one leaves the text of the others alone."""
    spare, position = len(old) - len(new), 0
    for number, item in enumerate(old):
        if spare > 0 and (position == len(new) or new[position] != item):
            spare -= 1
            yield Edit(f"{pointer}/{number}", REMOVE)
        else:
            yield from _differences(item, new[position], f"{pointer}/{number}")
            position += 1
    yield from (Edit(f"{pointer}/-", item) for item in new[position:])
