"""Draws the ranges of `rig.sim.domain` for one seed."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rig.document.document import Document
from rig.document.entity import AuthoredEntity
from rig.findings import Finding
from rig.model.components import CAD_SOLIDS, COLLIDER, DOMAIN, TRANSFORM
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.properties import Domain, EntityProperty, find_property, read_domain, with_property
from rig.model.resolve import with_nodes
from rig.rules.structure.not_simulated import not_simulated
from rig.simulation.results import Draw

#: A range is tried this fraction inside its ends, since an end itself, such as a mass of 0, is never drawn.
_INSIDE = 1e-3


class Drawn(NamedTuple):
    document: Document  # with the values in place
    draws: tuple[Draw, ...]
    findings: list[Finding]  # about the domains that could not be drawn


class Domains:
    """The domains of a scene. One whose target is copied draws again for each copy and each clone."""

    def __init__(self, model: Model, seed: int) -> None:
        self.seed = seed
        self._model, hierarchy = model, model.hierarchy
        self._schemas = hierarchy.schemas
        self._authored: list[tuple[Domain, EntityProperty]] = []  # drawn for the target itself
        self._copied: dict[str, list[tuple[Domain, EntityProperty]]] = {}  # drawn for copies, by target
        self._findings: list[Finding] = []
        domains = [read_domain(node) for node in hierarchy.nodes.values() if DOMAIN in node.components]
        copied = (
            {node.id for source in hierarchy.copy_sizes for node in hierarchy.members(source)}
            if domains
            else set()
        )
        for domain in domains:
            self._sort(domain, copied)

    @property
    def varies_copies(self) -> bool:
        return bool(self._copied)

    def draw(self, document: Document) -> Drawn:
        """Draws for the authored entities."""
        values = [(*each, self._value(each[0])) for each in self._authored]
        return self._with_values(document, values)._replace(findings=self._findings)

    def extremes(self, document: Document) -> Iterator[Drawn]:
        """The scene with the originals of the copies at the low ends of their ranges, then the high."""
        copied = [each for of_target in self._copied.values() for each in of_target]
        for fraction in (_INSIDE, 1 - _INSIDE):
            yield self._with_values(document, [(*each, _at(each[0], fraction)) for each in copied])

    def draw_copies(self, model: Model, scene: Model | None = None) -> tuple[Model, list[Draw]]:
        """Draws for the copies in a scene's model, or in that of a clone in `scene`."""
        changed: dict[str, Node] = {}
        draws = []
        for id, node in model.nodes.items():
            if node.origin is None:
                continue
            entity = node.entity._replace(id=id, components=node.components)
            for domain, property in (*self._copied.get(node.entity.id, ()), *self._copied.get(id, ())):
                if _can_vary(node, property):
                    value = self._value(domain, id)
                    entity = with_property(entity, domain.key, value, model, self._schemas)
                    changed[id] = node._replace(components=entity.components)
                    draws.append(_draw(domain, id, property, value))
        return (with_nodes(model, changed, scene) if changed else model), draws

    def _sort(self, domain: Domain, copied: Collection[str]) -> None:
        hierarchy, target = self._model.hierarchy, self._original(domain)
        property = target and find_property(target.components, domain.key, self._schemas)
        if target is None or not property or property.kind in ("opaque", "other"):
            self._findings.append(_not_drawn(domain, "it names no number", "name a number of an entity"))
            return
        copy = self._model.nodes[domain.target] if domain.target and domain.target != target.id else None
        is_hidden = target.id in hierarchy.dormant
        is_root = (
            copy.id == copy.origin.root
            if copy and copy.origin
            else is_hidden and target.id in hierarchy.copy_sizes
        )
        if is_root and _is_pose(property):
            hint = "name the instance or the spawner, or an entity below the root"
            self._findings.append(_not_drawn(domain, "the root of a copy stands where its maker does", hint))
            return
        # Colliders that name a solid on another entity all share that solid.
        is_shared = property.component in CAD_SOLIDS and COLLIDER not in target.components
        is_copied = target.id in copied and not is_shared
        if copy or is_copied:
            self._copied.setdefault(domain.target or "", []).append((domain, property))
        if not copy and not (is_hidden and is_copied):
            self._authored.append((domain, property))

    def _original(self, domain: Domain) -> AuthoredEntity | None:
        target = domain.target or ""
        node = self._model.hierarchy.nodes.get(target) or self._model.nodes.get(target)
        return node.entity if node else None

    def _value(self, domain: Domain, *copy: str) -> float:
        """A hash, so that no other domain, no order and no library's version can change it."""
        digest = hashlib.sha256(json.dumps([self.seed, domain.seed, domain.id, *copy]).encode()).digest()
        return _at(domain, (int.from_bytes(digest[:8]) >> 11) / 2**53)

    def _with_values(
        self, document: Document, values: Sequence[tuple[Domain, EntityProperty, float]]
    ) -> Drawn:
        changed: dict[str, AuthoredEntity] = {}
        draws = []
        for domain, property, value in values:
            if original := self._original(domain):
                entity = changed.get(original.id, original)
                changed[entity.id] = with_property(entity, domain.key, value, self._model, self._schemas)
                draws.append(_draw(domain, entity.id, property, value))
        return Drawn(_with_entities(document, changed, self._model.hierarchy.nodes), tuple(draws), [])


def _at(domain: Domain, fraction: float) -> float:
    return float(domain.min + (domain.max - domain.min) * fraction)


def _draw(domain: Domain, target: str, property: EntityProperty, value: float) -> Draw:
    is_whole = property.kind in ("integer", "boolean")
    return Draw(domain.id, target, domain.key, round(value) if is_whole else value)


def _is_pose(property: EntityProperty) -> bool:
    return property.component == TRANSFORM and property.field in ("position", "rotation")


def _can_vary(copy: Node, property: EntityProperty) -> bool:
    """The root of a copy takes its maker's pose, and a clone lacks the joints that lead out of it."""
    if property.component == TRANSFORM:
        return not (_is_pose(property) and copy.origin and copy.origin.root == copy.id)
    return property.component in copy.components


def _not_drawn(domain: Domain, reason: str, hint: str) -> Finding:
    message, pointer = f'domain "{domain.id}" is not drawn: {reason}', domain.node.pointer(DOMAIN)
    return not_simulated.finding(
        message, hint=hint, entity=domain.id, pointer=pointer, variant=f"domain: {reason}"
    )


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
