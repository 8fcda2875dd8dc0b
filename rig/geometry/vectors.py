"""Single vectors, rotations and poses as plain tuples, which beat arrays at this size."""

import math
from collections.abc import Iterable
from typing import NamedTuple

Vec3 = tuple[float, float, float]
Quat = tuple[float, float, float, float]  # x, y, z, w

ZERO: Vec3 = (0.0, 0.0, 0.0)
X_AXIS: Vec3 = (1.0, 0.0, 0.0)
Y_AXIS: Vec3 = (0.0, 1.0, 0.0)
Z_AXIS: Vec3 = (0.0, 0.0, 1.0)
NO_ROTATION: Quat = (0.0, 0.0, 0.0, 1.0)

#: `new_row(Pose, (position, rotation))` makes a named tuple from all its fields in half the usual time.
new_row = tuple.__new__


def as_vec3(numbers: Iterable[float]) -> Vec3:
    """Three numbers from a list, a slice or an array, as a tuple of floats."""
    x, y, z = numbers
    return (float(x), float(y), float(z))


def scaled(v: Iterable[float], factor: float) -> Vec3:
    x, y, z = v
    return (x * factor, y * factor, z * factor)


def add(a: Vec3, b: Vec3) -> Vec3:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


def sub(a: Vec3, b: Vec3) -> Vec3:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


def dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vec3, b: Vec3) -> Vec3:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def length(v: Vec3) -> float:
    return math.hypot(*v)


def normalized(v: Vec3) -> Vec3:
    """The direction of `v`; zero stays zero."""
    size = math.hypot(*v)
    return (v[0] / size, v[1] / size, v[2] / size) if size else ZERO


def reject(v: Vec3, direction: Vec3) -> Vec3:
    """The part of `v` at right angles to a unit `direction`."""
    (a, b, c), (x, y, z) = v, direction
    along = a * x + b * y + c * z
    return (a - x * along, b - y * along, c - z * along)


def orthonormal_axes(x: Vec3, y: Vec3, signs: tuple[float, float] = (1, 1)) -> tuple[Vec3, Vec3, Vec3]:
    """Gram-Schmidt: right-handed unit axes, the first along `x` and the second towards `y`.

    A negative number in `signs` reverses that axis. The third is zero if `x` and `y` span no plane.
    """
    first = scaled(normalized(x), math.copysign(1, signs[0]))
    second = scaled(normalized(reject(y, first)), math.copysign(1, signs[1]))
    return first, second, cross(first, second)


def angle_between(a: Vec3, b: Vec3) -> float:
    return math.atan2(length(cross(a, b)), dot(a, b))


def unit_quat(q: Iterable[float]) -> Quat:
    """`q` at unit length; zero becomes the identity."""
    x, y, z, w = q
    size = math.hypot(x, y, z, w)
    return (x / size, y / size, z / size, w / size) if size else NO_ROTATION


def rotate(q: Quat, v: Vec3) -> Vec3:
    x, y, z, w = q
    a, b, c = v
    tx, ty, tz = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return (a + w * tx + y * tz - z * ty, b + w * ty + z * tx - x * tz, c + w * tz + x * ty - y * tx)


def multiply(outer: Quat, inner: Quat) -> Quat:
    """The rotation `inner`, then `outer`."""
    ax, ay, az, aw = outer
    bx, by, bz, bw = inner
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def conjugate(q: Quat) -> Quat:
    return (-q[0], -q[1], -q[2], q[3])


def from_rotation_vector(v: Vec3) -> Quat:
    """The rotation about `v` by its length in radians."""
    half = length(v) / 2
    return (*scaled(normalized(v), math.sin(half)), math.cos(half))


def from_euler(angles: Iterable[float], order: str = "xyz") -> Quat:
    """`angles` are radians about X, Y and Z. They are applied about fixed axes, in `order`."""
    x, y, z = angles
    vectors = {"x": (x, 0.0, 0.0), "y": (0.0, y, 0.0), "z": (0.0, 0.0, z)}
    first, second, third = (from_rotation_vector(vectors[axis]) for axis in order)
    return multiply(third, multiply(second, first))


def to_rotation_vector(q: Quat) -> Vec3:
    """The axis of `q` times its angle, the short way round."""
    axis = q[:3]
    return scaled(normalized(axis), math.copysign(2 * math.atan2(length(axis), abs(q[3])), q[3]))


def rotation_vector_between(start: Quat, end: Quat) -> Vec3:
    """The rotation that takes `start` to `end`, as its axis times its angle."""
    return to_rotation_vector(multiply(end, conjugate(start)))


def slerp(start: Quat, end: Quat, fraction: float) -> Quat:
    difference = rotation_vector_between(start, end)
    return multiply(from_rotation_vector(scaled(difference, fraction)), start)


def rotation_between(start: Vec3, end: Vec3) -> Quat:
    """The shortest rotation that takes one unit vector to another."""
    closeness = 1 + dot(start, end)
    if closeness < 1e-12:
        return (*normalized(cross(start, Y_AXIS if abs(start[1]) < 0.9 else X_AXIS)), 0.0)
    return unit_quat((*cross(start, end), closeness))


def axes_of(q: Quat) -> tuple[Vec3, Vec3, Vec3]:
    """Where `q` takes X, Y and Z: the columns of its matrix."""
    return (rotate(q, X_AXIS), rotate(q, Y_AXIS), rotate(q, Z_AXIS))


def from_axes(x: Vec3, y: Vec3, z: Vec3) -> Quat:
    """The rotation whose matrix has these right-handed, orthonormal columns."""
    # Each row is the quaternion times one of its own components; the largest is the most precise.
    rows = (
        (1 + x[0] - y[1] - z[2], x[1] + y[0], x[2] + z[0], y[2] - z[1]),
        (x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2]),
        (x[2] + z[0], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0]),
        (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]),
    )
    return unit_quat(rows[max(range(4), key=lambda i: rows[i][i])])


class Pose(NamedTuple):
    """A rotation, then a translation."""

    position: Vec3 = ZERO
    rotation: Quat = NO_ROTATION

    def apply(self, point: Vec3) -> Vec3:
        return add(self.position, point if self.rotation is NO_ROTATION else rotate(self.rotation, point))

    def local(self, point: Vec3) -> Vec3:
        """The inverse of `apply`."""
        return rotate(conjugate(self.rotation), sub(point, self.position))

    def compose(self, inner: "Pose") -> "Pose":
        """Where `inner`, given in this pose's frame, is outside it."""
        rotation = inner.rotation if self.rotation is NO_ROTATION else multiply(self.rotation, inner.rotation)
        return Pose(self.apply(inner.position), rotation)

    def relative(self, other: "Pose") -> "Pose":
        """The inverse of `compose`: `other` as seen from this pose."""
        return Pose(self.local(other.position), multiply(conjugate(self.rotation), other.rotation))


IDENTITY = Pose()
