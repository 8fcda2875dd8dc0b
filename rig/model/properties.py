"""What a `propertyKey` means on an entity, and the entity with another value there."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rig.document.entity import AuthoredEntity, Fields
from rig.geometry.vectors import unit_quat
from rig.model.components import ACTUATOR, BODY, CHARACTER, COLLIDER, DOMAIN, JOINT, TRANSFORM
from rig.model.graph import built_in_schemas
from rig.model.model import Model
from rig.model.nodes import Node
from rig.schema.catalogue import Schemas

#: "opaque" is a part of something nested or without a schema; "other" holds no numbers.
Kind = Literal["number", "integer", "boolean", "quaternion", "opaque", "other"]

#: Of `rig.sim.*` components that share a field's name and all leave it out, the earliest is meant.
_SIM_ORDER = (ACTUATOR, CHARACTER, BODY, COLLIDER, JOINT)
_ELEMENTS = {name: index for names in ("xyzw", "rgba", "012345") for index, name in enumerate(names)}
_SCALAR_KINDS: dict[str, Kind] = {"number": "number", "integer": "integer", "boolean": "boolean"}


class EntityProperty(NamedTuple):
    component: str
    field: str
    element: int | None  # None: the whole field
    kind: Kind
    size: int  # how many numbers the whole field holds
    schema: Fields  # of the field

    @property
    def width(self) -> int:
        """How many numbers one value of this property has."""
        return self.size if self.element is None else 1

    def overlaps(self, other: "EntityProperty") -> bool:
        same_element = None in (self.element, other.element) or self.element == other.element
        return self[:2] == other[:2] and same_element


class Domain(NamedTuple):
    """A range to draw one property from. Its bounds are in the scene's unit, as the field is."""

    id: str
    node: Node
    target: str | None
    key: str
    min: float
    max: float
    seed: int


def read_domain(node: Node) -> Domain:
    fields = node.components[DOMAIN]
    target, key = fields["target"], fields["propertyKey"]
    return Domain(node.id, node, target, key, fields["min"], fields["max"], fields.get("seed", 0))


def find_property(
    components: Mapping[str, Fields], key: str, schemas: Schemas | None = None
) -> EntityProperty | None:
    """The transform's field first, then a `rig.sim.*` one, then any other. Unstated fields count."""
    field, *path = key.split(".")
    for component, fields in _searched(components, field, schemas or built_in_schemas()):
        if field in fields:
            return _narrowed(component, field, fields[field], path)
    return None


def property_keys(components: Mapping[str, Fields], schemas: Schemas) -> list[str]:
    """The names of the fields that a key may start with."""
    return [field for _, fields in _searched(components, "", schemas) for field in fields]


def _searched(
    components: Mapping[str, Fields], field: str, schemas: Schemas
) -> Iterator[tuple[str, Mapping[str, Fields]]]:
    def rank(component: str) -> tuple[float, bool, int]:
        if component == TRANSFORM:  # a joint that has no transform means its own `position`
            return (0 if component in components else 1.5), False, 0
        place = _SIM_ORDER.index(component) if component in _SIM_ORDER else len(_SIM_ORDER)
        return (1 if component.startswith("rig.sim.") else 2), field not in components[component], place

    for component in sorted(dict.fromkeys((TRANSFORM, *components)), key=rank):
        if component == BODY and CHARACTER in components:
            continue
        known, stated = schemas.fields(component), components.get(component)
        if known:
            yield component, known
        elif isinstance(stated, Mapping):
            yield component, {name: {} for name in stated}


def _narrowed(component: str, field: str, schema: Fields, path: Sequence[str]) -> EntityProperty | None:
    kind, size = _kind_of(schema)
    if size == 4 and field in ("rotation", "orientation"):
        kind = "quaternion"
    if not path or kind == "opaque":
        return EntityProperty(component, field, None, kind, size, schema)
    element = _ELEMENTS.get(path[0])
    if len(path) > 1 or size == 1 or element is None or element >= size:
        return None
    return EntityProperty(component, field, element, kind, size, schema)


def _kind_of(schema: Fields) -> tuple[Kind, int]:
    stated = schema.get("type")
    if stated == "array" and schema.get("minItems", -1) == schema.get("maxItems"):
        return "number", schema["minItems"]
    if stated in (None, "array", "object"):
        return "opaque", 1
    return _SCALAR_KINDS.get(str(stated), "other"), 1


def with_value(
    fields: Fields, property: EntityProperty, value: Sequence[float], unstated: Sequence[float] | None = None
) -> Fields:
    """`fields` with `value` in place. One number fills a whole vector.

    `unstated` is what a vector without a fixed default is worth when only one element of it is set.
    """
    new: Any
    if property.size == 1:
        (number,) = value
        new = number >= 0.5 if property.kind == "boolean" else number
        new = round(number) if property.kind == "integer" else new
    elif property.element is None:
        new = list(value) * (property.size // len(value))
    else:
        default = property.schema.get("default") or unstated or [0.0] * property.size
        new = list(fields.get(property.field, default))
        new[property.element] = value[0]
    return {**fields, property.field: new}


def implied_value(model: Model, id: str, property: EntityProperty) -> Sequence[float] | None:
    """What the scene implies for a vector that entity `id` leaves out, in the scene's unit."""
    body, unit = model.links.get(id) or model.bodies.get(id), model.unit
    if property.field == "gravity":
        return unit.vector(
            body.acceleration(model.gravity) if body and property.component == BODY else model.gravity
        )
    if body and property.field == "centerOfMass":
        return unit.vector(model.frames[id].stretch.undo(body.center_of_mass))
    if body and property.field == "inertia":
        return [entry / unit.metres**2 for entry in body.inertia]
    return None


def with_property(
    entity: AuthoredEntity, key: str, value: float, model: Model | None = None, schemas: Schemas | None = None
) -> AuthoredEntity:
    """`entity` with one number changed; as it is if `key` names no number.

    `model`, the scene as authored, supplies the other elements of an unstated gravity, inertia or centre.
    """
    property = find_property(entity.components, key, schemas)
    if property is None or property.kind in ("opaque", "other"):
        return entity
    unstated = implied_value(model, entity.id, property) if model else None
    fields = with_value(entity.components.get(property.component, {}), property, (value,), unstated)
    if property.kind == "quaternion" and math.hypot(*fields[property.field]) != 1:
        fields = {**fields, property.field: list(unit_quat(fields[property.field]))}
    return entity._replace(components={**entity.components, property.component: fields})
