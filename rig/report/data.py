"""Findings as JSON values."""

from typing import Any

from rig.findings import Finding


def finding_json(found: Finding) -> dict[str, Any]:
    return {
        "rule": found.rule,
        "severity": found.severity,
        "message": found.message,
        "hint": found.hint,
        "entity": found.entity,
        "related": list(found.related),
        "count": found.count,
        "pointer": found.pointer,
        "path": found.path,
        "line": found.line,
        "column": found.column,
        "time": found.time,
        "fix": found.fix and {"description": found.fix.description, "safe": found.fix.safe},
    }
