"""How a rule is written: a generator of problems under `@rule`, whose docstring is the rule's page.

A page is a summary line, some paragraphs of Markdown, and two examples under `Bad:` and `Good:`, which the
tests run. `rig.rules.manual` describes how to write them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rig.document.entity import AuthoredEntity
from rig.findings import REMOVE, Edit, Finding, Fix, Rule, Severity
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.components import TRANSFORM
from rig.model.joints import Actuator, Joint
from rig.model.nodes import Node

#: A component's key, then the keys and indices that lead to a value within it.
FieldPath = tuple[str | int, ...]
_LONGEST_SHOWN = 6


@dataclass(frozen=True)
class Problem:
    """What a check yields. Its rule makes a `Finding` of it, with these fields."""

    message: str
    hint: str | None = None
    entity: str | None = None
    pointer: str = ""
    related: tuple[str, ...] = ()
    #: A word for each different message of one rule. Only problems of one variant are folded together.
    variant: str = ""
    count: int = 1
    at_key: bool = False
    fix: Fix | None = None


RuleCheck = Callable[[Any], Iterable[Problem]]


def rule(name: str, severity: Severity) -> Callable[[RuleCheck], Rule]:
    """Makes a rule of a function that takes a scene and yields its problems. The docstring is its page."""
    return lambda check: check_for(Rule(name, severity, check.__doc__ or ""))(check)


def check_for(declared: Rule) -> Callable[[RuleCheck], Rule]:
    """Gives a check to a rule that stands in a lower layer, because that layer reports it too."""

    def with_check(check: RuleCheck) -> Rule:
        def findings(scene: object) -> Iterator[Finding]:
            for problem in check(scene):
                if not isinstance(problem, Problem):
                    raise TypeError(f"it yielded {problem!r:.60}, which is not a Problem")
                yield declared.finding(**vars(problem))

        return replace(declared, check=findings)

    return with_check


def about(entity: AuthoredEntity | Node, path: FieldPath, message: str, hint: str, **details: Any) -> Problem:
    """A problem with one value of an entity."""
    return Problem(message, hint, entity.id, entity.pointer(*path), **details)


def about_part(
    part: Body | Collider | Joint | Actuator, field: str, message: str, hint: str, **details: Any
) -> Problem:
    """A problem with a field of something in the model; with its component if the field is not stated."""
    return Problem(message, hint, part.id, part.pointer(field), **details)


def position_pointer(body: Body) -> str | None:
    """The stated position to change in order to move `body`: for a copy, that of its instance."""
    instances = [origin.maker for origin in body.node.origins() if origin.maker and not origin.is_clone]
    node = instances[-1] if instances else body.node
    is_stated = "position" in node.entity.components.get(TRANSFORM, ())
    return node.pointer(TRANSFORM, "position") if is_stated else None


def setting(entity: AuthoredEntity | Node, path: FieldPath, value: Any, description: str) -> Fix:
    """An unsafe fix that writes one value."""
    return Fix(description, (Edit(entity.pointer(*path), value),))


def removal(entity: AuthoredEntity | Node, path: FieldPath, *, safe: bool = True) -> Fix:
    return Fix(f"remove {path[-1]}", (Edit(entity.pointer(*path), REMOVE),), safe)


def cycle_text(ids: Sequence[str]) -> str:
    names = [f'"{id}"' for id in ids[:_LONGEST_SHOWN]]
    if len(ids) > _LONGEST_SHOWN:
        names.append(f"{len(ids) - _LONGEST_SHOWN:,} more")
    return " -> ".join([*names, names[0]])
