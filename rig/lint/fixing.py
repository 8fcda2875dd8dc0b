"""Applies the fixes that findings offer."""

from typing import NamedTuple

from rig.document.document import Document
from rig.document.saving import fixed_bytes
from rig.formats.reading import parse_document
from rig.lint.linter import LintedScene, Linter

#: One fix may uncover another, or have to wait for one that touches the same value.
_MAX_PASSES = 20


class Fixed(NamedTuple):
    before: LintedScene
    after: LintedScene
    data: bytes | None  # the new content of the file; None if no fix changes it


def fix_document(linter: Linter, document: Document, *, unsafe: bool) -> Fixed:
    """Fixes what `linter` reports, until nothing more changes. Writes no file."""
    before = after = linter.lint(document)
    data = None
    for _ in range(_MAX_PASSES):
        fixes = [found.fix for found in after.findings if found.fix and (unsafe or found.fix.safe)]
        changed = fixed_bytes(after.document, sorted(fixes, key=lambda fix: not fix.safe))
        if changed is None:
            break
        data = changed
        after = linter.lint(parse_document(data, document.path))
    return Fixed(before, after, data)
