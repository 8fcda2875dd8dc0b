"""JUnit XML, which most CI services show as a table of tests."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from rig.findings import Finding, Severity, fails
from rig.report.console import printable
from rig.report.findings import headline, render_finding

CaseOutcome = Literal["passed", "failure", "error", "skipped"]


@dataclass(frozen=True, slots=True)
class Case:
    """One test. A "failure" is a fault that was found; an "error" is a test that could not be made."""

    name: str
    outcome: CaseOutcome = "passed"
    message: str = ""
    details: str = ""  # may span lines
    path: str | None = None
    line: int | None = None


def finding_cases(findings: Iterable[Finding], fail_on: Severity) -> list[Case]:
    """A case for each finding, which fails if the finding is at least as serious as `fail_on`."""
    return [
        Case(
            found.rule if found.entity is None else f"{found.rule}: {found.entity}",
            "failure" if fails([found], fail_on) else "passed",
            headline(found),
            render_finding(found),
            found.path,
            found.line,
        )
        for found in findings
    ]


def junit_xml(name: str, suites: Mapping[str, Sequence[Case]]) -> str:
    """The whole report, in ASCII, with a test suite for each entry of `suites`."""
    root = ElementTree.Element(
        "testsuites", _totals(name, [case for cases in suites.values() for case in cases])
    )
    for suite, cases in suites.items():
        element = ElementTree.SubElement(root, "testsuite", _totals(suite, cases))
        repeats: Counter[str] = Counter()
        for case in cases:
            repeats[case.name] += 1  # CI services merge cases that share a name
            element.append(_element(case, suite, repeats[case.name]))
    ElementTree.indent(root)
    body: bytes = ElementTree.tostring(root, "us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode()


def _totals(name: str, cases: Sequence[Case]) -> dict[str, str]:
    outcomes = Counter(case.outcome for case in cases)
    counts = {"failures": outcomes["failure"], "errors": outcomes["error"], "skipped": outcomes["skipped"]}
    return {"name": printable(name), "tests": str(len(cases))} | {key: str(n) for key, n in counts.items()}


def _element(case: Case, suite: str, repeat: int) -> ElementTree.Element:
    name = case.name if repeat == 1 else f"{case.name} ({repeat})"
    attributes = {"classname": suite, "name": name, "file": case.path, "line": case.line}
    element = ElementTree.Element("testcase", {k: printable(str(v)) for k, v in attributes.items() if v})
    text = "\n".join(map(printable, (case.details or case.message).split("\n")))
    if case.outcome != "passed":
        ElementTree.SubElement(element, case.outcome, message=printable(case.message)).text = text
    elif text:
        ElementTree.SubElement(element, "system-out").text = text
    return element
