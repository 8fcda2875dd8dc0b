"""From glTF's named collision systems to Rig's layers and masks."""

from collections.abc import Collection, Sequence

from rig.formats.gltf.omi import LAYER_PREFIX, NO_SYSTEM
from rig.formats.imported import Filter, Part
from rig.formats.naming import Losses
from rig.model.colliders import ALL_LAYERS, LAYER_COUNT

Systems = frozenset[str]

_NAMED_LAYERS = {frozenset([f"{LAYER_PREFIX}{layer}"]): layer for layer in range(LAYER_COUNT)}


def assign_layers(parts: Sequence[Part], taken: Collection[int], losses: Losses) -> None:
    """Gives each distinct set of systems a layer that is not `taken`. Parts in no system stay on 0."""
    filtered = [(part, part.filter) for part in parts if part.filter]
    if _are_own_layers([each for _, each in filtered]):
        layers = _NAMED_LAYERS
    else:
        free = (layer for layer in range(1, LAYER_COUNT) if layer not in taken)
        wanted = dict.fromkeys(each.systems for _, each in filtered if each.systems)
        layers = dict(zip(wanted, free, strict=False))
    for part, each in filtered:
        if layer := layers.get(each.systems):
            part.fields["layer"] = layer
        elif each.systems and layer is None:
            losses.add(part.name, f"all {LAYER_COUNT} layers are in use, so collisionSystems is dropped")
        if (mask := _mask(each, layers)) != ALL_LAYERS:
            part.fields["mask"] = mask


def _are_own_layers(filters: list[Filter]) -> bool:
    """Whether the systems are named as `rig export` names them."""
    names = {NO_SYSTEM}.union(*_NAMED_LAYERS)
    return all(each.systems in _NAMED_LAYERS and each.only | each.never <= names for each in filters)


def _mask(own: Filter, layers: dict[Systems, int]) -> int:
    def bits(names: Systems) -> int:
        return sum(1 << layer for systems, layer in layers.items() if systems & names)

    return (bits(own.only) if own.only else ALL_LAYERS) & ~bits(own.never)
