"""From `OMI_physics_shape` to shapes, with a node's scale applied."""

import math

from rig.document.linked_files import FileFaultError
from rig.formats.fields import welded
from rig.formats.gltf import omi
from rig.formats.gltf.file import GltfFile
from rig.formats.gltf.nodes import GltfNode
from rig.formats.gltf.objects import GltfObject
from rig.formats.losses import Losses
from rig.formats.meshes.arrays import require_few_triangles
from rig.geometry.frames import Stretch
from rig.geometry.meshes import hull_of
from rig.geometry.shapes import Concave, Convex
from rig.geometry.tessellation import frustum_mesh, rounded_mesh
from rig.geometry.vectors import IDENTITY
from rig.model.shape_reading import Placed, ShapeReader, SizeOutOfRangeError, is_too_short

_DEFAULT_RADIUS, _DEFAULT_HEIGHT, _DEFAULT_MIDDLE = 0.5, 2.0, 1.0
#: Scales that differ by less than this are the rounding of 32-bit floats.
_EVEN = 1e-5


class ShapeTable:
    def __init__(self, file: GltfFile, losses: Losses) -> None:
        self._file = file
        self._losses = losses
        self._records = file.root.extension(omi.SHAPE).records("shapes")
        self._primitives = ShapeReader({}, 1.0)
        self._built: dict[tuple[int, Stretch], tuple[Placed | None, list[str]]] = {}
        self._triangles = 0

    def shape_of(self, owner: GltfObject, node: GltfNode) -> Placed | None:
        """The shape that a collider or trigger names, if it names one that can be used."""
        index = owner.optional_index("shape", len(self._records))
        if index is None:
            return None
        key = (index, node.frame.stretch)
        if key not in self._built:
            notes: list[str] = []
            try:
                self._built[key] = self._build(self._records[index], node.frame.stretch, notes), notes
            except SizeOutOfRangeError:
                raise FileFaultError(f"the shape of {node.record.place} is absurdly large or small") from None
        placed, notes = self._built[key]
        for note in notes:
            self._losses.add(node.name, note)
        return placed

    def _build(self, record: GltfObject, stretch: Stretch, notes: list[str]) -> Placed | None:
        kind = record.text("type")
        sizes = record.record(kind) if kind in record else record
        if stretch.is_flat:
            notes.append("dropped: a scale of 0 leaves nothing of the shape")
        elif kind == "box":
            half_extents = tuple(size / 2 for size in sizes.vector("size", (1.0, 1.0, 1.0)))
            if min(half_extents) < 0:
                raise sizes.fault("size", "3 numbers of 0 or more")
            return self._primitive(kind, half_extents, stretch, notes)
        elif kind == "sphere":
            return self._primitive(kind, (sizes.size("radius", _DEFAULT_RADIUS),), stretch, notes)
        elif kind in ("capsule", "cylinder"):
            return self._round(kind, sizes, stretch, notes)
        elif kind in ("convex", "hull", "trimesh"):
            return self._from_mesh(sizes, kind != "trimesh", stretch, notes)
        else:
            notes.append(f"dropped: rig knows no shape of type {kind[:40]!r}")
        return None

    def _round(self, kind: str, sizes: GltfObject, stretch: Stretch, notes: list[str]) -> Placed | None:
        radius = sizes.size("radius", _DEFAULT_RADIUS)
        bottom, top = sizes.size("radiusBottom", radius), sizes.size("radiusTop", radius)
        has_one_radius = "radius" in sizes and "radiusTop" not in sizes and "radiusBottom" not in sizes
        if kind == "cylinder" or has_one_radius:
            height = sizes.size("height", _DEFAULT_HEIGHT)
        else:
            height = sizes.size("height", _DEFAULT_MIDDLE) + bottom + top
        if kind == "capsule" and height < bottom + top:
            if is_too_short((bottom + top) / 2, height):
                notes.append("the capsule is shorter than its two caps, and became a ball")
            height = bottom + top
        if bottom == top:
            return self._primitive(kind, (bottom, height), stretch, notes)
        if kind == "capsule":
            mesh = rounded_mesh(bottom, top, height - bottom - top)
        else:
            mesh = frustum_mesh(bottom, top, height)
        hull = hull_of(mesh.stretched(stretch).vertices)
        notes.append(f"the tapered {kind} became a convex hull" if hull else f"dropped: the {kind} is flat")
        return Placed(Convex(hull), IDENTITY) if hull else None

    def _primitive(
        self, kind: str, sizes: tuple[float, ...], stretch: Stretch, notes: list[str]
    ) -> Placed | None:
        placed = self._primitives.primitive(kind, sizes, stretch)
        x, y, z = stretch.magnitudes
        alike = {"box": (x,), "cylinder": (x, z)}.get(kind, (x, y, z))
        if placed is None:
            notes.append(f"dropped: the {kind} has a size of 0")
        elif not math.isclose(min(alike), max(alike), rel_tol=_EVEN):
            notes.append(f"the {kind} is scaled unevenly, and takes its radius from the largest scale")
        return placed

    def _from_mesh(
        self, sizes: GltfObject, convex: bool, stretch: Stretch, notes: list[str]
    ) -> Placed | None:
        mesh = self._file.mesh(sizes.index("mesh", len(self._file.meshes)), as_points=convex)
        if mesh and len(mesh.vertices):
            self._triangles += len(mesh.triangles)
            require_few_triangles(self._triangles)
            mesh = mesh.stretched(stretch)
            surface = welded(mesh)
            # A mesh that is a hull already keeps its own order of vertices, and so its very contacts.
            is_whole = len(surface.triangles) == len(mesh.triangles) > 0
            if convex and (hull := surface.hull if is_whole else hull_of(mesh.vertices)):
                return Placed(Convex(hull), IDENTITY)
            if len(surface.triangles):
                if convex:
                    notes.append("the convex shape is flat, and keeps its triangles")
                if not is_whole:
                    notes.append("triangles without area are dropped")
                return Placed(Concave(surface), IDENTITY)
        notes.append("dropped: the mesh of the shape has no triangles")
        return None
