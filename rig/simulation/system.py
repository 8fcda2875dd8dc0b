"""What the parts of a run have in common: each follows the entities, and saves and restores itself."""

from collections.abc import Collection, Iterable

import numpy as np

from rig.document.entity import Fields
from rig.model.model import Model
from rig.model.state import SavedState
from rig.text import rounded

_NOISE = 1e-12
#: An entity's id, one of its components, and the fields that a save writes over that component's.
SavedFields = tuple[str, str, Fields]


class System:
    """A system overrides what it needs. It is handed the systems that it uses, and calls their methods."""

    def add(self, model: Model) -> None:
        """Takes in the scene, or a clone."""

    def remove(self, ids: Collection[str]) -> None:
        """Forgets entities, which the stage still lists."""

    def saved_fields(self) -> Iterable[SavedFields]:
        """What it knows that the format has fields for."""
        return ()

    def saved_state(self) -> Fields:
        """The rest of what it knows: its own members of `x.rigsim.state`."""
        return {}

    def restore(self, state: SavedState) -> None:
        """Takes its members back. Entries for entities that are gone are skipped."""


def saved_numbers(values: Iterable[float]) -> list[float]:
    """As short as they can be written, while the solver still gets its 32-bit floats back."""
    return [_shortest(float(value)) for value in values]


def _shortest(value: float) -> float:
    if abs(value) < _NOISE:
        return 0
    is_single = abs(value) < 1e38 and float(np.float32(value)) == value
    value = float(str(np.float32(value))) if is_single else float(rounded(value, 10))
    return int(value) if value.is_integer() and abs(value) < 1e9 else value
