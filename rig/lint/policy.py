"""What a scene's `x.rigsim.ignore`, the settings and the baseline make of findings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rig.findings import Finding
from rig.lint.baseline import Baseline, fault_of
from rig.lint.settings import Settings
from rig.model.components import IGNORE, SPAWNER
from rig.model.model import Model


class Policy:
    """For a document made of `files`, so a scenario inherits what is hidden in its scene.

    Errors are hidden and demoted only under `silences_errors`, which is for validating alone: a command
    that goes on to use the scene must be able to say why it cannot.
    """

    def __init__(
        self,
        settings: Settings,
        files: Sequence[str | None],
        baseline: Baseline | None = None,
        silences_errors: bool = False,
    ) -> None:
        self._settings = settings
        self._ignored = frozenset().union(*map(settings.ignored_in, files))
        self._known = frozenset().union(*map(baseline.known_in, files)) if baseline else frozenset()
        self._silences_errors = silences_errors

    def is_off(self, rule: str) -> bool:
        selected = self._settings.select
        return rule in self._ignored or (bool(selected) and rule not in selected)

    def kept(self, findings: Iterable[Finding], model: Model | None = None) -> list[Finding]:
        return [found for found in findings if self._is_protected(found) or not self._hides(found, model)]

    def graded(self, found: Finding) -> Finding:
        severity = self._settings.severity.get(found.rule, found.severity)
        if severity == found.severity or self._is_protected(found):
            return found
        return replace(found, severity=severity)

    def _is_protected(self, found: Finding) -> bool:
        return found.severity == "error" and not self._silences_errors

    def _hides(self, found: Finding, model: Model | None) -> bool:
        if self.is_off(found.rule) or (self._known and fault_of(found) in self._known):
            return True
        return model is not None and is_ignored(found, model)


def is_ignored(found: Finding, model: Model) -> bool:
    """Whether an entity that `found` involves silences its rule. Errors cannot be silenced."""
    if found.severity == "error":
        return False
    authored = model.context.hierarchy.nodes
    return any(
        name in authored and found.rule in authored[name].components.get(IGNORE, {}).get("rules", ())
        for id in (found.entity, *found.related)
        if id is not None
        for name in _speakers(id, model)
    )


def _speakers(id: str, model: Model) -> Iterator[str]:
    """The ids that speak for an entity: itself, its body, and for a copy, its original and its makers."""
    authored = model.context.hierarchy.nodes
    for name in {id, model.owners.get(id) or id}:
        if name in authored:
            yield name
            continue
        if name in model.nodes:
            yield model.nodes[name].entity.id
        for part in name.split("/"):
            maker = part.rpartition("#")[0] or part
            yield maker
            if maker != part and maker == name.rpartition("#")[0] and maker in authored:
                yield authored[maker].components.get(SPAWNER, {}).get("prototype") or maker
