"""Rows of arrays by entity id, and the arithmetic on rows of body states."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rig.geometry.arrays import Floats

_Array = TypeVar("_Array", bound=NDArray[Any])

#: The columns of a body's state.
POSITION, ROTATION, VELOCITY, SPIN = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


class Rows(dict[str, int]):
    """The row of each id. A row that is given up is used again."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: list[str] = []  # by row
        self._free: list[int] = []

    def take(self, id: str) -> int:
        if not self._free:
            self._free.append(len(self.ids))
            self.ids.append(id)
        row = self[id] = self._free.pop()
        self.ids[row] = id
        return row

    def release(self, id: str) -> int:
        self._free.append(self.pop(id))
        return self._free[-1]

    def fitted(self, array: _Array) -> _Array:
        """`array`, or a longer copy if it lacks a row."""
        if len(array) >= len(self.ids):
            return array
        longer: _Array = np.pad(array, [(0, len(self.ids))] + [(0, 0)] * (array.ndim - 1))  # type: ignore[assignment]
        return longer


def crossed(a: Floats, b: Floats) -> Floats:
    """Row by row. `np.cross` takes several times as long."""
    return a.take(_NEXT, 1) * b.take(_LAST, 1) - a.take(_LAST, 1) * b.take(_NEXT, 1)


def rotated(rotations: Floats, vectors: Floats) -> Floats:
    """Each vector by its own quaternion."""
    twice = 2 * crossed(rotations, vectors)
    return vectors + rotations[:, 3:] * twice + crossed(rotations, twice)
