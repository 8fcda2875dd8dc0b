"""Applies the fixes that findings offer."""

from rig.document.saving import fixed_bytes
from rig.formats.reading import parse_document
from rig.lint.linter import LintedScene, Linter

#: One fix may uncover another, or have to wait for one that touches the same value.
_MAX_PASSES = 20


def fix_scene(linter: Linter, scene: LintedScene, *, unsafe: bool) -> tuple[LintedScene, bytes | None]:
    """The scene with all fixes made, and the new content of its file if there is any. Writes no file."""
    data = None
    for _ in range(_MAX_PASSES):
        fixes = [found.fix for found in scene.findings if found.fix and (unsafe or found.fix.safe)]
        changed = fixed_bytes(scene.document, sorted(fixes, key=lambda fix: not fix.safe))
        if changed is None:
            break
        data = changed
        scene = linter.lint(parse_document(data, scene.document.path, scene.document.options))
    return scene, data
