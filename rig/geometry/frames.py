"""World transforms, split into a rigid pose and the stretch that comes before it."""

import math
from typing import NamedTuple

from rig.geometry.vectors import (
    IDENTITY,
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    ZERO,
    Pose,
    Quat,
    Vec3,
    dot,
    from_axes,
    multiply,
    normalized,
    orthonormal_axes,
    rotate,
)

#: Relative differences below this are rounding, not shear or uneven scale.
_ROUNDING = 1e-6


class Stretch(NamedTuple):
    """Shear × scale: an upper-triangular matrix whose diagonal is signed."""

    xx: float = 1.0
    yy: float = 1.0
    zz: float = 1.0
    xy: float = 0.0
    xz: float = 0.0
    yz: float = 0.0

    def apply(self, v: Vec3) -> Vec3:
        xx, yy, zz, xy, xz, yz = self
        return (xx * v[0] + xy * v[1] + xz * v[2], yy * v[1] + yz * v[2], zz * v[2])

    def undo(self, v: Vec3) -> Vec3:
        """The inverse of `apply`. An axis squashed to nothing gives 0."""
        xx, yy, zz, xy, xz, yz = self
        z = v[2] / zz if zz else 0.0
        y = (v[1] - yz * z) / yy if yy else 0.0
        return ((v[0] - xy * y - xz * z) / xx if xx else 0.0, y, z)

    @property
    def columns(self) -> tuple[Vec3, Vec3, Vec3]:
        return ((self.xx, 0.0, 0.0), (self.xy, self.yy, 0.0), (self.xz, self.yz, self.zz))

    @property
    def magnitudes(self) -> Vec3:
        """How much longer each local axis gets."""
        return (abs(self.xx), math.hypot(self.xy, self.yy), math.hypot(self.xz, self.yz, self.zz))

    @property
    def is_flat(self) -> bool:
        return not (self.xx and self.yy and self.zz)

    @property
    def is_mirrored(self) -> bool:
        return self.xx * self.yy * self.zz < 0

    @property
    def is_sheared(self) -> bool:
        leans_y = abs(self.xy) > _ROUNDING * abs(self.yy)
        return leans_y or math.hypot(self.xz, self.yz) > _ROUNDING * abs(self.zz)

    def as_fields(self) -> dict[str, list[float]]:
        """The `scale` and `shear` of a transform with this stretch; defaults are left out."""
        fields = {} if self[:3] == (1, 1, 1) else {"scale": list(self[:3])}
        if self.is_sheared and not self.is_flat:
            fields["shear"] = [self.xy / self.yy, self.xz / self.zz, self.yz / self.zz]
        return fields


UNSTRETCHED = Stretch()


class Frame(NamedTuple):
    """Where an entity's local space lies. Lengths are in metres on both sides."""

    pose: Pose = IDENTITY
    stretch: Stretch = UNSTRETCHED

    def apply(self, point: Vec3) -> Vec3:
        return self.pose.apply(point if self.stretch is UNSTRETCHED else self.stretch.apply(point))

    def local(self, point: Vec3) -> Vec3:
        """The inverse of `apply`."""
        return self.stretch.undo(self.pose.local(point))

    def direction(self, vector: Vec3) -> Vec3:
        return normalized(rotate(self.pose.rotation, self.stretch.apply(vector)))

    def compose(self, inner: "Frame") -> "Frame":
        """Where `inner`, given in this frame, is outside it."""
        if self.stretch is UNSTRETCHED:
            return Frame(self.pose.compose(inner.pose), inner.stretch)
        x, y, z = (self.stretch.apply(rotate(inner.pose.rotation, c)) for c in inner.stretch.columns)
        # Each axis is reversed as often as the two scales reverse it.
        signs = self.stretch.xx * inner.stretch.xx, self.stretch.yy * inner.stretch.yy
        rotation, stretch = decompose(x, y, z, signs)
        rotation = multiply(self.pose.rotation, rotation or inner.pose.rotation)
        return Frame(Pose(self.apply(inner.pose.position), rotation), stretch)

    def relative(self, other: "Frame") -> "Frame":
        """The inverse of `compose`: `other` as seen from this frame."""
        rigid = Frame(other.pose if self.pose == IDENTITY else self.pose.relative(other.pose), other.stretch)
        if self.stretch is UNSTRETCHED:
            return rigid
        x, y, z = map(self.stretch.undo, (X_AXIS, Y_AXIS, Z_AXIS))
        return Frame(IDENTITY, Stretch(x[0], y[1], z[2], y[0], z[0], z[1])).compose(rigid)


def decompose(x: Vec3, y: Vec3, z: Vec3, signs: tuple[float, float] = (1, 1)) -> tuple[Quat | None, Stretch]:
    """The matrix with these columns as a rotation after a stretch whose `xx` and `yy` have `signs`.

    There is no rotation if the matrix flattens the XY plane.
    """
    ex, ey, ez = orthonormal_axes(x, y, signs)
    stretch = Stretch(dot(ex, x), dot(ey, y), dot(ez, z), dot(ex, y), dot(ex, z), dot(ey, z))
    return None if ez == ZERO else from_axes(ex, ey, ez), stretch


ORIGIN = Frame()
