"""How far a shape extends from its own centre."""

import math

import numpy as np

from rig.model.shapes import Box, Capsule, Cylinder, Shape, Sphere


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
