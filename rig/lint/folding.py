"""Tells when findings are repeats of one fault, and folds them into one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from rig.findings import Edit, Finding, Fix

#: Up to this many findings of one kind are each shown at their own place.
_MOST_LISTED = {"error": 20, "warning": 5, "note": 5}
PlaceKey = Callable[[Finding], Hashable]


def fold(findings: Iterable[Finding], place_key: PlaceKey, *, every_place: bool = False) -> list[Finding]:
    """Repeats at one place always fold. Many at different places do too, unless `every_place` is wanted."""
    kinds: dict[Hashable, dict[Hashable, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for found in findings:
        kind = (found.rule, found.severity, found.variant, found.fix and found.fix.safe)
        kinds[kind][place_key(found)].append(found)
    folded: list[Finding] = []
    for places in kinds.values():
        groups = list(places.values())
        if not every_place and len(groups) > _MOST_LISTED[groups[0][0].severity]:
            groups = [[found for group in groups for found in group]]
        folded += map(_merged, groups)
    return folded


def fold_floods(findings: Iterable[Finding], place_key: PlaceKey) -> list[Finding]:
    """Folds only a flood of faults in one and the same field, so that no other fault hides behind it."""
    by_field: dict[Hashable, list[Finding]] = defaultdict(list)
    for found in findings:
        by_field[found.rule, found.hint, *found.pointer.split("/")[3:]].append(found)
    most = _MOST_LISTED["error"]
    return [
        found for same in by_field.values() for found in (fold(same, place_key) if len(same) > most else same)
    ]


def _merged(repeats: Sequence[Finding]) -> Finding:
    first = repeats[0]
    if len(repeats) == 1:
        return first
    involved = dict.fromkeys(id for found in repeats for id in (found.entity, *found.related))
    return replace(
        first,
        count=sum(found.count for found in repeats),
        related=tuple(id for id in involved if id is not None and id != first.entity),
        fix=_merged_fix([found.fix for found in repeats if found.fix]),
    )


def _merged_fix(fixes: Sequence[Fix]) -> Fix | None:
    """Copies share their authored values, so a value is edited only if all of them ask for the same."""
    wanted: dict[str, Edit] = {}
    disputed = set()
    for fix in fixes:
        for edit in fix.edits:
            if wanted.setdefault(edit.pointer, edit) != edit:
                disputed.add(edit.pointer)
    agreed = [fix for fix in fixes if disputed.isdisjoint(edit.pointer for edit in fix.edits)]
    edits = {edit.pointer: edit for fix in agreed for edit in fix.edits}
    return replace(agreed[0], edits=tuple(edits.values())) if agreed else None


def finding_key(found: Finding) -> tuple[object, ...]:
    """The same for a scene's finding in each scenario that shows it again."""
    return *fault_place(found), found.line, found.column, found.message


def fault_place(found: Finding) -> tuple[object, ...]:
    """The same for one fault under every host and seed, though its message may differ."""
    return found.path, found.pointer, found.rule, found.entity
