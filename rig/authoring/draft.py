"""A document's entities while they are edited, and the edits that lead to them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rig.document.document import Document
from rig.document.editing import edit_value, entity_edits, entity_numbers
from rig.document.saving import edited_bytes, is_spliced
from rig.errors import InvalidSceneError, RigError
from rig.findings import Edit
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
        self.entities: dict[str, Components] = {
            id: entries[number]["components"] for id, number in entity_numbers(document.value).items()
        }

    def edits(self) -> list[Edit]:
        return entity_edits(self.base.value, self.entities)

    def value(self) -> Any:
        return edit_value(self.base.value, self.edits())

    def document(self) -> Document:
        """Its findings have the lines that the file will have once it is saved."""
        base, edits = self.base, self.edits()
        if not edits:
            return base
        if is_spliced(base):
            return parse_document(edited_bytes(base, edits), base.path)
        merged = document_from_value(edit_value(base.value, edits), base.source.path)
        source = replace(merged.source, package=base.source.package)
        return replace(
            merged, source=source, seconds=base.seconds, assets=base.assets, read_only=base.read_only
        )
