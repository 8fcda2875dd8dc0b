"""Ids, and the fields that hold them."""

from collections.abc import Iterator
from typing import NamedTuple

from rig.analysis.subject import Subject
from rig.document.entity import AuthoredEntity
from rig.findings import Finding, finding
from rig.model.components import (
    ACTUATOR,
    AGENT,
    ASSET,
    BODY,
    CAD_SOLIDS,
    CHARACTER,
    CLIP,
    COLLIDER,
    EPISODE,
    EXPECT,
    INSTANCE,
    JOINT,
    MESH,
    NAMED,
    NAVMESH,
    SPAWNER,
    TRACK,
)
from rig.rules.registry import rule
from rig.rules.wording import about
from rig.text import listed, suggestion

#: For a component and the last name in a field's path: the target needs one of these.
_NEEDS: dict[tuple[str, str], tuple[str, ...]] = {
    (JOINT, "a"): (BODY, COLLIDER, CHARACTER),
    (JOINT, "b"): (BODY, COLLIDER, CHARACTER),
    (JOINT, "mimic"): (JOINT,),
    (ACTUATOR, "joint"): (JOINT,),
    (COLLIDER, "mesh"): (MESH, *CAD_SOLIDS),
    (AGENT, "navmesh"): (NAVMESH,),
    (TRACK, "clip"): (CLIP,),
    (EPISODE, "clip"): (CLIP,),
    (EPISODE, "actions"): (TRACK,),
    (EPISODE, "observations"): (TRACK,),
    ("rig.ai.policy", "episode"): (EPISODE,),
    ("rig.ai.policy", "weights"): (ASSET,),
    ("rig.anim.blend", "clip"): (CLIP,),
    ("rig.anim.skin", "skeleton"): ("rig.anim.skeleton",),
    ("rig.audio.voice", "asset"): (ASSET,),
    ("rig.audio.voice", "bus"): ("rig.audio.bus",),
    ("rig.play.inventory", "item"): ("rig.play.item",),
    ("rig.play.save", "asset"): (ASSET,),
    ("rig.play.script", "asset"): (ASSET,),
    ("rig.render.environment", "hdri"): (ASSET,),
    ("rig.ui.control", "panel"): ("rig.ui.panel",),
    ("rig.vr.eye", "headset"): ("rig.vr.headset",),
}
#: These are read before any copy exists.
_AUTHORED_ONLY = {(COLLIDER, "mesh"), (INSTANCE, "source"), (SPAWNER, "prototype")}
_MOST_SUGGESTIONS = 25


class Reference(NamedTuple):
    entity: AuthoredEntity
    path: tuple[str | int, ...]  # the component first
    target: str

    @property
    def field(self) -> tuple[str, str]:
        return str(self.path[0]), next(token for token in reversed(self.path) if isinstance(token, str))

    @property
    def text(self) -> str:
        return f'{self.field[1]} of "{self.entity.id}" is "{self.target}"'


def _references(subject: Subject) -> list[Reference]:
    return [
        Reference(entity, (component, *path), target)
        for component in subject.by_component
        if component != EXPECT
        for entity in subject.stating(
            component, *subject.schemas.referring(component, subject.stated_fields(component))
        )
        for path, target in subject.schemas.references(component, entity.components[component])
    ]


@rule("duplicate-id")
def duplicate_id(subject: Subject) -> Iterator[Finding]:
    """Two entities have the same `id`, or the same `stableId`.

    References to the id cannot say which one they mean, and hosts differ on which they keep. The copies
    that an instance makes are named `<instance>/<id>`, and must not take an id either.

    Bad:
        crate: position: [0, 0, 0]
        crate: position: [2, 0, 0]

    Good:
        crate: position: [0, 0, 0]
        crate-2: position: [2, 0, 0]
    """
    authored = subject.model.context.hierarchy.nodes
    for entity in subject.entities if len(authored) < len(subject.entities) else ():
        first = authored[entity.id].entity
        if first is not entity:
            message = f'the id "{entity.id}" is already that of entity number {first.number + 1}'
            hint, pointer = "give each entity an id of its own", entity.pointer() + "/id"
            yield finding("duplicate-id", message, hint=hint, entity=entity.id, pointer=pointer)
    holders: dict[str, AuthoredEntity] = {}
    for entity in subject.stating(NAMED, "stableId"):
        stable_id = entity.components[NAMED]["stableId"]
        if stable_id and (first := holders.setdefault(stable_id, entity)) is not entity:
            message = f'"{entity.id}" has the stableId "{stable_id}", and so has "{first.id}"'
            hint = "give each entity a stableId of its own, or leave it out of the copy"
            yield about("duplicate-id", entity, (NAMED, "stableId"), message, hint, related=(first.id,))


