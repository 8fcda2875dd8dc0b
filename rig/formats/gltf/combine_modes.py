"""Chooses combine modes that give the same contacts under another ranking.

When two surfaces state different modes, glTF and Rig let different ones win.
"""

from collections.abc import Hashable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from rig.model.surfaces import COMBINE

#: In each, the earlier mode wins.
GLTF_RANKING = ("average", "minimum", "maximum", "multiply")
RIG_RANKING = ("maximum", "multiply", "minimum", "average")

#: Every pair of kinds is compared.
_MOST_KINDS = 300
_FUNCTIONS = {str(mode): function for mode, function in COMBINE.items()}


class Coefficient(NamedTuple):
    """The friction or the restitution of a solid collider, and what decides which others it can meet."""

    value: float
    mode: str | None  # None gives way to any other
    is_dynamic: bool
    layers: int  # as bits
    mask: int


def equivalent_modes(
    coefficients: Sequence[Coefficient],
    owners: Sequence[Hashable],
    source: Sequence[str],
    target: Sequence[str],
) -> tuple[list[str], list[int]]:
    """A mode for each collider, and the numbers of the dynamic ones of which some contact still differs.

    A collider keeps its mode where it can. `owners` are their bodies.
    """
    owners_of: dict[Coefficient, set[Hashable]] = {}
    for coefficient, owner in zip(coefficients, owners, strict=True):
        owners_of.setdefault(coefficient, set()).add(owner)
    modes = {kind: kind.mode if kind.mode and kind.mode in target else "average" for kind in owners_of}
    differing: set[Coefficient] = set()
    stated = {kind.mode or "average" for kind in owners_of}
    if len(stated) > 1 or not stated <= set(target):  # a host profile may have a mode of its own
        if len(modes) > _MOST_KINDS:
            differing = set(modes)
        else:
            differing = _Contacts(owners_of, source, target).settle(modes)
    wrong = [number for number, each in enumerate(coefficients) if each.is_dynamic and each in differing]
    return [modes[each] for each in coefficients], wrong


class _Contacts:
    def __init__(
        self, owners_of: dict[Coefficient, set[Hashable]], source: Sequence[str], target: Sequence[str]
    ) -> None:
        self._source, self._target = source, target
        #: For each kind, those that it can meet and what the pair must get.
        self._wanted: dict[Coefficient, dict[Coefficient, float]] = {kind: {} for kind in owners_of}
        for a, b in combinations_with_replacement(owners_of, 2):
            is_one_body = len(owners_of[a]) == 1 and owners_of[a] == owners_of[b]
            if (a.is_dynamic or b.is_dynamic) and a.layers & b.mask and b.layers & a.mask and not is_one_body:
                stated = {a.mode, b.mode}
                mode = next((each for each in (*source, *_FUNCTIONS) if each in stated), "average")
                self._wanted[a][b] = self._wanted[b][a] = _FUNCTIONS[mode](a.value, b.value)

    def settle(self, modes: dict[Coefficient, str]) -> set[Coefficient]:
        """Changes `modes`, and gives the kinds for which that was not enough."""
        if not any(self._misses(kind, modes[kind], modes) for kind in modes):
            return set()
        stated, open_kinds = dict(modes), set(modes)
        # The mode that wins most goes to each kind that it suits with all others. Their pairs are then
        # decided, which leaves the rest more choice. If there is an answer, this finds one.
        for mode in self._target:
            suited = {
                kind
                for kind in open_kinds
                if all(self._fits(kind, other, mode) for other in self._wanted[kind] if other in open_kinds)
            }
            modes |= dict.fromkeys(suited, mode)
            open_kinds -= suited
        # A mode may fit by chance, as multiply does with a 0. One that some collider states is better.
        choices = sorted(self._source, key=lambda mode: all(kind.mode != mode for kind in modes))
        for kind in [*modes, *modes]:  # one that goes back to its own mode may let an earlier one do so
            modes[kind] = min((stated[kind], *choices), key=lambda mode: self._misses(kind, mode, modes))
        return {kind for kind in modes if self._misses(kind, modes[kind], modes)}

    def _misses(self, kind: Coefficient, mode: str, modes: dict[Coefficient, str]) -> int:
        return sum(
            not self._fits(
                kind, other, mode if other == kind else min(mode, modes[other], key=self._target.index)
            )
            for other in self._wanted[kind]
        )

    def _fits(self, a: Coefficient, b: Coefficient, mode: str) -> bool:
        return abs(_FUNCTIONS[mode](a.value, b.value) - self._wanted[a][b]) <= 1e-9
