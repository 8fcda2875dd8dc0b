"""Workflow commands that GitHub Actions shows as annotations on the lines at fault."""

import os

from rig.findings import Finding, Severity
from rig.lint.settings import relative_path
from rig.report.console import printable
from rig.report.text import headline

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def annotation(
    severity: Severity,
    title: str,
    *lines: str,
    path: str | None = None,
    line: int | None = None,
    column: int | None = None,
) -> str:
    """One workflow command, whose message is `lines`."""
    file = path and repository_path(path)
    properties = {"file": file, "line": line, "col": column, "title": title}
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
    return f"::{_LEVELS[severity]} {listed}::{'%0A'.join(map(_data, lines))}"


def finding_annotation(found: Finding) -> str:
    lines = [headline(found), *filter(None, [found.hint])]
    return annotation(
        found.severity, found.rule, *lines, path=found.path, line=found.line, column=found.column
    )


def repository_path(path: str) -> str:
    """`path` from the top of the checkout, which is how GitHub knows it, or else from the working folder."""
    from_top = relative_path(path, os.environ.get("GITHUB_WORKSPACE") or ".")
    return relative_path(path) if from_top.startswith("../") else from_top


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
