"""Checks that name something that is not there, or cannot be met."""

import re
from collections.abc import Iterator
from functools import cached_property

from rig.analysis.subject import Subject
from rig.findings import Finding
from rig.geometry.vectors import IDENTITY
from rig.model.checks import Check, Parts, target_text
from rig.model.components import COLLIDER, SPAWNER, TAGS
from rig.model.model import Model
from rig.model.resolve import clone
from rig.model.state import removed_ids
from rig.rules.checks import about_check, live_checks
from rig.rules.registry import rule
from rig.text import suggestion

_CLONE_NUMBER = re.compile(r"#[1-9]\d*(?=/|$)")
_MOST_SUGGESTIONS = 25


@rule("dangling-reference", page=False)
def faulty_check_targets(subject: Subject) -> Iterator[Finding]:
    """Also reports the `wrong-reference` and `invalid-check` findings that depend on targets."""
    targets = _Targets(subject)
    for check in subject.shared(live_checks):
        for key in ("distanceTo", "touches", "overlaps"):
            if key in check.fields:
                yield from targets.faults(check, key)


class _Targets:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._suggestions = 0

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self._subject.whole.nodes, self._subject.whole.colliders)

    @cached_property
    def _unsure(self) -> set[str]:
        """The entities whose colliders are not all known, for a fault already reported or a removal."""
        whole, unsure = self._subject.whole, set()
        for start in whole.unresolved | removed_ids(whole):
            id: str | None = start
            while id is not None and id not in unsure:
                unsure.add(id)
                id = whole.nodes[id].parent if id in whole.nodes else None
        return unsure

    @cached_property
    def _prototypes(self) -> set[str]:
        model = self._subject.model
        is_huge = any(found.rule == "limit-exceeded" for found in model.findings)
        return set() if is_huge else set(model.context.hierarchy.copy_sizes())

    def faults(self, check: Check, key: str) -> Iterator[Finding]:
        id, target = check.node.id, check.fields[key]
        if key != "distanceTo" and self._is_shapeless(id):
            hint = f"give it a {COLLIDER} (a small sensor will do), or use distanceTo"
            yield about_check(
                "invalid-check", check, (key, f"asks what it {key}, but it has no collider", hint)
            )
        elif not isinstance(target, str):
            yield from self._tag_faults(check, key, target["tag"])
        elif target == id:
            yield about_check("invalid-check", check, (key, "names the entity itself", "name another entity"))
        elif self._unsure.isdisjoint((target, target.partition("/")[0])):
            model = self._model_with(target)
            if model is None:
                yield self._missing(check, key)
            elif key != "distanceTo" and (model is self._subject.model or not model.unresolved):
                parts = self._parts if model is self._subject.model else Parts(model.nodes, model.colliders)
                yield from self._shape_faults(check, key, parts)

    def _is_shapeless(self, id: str) -> bool:
        owner = self._subject.whole.owners.get(id)
        is_sure = self._unsure.isdisjoint((id, owner))
        return is_sure and not self._parts.all_of(id) and not self._parts.holder_of(id, owner)

    def _tag_faults(self, check: Check, key: str, tag: str) -> Iterator[Finding]:
        holders = self._parts.tagged.get(tag)
        if holders and self._unsure.isdisjoint(holders):
            yield from self._shape_faults(check, key, self._parts)
        elif not holders and not any(
            entity.is_damaged(TAGS)
            or (entity.id in self._unsure and tag in entity.components[TAGS].get("tags", ()))
            for entity in self._subject.having(TAGS)
        ):
            hint = suggestion(tag, self._parts.tagged, f"add it to the {TAGS} of an entity")
            problem = f'names the tag "{tag}", which nothing in the run has'
            yield about_check("dangling-reference", check, (key, problem, hint), "tag")

    def _shape_faults(self, check: Check, key: str, parts: Parts) -> Iterator[Finding]:
        target, own = check.fields[key], self._parts.surfaces(check.node.id)
        name = target_text(target) if isinstance(target, str) else f'the tag "{target["tag"]}"'
        shapes = parts.sensors(target) if key == "overlaps" else parts.surfaces(target)
        if not shapes and self._parts.sensors(check.node.id):
            shapes = parts.surfaces(target)
        if not parts.surfaces(target):
            problem, hint = (
                f"names {name}, which has no collider",
                "name a collider or a body, or use distanceTo",
            )
        elif not shapes:
            problem, hint = (
                f"names {name}, which has no sensor",
                'use "touches", or make its collider a sensor',
            )
        elif isinstance(target, str) and {each.id for each in shapes} <= {each.id for each in own}:
            problem, hint = f"names {name}, which is a part of it", "name another entity"
        else:
            return
        related = (target,) if isinstance(target, str) else ()
        yield about_check("wrong-reference", check, (key, problem, hint), related=related)

    def _missing(self, check: Check, key: str) -> Finding:
        target = check.fields[key]
        if target in self._subject.model.context.hierarchy.nodes:
            problem = f'names "{target}", which is in a hidden template and takes no part in the run'
            hint = f'name a copy, "<instance>/{target}", a clone, "<spawner>#1", or a tag'
            return about_check("wrong-reference", check, (key, problem, hint), related=(target,))
        hint = 'name an entity of this scene, or a clone, such as "<spawner>#1"'
        self._suggestions += 1
        if self._suggestions <= _MOST_SUGGESTIONS:
            hint = suggestion(target, self._subject.model.nodes, hint)
        problem = f'names "{target}", but no entity has that id'
        return about_check("dangling-reference", check, (key, problem, hint))

    def _model_with(self, id: str) -> Model | None:
        """The scene if `id` is in it, or the clone that would hold it."""
        scene = model = self._subject.model
        for number in _CLONE_NUMBER.finditer(id):
            if id in model.nodes:
                break
            spawner = model.nodes.get(id[: number.start()])
            prototype = spawner and spawner.components.get(SPAWNER, {}).get("prototype")
            if prototype and prototype in self._prototypes:
                model = clone(scene, prototype, id[: number.end()], IDENTITY)
        return model if id in model.nodes else None
