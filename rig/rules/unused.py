"""Fields and components that have no effect where they are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rig.analysis.subject import Subject
from rig.analysis.varied import varied_fields
from rig.document.entity import AuthoredEntity, Fields
from rig.findings import Finding
from rig.model.bodies import body_type
from rig.model.components import (
    ARTICULATION,
    BODY,
    CAD_SOLIDS,
    CHARACTER,
    COLLIDER,
    JOINT,
    MATERIAL,
    SHAPE,
)
from rig.model.shape_reading import SHAPE_FIELDS
from rig.rules.joints import LIMITED_KINDS
from rig.rules.registry import rule
from rig.rules.wording import about, removal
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
#: These ask to restrain a joint that then moves freely, which deserves more than a note.
_UNHELD_BY_JOINT = {
    "ball": ("min", "max", "mimic"),
    **dict.fromkeys(LIMITED_KINDS, ("swingDegrees",)),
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


@rule("unused-shape-field")
def unused_shape_field(subject: Subject) -> Iterator[Finding]:
    """A collider has a size that its kind does not use, or `x.rigsim.shape` has no mesh to apply to.

    It is left over from another kind, or the kind is wrong. The safe fix removes it.

    Bad:
        pill: collider: {kind: sphere, radius: 0.3, height: 2}

    Good:
        pill: collider: {kind: capsule, radius: 0.3, height: 2}
    """
    unused = {kind: _SHAPE_FIELDS.difference(used) for kind, used in _USED_BY_KIND.items()}
    for entity in subject.having(COLLIDER):
        fields = entity.components[COLLIDER]
        if "kind" not in fields or unused[kind := fields["kind"]].isdisjoint(fields):
            continue
        is_incomplete = any(name not in fields for name in SHAPE_FIELDS[kind])
        for name in (name for name in fields if name in unused[kind] and fields[name] is not None):
            kinds = [other for other, used in _USED_BY_KIND.items() if name in used]
            message = f'{kind} collider "{entity.id}" has {name}, which only a {listed(kinds, "or")} uses'
            # While the kind's own size is missing, this may be the only size there is.
            is_needed = is_incomplete or (entity.id, name) in subject.shared(varied_fields)
            fix = None if is_needed else removal(entity, (COLLIDER, name))
            hint = "remove it, or change the kind"
            yield about("unused-shape-field", entity, (COLLIDER, name), message, hint, at_key=True, fix=fix)
    for entity in subject.having(SHAPE):
        if why := _why_shapeless(entity, subject):
            message = f'{SHAPE} has no effect on "{entity.id}", {why}'
            hint = "it applies to a mesh collider on the same entity: move it there, or remove it"
            fix = removal(entity, (SHAPE,)) if COLLIDER in entity.components else None
            yield about("unused-shape-field", entity, (SHAPE,), message, hint, at_key=True, fix=fix)


def _why_shapeless(entity: AuthoredEntity, subject: Subject) -> str | None:
    if COLLIDER not in entity.components:
        return "which has no collider"
    fields = entity.components[COLLIDER]
    if fields.get("kind", "mesh") != "mesh":
        return f"whose collider is a {fields['kind']}"
    holder = subject.find(fields.get("mesh")) or entity
    is_exact = not holder.components.keys().isdisjoint(CAD_SOLIDS)
    return "whose CAD solid is used exactly" if is_exact else None


def _ignored(
    subject: Subject, entity: AuthoredEntity, component: str, name: str, why: str
) -> Iterator[Finding]:
    if (entity.id, name) not in subject.shared(varied_fields):
        message, path = f'{name} of "{entity.id}" has no effect {why}', (component, name)
        yield about(
            "ignored-field", entity, path, message, "remove it", at_key=True, fix=removal(entity, path)
        )


def _asking(fields: Fields, names: tuple[str, ...]) -> Iterator[str]:
    """Those of `names` that are stated, and ask for something."""
    for name in (name for name in names if name in fields):
        if fields[name] != _NEUTRAL.get(name, ()) and (name, fields[name]) != ("velocity", 0):
            yield name


@rule("ignored-field")
def ignored_body_field(subject: Subject) -> Iterator[Finding]:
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
    for entity in subject.stating(BODY, "bodyType", "gravity", "lockRotation"):
        fields, node = entity.components[BODY], subject.nodes[entity.id]
        if entity.is_damaged(BODY, "bodyType") or node.entity is not entity or CHARACTER in entity.components:
            continue
        if (kind := body_type(node)) != "dynamic":
            for name in _asking(fields, _UNUSED_BY_BODY[kind]):
                if name != "gravityScale" or fields[name] not in (0, 1):
                    yield from _ignored(subject, entity, BODY, name, f"on a {kind} body")
            continue
        if "gravity" in fields and "gravityScale" in fields:
            yield from _ignored(subject, entity, BODY, "gravityScale", "beside gravity")
        for name in _asking(fields, ("angularVelocityDegrees",)) if fields.get("lockRotation") else ():
            if (entity.id, "lockRotation") not in subject.shared(varied_fields):
                yield from _ignored(subject, entity, BODY, name, "under lockRotation")


@rule("ignored-field", page=False)
def ignored_density(subject: Subject) -> Iterator[Finding]:
    stated = subject.stated_fields(COLLIDER)
    if "density" not in stated or not ("sensor" in stated or "mass" in subject.stated_fields(BODY)):
        return
    model, reasons = subject.whole, defaultdict(list)
    for collider in model.colliders.values():
        if "density" in collider.stated:
            body = model.bodies.get(collider.body or "")
            reason = f'beside the mass of "{body.id}"' if body and "mass" in body.stated else None
            reasons[collider.node.entity.id].append(
                "on a sensor, which adds no mass" if collider.sensor else reason
            )
    for id, of_copies in reasons.items():
        if all(of_copies):  # one copy that uses the value is reason enough to keep it
            yield from _ignored(subject, subject.nodes[id].entity, COLLIDER, "density", str(of_copies[0]))


@rule("ignored-field", page=False)
def ignored_joint_field(subject: Subject) -> Iterator[Finding]:
    for entity in subject.having(JOINT):
        fields = entity.components[JOINT]
        for name in _asking(fields, _UNUSED_BY_JOINT.get(fields.get("kind", ""), ())):
            yield from _ignored(subject, entity, JOINT, name, f"on a {fields['kind']} joint")
        if fields.get("mimic") is None and not entity.is_damaged(JOINT, "mimic"):
            for name in _asking(fields, _MIMIC_FIELDS):
                yield from _ignored(subject, entity, JOINT, name, "without mimic")


@rule("not-simulated", page=False)
def limit_that_does_not_hold(subject: Subject) -> Iterator[Finding]:
    for entity in subject.having(JOINT):
        fields = entity.components[JOINT]
        for name in _asking(fields, _UNHELD_BY_JOINT.get(fields.get("kind", ""), ())):
            message = f'{name} of "{entity.id}" does not restrain a {fields["kind"]} joint'
            limits = "swingDegrees" if fields["kind"] == "ball" else "min and max"
            hint = f"remove it or change the kind: this kind is limited by {limits}"
            yield about("not-simulated", entity, (JOINT, name), message, hint, at_key=True)


@rule("ignored-field", page=False)
def ignored_component(subject: Subject) -> Iterator[Finding]:
    def ignored(entity: AuthoredEntity, component: str, why: str, hint: str) -> Finding:
        message = f'{component} has no effect on "{entity.id}", {why}'
        return about("ignored-field", entity, (component,), message, hint, at_key=True)

    for entity in subject.having(CHARACTER):
        if BODY in entity.components:
            yield ignored(entity, BODY, "which is a character", "a character replaces the body: remove one")
    for entity in subject.having(MATERIAL):
        if COLLIDER not in entity.components and CHARACTER not in entity.components:
            yield ignored(
                entity, MATERIAL, "which has no collider", "put it on each entity that has a collider"
            )
    model = subject.whole
    for node in model.having(ARTICULATION) if not model.unresolved else ():
        if node.id not in model.articulations:
            yield ignored(
                node.entity, ARTICULATION, "which has no body on or below it", "put it on the root link"
            )
