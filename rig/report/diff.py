"""What fixes would change in a file, as a unified diff."""

import re
from difflib import unified_diff

from rig.document.source import SourceFile
from rig.lint.settings import relative_path
from rig.report.console import printable


def diff_text(before: SourceFile, after: SourceFile) -> str:
    path = relative_path(before.path)
    lines = [] if before.codec == after.codec else [f"# {path}: {before.codec} becomes {after.codec}\n"]
    for line in unified_diff(_lines(before), _lines(after), f"a/{path}", f"b/{path}"):
        lines += [line] if line.endswith("\n") else [f"{line}\n", "\\ No newline at end of file\n"]
    # Tabs and line ends stay as they are, so that the diff applies.
    return "".join(re.sub(r"[^\t\r\n]+", lambda run: printable(run[0]), line) for line in lines)[:-1]


def _lines(source: SourceFile) -> list[str]:
    mark = "\ufeff" if source.has_bom and source.codec == "utf-8" else ""
    return re.findall(r"[^\n]*\n|[^\n]+", mark + (source.text or ""))
