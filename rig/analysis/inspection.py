"""The questions that `rig inspect` asks of a model."""

from collections import defaultdict
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, NamedTuple

from rig.engine.engines import start_engine
from rig.errors import RigError
from rig.geometry.vectors import ZERO, Vec3, length, normalized, scaled
from rig.model.colliders import Collider, heeds
from rig.model.model import Model
from rig.model.nodes import is_selectable
from rig.model.shape_reading import LARGEST_SIZE
from rig.text import suggestion

if TYPE_CHECKING:
    from rig.engine.collision.world import RayHit


def collider_named(model: Model, id: str) -> Collider:
    """A body stands for its collider, if it has just one."""
    parts = model.bodies[id].colliders if id in model.bodies else ()
    if id in model.colliders or len(parts) == 1:
        return model.colliders[id if id in model.colliders else parts[0]]
    if parts:
        raise RigError(f'"{id}" has {len(parts)} colliders: name one, such as "{parts[0]}"')
    fault = f'"{id}" has no collider' if id in model.nodes else f'there is no "{id}"'
    guess = suggestion(id, model.colliders)
    raise RigError(f"{fault}; {guess}" if guess else fault)


def pick(model: Model, origin: Vec3, direction: Vec3) -> "RayHit | None":
    """The nearest collider along a ray that is not switched off. `origin` is in the scene's unit."""
    origin = scaled(origin, model.unit.metres)
    if not (length(origin) <= LARGEST_SIZE and length(direction) <= 1e300) or direction == ZERO:
        raise RigError("a ray needs a finite origin and a direction that is not zero")

    def accepts(collider: Collider) -> bool:
        return is_selectable(model.nodes[collider.id], model.nodes[collider.owner])

    _, collision = start_engine(model, model.step)
    return collision.cast_ray(origin, normalized(direction), accepts)


class FilterGroup(NamedTuple):
    """The colliders that share their layers and their mask."""

    layers: int
    mask: int
    colliders: list[str]
    meets: list[int]  # the groups, by their place in the list, that this one is stopped by or sees
    one_sided: list[int]  # those that this group accepts in vain


def filter_groups(model: Model) -> list[FilterGroup]:
    members = defaultdict(list)
    for collider in model.colliders.values():
        members[collider.layers, collider.mask].append(collider.id)
    groups = [FilterGroup(*key, ids, [], []) for key, ids in sorted(members.items())]
    samples = [model.colliders[group.colliders[0]] for group in groups]
    for first, second in combinations_with_replacement(range(len(groups)), 2):
        for one, other in dict.fromkeys([(first, second), (second, first)]):
            if heeds(samples[one], samples[other], model.host):
                groups[one].meets.append(other)
            elif samples[one].accepts(samples[other]):
                groups[one].one_sided.append(other)
    return groups
