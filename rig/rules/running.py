"""Runs the rules on a scene."""

from collections.abc import Callable, Set

import numpy as np

from rig.document.values import without_gc
from rig.findings import RULES, Finding, fails, finding
from rig.model.components import IGNORE
from rig.rules.folding import fold
from rig.rules.registry import checks
from rig.rules.silencing import is_ignored
from rig.rules.subject import Subject


def run_rules(
    subject: Subject, skip: Set[str] = frozenset(), keep: Callable[[Finding], bool] | None = None
) -> list[Finding]:
    """The findings of the model and of the rules, folded and not yet located.

    `skip` spares only warnings and notes: errors guard the solver, so they are always returned.
    `keep` sees each finding before it is folded, errors too.
    """
    # Extreme numbers overflow to infinity, which compares as it should.
    with without_gc(), np.errstate(all="ignore"):
        findings = list(subject.whole.findings)
        for name, check in checks():
            if name not in skip or RULES[name] == "error":
                findings += check(subject)
        findings += _unexplained(subject, findings)
        findings = [found for found in findings if found.severity == "error" or found.rule not in skip]
        if subject.having(IGNORE):
            findings = [found for found in findings if not is_ignored(found, subject.model)]
        return fold(filter(keep, findings))


def _unexplained(subject: Subject, findings: list[Finding]) -> list[Finding]:
    """What is left when no rule objects: products of scales that vanish or overflow."""
    unresolved = subject.whole.unresolved
    if not unresolved or fails(findings) or subject.materials.damaged:
        return []
    if any(entity.damaged for entity in subject.entities):
        return []
    node = next(node for id, node in subject.nodes.items() if id in unresolved)
    message = f'"{node.id}" cannot be placed: its numbers vanish or overflow once the scales apply'
    hint = "check the scale and shear on it and above it"
    return [finding("non-finite-number", message, hint=hint, entity=node.id, pointer=node.pointer())]
