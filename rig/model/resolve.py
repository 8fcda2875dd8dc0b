"""From entities to the model, and from a prototype to the model of one clone."""

from collections.abc import Iterable, Mapping

from rig.document.entity import AuthoredEntity, Fields
from rig.document.limits import MAX_ENTITIES
from rig.findings import Finding, finding
from rig.geometry.frames import ORIGIN, Frame
from rig.geometry.vectors import Pose, scaled
from rig.materials.material import BUILT_INS, Material
from rig.model.articulations import read_articulations
from rig.model.assembly import Assembly
from rig.model.components import (
    ACTIONS,
    ACTUATOR,
    ARTICULATION,
    EXPECT,
    INSTANCE,
    JOINT,
    STATE,
    TRANSFORM,
    WORLD,
)
from rig.model.context import Context
from rig.model.frames import add_world_frames
from rig.model.hierarchy import Hierarchy
from rig.model.hosts import REFERENCE, Host
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.units import METRE, unit_named


def resolve(
    entities: Iterable[AuthoredEntity],
    header: Fields,
    materials: Mapping[str, Material] = BUILT_INS,
    host: Host = REFERENCE,
) -> Model:
    """`header` is the scene's `document`. Works on broken scenes too: see `Model.unresolved`."""
    hierarchy = Hierarchy(entities)
    context = Context(hierarchy, unit_named(header.get("defaultUnit", "m")) or METRE, host, materials)
    copies, unplaced, findings = _instance_copies(hierarchy)
    everything = hierarchy.nodes | copies if copies else hierarchy.nodes
    frames: dict[str, Frame] = {}
    add_world_frames(everything, context.unit.metres, frames)
    if hierarchy.templates:
        everything = {id: node for id, node in everything.items() if id not in hierarchy.dormant}
    return _model(context, everything, frames, unplaced=unplaced, findings=findings)


def clone(model: Model, prototype: str, name: str, pose: Pose, prefix: str | None = None) -> Model:
    """The model of one copy of an authored entity of a valid scene, as a spawner makes it.

    Its root is `name`, at `pose`. It has no actions, no checks and no joints to anything outside it.
    The other ids start with `prefix`, by default the name and a slash.
    """
    context = model.context
    prefix = f"{name}/" if prefix is None else prefix
    nodes = {node.id: node for node in context.hierarchy.copies(prototype, name, prefix, None)}
    outer_joints = {
        id
        for id, node in nodes.items()
        if JOINT in node.components and not all(node.components[JOINT].get(end) in nodes for end in "ab")
    }
    for id, node in nodes.items():
        left_out = {ACTIONS, EXPECT, STATE, WORLD}
        if id in outer_joints:
            left_out.add(JOINT)
        driven = node.components.get(ACTUATOR, {}).get("joint")
        if driven in outer_joints or driven not in nodes:
            left_out.add(ACTUATOR)
        components = {key: fields for key, fields in node.components.items() if key not in left_out}
        if id == name:
            components[TRANSFORM] = {
                "position": list(context.unit.vector(pose.position)),
                "rotation": list(pose.rotation),
                **model.frames.get(prototype, ORIGIN).stretch.as_fields(),
            }
        nodes[id] = node._replace(components=components)
    frames: dict[str, Frame] = {}
    add_world_frames(nodes, context.unit.metres, frames)
    return _model(context, nodes, frames, world=model)


def _instance_copies(hierarchy: Hierarchy) -> tuple[dict[str, Node], set[str], list[Finding]]:
    """The nodes that instances add, the instances that could not be placed, and why if no rule will say."""
    sizes = hierarchy.copy_sizes()
    live = {id: source for id, source in hierarchy.sources.items() if id not in hierarchy.dormant}
    total = len(hierarchy.nodes) + sum(sizes.get(source, 0) for source in live.values())
    if sizes and max(total, *sizes.values()) > MAX_ENTITIES:
        largest = max(sorted(sizes), key=sizes.__getitem__)
        message = f'with the copies of "{largest}" and others, the scene has over {MAX_ENTITIES:,} entities'
        hint = "use fewer instances, or fewer instances inside instances"
        pointer = hierarchy.nodes[largest].pointer()
        return {}, set(live), [finding("limit-exceeded", message, hint=hint, entity=largest, pointer=pointer)]
    copies: dict[str, Node] = {}
    findings = []
    for id, source in live.items():
        for node in hierarchy.copies(source, f"{id}/{source}", f"{id}/", id) if source in sizes else ():
            if node.id in hierarchy.nodes or node.id in copies:
                message = (
                    f'instance "{id}" names its copy of "{node.entity.id}" "{node.id}", but that id is taken'
                )
                pointer = hierarchy.nodes[id].pointer(INSTANCE)
                hint = "rename the instance or the other entity"
                findings.append(finding("duplicate-id", message, hint=hint, entity=id, pointer=pointer))
            else:
                copies[node.id] = node
    return copies, {id for id, source in live.items() if source not in sizes}, findings


def _model(
    context: Context,
    nodes: Mapping[str, Node],
    frames: Mapping[str, Frame],
    *,
    world: Model | None = None,
    unplaced: Iterable[str] = (),
    findings: Iterable[Finding] = (),
) -> Model:
    parts = Assembly(context, nodes, frames)
    stated = next((node.components[WORLD] for node in parts.by_component.get(WORLD, ())), {})
    gravity = (0.0, -context.host.gravity, 0.0)
    if "gravity" in stated:
        gravity = scaled(stated["gravity"], context.unit.metres)
    stated_step = world.stated_step if world else stated.get("stepSeconds")
    marked = parts.by_component.get(ARTICULATION, [])
    return Model(
        context,
        gravity=world.gravity if world else gravity,
        step=stated_step or context.host.step,
        stated_step=stated_step,
        nodes=nodes,
        by_component=dict(parts.by_component),
        frames=frames,
        owners=parts.owners,
        colliders=parts.colliders,
        bodies=parts.bodies,
        characters=parts.characters,
        joints=parts.joints,
        actuators=parts.actuators,
        articulations=read_articulations(marked, nodes, parts.bodies, parts.joints.values()),
        unresolved=frozenset((*parts.unresolved, *unplaced)),
        findings=(*findings, *parts.findings),
    )
