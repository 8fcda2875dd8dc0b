"""The fields that a scene can state so that hosts agree on it."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rig.model.colliders import Collider
from rig.model.components import COLLIDER, WORLD
from rig.model.hosts import REFERENCE
from rig.model.model import Model, masks_agree
from rig.model.surfaces import contact_between
from rig.rules.wording import listed

#: What a scene can leave to the host, and the members of `Host` that then decide it.
ASPECTS = {
    "gravity": ("gravity",),
    "step": ("step",),
    "friction": ("friction", "friction_combine", "default_material"),
    "restitution": ("restitution_combine", "default_material"),
    "threshold": ("bounce_threshold",),
    "masks": ("one_sided_masks",),
}


class Setting(NamedTuple):
    entity: str | None  # None: any
    component: str
    field: str
    value: Any


@dataclass(frozen=True, slots=True)
class Advice:
    aspect: str
    hosts: Sequence[str]  # those that depart from the reference in this
    reason: str
    settings: tuple[Setting, ...]  # with these, every host does what the reference does now

    @property
    def remedy(self) -> str:
        places: dict[str, list[str]] = {}
        for entity, component, field, value in self.settings:
            place = f'"{entity}"' if component == COLLIDER else f"a {component}"
            places.setdefault(f'"{field}": {json.dumps(value)}', []).append(place)
        return "state " + "; ".join(f"{member} on {listed(on)}" for member, on in places.items())


def advice_for(
    models: Mapping[str, Model],
    hosts: Sequence[str],
    pairs: Sequence[tuple[str, str]],
    bodies: Collection[str],
    *,
    has_own_step: bool,
) -> list[Advice]:
    """For all in which `hosts` depart from the reference: the world, and the `pairs` that hold `bodies`."""
    base = models[REFERENCE.name]
    colliders = {
        name: {c.node.entity.id: c for c in model.colliders.values()} for name, model in models.items()
    }
    own = colliders[REFERENCE.name]
    pairs = [pair for pair in pairs if all(id in own for id in pair)]
    pairs = [pair for pair in pairs if any(own[id].owner in bodies for id in pair)] or pairs
    merged: dict[tuple[str, tuple[Setting, ...]], Advice] = {}
    for host in hosts:
        found = list(_about_world(base, models[host], has_own_step))
        for a, b in pairs:
            found += _about_pair(
                base, models[host], (own[a], own[b]), (colliders[host][a], colliders[host][b])
            )
        for advice in found:
            known = merged.get((advice.aspect, advice.settings))
            merged[advice.aspect, advice.settings] = replace(
                advice, hosts=[*(known.hosts if known else ()), host]
            )
    return list(merged.values())


def _about_world(base: Model, other: Model, has_own_step: bool) -> Iterator[Advice]:
    holder = next((node.id for node in base.having(WORLD)), None)
    if other.gravity != base.gravity:
        gravity = tuple(_short(part) for part in base.unit.vector(base.gravity))
        yield Advice("gravity", (), "gravity is the host's", (Setting(holder, WORLD, "gravity", gravity),))
    if other.step != base.step and not has_own_step:
        step = Setting(holder, WORLD, "stepSeconds", _short(base.step))
        yield Advice("step", (), "the step is the host's", (step,))


def _about_pair(
    base: Model, other: Model, pair: tuple[Collider, Collider], same: tuple[Collider, Collider]
) -> Iterator[Advice]:
    a, b = pair
    both = f'"{a.node.entity.id}" and "{b.node.entity.id}"'
    if masks_agree(a, b, base.host) != masks_agree(*same, other.host):
        keen, deaf = (a, b) if a.accepts(b) else (b, a)
        reason = f"only one of the masks of {both} holds the other's layer"
        yield Advice("masks", (), reason, _changes((keen, "mask", keen.mask & ~(1 << deaf.layer))))
        return
    ours = contact_between(a.surface, b.surface, base.host)
    theirs = contact_between(same[0].surface, same[1].surface, other.host)
    if _short(ours.friction) != _short(theirs.friction):
        # Every rule but a product leaves two equal frictions as they are.
        wanted = [(each, "friction", _short(ours.friction)) for each in pair]
        wanted += [
            (c, "frictionCombine", "average") for c in pair if c.surface.friction_combine == "multiply"
        ]
        is_open = any("friction" not in each.stated and not each.surface.material for each in pair)
        cause = "is left to the host" if is_open else "is combined by the host's own rule, whatever the modes"
        yield Advice("friction", (), f"the friction between {both} {cause}", _changes(*wanted))
    bouncy, dull = sorted(pair, key=lambda each: -each.surface.restitution)
    if _short(ours.restitution) != _short(theirs.restitution):
        # The larger of two and their sum agree when one is 0.
        wanted = [(bouncy, "restitution", _short(ours.restitution)), (dull, "restitution", 0)]
        wanted += [(bouncy, "restitutionCombine", "maximum")] * bool(ours.restitution)
        yield Advice("restitution", (), f"the host decides how {both} bounce", _changes(*wanted))
    if ours.restitution and ours.bounce_threshold != theirs.bounce_threshold:
        reason = f"the host decides below what speed {both} stop bouncing"
        yield Advice("threshold", (), reason, _changes((bouncy, "restitutionThreshold", 0)))


def _changes(*wanted: tuple[Collider, str, Any]) -> tuple[Setting, ...]:
    return tuple(
        Setting(collider.node.entity.id, COLLIDER, field, value)
        for collider, field, value in wanted
        if collider.stated.get(field) != value
    )


def _short(value: float) -> Any:
    value = float(f"{value:.7g}") + 0.0
    return int(value) if value.is_integer() else value
