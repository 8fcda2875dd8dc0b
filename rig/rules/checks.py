"""Checks that cannot be decided as they are written."""

from collections.abc import Iterator
from typing import Any

from rig.analysis.subject import Subject
from rig.findings import Finding, finding
from rig.model.checks import (
    BOUNDS,
    CONDITIONS,
    JOINT_PROPERTIES,
    POSE_PROPERTIES,
    TIMINGS,
    Check,
    checks_of,
)
from rig.model.components import BODY, COLLIDER, EXPECT, JOINT, RELATIONSHIP, TRANSFORM
from rig.model.state import removed_ids
from rig.rules.registry import rule
from rig.text import listed, suggestion

#: The field at fault (empty: the whole check), what is wrong, and what to do.
Fault = tuple[str, str, str]

_TAKES = {"property": (*BOUNDS, "tolerance"), "distanceTo": ("min", "max")}
_SIZES = {1: "one number", 3: "three numbers", 4: "a quaternion: four numbers"}
_QUATERNION_SLACK = 0.01


def live_checks(subject: Subject) -> list[Check]:
    """Those that a run would decide; a copy's under the copy's id."""
    nodes = subject.model.having(EXPECT)
    # A check that breaks the schema has been emptied.
    return [c for node in nodes for c in checks_of(node) if c.fields or not node.is_damaged(EXPECT)]


def about_check(rule: str, check: Check, fault: Fault, *path: str, **details: Any) -> Finding:
    field, problem, hint = fault
    message = f'a check of "{check.node.id}" {problem}'
    pointer = check.pointer(*filter(None, [field]), *path)
    return finding(rule, message, hint=hint, entity=check.node.id, pointer=pointer, **details)


@rule("invalid-check")
def invalid_check(subject: Subject) -> Iterator[Finding]:
    """A check in `x.rigsim.expect` cannot be decided as it is written.

    A check takes one condition and at most one timing. A property needs `min`, `max` or `equals`, with as
    many numbers as it has, and a range or a window of time must not be empty. `touches` and `overlaps` need
    a shape, `resting` a body and `broken` a joint. Fixed and ball joints have no position, velocity or
    effort. Clones do not inherit checks, so one on a hidden prototype would never be evaluated.

    Bad:
        ball: body: {}, collider: {kind: sphere, radius: 0.5},
            expect: {checks: [{at: 1, by: 2, property: speed, min: 5}]}

    Good:
        ball: body: {}, collider: {kind: sphere, radius: 0.5},
            expect: {checks: [{by: 2, property: speed, min: 5}]}
    """
    for check in subject.shared(live_checks):
        for fault in (*_timing_faults(check), *_condition_faults(check, subject)):
            yield about_check("invalid-check", check, fault)


@rule("invalid-check", page=False)
def unreachable_check(subject: Subject) -> Iterator[Finding]:
    model, hierarchy = subject.model, subject.model.context.hierarchy
    if not hierarchy.dormant or not subject.having(EXPECT) or model.unresolved:
        return
    evaluated = {node.entity.id for node in model.having(EXPECT)} | removed_ids(model)
    for id in sorted(hierarchy.dormant - evaluated):
        for check in checks_of(hierarchy.nodes[id]):
            hint = 'clones take no checks along: put it on another entity, and name the clone, "<spawner>#1"'
            if JOINT in check.node.components:
                hint = "make the joint a child of the template, so that an instance copies its checks too"
            problem = "would never be evaluated, because the entity is in a hidden template"
            yield about_check("invalid-check", check, ("", problem, hint))


@rule("unknown-property", page=False)
def unknown_checked_property(subject: Subject) -> Iterator[Finding]:
    for check in subject.shared(live_checks):
        name = check.fields.get("property")
        known = [*JOINT_PROPERTIES * (JOINT in check.node.components), *POSE_PROPERTIES]
        if name is not None and name not in known:
            wholes = dict.fromkeys(each for each in known if "." not in each)
            hint = suggestion(name, known, f"use {listed(wholes, 'or')}; a vector also takes .x, .y or .z")
            if name in JOINT_PROPERTIES:
                hint = "only a joint has an effort: move the check to the joint's entity"
            yield about_check(
                "unknown-property", check, ("property", f'asks for "{name}", which it cannot read', hint)
            )


def _timing_faults(check: Check) -> Iterator[Fault]:
    fields = check.fields
    timings = [key for key in fields if key in TIMINGS]
    if len(timings) > 1:
        yield timings[1], f"has {listed(timings)}, but takes one timing", "make a check of each"
    elif check.timing not in ("always", "never"):
        for key in filter(fields.__contains__, ("after", "until")):
            yield key, f"has {key}, which only always and never take", 'add "always": true, or remove it'
    elif fields.get("after", 0) > fields.get("until", fields.get("after", 0)):
        yield "until", "ends before it starts", "make until later than after"


