"""Draws the ranges of `rig.sim.domain` for one seed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from rig.document.document import Document
from rig.document.entity import AuthoredEntity
from rig.findings import Finding
from rig.model.components import DOMAIN
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.properties import Domain, find_property, read_domain, with_property
from rig.rules.structure.not_simulated import not_simulated
from rig.schema.catalogue import Schemas
from rig.simulation.results import Draw


class Drawn(NamedTuple):
    document: Document  # with the values in place
    draws: tuple[Draw, ...]
    findings: list[Finding]  # about the domains that could not be drawn


def draw(document: Document, model: Model, schemas: Schemas, seed: int) -> Drawn:
    """A domain in a template draws once, for all of the template's copies and clones."""
    authored = model.hierarchy.nodes
    changed: dict[str, AuthoredEntity] = {}
    draws, findings = [], []
    for node in authored.values():
        if DOMAIN not in node.components:
            continue
        domain = read_domain(node)
        target, key = domain.target or "", domain.key
        entity = changed.get(target) or (authored[target].entity if target in authored else None)
        property = entity and find_property(entity.components, key, schemas)
        if entity is None or not property or property.kind in ("opaque", "other"):
            findings.append(_not_drawn(node, entity is None and domain.target is not None))
            continue
        value = _value(seed, domain)
        changed[target] = with_property(entity, key, value, model, schemas)
        is_whole = property.kind in ("integer", "boolean")
        draws.append(Draw(node.id, target, key, round(value) if is_whole else value))
    return Drawn(_with_entities(document, changed, authored), tuple(draws), findings)


def _value(seed: int, domain: Domain) -> float:
    """A hash, so that no other domain, no order and no library's version can change it."""
    digest = hashlib.sha256(json.dumps([seed, domain.seed, domain.id]).encode()).digest()
    fraction = (int.from_bytes(digest[:8]) >> 11) / 2**53
    return float(domain.min + (domain.max - domain.min) * fraction)


def _not_drawn(domain: Node, is_copy: bool) -> Finding:
    reason = "its target is a copy that an instance makes" if is_copy else "it names no number"
    hint = "name the original: all its copies then vary alike" if is_copy else "name a number of an entity"
    message, pointer = f'domain "{domain.id}" is not drawn: {reason}', domain.pointer(DOMAIN)
    variant = "domain on a copy" if is_copy else "domain on no number"
    return not_simulated.finding(message, hint=hint, entity=domain.id, pointer=pointer, variant=variant)


def _with_entities(
    document: Document, changed: Mapping[str, AuthoredEntity], authored: Mapping[str, Node]
) -> Document:
    if not changed:
        return document
    entities = list(document.value["entities"])
    for id, entity in changed.items():
        before, stated = authored[id].components, entities[entity.number]
        new = {key: fields for key, fields in entity.components.items() if fields is not before.get(key)}
        entities[entity.number] = {**stated, "components": {**stated.get("components", {}), **new}}
    return replace(document, value={**document.value, "entities": entities})
