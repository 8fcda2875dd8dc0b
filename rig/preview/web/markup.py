"""The HTML that a page shows beside the scene. All text from a scene goes through `escaped`."""

import html
from collections.abc import Iterable, Sequence

from rig.findings import SEVERITIES, Finding
from rig.preview import palette
from rig.preview.palette import Colour
from rig.simulation.results import CheckResult

_SHADES = {"error": palette.FAILURE, "warning": palette.WARNING, "note": palette.FAINT_INK}
_MOST_LISTED = 30


def plain(text: str) -> str:
    """`text` with controls, reordering marks and lone surrogates spelt out."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def escaped(text: str) -> str:
    return html.escape(plain(text))


def block(*parts: str) -> str:
    style = "font-size:12.5px;line-height:1.4;padding:2px 10px 6px;overflow-wrap:anywhere"
    return f'<div style="{style}">{"".join(parts)}</div>' if any(parts) else ""


def line(text: str, colour: Colour = palette.INK, *, bold: bool = False) -> str:
    return f'<div style="color:rgb{colour};font-weight:{600 if bold else 400}">{escaped(text)}</div>'


def entry(colour: Colour, *lines: str) -> str:
    style = f"border-left:3px solid rgb{colour};padding:1px 0 1px 7px;margin:5px 0"
    return f'<div style="{style}">{"".join(lines)}</div>'


def legend(kinds: Iterable[str]) -> str:
    present = set(kinds)
    return " ".join(
        f'<span style="white-space:nowrap;margin-right:6px"><span style="color:rgb{colour}">■</span>'
        f" {kind}</span>"
        for kind, colour in palette.COLOURS.items()
        if kind in present
    )


def findings_html(findings: Sequence[Finding]) -> str:
    """The most serious first."""
    ordered = sorted(findings, key=lambda found: SEVERITIES.index(found.severity))
    return "".join(map(_finding, ordered[:_MOST_LISTED])) + _rest(ordered)


def checks_html(checks: Sequence[CheckResult]) -> str:
    """Those that failed first."""
    ordered = sorted(checks, key=lambda check: check.passed)
    return "".join(map(_check, ordered[:_MOST_LISTED])) + _rest(ordered)


def _finding(found: Finding) -> str:
    shade = _SHADES[found.severity]
    place = ":".join(str(part) for part in (found.path, found.line, found.column) if part)
    return entry(
        shade,
        line(f"{found.severity}[{found.rule}]", shade, bold=True),
        line(found.message + (f" ({found.count:,} in all)" if found.count > 1 else "")),
        *(line(note, palette.FAINT_INK) for note in (found.hint, place) if note),
    )


def _check(check: CheckResult) -> str:
    if check.passed:
        return entry(palette.SUCCESS, line(f"✓ {check.name or check.message}"))
    mark, shade = ("?", palette.WARNING) if check.is_unjudged else ("✗", palette.FAILURE)
    return entry(shade, line(f"{mark} {check.name or check.entity}", shade, bold=True), line(check.message))


def _rest(items: Sequence[object]) -> str:
    rest = len(items) - _MOST_LISTED
    return line(f"and {rest:,} more: rig simulate lists them", palette.FAINT_INK) if rest > 0 else ""
