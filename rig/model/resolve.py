"""From entities to the model, and from a prototype to the model of one clone."""

from collections.abc import Iterable, Mapping

from rig.document.entity import AuthoredEntity, Fields
from rig.document.limits import LIMIT_EXCEEDED, MAX_ENTITIES
from rig.findings import Finding, Rule
from rig.geometry.frames import ORIGIN, Frame
from rig.geometry.vectors import IDENTITY, Pose, Vec3, scaled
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
from rig.schema.catalogue import Schemas

DUPLICATE_ID = Rule(
    "duplicate-id",
    "error",
    """Two entities have the same `id`, or the same `stableId`.

    References to the id cannot say which one they mean, and hosts differ on which they keep. The copies
    that an instance makes are named `<instance>/<id>`, and must not take an id either.

    Bad:
        crate: position: [0, 0, 0]
        crate: position: [2, 0, 0]

    Good:
        crate: position: [0, 0, 0]
        crate-2: position: [2, 0, 0]
    """,
)


def resolve(
    entities: Iterable[AuthoredEntity],
    header: Fields,
    materials: Mapping[str, Material] = BUILT_INS,
    host: Host = REFERENCE,
    schemas: Schemas | None = None,
) -> Model:
    """`header` is the scene's `document`. Works on broken scenes too: see `Model.unresolved`."""
    hierarchy = Hierarchy(entities, schemas)
    context = Context(hierarchy, unit_named(header.get("defaultUnit", "m")) or METRE, host, materials)
    copies, unplaced, findings = _instance_copies(hierarchy)
    everything = {**hierarchy.nodes, **copies} if copies else hierarchy.nodes
    frames: dict[str, Frame] = {}
    add_world_frames(everything, context.unit.metres, frames)
    if hierarchy.templates:
        everything = {id: node for id, node in everything.items() if id not in hierarchy.dormant}
    return _model(context, everything, frames, unplaced=unplaced, findings=findings)


def clone(model: Model, prototype: str, name: str, pose: Pose, spawner: Node | None = None) -> Model:
    """The model of one clone of an authored entity that can be copied.

    Its root is `name`, at `pose`. It has no actions, no checks and no joints to anything outside it.
    If `name` is the prototype's own, all its entities keep their authored ids.
    """
    context = model.context
    nodes = {node.id: node for node in model.hierarchy.clone_copies(prototype, name, spawner)}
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
    return _model(context, nodes, frames, scene=model)


def model_holding(model: Model, id: str) -> Model | None:
    """`model` if `id` takes part in it, or else the clone with that id that one of its spawners can make."""
    if id in model.nodes:
        return model
    node = model.hierarchy.find(id)
    if node is None or not node.origin or node.makers()[0].id not in model.nodes:
        return None
    clones = (origin for origin in node.origins() if origin.is_clone)
    return next((clone(model, each.source, each.root, IDENTITY, each.maker) for each in clones), None)


def read_gravity(world: Node | None, context: Context) -> Vec3:
    """What an entity's `rig.sim.world` states, or else what the host assumes."""
    if world and "gravity" in world.components[WORLD]:
        return scaled(world.components[WORLD]["gravity"], context.unit.metres)
    return (0.0, -context.host.gravity, 0.0)


def _instance_copies(hierarchy: Hierarchy) -> tuple[dict[str, Node], set[str], list[Finding]]:
    """The nodes that instances add, the instances that could not be placed, and why if no rule will say."""
    live = [id for id in hierarchy.sources if id not in hierarchy.dormant]
    unplaced = {id for id in live if not hierarchy.can_copy(hierarchy.sources[id])}
    if hierarchy.is_too_large:
        return {}, unplaced, [_too_many_copies(hierarchy)]
    copies: dict[str, Node] = {}
    findings = []
    for instance in (hierarchy.nodes[id] for id in live if id not in unplaced):
        for node in hierarchy.instance_copies(instance):
            if node.id in hierarchy.nodes or node.id in copies:
                findings.append(_id_taken(instance, node))
            else:
                copies[node.id] = node
    return copies, unplaced, findings


def _too_many_copies(hierarchy: Hierarchy) -> Finding:
    sizes = hierarchy.copy_sizes()
    largest = max(sorted(sizes), key=sizes.__getitem__)
    return LIMIT_EXCEEDED.finding(
        f'with the copies of "{largest}" and others, the scene has over {MAX_ENTITIES:,} entities',
        hint="use fewer instances, or fewer instances inside instances",
        entity=largest,
        pointer=hierarchy.nodes[largest].pointer(),
        variant="copies",
    )


def _id_taken(instance: Node, copy: Node) -> Finding:
    return DUPLICATE_ID.finding(
        f'instance "{instance.id}" names its copy of "{copy.entity.id}" "{copy.id}", but that id is taken',
        hint="rename the instance or the other entity",
        entity=instance.id,
        pointer=instance.pointer(INSTANCE),
        variant="copy",
    )


def _model(
    context: Context,
    nodes: Mapping[str, Node],
    frames: Mapping[str, Frame],
    *,
    scene: Model | None = None,
    unplaced: Iterable[str] = (),
    findings: Iterable[Finding] = (),
) -> Model:
    parts = Assembly(context, nodes, frames)
    if scene:
        gravity, stated_step = scene.gravity, scene.stated_step
    else:
        world = next(iter(parts.by_component.get(WORLD, ())), None)
        gravity = read_gravity(world, context)
        stated_step = world.components[WORLD].get("stepSeconds") if world else None
    marked = parts.by_component.get(ARTICULATION, [])
    return Model(
        context,
        gravity=gravity,
        step=stated_step or context.host.step,
        stated_step=stated_step,
        nodes=nodes,
        by_component=parts.by_component,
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
