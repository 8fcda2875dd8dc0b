"""The bytes of a document after edits or fixes."""

from collections.abc import Iterable
from dataclasses import replace

from rig.document.document import Document
from rig.document.formatting import format_json
from rig.document.source import Source
from rig.document.splicing import apply_edits, edit_value
from rig.errors import RigError
from rig.findings import REMOVE, Edit, Fix

__all__ = [
    "apply_edits",
    "edit_value",
    "edited_bytes",
    "edited_text",
    "fixed_files",
    "fixed_texts",
    "format_json",
]


def edited_text(document: Document, edits: Iterable[Edit]) -> str:
    """The edited scene as JSON. A scenario gives the merged scene, in the formatting of rig's new files."""
    if document.value is None:
        raise RigError(f"cannot edit {document.path}: it could not be read")
    if document.overlays or document.source.text is None:
        return format_json(edit_value(document.value, edits))
    return apply_edits(document.source.text, edits)


def edited_bytes(document: Document, edits: Iterable[Edit], *, reencode: bool = False) -> bytes:
    """The edited scene in the form it came in: the same encoding, and packed if it was a package."""
    text = edited_text(document, edits)
    return text.encode() if document.overlays else _file_bytes(document.source, text, reencode)


def fixed_texts(document: Document, fixes: Iterable[Fix]) -> list[tuple[Source, str]]:
    """Each file whose text the fixes change, with its new text.

    A fix that overlaps an earlier one is left for the next run.
    """
    claims = _Claims()
    edits: dict[int, list[Edit]] = {}
    for fix in fixes:
        if _suits_every_file(document, fix) and claims.take([edit.pointer for edit in fix.edits]):
            for edit in fix.edits:
                number, pointer = document.origin(edit.pointer)
                edits.setdefault(number, []).append(replace(edit, pointer=pointer))
    texts = [
        (source, apply_edits(source.text, edits[number]))
        for number, source in enumerate(document.sources)
        if number in edits and source.text is not None
    ]
    return [(source, text) for source, text in texts if text != source.text]


def fixed_files(document: Document, fixes: Iterable[Fix]) -> dict[str, bytes]:
    """The new bytes of each file that the fixes change, by path."""
    fixes = list(fixes)
    reencode = any(fix.reencode for fix in fixes)
    texts = {source.path: text for source, text in fixed_texts(document, fixes)}
    return {
        source.path: _file_bytes(source, texts.get(source.path, source.text), reencode)
        for source in document.sources
        if source.text is not None and (source.path in texts or (reencode and not source.is_plain_utf8))
    }


def _suits_every_file(document: Document, fix: Fix) -> bool:
    """Whether the fix spares a scene from an edit that may be right only under the scenario above it."""
    for edit in fix.edits:
        number, _ = document.origin(edit.pointer)
        if document.sources[number].repeated_keys:  # it is not clear which value the author meant
            return False
        for overlay in document.overlays[:number]:
            if overlay.names_component_at(edit.pointer) or (
                edit.value is not REMOVE and overlay.moves_entities
            ):
                return False
    return True


class _Claims:
    """The pointers that fixes have edited so far."""

    def __init__(self) -> None:
        self._edited: set[str] = set()
        self._above_edited: set[str] = set()

    def take(self, pointers: list[str]) -> bool:
        """Claims all of `pointers`, unless one of them is at, above or below an earlier claim."""
        above = {pointer[:end] for pointer in pointers for end, mark in enumerate(pointer) if mark == "/"}
        exact = {pointer for pointer in pointers if not pointer.endswith("/-")}  # appends never clash
        if self._edited & (above | exact) or self._above_edited & exact:
            return False
        self._edited |= exact
        self._above_edited |= above
        return True


def _file_bytes(source: Source, text: str, reencode: bool) -> bytes:
    data = text.encode() if reencode else ("\ufeff" * source.has_bom + text).encode(source.codec)
    if source.package is None:
        return data
    from rig.document.package import repack

    return repack(source.package, data)
