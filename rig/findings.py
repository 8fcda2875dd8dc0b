"""`Finding`, severities and rule names: what every layer reports in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]

#: Most serious first.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

_NAMES: dict[Severity, str] = {
    "error": """
        invalid-json duplicate-key non-finite-number invalid-package invalid-scenario limit-exceeded
        schema duplicate-id dangling-reference wrong-reference parent-cycle missing-component
        non-unit-quaternion zero-scale invalid-mesh
        missing-shape-field non-positive-value capsule-too-short layer-out-of-range
        misused-concave flat-hull impossible-inertia
        self-joint zero-axis reversed-limits mimic-cycle invalid-actuator
        invalid-track unknown-property invalid-action invalid-check
        invalid-ron invalid-material duplicate-material unknown-material
        exploded run-failed
    """,
    "warning": """
        encoding unknown-component newer-version unknown-rule
        unused-shape-field uneven-scale hull-fills-cavity complex-hull degenerate-triangles inverted-mesh
        implausible-size unknown-unit far-from-origin
        body-without-collider implausible-density inertia-mismatch center-of-mass-outside mass-ratio
        initial-overlap one-sided-mask collides-with-nothing silent-sensor overridden-coefficient
        conflicting-combine tunnelling-risk
        position-outside-limits limits-in-radians anchors-apart target-outside-limits weak-actuator
        conflicting-tracks animated-static several-worlds missing-asset
        not-simulated unreachable-goal
        energy-gain fell-through left-world sinking joint-separated
    """,
    "note": "unchecked-component mirrored-mesh ignored-field",
}

#: Every rule name, with its default severity. A name is a promise: add freely, never rename.
RULES: dict[str, Severity] = {name: severity for severity, names in _NAMES.items() for name in names.split()}


class Absent(Enum):
    REMOVE = "remove"


#: As an edit's value: take the member or element out.
REMOVE = Absent.REMOVE


@dataclass(frozen=True, slots=True)
class Edit:
    """Sets the value at a JSON Pointer. A missing key is added, and a last token of `-` appends."""

    pointer: str
    value: Any


@dataclass(frozen=True, slots=True)
class Fix:
    """Edits that remove a fault. A fix is safe only if it cannot change any motion."""

    description: str
    edits: tuple[Edit, ...] = ()
    safe: bool = False
    reencode: bool = False  # write the file as plain UTF-8


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, and where it is. Lines and columns count characters from 1."""

    rule: str
    severity: Severity
    message: str
    hint: str | None = None
    entity: str | None = None
    related: tuple[str, ...] = ()
    count: int = 1
    pointer: str = ""
    path: str | None = None
    line: int | None = None
    column: int | None = None
    time: float | None = None  # of a finding made during a run
    at_key: bool = field(default=False, repr=False)  # the key is wrong, not its value
    excerpt: "Excerpt | None" = field(default=None, repr=False)
    fix: Fix | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The source line of a finding, clipped if it is long, and the slice of it to underline."""

    text: str
    start: int
    end: int


def finding(rule: str, message: str, **details: Any) -> Finding:
    """A finding of `rule`, at the rule's default severity unless `details` gives another."""
    return Finding(rule, details.pop("severity", RULES[rule]), message, **details)


def fails(findings: Iterable[Finding], fail_on: Severity = "error") -> bool:
    """Whether any finding is at least as serious as `fail_on`."""
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return any(found.severity in failing for found in findings)


def pointer_to(*tokens: str | int) -> str:
    """The JSON Pointer made of `tokens`."""
    return "".join("/" + str(token).replace("~", "~0").replace("/", "~1") for token in tokens)


def nearest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that `word` is most likely a misspelling of, best first."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    return [by_folded[match] for match in get_close_matches(word[:200].casefold(), by_folded, count)]