def _condition_faults(check: Check, subject: Subject) -> Iterator[Fault]:
    conditions = [key for key in check.fields if key in CONDITIONS]
    if not conditions:
        yield "", "has no condition", f"give it one of {listed(CONDITIONS, 'or')}"
        return
    if len(conditions) > 1:
        yield conditions[1], f"has {listed(conditions)}, but takes one condition", "make a check of each"
        return
    takes = _TAKES.get(check.condition, ())
    extras = [key for key in (*BOUNDS, "tolerance") if key in check.fields and key not in takes]
    for key in extras:
        hint = "use min and max" if takes else "remove it"
        yield key, f"has {key}, which {check.condition} does not take", hint
    if takes and not extras:
        yield from _bound_faults(check)
    yield from _entity_faults(check, subject)


def _bound_faults(check: Check) -> Iterator[Fault]:
    fields, name = check.fields, check.fields.get("property", "a distance")
    stated = [key for key in BOUNDS if key in fields]
    if not stated:
        takes = [key for key in _TAKES[check.condition] if key in BOUNDS]
        yield "", f"does not say what {name} must be", f"give it {listed(takes, 'or')}"
    elif "equals" in stated and len(stated) > 1:
        yield stated[0], f"has both equals and {stated[0]}", "use equals with a tolerance, or min and max"
    elif "tolerance" in fields and "equals" not in stated:
        yield "tolerance", "has a tolerance, which only equals takes", "remove it, and widen min or max"
    elif name == "rotation" and stated != ["equals"]:
        yield stated[0], "puts bounds on a rotation", "use equals with a tolerance in degrees, or tiltDegrees"
    elif check.condition == "distanceTo" or check.is_about_joint or name in POSE_PROPERTIES:
        size = 1 if check.is_about_joint else POSE_PROPERTIES.get(name, (1,))[0]
        yield from _number_faults(name, size, {key: fields[key] for key in stated})


def _number_faults(name: str, size: int, stated: dict[str, Any]) -> Iterator[Fault]:
    values = {key: value if isinstance(value, list) else [value] for key, value in stated.items()}
    wrong = [key for key, value in values.items() if len(value) != size]
    if wrong:
        part = f', or check one of them, such as "{name}.y"' + ', or "speed"' * (name == "velocity")
        problem = f"compares {name} with {'one number' if len(values[wrong[0]]) == 1 else 'a list'}"
        yield wrong[0], problem, f"give {_SIZES[size]}{part * (size == 3)}"
    elif size == 4 and abs(sum(part * part for part in values["equals"]) ** 0.5 - 1) > _QUATERNION_SLACK:
        yield "equals", "wants a rotation that is no unit quaternion", "give x, y, z, w, of length 1"
    elif len(values) == 2 and any(low > high for low, high in zip(*values.values(), strict=True)):
        yield "min", "has a min above its max", "swap them"
    elif name in ("speed", "tiltDegrees", "a distance"):
        for key in ("max", "equals"):
            if stated.get(key, 0) < 0:
                yield key, f"wants {name} below 0, which it never is", "use a number from 0 up"


def _entity_faults(check: Check, subject: Subject) -> Iterator[Fault]:
    node, condition = check.node, check.condition
    is_joint = JOINT in node.components
    if condition == "broken" and not is_joint:
        yield (
            condition,
            "asks whether it is broken, but it is no joint",
            "move the check to the joint's entity",
        )
    elif condition == "resting" and subject.model.owners.get(node.id, node.id) is None:
        if not subject.model.unresolved:
            yield condition, "asks whether it rests, but it is on no body", f"move the check, or add a {BODY}"
    elif check.is_about_joint and (kind := node.components[JOINT].get("kind")) in ("fixed", "ball"):
        problem = f"asks for the {check.fields['property']} of a {kind} joint, which has none"
        yield condition, problem, 'move the check to its body, or check "broken"'
    elif is_joint and condition in _TAKES and not check.is_about_joint:
        is_known = condition == "distanceTo" or check.fields["property"] in POSE_PROPERTIES
        if is_known and node.components.keys().isdisjoint((TRANSFORM, RELATIONSHIP, BODY, COLLIDER)):
            hint = f"a joint has {listed(JOINT_PROPERTIES)}, each one number; for the rest, check its body"
            yield condition, "needs a pose, which this joint does not have", hint
