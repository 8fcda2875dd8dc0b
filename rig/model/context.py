"""What all colliders of a scene are built with: its unit, host profile, materials and shared shapes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from rig.document.entity import Fields
from rig.materials.material import Material
from rig.model.hierarchy import Hierarchy
from rig.model.hosts import Host
from rig.model.shape_reading import ShapeReader
from rig.model.surfaces import Surface, read_surface
from rig.model.units import Unit

_SURFACE_FIELDS = frozenset(
    ("friction", "restitution", "frictionCombine", "restitutionCombine", "restitutionThreshold")
)


class Context:
    def __init__(
        self, hierarchy: Hierarchy, unit: Unit, host: Host, materials: Mapping[str, Material]
    ) -> None:
        self.hierarchy = hierarchy
        self.unit = unit
        self.host = host
        self.materials: Mapping[str, Material] = MappingProxyType(dict(materials))
        self.shapes = ShapeReader(hierarchy.nodes, unit.metres)
        self._default_material = materials.get(host.default_material or "")
        self._plain_surface = read_surface({}, self._default_material, host, unit.metres)

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (self.hierarchy, self.unit, self.host, dict(self.materials))

    def surface(self, fields: Fields, material: Material | None) -> Surface:
        if material is None and _SURFACE_FIELDS.isdisjoint(fields):
            return self._plain_surface
        return read_surface(fields, material or self._default_material, self.host, self.unit.metres)
