"""World-space bounding boxes, for many shapes at once."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from rig.geometry.shapes import Box, Capsule, Cylinder, MeshShape, Shape, Sphere
from rig.geometry.vectors import NO_TURN, Pose


def rotation_matrices(rotations: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, 4) unit quaternions to (n, 3, 3) matrices."""
    x, y, z, w = rotations.T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.array(rows).transpose(2, 0, 1)


def pose_arrays(poses: Sequence[Pose]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The (n, 3) positions and (n, 4) rotations of `poses`."""
    positions = np.fromiter(chain.from_iterable([pose[0] for pose in poses]), np.float64, 3 * len(poses))
    rotations = np.fromiter(chain.from_iterable([pose[1] for pose in poses]), np.float64, 4 * len(poses))
    return positions.reshape(-1, 3), rotations.reshape(-1, 4)


def world_bounds(shapes: Sequence[Shape], poses: Sequence[Pose]) -> NDArray[np.float64]:
    """The exact (n, 2, 3) lowest and highest corners of each shape at its pose."""
    positions, rotations = pose_arrays(poses)
    matrices = rotation_matrices(rotations)
    _, firsts, kinds = np.unique(
        np.fromiter(map(id, shapes), np.int64), return_index=True, return_inverse=True
    )
    sweeps = np.array([as_sweep(shapes[first]) for first in firsts.tolist()]).reshape(-1, 6)[kinds]
    reach = np.einsum("nij,nj->ni", np.abs(matrices), sweeps[:, :3]) + sweeps[:, 3:4]
    reach += sweeps[:, 4:5] * np.sqrt(np.maximum(1 - matrices[:, :, 1] ** 2, 0))
    bounds = np.stack([-reach, reach], axis=1)
    for row in np.flatnonzero(sweeps[:, 5]).tolist():
        shape = shapes[row]
        if isinstance(shape, MeshShape) and poses[row].rotation == NO_TURN:
            bounds[row] = shape.mesh.extremes
        elif isinstance(shape, MeshShape):
            turned = matrices[row] @ shape.mesh.used_vertices.T
            bounds[row] = turned.min(axis=1), turned.max(axis=1)
    bounds += positions[:, None]
    return bounds


def as_sweep(shape: Shape) -> tuple[float, ...]:
    """A box's half extents, the radii of a ball and a disc swept over it, and 1 for a mesh."""
    match shape:
        case Sphere():
            return (0, 0, 0, shape.radius, 0, 0)
        case Box():
            return (*shape.half_extents, 0, 0, 0)
        case Capsule():
            return (0, shape.half_segment, 0, shape.radius, 0, 0)
        case Cylinder():
            return (0, shape.height / 2, 0, 0, shape.radius, 0)
    return (0, 0, 0, 0, 0, 1)


def reach_of(shape: Shape) -> float:
    """The radius of a ball round the shape's origin that holds it."""
    match shape:
        case Sphere():
            return shape.radius
        case Box():
            return math.hypot(*shape.half_extents)
        case Capsule():
            return shape.height / 2
        case Cylinder():
            return math.hypot(shape.radius, shape.height / 2)
    return math.hypot(*np.abs(shape.mesh.extremes).max(axis=0))
