"""The bytes of a document after edits or fixes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rig.document.document import Document
from rig.document.formatting import format_json
from rig.document.source import SourceFile
from rig.document.splicing import apply_edits, edit_value
from rig.errors import RigError
from rig.findings import Edit, Fix

__all__ = ["edit_value", "edited_bytes", "edited_text", "fixed_bytes"]


def edited_text(document: Document, edits: Iterable[Edit]) -> str:
    """The edited scene as JSON. A scenario gives the merged scene, in the formatting of rig's new files."""
    if document.value is None:
        raise RigError(f"cannot edit {document.path}: it could not be read")
    if document.overlays or document.source.text is None:
        return format_json(edit_value(document.value, edits))
    return apply_edits(document.source.text, edits)


def edited_bytes(document: Document, edits: Iterable[Edit]) -> bytes:
    """The edited scene in the form it came in: the same encoding, and packed if it was a package."""
    text = edited_text(document, edits)
    return text.encode() if document.overlays else _file_bytes(document.source, text)


def fixed_bytes(document: Document, fixes: Sequence[Fix]) -> bytes | None:
    """The new content of `document.path`, or None if the fixes leave it as it is.

    A scenario never touches its scene. A fix that overlaps an earlier one is left for the next run.
    """
    source, claims = document.sources[0], _Claims()
    if source.text is None:
        return None
    edits = []
    for fix in () if source.repeated_keys else fixes:  # of a repeated key, it is not clear which is meant
        origins = [document.origin(edit.pointer) for edit in fix.edits]
        if all(number == 0 for number, _ in origins) and claims.take([edit.pointer for edit in fix.edits]):
            edits += [replace(edit, pointer=own) for edit, (_, own) in zip(fix.edits, origins, strict=True)]
    text = apply_edits(source.text, edits) if edits else source.text
    reencode = not source.is_plain_utf8 and any(fix.reencode for fix in fixes)
    return _file_bytes(source, text, reencode=reencode) if reencode or text != source.text else None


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


def _file_bytes(source: SourceFile, text: str, *, reencode: bool = False) -> bytes:
    data = text.encode() if reencode else ("\ufeff" * source.has_bom + text).encode(source.codec)
    if source.package is None:
        return data
    from rig.document.package import repack

    return repack(source.package, data)
