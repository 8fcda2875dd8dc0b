"""`x.rigsim.ignore`: warnings and notes that a scene's author has accepted."""

from collections.abc import Iterator

from rig.analysis.subject import Subject
from rig.findings import RULES, Finding, finding
from rig.model.components import IGNORE
from rig.rules.registry import rule
from rig.text import nearest


def _silenced_names(subject: Subject) -> Iterator[tuple[str, str, str]]:
    for entity in subject.having(IGNORE):
        for number, name in enumerate(entity.components[IGNORE].get("rules", ())):
            yield entity.id, name, entity.pointer(IGNORE, "rules", number)


@rule("unknown-rule")
def unknown_rule(subject: Subject) -> Iterator[Finding]:
    """`x.rigsim.ignore` names a rule that does not exist.

    A misspelt name silences nothing. `rig explain` lists the rules.

    Bad:
        crate: ignore: {rules: [inital-overlap]}

    Good:
        crate: ignore: {rules: [initial-overlap]}
    """
    for id, name, pointer in _silenced_names(subject):
        if name not in RULES:
            close = nearest(name, RULES)
            hint = f'did you mean "{close[0]}"?' if close else "`rig explain` lists the rules"
            message = f'"{id}" ignores "{name}", which is not a rule'
            yield finding("unknown-rule", message, hint=hint, entity=id, pointer=pointer)


@rule("ignored-field", page=False)
def silenced_error(subject: Subject) -> Iterator[Finding]:
    for id, name, pointer in _silenced_names(subject):
        if RULES.get(name) == "error":
            message = f'"{id}" ignores "{name}", but that is an error'
            hint = "only warnings and notes can be silenced: remove the name"
            yield finding("ignored-field", message, hint=hint, entity=id, pointer=pointer)
