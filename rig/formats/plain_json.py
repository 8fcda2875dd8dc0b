"""The edits that write a scene's materials and defaults out as standard fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rig.document.entity import AuthoredEntity, Fields, Ids
from rig.findings import REMOVE, Edit
from rig.formats.fields import hulls_of, mesh_fields, rounded_vector
from rig.formats.losses import Losses
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Concave, Convex, Decomposed, MeshShape
from rig.geometry.vectors import scaled
from rig.materials.material import DEFAULT_MIN_EVENT_SPEED
from rig.model import components as keys
from rig.model.bodies import DEFAULT_DENSITY, Body
from rig.model.colliders import Collider
from rig.model.joints import Joint
from rig.model.model import Model
from rig.model.resolve import resolve
from rig.text import rounded

_ONLY_RIG = "{} stays in the scene, and other hosts ignore it"


def plain_edits(
    model: Model, entities: Sequence[AuthoredEntity], header: Fields, losses: Losses
) -> list[Edit]:
    return _Flattener(model, entities, header, losses).edits


class _Flattener:
    def __init__(
        self, model: Model, entities: Sequence[AuthoredEntity], header: Fields, losses: Losses
    ) -> None:
        self._model, self._losses, self._metres = model, losses, model.unit.metres
        self._ids = Ids([*model.nodes, *(entity.id for entity in entities)])
        self.edits: list[Edit] = []
        # With nothing that copies them, templates are resolved where they are written.
        authored = model
        if model.having(keys.INSTANCE) or model.having(keys.SPAWNER):
            authored = resolve(map(_without_copying, entities), header, model.context.materials)
        self._authored = authored
        self._uses: dict[str, list[Body]] = defaultdict(list)
        for body in model.bodies.values():
            self._uses[body.node.entity.id].append(body)
        self._varying = {  # the entities that a seed or an animation changes
            node.components[component].get("target")
            for component in (keys.DOMAIN, keys.TRACK, keys.TWEEN)
            for node in authored.having(component)
        }
        self._uses_density = {id for id, body in authored.bodies.items() if _has_densities(body, authored)}
        self._uses_density |= {
            body.node.entity.id for body in model.bodies.values() if _has_densities(body, model)
        }
        self._write_world()
        for collider in authored.colliders.values():
            self._write_collider(collider)
        for body in authored.bodies.values():
            self._write_body(body)
        for joint in authored.joints.values():
            self._write_anchors(joint)
        for entity in entities:
            self._note_extensions(entity)

    def _add_missing(self, entity: AuthoredEntity, component: str, fields: dict[str, Any]) -> None:
        """Adds those of `fields` that the entity does not state."""
        stated = entity.components[component]
        self.edits += [
            Edit(entity.pointer(component, key), v) for key, v in fields.items() if key not in stated
        ]

    def _add(self, name: str, components: dict[str, Any]) -> str:
        id = self._ids.claim(name)
        self.edits.append(Edit("/entities/-", {"id": id, "components": components}))
        return id

    def _write_world(self) -> None:
        model = self._model
        fields = {"gravity": rounded_vector(model.unit.vector(model.gravity)), "stepSeconds": model.step}
        if worlds := model.having(keys.WORLD):
            self._add_missing(worlds[0].entity, keys.WORLD, fields)
        else:
            self._add("world", {keys.WORLD: fields})

    def _write_collider(self, collider: Collider) -> None:
        entity, surface = collider.node.entity, collider.surface
        if keys.COLLIDER not in entity.components:
            return
        fields: dict[str, Any] = {}
        if not collider.sensor:
            fields = {
                "friction": surface.friction,
                "restitution": surface.restitution,
                "frictionCombine": surface.friction_combine,
                "restitutionCombine": surface.restitution_combine,
            }
            if surface.restitution:  # a pair takes the larger threshold, so this changes nothing here
                fields["restitutionThreshold"] = self._model.host.bounce_threshold
            may_be_copied = collider.body is None and self._authored is not self._model
            if collider.body in self._uses_density or (collider.density and may_be_copied):
                fields["density"] = rounded((collider.density or DEFAULT_DENSITY) * self._metres**3)
        self._add_missing(entity, keys.COLLIDER, fields)
        if surface.material:
            self.edits.append(Edit(entity.pointer(keys.MATERIAL), REMOVE))
            if surface.material.sound or surface.min_event_speed != DEFAULT_MIN_EVENT_SPEED:
                self._losses.add(entity.id, "the impact profile of its material is dropped")
        if keys.SHAPE in entity.components:
            self._write_shape(collider, {**fields, **collider.stated})

    def _write_shape(self, collider: Collider, fields: dict[str, Any]) -> None:
        """Replaces the choice of shape by meshes that are that shape already."""
        entity, shape, model = collider.node.entity, collider.shape, self._authored
        keeps_triangles = model.type_of(collider) == "static" and not collider.sensor
        if isinstance(shape, Concave) and (shape.one_sided or (not keeps_triangles and shape.mesh.hull)):
            self._losses.add(entity.id, _ONLY_RIG.format(keys.SHAPE))
            return
        self.edits.append(Edit(entity.pointer(keys.SHAPE), REMOVE))
        geometry = model.context.shapes.geometry_of(collider.node)
        mesh = model.context.shapes.mesh_of(geometry) if geometry and isinstance(shape, MeshShape) else None
        if mesh and isinstance(shape, Decomposed):
            hulls = hulls_of(mesh)
            self._losses.add(entity.id, "the decomposed mesh became one collider for each of its hulls")
        elif mesh and mesh.hull and isinstance(shape, Convex) and keeps_triangles:
            hulls = [mesh.hull]
            self._losses.add(entity.id, "the static hull became its triangles, which are hollow")
        else:
            return
        first, *rest = ({keys.MESH: mesh_fields(Mesh(h.vertices / self._metres, h.triangles))} for h in hulls)
        holder = self._add(f"{entity.id}_hull", {keys.VISIBILITY: {"visible": False}, **first})
        self.edits.append(Edit(entity.pointer(keys.COLLIDER, "mesh"), holder))
        for components in rest:
            own = {keys.COLLIDER: {key: value for key, value in fields.items() if key != "mesh"}}
            below = {keys.RELATIONSHIP: {"parent": entity.id}, keys.VISIBILITY: {"visible": False}}
            self._add(f"{entity.id}_hull", below | own | components)

    def _write_body(self, body: Body) -> None:
        if body.type == "character":
            return
        fields: dict[str, Any] = {"bodyType": body.type}
        if body.type == "dynamic":
            fields |= dict(self._mass_fields(body))
        self._add_missing(body.node.entity, keys.BODY, fields)

    def _mass_fields(self, authored: Body) -> Iterator[tuple[str, Any]]:
        """A stated mass is spread evenly and never varies, so it is left out where that would change it."""
        model = self._model if authored.id in self._uses else self._authored
        body, *others = self._uses.get(authored.id) or [authored]
        solids = [model.colliders[id] for id in body.colliders if not model.colliders[id].sensor]
        if any(other.mass != body.mass for other in others) or self._varying & {body.id, *body.colliders}:
            return
        is_decomposed = any(isinstance(solid.shape, Decomposed) for solid in solids)
        if is_decomposed or len({solid.density or DEFAULT_DENSITY for solid in solids}) <= 1:
            yield "mass", rounded(body.mass)
        if is_decomposed and all(other.inertia == body.inertia for other in others):  # hulls overstate it
            centre = model.frames[body.id].stretch.undo(body.center_of_mass)
            yield "centerOfMass", rounded_vector(scaled(centre, 1 / self._metres))
            yield "inertia", rounded_vector(part / self._metres**2 for part in body.inertia)

    def _write_anchors(self, joint: Joint) -> None:
        fields = {}
        for key, end, anchor in (("anchorA", "a", joint.anchor_a), ("anchorB", "b", joint.anchor_b)):
            named = joint.stated[end]
            local = anchor if named is None else self._authored.frames[named].local(anchor)
            fields[key] = rounded_vector(self._model.unit.vector(local), max(map(abs, anchor)) / self._metres)
        self._add_missing(joint.node.entity, keys.JOINT, fields)

    def _note_extensions(self, entity: AuthoredEntity) -> None:
        for component in (keys.ACTIONS, keys.STATE):
            if component in entity.components:
                self._losses.add(entity.id, _ONLY_RIG.format(component))
        if keys.MATERIAL in entity.components and keys.COLLIDER not in entity.components:
            self._losses.add(entity.id, _ONLY_RIG.format(keys.MATERIAL))


def _without_copying(entity: AuthoredEntity) -> AuthoredEntity:
    kept = {
        key: fields for key, fields in entity.components.items() if key not in (keys.INSTANCE, keys.SPAWNER)
    }
    return entity._replace(components=kept)


def _has_densities(body: Body, model: Model) -> bool:
    """Whether the body's mass comes from its colliders."""
    colliders = (model.colliders[id] for id in body.colliders)
    return (
        body.type == "dynamic"
        and "mass" not in body.stated
        and any(c.density and not c.sensor for c in colliders)
    )