@rule("dangling-reference")
def dangling_reference(subject: Subject) -> Iterator[Finding]:
    """A field names an entity that does not exist.

    This holds for every field of type entity. Use `null` for none. A copy that an instance makes can be
    named as `<instance>/<id>`.

    Bad:
        table: position: [0, 1, 0]
        lamp: parent: tabel

    Good:
        table: position: [0, 1, 0]
        lamp: parent: table
    """
    model, authored = subject.model, subject.model.context.hierarchy.nodes
    hints: dict[str, str] = {}
    for reference in subject.shared(_references):
        target = reference.target
        if target in authored or target in model.nodes or _is_in_broken_instance(target, subject):
            continue
        hint = "name an entity of this scene, or use null for none"
        if target not in hints and len(hints) < _MOST_SUGGESTIONS:
            hints[target] = suggestion(target, subject.nodes, hint)
        message = f"{reference.text}, but no entity has that id"
        yield about("dangling-reference", reference.entity, reference.path, message, hints.get(target, hint))


def _is_in_broken_instance(id: str, subject: Subject) -> bool:
    """Whether `id` may be a copy that is missing for a fault already reported."""
    maker = subject.find(id.partition("/")[0]) if "/" in id else None
    if maker is None or INSTANCE not in maker.components:
        return False
    return maker.id in subject.model.unresolved or maker.is_damaged(INSTANCE)


@rule("wrong-reference")
def wrong_reference(subject: Subject) -> Iterator[Finding]:
    """A field names an entity that lacks what the field needs.

    The ends of a joint need a body, a character or a collider; an actuator needs a joint; a mesh collider
    needs a mesh or a CAD solid; a track needs a clip, and so on. A joint or an actuator that takes part in
    the run cannot name something in a hidden template: name the copy, `<instance>/<id>`.

    Bad:
        pivot: position: [0, 2, 0]
        bob: position: [0, 1, 0], body: {}, collider: {kind: sphere, radius: 0.1}
        rod: joint: {kind: distance, a: bob, b: pivot}

    Good:
        bob: position: [0, 1, 0], body: {}, collider: {kind: sphere, radius: 0.1}
        rod: joint: {kind: distance, a: bob, b: null, anchorB: [0, 2, 0]}
    """
    for reference in subject.shared(_references):
        target, field = subject.find(reference.target), reference.field
        if target is None or (field == (COLLIDER, "mesh") and not _is_mesh_collider(reference.entity)):
            continue
        needs = _NEEDS.get(field, ())
        if field in _AUTHORED_ONLY and target.id != reference.target:
            problem, hint = "is a copy made by an instance", f'name the original, "{target.id}"'
        elif needs and not any(component in target.components for component in needs):
            problem, hint = f"has no {listed(needs, 'or')}", _remedy(reference, subject)
        else:
            continue
        message = f"{reference.text}, which {problem}"
        related = (reference.target,)
        yield about("wrong-reference", reference.entity, reference.path, message, hint, related=related)


def _is_mesh_collider(entity: AuthoredEntity) -> bool:
    return entity.components[COLLIDER].get("kind") == "mesh"


def _remedy(reference: Reference, subject: Subject) -> str:
    if reference.field not in ((JOINT, "a"), (JOINT, "b")):
        return f'name another entity, or add the component to "{reference.target}"'
    if owner := subject.model.owners.get(reference.target):
        return f'name the body that it is part of, "{owner}", and place the joint with its anchor'
    return "name a body or a static collider, or use null for the world"


@rule("wrong-reference", page=False)
def reference_into_template(subject: Subject) -> Iterator[Finding]:
    model, dormant = subject.model, subject.model.context.hierarchy.dormant
    for component, fields in ((JOINT, ("a", "b", "mimic")), (ACTUATOR, ("joint",))) if dormant else ():
        for node in model.having(component):
            for field in fields:
                target = node.components[component].get(field)
                needs = _NEEDS[component, field]
                if target in dormant and not subject.nodes[target].components.keys().isdisjoint(needs):
                    message = f'{field} of "{node.id}" is "{target}", which is in a hidden template'
                    hint = f'a template takes no part in the run: name a copy, "<instance>/{target}"'
                    yield about("wrong-reference", node, (component, field), message, hint, related=(target,))
