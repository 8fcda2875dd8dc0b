"""SARIF 2.1.0, which code-scanning services read."""

import os
from collections.abc import Sequence
from textwrap import shorten
from typing import Any
from urllib.parse import quote

from rig.findings import Finding
from rig.lint.settings import rule_named
from rig.report.console import printable
from rig.report.findings import headline
from rig.report.github import repository_path
from rig.rules.manual import introduction, page, summary
from rig.version import __version__

#: GitHub takes 1,024 characters. The rest is room for doubled braces.
_LONGEST_DESCRIPTION = 500


def sarif_json(findings: Sequence[Finding], errors: Sequence[str]) -> dict[str, Any]:
    """`errors` say why some files could not be checked."""
    names = sorted({found.rule for found in findings})
    invocation = {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": [{"level": "error", "message": _message(error)} for error in errors],
    }
    run = {
        "tool": {"driver": {"name": "rig", "version": __version__, "rules": list(map(_rule, names))}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(found, names.index(found.rule)) for found in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(name: str) -> dict[str, Any]:
    rule = rule_named(name)
    return {
        "id": rule.name,
        "shortDescription": _description(summary(rule) or name),
        "fullDescription": _description(introduction(rule) or name),
        "help": {"text": _literal(page(rule)), "markdown": _literal(page(rule))},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(found: Finding, rule_index: int) -> dict[str, Any]:
    # Code scanning drops a result without a line, so a fault of the whole file is put on the first.
    region = {"startLine": found.line or 1, "startColumn": found.column or 1}
    if found.end_line and found.end_column:
        region |= {"endLine": found.end_line, "endColumn": found.end_column}
    uri = quote(os.fsencode(repository_path(found.path or "")))
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    if found.entity is not None:
        location["logicalLocations"] = [{"name": found.entity, "fullyQualifiedName": found.pointer}]
    return {
        "ruleId": found.rule,
        "ruleIndex": rule_index,
        "level": found.severity,
        "message": _message(headline(found), *filter(None, [found.hint])),
        "locations": [location],
        "occurrenceCount": found.count,
    }


def _message(*lines: str) -> dict[str, str]:
    """In SARIF, `[text](target)` is a link."""
    return {"text": _literal("\n".join(map(printable, lines)).replace("](", r"\]("))}


def _description(text: str) -> dict[str, str]:
    return {"text": _literal(shorten(text, _LONGEST_DESCRIPTION, placeholder="..."))}


def _literal(text: str) -> str:
    """In every message string of SARIF, `{0}` is a placeholder, and a brace is written twice."""
    return text.replace("{", "{{").replace("}", "}}")
