"""What a scene's `x.rigsim.ignore`, the settings and the baseline make of findings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rig.findings import Finding
from rig.lint.baseline import Baseline, fault_of
from rig.lint.settings import Settings
from rig.model.model import Model
from rig.model.nodes import ignored_rules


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

    def excuses(self, found: Finding) -> bool:
        """Whether the settings ignore an error that the format tells hosts to step over."""
        return found.rule == "mimic-cycle" and found.rule in self._ignored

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
    authored = model.hierarchy.nodes
    return found.severity != "error" and any(
        found.rule in ignored_rules(authored[authored_id])
        for id in (found.entity, *found.related)
        if id is not None
        for authored_id in _authored_ids(id, model)
    )


def _authored_ids(id: str, model: Model) -> Iterator[str]:
    """The entities that can silence one: itself, its body, and for a copy, its original and its makers."""
    for name in {id, model.owners.get(id) or id}:
        if node := model.nodes.get(name) or model.hierarchy.find(name, scripted=True):
            yield from node.lineage()
