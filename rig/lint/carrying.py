"""What a scene of another format needs in order to be judged and run the same once it is Rig's own JSON."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from rig.document.document import Document
from rig.document.editing import edit_value
from rig.document.entity import Fields
from rig.findings import Edit, errors_in
from rig.formats.fields import rounded_vector
from rig.formats.losses import Losses
from rig.lint.linter import LintedScene, Linter
from rig.model.components import BODY, IGNORE
from rig.model.merging import merged


def accepted_rules(document: Document) -> dict[str, Fields]:
    """By entity, an `x.rigsim.ignore` that also holds the warnings that are normal in the format."""
    return _accepted_rules(document, _linted_as_rig(document)) if document.dialect else {}


def carried_over(document: Document, losses: Losses) -> Document:
    """The document with its `accepted_rules`, and with the inertias that a run uses for impossible ones."""
    if document.dialect is None:
        return document
    linted = _linted_as_rig(document)
    entities = {entity.id: entity for entity in linted.entities}
    accepted = _accepted_rules(document, linted)
    edits = [Edit(entities[id].pointer(IGNORE), fields) for id, fields in accepted.items()]
    for id, inertia in _usable_inertias(linted, document.dialect.tolerated).items():
        edits.append(Edit(entities[id].pointer(BODY, "inertia"), inertia))
        losses.add(id, "its inertia is impossible, and is replaced by that of its shape, as in a run")
    return replace(document, value=edit_value(document.value, edits)) if edits else document


def _linted_as_rig(document: Document) -> LintedScene:
    return Linter().lint(replace(document, dialect=None))


def _accepted_rules(document: Document, linted: LintedScene) -> dict[str, Fields]:
    entities = {entity.id: entity for entity in linted.entities if not entity.is_damaged(IGNORE)}
    accepted: dict[str, Fields] = {}
    for found in linted.rule_faults:
        if found.entity in entities and not any(document.reworded([found])):
            stated = accepted.get(found.entity) or entities[found.entity].components.get(IGNORE, {})
            rules = dict.fromkeys([*stated.get("rules", ()), found.rule])
            accepted[found.entity] = {**stated, "rules": list(rules)}
    return accepted


def _usable_inertias(linted: LintedScene, tolerated: Collection[str]) -> Mapping[str, list[float]]:
    """Links can be merged only in a scene that has no other error."""
    errors = errors_in([*linted.schema_faults, *linted.rule_faults])
    if not errors or linted.model is None or any(found.rule not in tolerated for found in errors):
        return {}
    faulty, links = {found.entity for found in errors}, merged(linted.model).links
    return {id: rounded_vector(link.inertia) for id, link in links.items() if id in faulty}
