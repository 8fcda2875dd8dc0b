"""The pairs of colliders that overlap or touch at the start."""

from typing import TYPE_CHECKING

import numpy as np

from rig.analysis.broad_phase import overlapping_pairs
from rig.analysis.table import Flags, Floats, Rows, Table

if TYPE_CHECKING:
    from rig.engine.collision.overlaps import Shapes

#: Things that are this close rest on each other, in metres.
RESTING_GAP = 0.01


def grown(bounds: Floats, margin: float) -> Floats:
    wider: Floats = bounds + np.array([[-margin], [margin]])
    return wider


def near_pairs(table: Table, seekers: Flags, targets: Flags, depth: float) -> tuple[Rows, Rows]:
    """The placed solids of different owners whose bounds overlap by over `depth`; below 0, it is a gap."""
    present = table.solid & table.placed & ~table.on_bodies(table.doubtful)
    a, b = overlapping_pairs(grown(table.model.bounds, -depth / 2), seekers & present, targets & present)
    apart = table.owner[a] != table.owner[b]
    return a[apart], b[apart]


def deeper_than(table: Table, a: Rows, b: Rows, depths: Floats) -> Rows:
    """Which pairs may overlap by over `depths`, judged along their own axes and the line between them."""
    kept = np.arange(len(a))
    (centres_a, turns_a), (centres_b, turns_b) = table.placement(a), table.placement(b)
    gaps = centres_a - centres_b
    for test in range(7):
        if test:
            directions = (turns_b if test < 4 else turns_a)[:, :, test % 3]
        else:
            lengths = np.linalg.norm(gaps, axis=1, keepdims=True)
            directions = np.where(lengths > 0, gaps / lengths, (0.0, 1.0, 0.0))
        reach = table.reach(a[kept], turns_a, directions) + table.reach(b[kept], turns_b, directions)
        deep = reach - np.abs(np.einsum("ni,ni->n", gaps, directions)) > depths[kept]
        if not deep.all():
            kept, gaps, turns_a, turns_b = kept[deep], gaps[deep], turns_a[deep], turns_b[deep]
    return kept


def shapes_for(table: Table, a: Rows, b: Rows) -> "Shapes":
    """Loads the solver, so call it only when there are pairs to look at."""
    from rig.engine.collision.overlaps import Shapes

    rows, others = np.concatenate([a, b]), np.concatenate([b, a])
    meshes = table.is_mesh[rows]
    bounds = grown(table.model.bounds[others[meshes]], RESTING_GAP)
    return Shapes(
        [(table.colliders[row], box) for row, box in zip(rows[meshes].tolist(), bounds, strict=True)]
    )
