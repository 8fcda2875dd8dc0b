"""From a document to a checked scene: the way in that every command shares."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rig.api.baseline import Fault, fault_of, read_baseline
from rig.api.settings import Settings
from rig.document.document import Document
from rig.document.entity import Entity, Fields
from rig.document.reading import document_from_value, read_document
from rig.document.recognition import not_a_scene
from rig.document.values import without_gc
from rig.findings import Finding, fails
from rig.materials.registry import load_materials
from rig.model.hosts import REFERENCE, Host
from rig.model.model import Model
from rig.model.resolve import resolve
from rig.rules.folding import fold
from rig.rules.running import run_rules
from rig.rules.silencing import is_ignored
from rig.rules.subject import Subject
from rig.schema.catalogue import Schemas
from rig.schema.screening import screen

#: One folder, or several in order.
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_FLOOD = 20


def path_names(paths: Paths) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))


def as_document(source: Any) -> Document:
    """`source` is a path, a `Document`, an object with a `to_document` method, or a scene as a dict."""
    if isinstance(source, Document):
        return source
    if isinstance(source, str | os.PathLike):
        return read_document(source)
    if hasattr(source, "to_document"):
        return as_document(source.to_document())
    return document_from_value(source)


@dataclass(frozen=True, slots=True)
class Checked:
    document: Document
    entities: Sequence[Entity]
    header: Fields
    model: Model | None  # None if the document cannot be read
    findings: tuple[Finding, ...]  # filtered, located and in the order of the file
    runnable: bool  # free of errors, whatever the settings hide or promote


@dataclass(frozen=True, slots=True)
class _Filter:
    """What the settings and the baseline hide in one document."""

    off: frozenset[str]
    known: frozenset[Fault]
    hides_errors: bool

    def keeps(self, found: Finding) -> bool:
        if found.severity == "error" and not self.hides_errors:
            return True
        return found.rule not in self.off and not (self.known and fault_of(found) in self.known)


class Loader:
    """Checks any number of scenes with one set of schemas and materials. It can be pickled.

    Settings hide and demote errors only under `silences_errors`, which is for validating alone: a command
    that goes on to use the scene must be able to say why it cannot.
    """

    def __init__(self, settings: Settings | None = None, *, silences_errors: bool = False) -> None:
        self.settings = settings or Settings()
        self.schemas = Schemas(self.settings.schemas)
        self.table = load_materials(self.settings.materials)
        self._baseline = read_baseline(self.settings.baseline) if self.settings.baseline else None
        self._silences_errors = silences_errors
        self.table_errors = [found for found in self.table.findings if found.severity == "error"]

    def check(
        self, document: Document, host: Host = REFERENCE, *, observe: Callable[[Finding], None] | None = None
    ) -> Checked:
        """`observe` is given each finding that the settings keep, before repeats are folded."""
        if document.value is None or not document.is_scene:
            # Never hidden: nothing else was checked, so silence would pass for a clean file.
            faults = document.findings if fails(document.findings) else [not_a_scene(document.value)]
            return Checked(document, (), {}, None, self._in_order(document, faults), False)
        shown = self._filter(document)
        runnable = self.table.ok

        def keep(found: Finding) -> bool:
            nonlocal runnable
            runnable = runnable and found.severity != "error"
            kept = shown.keeps(found)
            if kept and observe:
                observe(found)
            return kept

        with without_gc():
            strict = self.settings.strict and "unknown-component" not in shown.off
            screened = screen(document.value, self.schemas, strict=strict)
            model = resolve(screened.entities, screened.header, self.table.materials, host)
            early = [
                found for found in (*document.findings, *screened.findings) if not is_ignored(found, model)
            ]
            subject = Subject(document, screened.entities, self.schemas, self.table, model)
            late = run_rules(subject, shown.off, keep)
            kept = [*_folded_across_entities(filter(keep, early)), *late]
            findings = self._in_order(document, map(self._graded, kept))
        return Checked(document, screened.entities, screened.header, model, findings, runnable)

    def sift(self, checked: Checked, findings: Iterable[Finding]) -> list[Finding]:
        """Filters and locates findings that were made after the check, and keeps their order."""
        shown, model = self._filter(checked.document), checked.model
        kept = [
            found for found in findings if shown.keeps(found) and not (model and is_ignored(found, model))
        ]
        return checked.document.locate(map(self._graded, kept))

    def check_pack(self, pack: str) -> tuple[Finding, ...]:
        """The findings of the material files when `pack` loads after the configured packs."""
        findings = load_materials([*self.settings.materials, pack]).findings
        return tuple(
            found if found.severity == "error" else self._graded(found)
            for found in findings
            if found.severity == "error" or found.rule not in self.settings.ignored_in(found.path)
        )

    def _filter(self, document: Document) -> _Filter:
        """A scenario inherits what is hidden in its scene."""
        off = frozenset().union(*map(self.settings.ignored_in, document.files))
        known = map(self._baseline.known_in, document.files) if self._baseline else ()
        return _Filter(off, frozenset().union(*known), self._silences_errors)

    def _graded(self, found: Finding) -> Finding:
        severity = self.settings.severity.get(found.rule, found.severity)
        is_kept = severity == found.severity or (found.severity == "error" and not self._silences_errors)
        return found if is_kept else replace(found, severity=severity)

    def _in_order(self, document: Document, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        order = {path: number for number, path in enumerate(document.files)}

        def place(found: Finding) -> tuple[int, int, int]:
            return order.get(found.path or "", len(order)), found.line or 0, found.column or 0

        return (*self.table_errors, *sorted(document.locate(findings), key=place))


def _folded_across_entities(findings: Iterable[Finding]) -> list[Finding]:
    """Folds only a flood of faults in one and the same field, so that no other fault hides behind it."""
    by_field: dict[tuple[str | None, ...], list[Finding]] = {}
    for found in findings:
        by_field.setdefault((found.rule, found.hint, *found.pointer.split("/")[3:]), []).append(found)
    return [found for same in by_field.values() for found in (fold(same) if len(same) > _FLOOD else same)]
