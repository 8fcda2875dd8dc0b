"""Reports component keys that have no schema."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rig.document.recognition import SCHEMA
from rig.document.values import shown
from rig.findings import Finding, Rule
from rig.schema.catalogue import Schemas
from rig.schema.library import COMPONENT_KEY
from rig.schema.scope import Scope
from rig.text import nearest

UNKNOWN_COMPONENT = Rule(
    "unknown-component",
    "warning",
    """A component key starts with `rig.` or `x.rigsim.`, but names no known component.

    Every host skips it, so a misspelt collider is no collider. It is an error under `--strict`, and always
    for `x.rigsim.*`, where a misspelt check would pass. `--schemas DIR` makes more components known.

    Bad:
        ball: "rig.sim.colider": {kind: sphere, radius: 0.5}

    Good:
        ball: collider: {kind: sphere, radius: 0.5}
    """,
)

UNCHECKED_COMPONENT = Rule(
    "unchecked-component",
    "note",
    """A component has no schema here, so its fields were not checked.

    It is another vendor's, or one that rig knows only by name. It is kept as it is. `--schemas DIR` adds a
    schema for it.

    Bad:
        chest: "x.acme.loot": {gold: 5}

    Good:
        chest: tags: {tags: [loot]}
    """,
)

_OURS = "x.rigsim."
_FORM = "a key is rig.<domain>.<name> or x.<vendor>.<name>, in lower case"
#: A suggestion takes milliseconds, so only this many different keys get one.
_MAX_SUGGESTIONS = 200


def key_findings(uses: Iterable[Scope], schemas: Schemas, strict: bool) -> Iterator[Finding]:
    """`uses` are the components without a schema. Those that are merely unchecked fold by key."""
    uses = list(uses)
    known = schemas.known
    counts = Counter(use.component for use in uses)
    hints: dict[str, str | None] = {}
    for use in uses:
        key = use.component or ""
        is_wellformed = COMPONENT_KEY.fullmatch(key) is not None
        if is_wellformed and (key in known or (key.startswith("x.") and not key.startswith(_OURS))):
            if count := counts.pop(key, 0):
                yield _unchecked(use, key, count, known)
            continue
        if key not in hints:
            hints[key] = _suggestion(key, known) if len(hints) < _MAX_SUGGESTIONS else None
        owner = use._replace(component=None).name()
        if is_wellformed:
            hint = (
                hints[key]
                or "name a component of your own x.<vendor>.<name>, or give its schema with --schemas"
            )
            severity = "error" if strict or key.startswith(_OURS) else "warning"
            message = f"{owner} has the unknown component {shown(key)}"
            yield use.finding(UNKNOWN_COMPONENT, message, hint, at_key=True, severity=severity)
        else:
            message = f"{shown(key)} on {owner} is not a component key"
            yield use.finding(SCHEMA, message, hints[key] or _FORM, at_key=True, variant="key")


def _unchecked(use: Scope, key: str, count: int, known: frozenset[str]) -> Finding:
    reason = "rig has no schema for it" if key in known else "it is another vendor's"
    message = f"{shown(key)} is kept but not checked: {reason}" + (
        f" ({count:,} entities)" if count > 1 else ""
    )
    ours = _OURS + key.rpartition(".")[2]
    is_near_ours = ours in known and nearest(key.split(".")[1], ["rigsim"])
    hint = f'did you mean "{ours}"?' if is_near_ours else "to check it, give its schema with --schemas"
    return use.finding(UNCHECKED_COMPONENT, message, hint, at_key=True, count=count)


def _suggestion(key: str, known: frozenset[str]) -> str | None:
    """Goes by the last part of the key, since the shared start makes all keys look alike."""
    name = key.rpartition(".")[2]
    pool = sorted(other for other in known if other.startswith(_OURS) or not key.startswith(_OURS))
    names = nearest(name, {other.rpartition(".")[2] for other in pool}, 3)
    alike = [other for other in pool if other.rpartition(".")[2] in names]
    same_name = [other for other in alike if other.endswith("." + name.casefold())]
    same_domain = [other for other in alike if other.rpartition(".")[0] == key.rpartition(".")[0]]
    meant = same_name or nearest(key, same_domain or alike, 3)
    if meant:
        return "did you mean " + " or ".join(f'"{other}"' for other in meant[:3]) + "?"
    return "rig's own components are " + ", ".join(pool) if key.startswith(_OURS) else None
