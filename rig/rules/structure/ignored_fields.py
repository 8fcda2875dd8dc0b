"""Fields and components that have no effect where they are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rig.analysis.animation import varied_fields
from rig.analysis.context import LintContext
from rig.document.entity import AuthoredEntity, Fields
from rig.model.bodies import body_type
from rig.model.components import (
    ARTICULATION,
    BODY,
    CAD_SOLIDS,
    CHARACTER,
    CLIP,
    COLLIDER,
    IGNORE,
    JOINT,
    MATERIAL,
    SHAPE,
    TRACK,
)
from rig.model.shape_reading import SHAPE_FIELDS
from rig.rules.catalogue import find_rule
from rig.rules.rule import Problem, about, removal, rule
from rig.text import listed

_USED_BY_KIND = SHAPE_FIELDS | {"mesh": ("mesh",)}
_SHAPE_FIELDS = {name for names in _USED_BY_KIND.values() for name in names}

_MIMIC_FIELDS = ("mimicMultiplier", "mimicOffset")
_UNUSED_BY_JOINT = {
    "fixed": ("axis", "swingDegrees", "stiffness", "damping", "min", "max", "position", "velocity", "mimic"),
    "ball": ("position", "velocity"),
    "distance": ("axis",),
    "spring": ("axis",),
}
_OF_FORCES = ("gravity", "gravityScale", "drag", "angularDrag")
_UNUSED_BY_BODY = {"static": ("velocity", "angularVelocityDegrees", *_OF_FORCES), "kinematic": _OF_FORCES}
#: Exporters write out every field. A value that asks for nothing is not worth a note.
_NEUTRAL: dict[str, Any] = {
    "axis": [0, 1, 0],
    "mimic": None,
    "mimicMultiplier": 1,
    "velocity": [0, 0, 0],
    "angularVelocityDegrees": [0, 0, 0],
    **dict.fromkeys(("position", "stiffness", "damping", "mimicOffset", "drag", "angularDrag"), 0),
}


@rule("unused-shape-field", "warning")
def unused_shape_field(context: LintContext) -> Iterator[Problem]:
    """A collider has a size that its kind does not use, or `x.rigsim.shape` has no mesh to apply to.

    It is left over from another kind, or the kind is wrong. The safe fix removes it.

    Bad:
        pill: collider: {kind: sphere, radius: 0.3, height: 2}

    Good:
        pill: collider: {kind: capsule, radius: 0.3, height: 2}
    """
    unused = {kind: _SHAPE_FIELDS.difference(used) for kind, used in _USED_BY_KIND.items()}
    for entity in context.authored(COLLIDER):
        fields = entity.components[COLLIDER]
        if "kind" not in fields or unused[kind := fields["kind"]].isdisjoint(fields):
            continue
        is_incomplete = any(name not in fields for name in SHAPE_FIELDS[kind])
        for name in (name for name in fields if name in unused[kind] and fields[name] is not None):
            kinds = [other for other, used in _USED_BY_KIND.items() if name in used]
            message = f'{kind} collider "{entity.id}" has {name}, which only a {listed(kinds, "or")} uses'
            # While the kind's own size is missing, this may be the only size there is.
            is_needed = is_incomplete or (entity.id, name) in context.shared(varied_fields)
            fix = None if is_needed else removal(entity, (COLLIDER, name))
            hint = "remove it, or change the kind"
            yield about(entity, (COLLIDER, name), message, hint, at_key=True, fix=fix)
    for entity in context.authored(SHAPE):
        if why := _why_shapeless(entity, context):
            message = f'{SHAPE} has no effect on "{entity.id}", {why}'
            hint = "it applies to a mesh collider on the same entity: move it there, or remove it"
            fix = removal(entity, (SHAPE,)) if COLLIDER in entity.components else None
            yield about(entity, (SHAPE,), message, hint, at_key=True, fix=fix)


def _why_shapeless(entity: AuthoredEntity, context: LintContext) -> str | None:
    if COLLIDER not in entity.components:
        return "which has no collider"
    fields = entity.components[COLLIDER]
    if fields.get("kind", "mesh") != "mesh":
        return f"whose collider is a {fields['kind']}"
    holder = context.find(fields.get("mesh")) or entity
    is_exact = not holder.components.keys().isdisjoint(CAD_SOLIDS)
    return "whose CAD solid is used exactly" if is_exact else None


def _ignored(
    context: LintContext, entity: AuthoredEntity, component: str, name: str, why: str
) -> Iterator[Problem]:
    if (entity.id, name) not in context.shared(varied_fields):
        message, path = f'{name} of "{entity.id}" has no effect {why}', (component, name)
        yield about(entity, path, message, "remove it", at_key=True, fix=removal(entity, path))


def _asking(fields: Fields, names: tuple[str, ...]) -> Iterator[str]:
    """Those of `names` that are stated, and ask for something."""
    for name in (name for name in names if name in fields):
        if fields[name] != _NEUTRAL.get(name, ()) and (name, fields[name]) != ("velocity", 0):
            yield name


@rule("ignored-field", "note")
def ignored_field(context: LintContext) -> Iterator[Problem]:
    """A field or a component has no effect where it is.

    | Ignored | When |
    |---|---|
    | `density` | the body states its `mass`, or the collider is a sensor |
    | `gravityScale` | the body states its own `gravity` |
    | velocities | the body is static; spin also under `lockRotation` |
    | gravity and drag | the body is static or kinematic |
    | a joint's axis, position or velocity | its kind has none |
    | limits, gains and mimic | the joint is fixed |
    | `rig.sim.rigidbody` | the entity is a character |
    | `x.rigsim.material` | the entity has no collider |
    | `rig.sim.articulation` | there is no body on or below the entity |
    | a name in `x.rigsim.ignore` | the rule is an error |

    The safe fix removes such a field. A component is left for you to move or remove.

    Bad:
        crate: body: {mass: 20}, collider: {kind: box, halfExtents: [0.2, 0.2, 0.2], density: 600}

    Good:
        crate: body: {}, collider: {kind: box, halfExtents: [0.2, 0.2, 0.2], density: 600}
    """
    for check in (_silenced_errors, _late_keyframes, _body_fields, _components, _densities, _joint_fields):
        yield from check(context)


def _silenced_errors(context: LintContext) -> Iterator[Problem]:
    for entity in context.authored(IGNORE):
        for number, name in enumerate(entity.components[IGNORE].get("rules", ())):
            if (silenced := find_rule(name)) and silenced.severity == "error":
                message = f'"{entity.id}" ignores "{name}", but that is an error'
                hint = "only warnings and notes can be silenced: remove the name"
                yield about(entity, (IGNORE, "rules", number), message, hint, variant="silenced error")


def _late_keyframes(context: LintContext) -> Iterator[Problem]:
    for entity in context.authored(TRACK):
        fields = entity.components[TRACK]
        clip, times = context.find(fields.get("clip")), fields.get("times", ())
        duration = clip.components.get(CLIP, {}).get("duration", -1) if clip else -1
        if clip and times and 0 <= duration < times[-1] * (1 - 1e-4):
            message = (
                f'track "{entity.id}" runs to {times[-1]:g} s, but clip "{clip.id}" ends at {duration:g} s'
            )
            hint = "what lies past the clip's end is never reached: raise its duration"
            yield about(entity, (TRACK, "times", len(times) - 1), message, hint)


def _body_fields(context: LintContext) -> Iterator[Problem]:
    for entity in context.stating(BODY, "bodyType", "gravity", "lockRotation"):
        fields, node = entity.components[BODY], context.nodes[entity.id]
        if entity.is_damaged(BODY, "bodyType") or node.entity is not entity or CHARACTER in entity.components:
            continue
        if (kind := body_type(node)) != "dynamic":
            for name in _asking(fields, _UNUSED_BY_BODY[kind]):
                if name != "gravityScale" or fields[name] not in (0, 1):
                    yield from _ignored(context, entity, BODY, name, f"on a {kind} body")
            continue
        if "gravity" in fields and "gravityScale" in fields:
            yield from _ignored(context, entity, BODY, "gravityScale", "beside gravity")
        for name in _asking(fields, ("angularVelocityDegrees",)) if fields.get("lockRotation") else ():
            if (entity.id, "lockRotation") not in context.shared(varied_fields):
                yield from _ignored(context, entity, BODY, name, "under lockRotation")


def _densities(context: LintContext) -> Iterator[Problem]:
    stated = context.stated_fields(COLLIDER)
    if "density" not in stated or not ("sensor" in stated or "mass" in context.stated_fields(BODY)):
        return
    model, reasons = context.model, defaultdict(list)
    for collider in model.colliders.values():
        if "density" in collider.stated:
            body = model.bodies.get(collider.body or "")
            reason = f'beside the mass of "{body.id}"' if body and "mass" in body.stated else None
            reasons[collider.node.entity.id].append(
                "on a sensor, which adds no mass" if collider.sensor else reason
            )
    for id, of_copies in reasons.items():
        if all(of_copies):  # one copy that uses the value is reason enough to keep it
            yield from _ignored(context, context.nodes[id].entity, COLLIDER, "density", str(of_copies[0]))


def _joint_fields(context: LintContext) -> Iterator[Problem]:
    for entity in context.authored(JOINT):
        fields = entity.components[JOINT]
        for name in _asking(fields, _UNUSED_BY_JOINT.get(fields.get("kind", ""), ())):
            yield from _ignored(context, entity, JOINT, name, f"on a {fields['kind']} joint")
        if fields.get("mimic") is None and not entity.is_damaged(JOINT, "mimic"):
            for name in _asking(fields, _MIMIC_FIELDS):
                yield from _ignored(context, entity, JOINT, name, "without mimic")


def _components(context: LintContext) -> Iterator[Problem]:
    def ignored(entity: AuthoredEntity, component: str, why: str, hint: str) -> Problem:
        message = f'{component} has no effect on "{entity.id}", {why}'
        return about(entity, (component,), message, hint, at_key=True)

    for entity in context.authored(CHARACTER):
        if BODY in entity.components:
            yield ignored(entity, BODY, "which is a character", "a character replaces the body: remove one")
    for entity in context.authored(MATERIAL):
        if COLLIDER not in entity.components and CHARACTER not in entity.components:
            yield ignored(
                entity, MATERIAL, "which has no collider", "put it on each entity that has a collider"
            )
    model = context.model
    for node in model.having(ARTICULATION) if not model.unresolved else ():
        if node.id not in model.articulations:
            yield ignored(
                node.entity, ARTICULATION, "which has no body on or below it", "put it on the root link"
            )
