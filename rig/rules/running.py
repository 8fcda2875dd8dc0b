"""Runs the rules on a scene."""

from collections.abc import Callable, Sequence

import numpy as np

from rig.analysis.subject import Subject
from rig.document.document import Document
from rig.document.entity import AuthoredEntity
from rig.findings import RULES, Finding, fails, finding
from rig.materials.registry import MaterialTable
from rig.model.model import Model
from rig.rules.registry import checks
from rig.schema.catalogue import Schemas


def run_rules(
    document: Document,
    entities: Sequence[AuthoredEntity],
    schemas: Schemas,
    materials: MaterialTable,
    model: Model,
    skips: Callable[[str], bool],
) -> list[Finding]:
    """Every finding of the model and of the rules, not yet located.

    `skips` spares only rules that report warnings and notes, since errors guard the engine.
    """
    subject = Subject(document, entities, schemas, materials, model)
    # Extreme numbers overflow to infinity, which compares as it should.
    with np.errstate(all="ignore"):
        findings = list(subject.whole.findings)
        for name, check in checks():
            if RULES[name] == "error" or not skips(name):
                findings += check(subject)
        return findings + _unexplained(subject, findings)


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
