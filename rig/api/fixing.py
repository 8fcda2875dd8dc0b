"""Applies the fixes that findings offer."""

from typing import NamedTuple

from rig.api.loading import Checked, Loader
from rig.document.document import Document
from rig.document.editing import fixed_bytes
from rig.document.reading import parse_document

#: One fix may uncover another, or have to wait for one that touches the same value.
_MAX_PASSES = 20


class Fixed(NamedTuple):
    before: Checked
    after: Checked
    data: bytes | None  # the new content of the file; None if no fix changes it


def fix_document(loader: Loader, document: Document, *, unsafe: bool) -> Fixed:
    """Fixes what `loader` reports, until nothing more changes. Writes no file."""
    before = after = loader.check(document)
    data = None
    for _ in range(_MAX_PASSES):
        fixes = [found.fix for found in after.findings if found.fix and (unsafe or found.fix.safe)]
        changed = fixed_bytes(after.document, sorted(fixes, key=lambda fix: not fix.safe))
        if changed is None:
            break
        data = changed
        after = loader.check(parse_document(data, document.path))
    return Fixed(before, after, data)
