"""`x.rigsim.ignore`: warnings and notes that a scene's author has accepted."""

from collections.abc import Iterator

from rig.findings import RULES, Finding, finding, nearest
from rig.model.components import IGNORE, SPAWNER
from rig.model.model import Model
from rig.rules.registry import rule
from rig.rules.subject import Subject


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
