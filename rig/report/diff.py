"""What fixes would change in a file, as a unified diff."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from rig.document.source import SourceFile
from rig.lint.settings import relative_path
from rig.report.console import printable

#: difflib's time grows with the product of two lengths, so it sees only stretches up to this many lines.
_SHORT = 200


def diff_text(before: SourceFile, after: SourceFile) -> str:
    path = relative_path(before.path)
    lines = [] if before.codec == after.codec else [f"# {path}: {before.codec} becomes {after.codec}\n"]
    if hunks := list(_hunks(_lines(before), _lines(after))):
        lines += [f"--- a/{path}\n", f"+++ b/{path}\n"]
    for line in hunks:
        lines += [line] if line.endswith("\n") else [f"{line}\n", "\\ No newline at end of file\n"]
    # Tabs and line ends stay as they are, so that the diff applies.
    return "".join(re.sub(r"[^\t\r\n]+", lambda run: printable(run[0]), line) for line in lines)[:-1]


def _lines(source: SourceFile) -> list[str]:
    mark = "\ufeff" if source.has_bom and source.codec == "utf-8" else ""
    return re.findall(r"[^\n]*\n|[^\n]+", mark + (source.text or ""))


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for group in _Matcher(old, new).get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_start:old_end])
            if tag != "equal":
                yield from ("+" + line for line in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """Patience diff: lines that occur once on each side, such as ids, cut a file into short stretches."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[Match] = []
        a = b = 0
        for end_a, end_b in [*_anchors(old, new), (len(old), len(new))]:
            pairs = [(a + i, b + j) for i, j in _equal_lines(old[a:end_a], new[b:end_b])]
            if end_a < len(old):
                pairs.append((end_a, end_b))
            for i, j in pairs:
                if blocks and (last := blocks[-1]).a + last.size == i and last.b + last.size == j:
                    blocks[-1] = Match(last.a, last.b, last.size + 1)
                else:
                    blocks.append(Match(i, j, 1))
            a, b = end_a + 1, end_b + 1
        return [*blocks, Match(len(old), len(new), 0)]


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the most lines that are unique on both sides and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[tuple[int, int]] = []  # the last pair of the best run of each length
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((i, places[line]) for i, line in enumerate(old) if line in places):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _equal_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the lines that one stretch keeps."""
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    if max(old_end, new_end) - head <= _SHORT:
        blocks = SequenceMatcher(None, old[head:old_end], new[head:new_end], False).get_matching_blocks()
        middle = [(head + a + n, head + b + n) for a, b, size in blocks for n in range(size)]
    else:  # such as a mesh's indices, which change in place
        middle = [(n, n) for n in range(head, shorter - tail) if old[n] == new[n]]
    return [*((n, n) for n in range(head)), *middle, *((old_end + n, new_end + n) for n in range(tail))]
