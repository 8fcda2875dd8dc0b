"""Which geoms meet, and with what friction.

MuJoCo decides both from the two geoms, by rules that are not a scene's. The geoms get values under which
most pairs come out right, and the contacts of the other pairs are corrected once MuJoCo has found them.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from rig.engine.common.states import ArrayEngine
from rig.engine.mujoco.settings import Options, settings_of
from rig.geometry.arrays import Floats, Ints
from rig.model.colliders import Collider
from rig.model.hosts import Host
from rig.model.surfaces import Surface, contact_between

_BITS = 31
#: MuJoCo raises any friction to a tenth of this.
_SAME_FRICTION = 1e-4


class _Faults(NamedTuple):
    """Among the contacts that MuJoCo has found."""

    wrong: Ints
    frictions: Floats  # that those should have, as with `dims`
    dims: Ints
    false: Ints  # the wrong ones whose geoms should not meet at all


class PairRules:
    """`groups` holds the links that do not collide with the others of their group."""

    def __init__(self, world: ArrayEngine, groups: Mapping[str, int], host: Host, options: Options) -> None:
        self._host, self._options = host, options
        moving = {id: world.bodies[each.owner].type == "dynamic" for id, each in world.colliders.items()}
        keys = {
            id: (moving[id], each.layers, each.mask, groups.get(each.owner, 0))
            for id, each in world.colliders.items()
        }
        filters = {key: number for number, key in enumerate(sorted(set(keys.values()), reverse=True))}
        self._filters = {id: filters[key] for id, key in keys.items()}
        is_dynamic, layers, masks, group = np.array(list(filters), np.int64).reshape(-1, 4).T
        accepts = masks[:, None] & layers != 0
        #: Whether the first is pushed by the second, by their filters.
        self._heeds = accepts & (accepts.T | host.one_sided_masks) & (is_dynamic[:, None] == 1)
        self._heeds &= (group[:, None] != group) | (group == 0)
        self._meets = self._heeds | self._heeds.T
        self._is_one_way = (
            self._meets & ~(self._heeds & self._heeds.T) & (is_dynamic[:, None] & is_dynamic == 1)
        )
        self.has_one_way = bool(self._is_one_way.any())
        self._types = is_dynamic << np.arange(len(filters)) % _BITS
        self._affinities = np.bitwise_or.reduce(self._meets * self._types, axis=1)
        self._shares_bits = is_dynamic.sum() > _BITS
        common = Counter(world.colliders[id].surface for id in moving if moving[id])
        self._commonest = max(common, key=common.__getitem__, default=None)
        self._surfaces = {
            each: n for n, each in enumerate(dict.fromkeys(each.surface for each in world.colliders.values()))
        }
        self._frictions = np.full((len(self._surfaces),) * 2, np.nan)  # filled in as pairs meet
        self._examined = b""  # the geoms of the contacts that have `_faults`
        self._faults: _Faults | None = None
        self._may_differ = len(common) > 1 or options.is_native
        self.needs_correction = self._may_differ or self._shares_bits

    def attributes(self, collider: Collider) -> dict[str, Any]:
        """A priority imposes a friction, so each geom has that of its pair with the commonest surface."""
        surface, number = collider.surface, self._filters[collider.id]
        bits = {"contype": int(self._types[number]), "conaffinity": int(self._affinities[number])}
        stated = settings_of(collider.node, "geom") or {}
        turning = stated.get("torsional", 0.005), stated.get("rolling", 0.0001)
        if self._options.is_native:
            return {**bits, "friction": (surface.friction, *turning), **stated}
        friction = self._friction(surface, self._commonest or surface)
        own = {
            "friction": (friction, *turning),
            "condim": 3 if friction else 1,
            "priority": int(surface != self._commonest),
        }
        self._may_differ |= "priority" in stated or "condim" in stated
        self.needs_correction |= self._may_differ
        return {**bits, **own, **stated}

    def follow(self, colliders: Sequence[Collider]) -> None:
        """Takes the collider of each geom of the compiled model."""
        self._geom_filters = np.array([self._filters[each.id] for each in colliders], np.intp)
        self._geom_surfaces = np.array([self._surfaces[each.surface] for each in colliders], np.intp)

    def one_way(self, geoms: np.ndarray) -> list[tuple[int, int]]:
        """The pairs of dynamic geoms in which only one should be pushed."""
        first, second = self._geom_filters[geoms].T
        return [(a, b) for a, b in geoms[self._is_one_way[first, second]].tolist()]

    def correct(self, model: Any, data: Any) -> list[tuple[int, int]]:
        """Returns the pairs of geoms that are wrong and cannot be corrected."""
        contact = data.contact
        geoms = contact.geom
        if (key := geoms.tobytes()) != self._examined:  # the same geoms mostly touch for many substeps
            self._examined, self._faults = key, self._faults_of(contact)
        if self._faults is None:
            return []
        wrong, frictions, dims, false = self._faults
        if not self._options.can_edit_constraints:
            return [(a, b) for a, b in geoms[wrong].tolist()]
        contact.friction[wrong, :2], contact.dim[wrong] = frictions, dims
        if len(false):
            contact.exclude[false], contact.efc_address[false] = 1, -1
        for stage in (
            mujoco.mj_makeConstraint,
            mujoco.mj_island,
            mujoco.mj_projectConstraint,
            mujoco.mj_referenceConstraint,
        ):
            stage(model, data)
        return []

    def _faults_of(self, contact: Any) -> _Faults | None:
        first, second = self._geom_surfaces[contact.geom].T
        if (is_new := np.isnan(self._frictions[first, second])).any():
            surfaces = list(self._surfaces)
            for a, b in set(zip(first[is_new].tolist(), second[is_new].tolist(), strict=True)):
                self._frictions[a, b] = self._friction(surfaces[a], surfaces[b])
        wanted = self._frictions[first, second]
        is_false = np.zeros(len(wanted), bool)
        if self._shares_bits:
            is_false = ~self._meets[tuple(self._geom_filters[contact.geom].T)]
        is_right = abs(contact.friction[:, 0] * (contact.dim > 1) - wanted) < _SAME_FRICTION
        wrong = np.flatnonzero(is_false | ~is_right)
        if not len(wrong):
            return None
        dims = np.where(wanted[wrong] > 0, np.maximum(contact.dim[wrong], 3), 1)
        frictions = np.maximum(wanted[wrong], mujoco.mjMINMU)[:, None]
        return _Faults(wrong, frictions, dims, np.flatnonzero(is_false))

    def _friction(self, a: Surface, b: Surface) -> float:
        return contact_between(a, b, self._host).friction
