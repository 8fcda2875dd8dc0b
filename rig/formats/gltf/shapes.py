"""From the shapes of KHR's and OMI's physics extensions to rig's, with a node's scale applied."""

import math
from dataclasses import dataclass, field

import numpy as np

from rig.document.values import shown
from rig.findings import Severity
from rig.formats.fields import welded
from rig.formats.gltf import extensions
from rig.formats.gltf.file import GltfFile
from rig.formats.gltf.node_meshes import NodeMeshes
from rig.formats.gltf.nodes import GltfNode, read_subtrees
from rig.formats.gltf.objects import GltfError, GltfObject
from rig.formats.imported_model import Places
from rig.geometry.frames import ORIGIN, Stretch
from rig.geometry.meshes import Mesh, coarsened, hull_of
from rig.geometry.shapes import Box, Capsule, Concave, Convex, Cylinder, Shape, Sphere
from rig.geometry.tessellation import frustum_mesh, rounded_mesh
from rig.geometry.vectors import IDENTITY, ZERO, Pose, as_vec3
from rig.model.shape_reading import Placed, ShapeReader, SizeOutOfRangeError

#: Scales that differ by less than this are the rounding of 32-bit floats.
_EVEN = 1e-5
#: What stands for a plane without end, in metres.
_PLANE_WIDTH, _PLANE_DEPTH = 1000.0, 10.0
_SIZE_KEYS = (
    *("size", "radius", "radiusTop", "radiusBottom", "height", "mesh", "sizeX", "sizeZ", "doubleSided"),
    *("type", "isTrigger"),
)
#: What `ShapeReading.unread` says of a shape that is scaled flat.
FLATTENED = ("a shape with a scale of 0", "give the node a scale above 0 on every axis")
_QUAD = np.array([[0, 1, 2], [0, 2, 3]])


@dataclass
class ShapeReading:
    """What became of one shape at one scale."""

    placed: Placed | None = None
    places: Places = field(default_factory=dict)
    notes: list[tuple[str, Severity]] = field(default_factory=list)
    unread: tuple[str, str] | None = None  # what is missing of it, and a hint


class ShapeTable:
    def __init__(self, file: GltfFile, meshes: NodeMeshes, metre: float, is_export: bool) -> None:
        """`is_export` says that rig wrote the file."""
        self._file, self._meshes = file, meshes
        self._metre, self._is_export = metre, is_export
        root = file.root
        self._node_records = root.records("nodes")
        self._omi = root.extension(extensions.OMI_SHAPE).records("shapes")
        self._archived = root.extension(extensions.OMI_COLLIDER).records("colliders")
        tables = (extensions.KHR_SHAPE, extensions.KHR_DRAFT_SHAPE)
        self._khr = [each for name in tables for each in root.extension(name).records("shapes")]
        self._primitives = ShapeReader({}, 1.0)
        self._read: dict[tuple[object, ...], ShapeReading] = {}
        self._geometry: dict[tuple[int, bool], Mesh | None] = {}
        self._deformed: set[int] = set()  # the nodes whose geometry leaves out a skin or instances

    def of_collider(self, owner: GltfObject, node: GltfNode, is_khr: bool) -> ShapeReading | None:
        """The shape of a collider or a trigger. None if it names none."""
        geometry = owner.record("geometry") if "geometry" in owner else owner
        records = self._khr if is_khr else self._omi
        if (index := geometry.optional_index("shape", len(records))) is not None:
            return self.of_record(records[index], node, is_khr)
        if not is_khr or not ("node" in geometry or "mesh" in geometry):
            if "geometry" in owner or (is_khr and "nodes" not in owner):
                raise geometry.fault("shape", 'stated, unless "node" or "mesh" is')
            return None
        is_convex = geometry.flag("convexHull")
        if "mesh" in geometry:
            mesh = self._file.mesh(geometry.index("mesh", len(self._file.meshes)), as_points=is_convex)
        else:
            top = geometry.index("node", len(self._node_records))
            mesh = self._mesh_below(top, is_convex)
            if top in self._deformed:
                what = "a shape whose node has a skin or instances"
                return ShapeReading(places={"": geometry.place}, unread=(what, "use a plain mesh for it"))
        key = (mesh, is_convex, node.frame.stretch)
        if key not in self._read:
            self._read[key] = ShapeReading(places={"": geometry.place})
            if _has_size(node.frame.stretch, self._read[key]):
                self._from_mesh(mesh, is_convex, node.frame.stretch, self._read[key])
        return self._read[key]

    def on_node(self, node: GltfNode) -> GltfObject | None:
        """The shape that a node names as OMI's drafts did, without a collider."""
        for name, key, records in (
            (extensions.OMI_COLLIDER, "collider", self._archived),
            (extensions.OMI_SHAPE, "shape", self._omi),
        ):
            if (own := node.record.extension(name)).fields:
                return own if "type" in own else records[own.index(key, len(records))]
        return None

    def of_record(self, record: GltfObject, node: GltfNode, is_khr: bool) -> ShapeReading:
        key = (record.place, node.frame.stretch)
        if key not in self._read:
            self._read[key] = reading = ShapeReading(places={"": record.place})
            try:
                if _has_size(node.frame.stretch, reading):
                    self._build(record, node.frame.stretch, is_khr, reading)
            except SizeOutOfRangeError:
                raise GltfError(
                    f"the shape of {node.record.place} is absurdly large or small", record.place
                ) from None
        return self._read[key]

    def _mesh_below(self, top: int, as_points: bool) -> Mesh | None:
        """The meshes on and below a node, in that node's space."""
        if (top, as_points) not in self._geometry:
            own, records = self._node_records[top], self._node_records
            below = read_subtrees(records, own.indices("children", len(records)), ORIGIN)
            parts = [(GltfNode(top, "", own, None, ORIGIN), ORIGIN), *((n, n.frame) for n in below.values())]
            used = (node.record for node, _ in parts)
            if any("skin" in each or each.extension(extensions.INSTANCING).fields for each in used):
                self._deformed.add(top)
            self._geometry[top, as_points] = self._meshes.joined(parts, as_points)
        return self._geometry[top, as_points]

    def _build(self, record: GltfObject, stretch: Stretch, is_khr: bool, reading: ShapeReading) -> None:
        kind = record.text("type")
        sizes = record.record(kind) if kind in record else record
        radius = next((key for key in ("radiusTop", "radiusBottom") if key in sizes), "radius")
        reading.places |= sizes.places({"halfExtents": "size", "radius": radius, "height": "height"})
        if kind == "box" and "extents" not in sizes:
            half_extents = tuple(size / 2 for size in sizes.vector("size", (1.0, 1.0, 1.0)))
            self._primitive(kind, half_extents, stretch, reading)
        elif kind == "sphere":
            self._primitive(kind, (sizes.number("radius", 0.5),), stretch, reading)
        elif kind in ("capsule", "cylinder"):
            is_archived = extensions.OMI_COLLIDER in record.place
            self._round(kind, self._round_sizes(kind, sizes, is_khr, is_archived), stretch, reading)
        elif kind in ("convex", "hull", "trimesh"):
            mesh = self._file.mesh(sizes.index("mesh", len(self._file.meshes)), as_points=kind != "trimesh")
            self._from_mesh(mesh, kind != "trimesh", stretch, reading)
        elif kind == "plane" and is_khr:
            self._plane(sizes, stretch, reading)
        else:
            hint = "use a box, a sphere, a capsule, a cylinder or a mesh"
            reading.unread = (f"the shape of type {shown(kind)}", hint)
        if reading.placed and (others := sizes.other_keys(_SIZE_KEYS)):
            reading.unread = (f"the property {shown(others[0])} of a shape", extensions.UNKNOWN_HINT)

    def _round_sizes(
        self, kind: str, sizes: GltfObject, is_khr: bool, is_archived: bool
    ) -> tuple[float, ...]:
        """The two radii, and the height from end to end."""
        radius = sizes.number("radius", 0.25 if is_khr else 0.5)
        bottom, top = sizes.number("radiusBottom", radius), sizes.number("radiusTop", radius)
        has_two_radii = "radiusTop" in sizes or "radiusBottom" in sizes
        # Godot's spelling, which rig exports beside the two radii.
        is_whole = is_archived or ("radius" in sizes and (self._is_export or not has_two_radii))
        if kind == "cylinder" or is_whole:
            height = sizes.number("height", 0.5 if is_khr else 2.0)
        else:
            height = sizes.number("height", 0.5 if is_khr else 1.0) + bottom + top
        if bottom != top:
            for key in ("radiusBottom", "radiusTop", "height"):
                sizes.size(key, 0.0)
        return bottom, top, height

    def _round(self, kind: str, sizes: tuple[float, ...], stretch: Stretch, reading: ShapeReading) -> None:
        bottom, top, height = sizes
        if bottom == top:
            self._primitive(kind, (bottom, height), stretch, reading)
            return
        if kind == "capsule":
            mesh = rounded_mesh(bottom, top, max(height - bottom - top, 0))
        else:
            mesh = frustum_mesh(bottom, top, height)
        self._meshes.count(mesh)
        if hull := hull_of(mesh.stretched(stretch).vertices):
            reading.placed = Placed(Convex(coarsened(hull)), IDENTITY)
            reading.notes.append((f"the tapered {kind} became a convex hull", "note"))
        else:
            reading.unread = (f"a flat {kind}", "give it a height")

    def _primitive(
        self, kind: str, sizes: tuple[float, ...], stretch: Stretch, reading: ShapeReading
    ) -> None:
        x, y, z = stretch.magnitudes
        reading.placed = self._primitives.primitive(kind, sizes, stretch)
        if reading.placed is None:
            reading.placed = Placed(_faulty_primitive(kind, sizes, stretch), IDENTITY)
        alike = {"box": (x,), "cylinder": (x, z)}.get(kind, (x, y, z))
        if not math.isclose(min(alike), max(alike), rel_tol=_EVEN):
            message = f"the {kind} is scaled unevenly, and takes its radius from the largest scale"
            reading.notes.append((message, "warning" if max(alike) > 1.01 * min(alike) else "note"))

    def _plane(self, sizes: GltfObject, stretch: Stretch, reading: ShapeReading) -> None:
        endless, (scale_x, _, scale_z) = _PLANE_WIDTH * self._metre, stretch.magnitudes
        x, z = sizes.number("sizeX", endless / scale_x) / 2, sizes.number("sizeZ", endless / scale_z) / 2
        for key, half in (("sizeX", x), ("sizeZ", z)):
            if half <= 0:
                raise sizes.fault(key, "above 0")
        if "sizeX" not in sizes or "sizeZ" not in sizes:
            reading.notes.append((f"the plane has no end, and became {_PLANE_WIDTH:,.0f} m wide", "note"))
        if "sizeX" in sizes or "sizeZ" in sizes or sizes.flag("doubleSided"):
            corners = np.array([(-x, 0, -z), (-x, 0, z), (x, 0, z), (x, 0, -z)])
            sheet = Concave(Mesh(corners, _QUAD).stretched(stretch), one_sided=not sizes.flag("doubleSided"))
            reading.placed = Placed(sheet, IDENTITY)
        else:  # all below it is solid
            half_depth = _PLANE_DEPTH * self._metre / 2
            below = Pose((0.0, -math.copysign(half_depth, stretch.yy), 0.0))
            reading.placed = Placed(Box((endless / 2, half_depth, endless / 2)), below)

    def _from_mesh(self, mesh: Mesh | None, is_convex: bool, stretch: Stretch, reading: ShapeReading) -> None:
        if mesh and len(mesh.vertices):
            self._meshes.count(mesh)
            mesh = mesh.stretched(stretch)
            if is_convex:
                surface = welded(mesh)
                # A mesh that is a hull already keeps its own order of vertices, and so its very contacts.
                is_whole = len(surface.triangles) == len(mesh.triangles) > 0
                if hull := surface.hull if is_whole else hull_of(mesh.vertices):
                    reading.placed = Placed(Convex(hull), IDENTITY)
                    return
            if mesh.area_normals.any():
                reading.placed = Placed(Concave(mesh), IDENTITY)
                if is_convex:
                    reading.notes.append(("the convex shape is flat, and keeps its triangles", "note"))
                return
        reading.unread = ("a shape whose mesh has no triangles", "give the mesh faces")


def _has_size(stretch: Stretch, reading: ShapeReading) -> bool:
    if stretch.magnitudes == ZERO:  # glTF's way to turn a shape off
        reading.notes.append(("dropped: a scale of 0 leaves nothing of the shape", "note"))
    elif stretch.is_flat:
        reading.unread = FLATTENED
    return not stretch.is_flat


def _faulty_primitive(kind: str, sizes: tuple[float, ...], stretch: Stretch) -> Shape:
    """A shape with sizes that none can have, kept as it is for the rules to find."""
    x, y, z = stretch.magnitudes
    if kind == "box":
        return Box(as_vec3(size * scale for size, scale in zip(sizes, (x, y, z), strict=True)))
    if kind == "sphere":
        return Sphere(sizes[0] * max(x, y, z))
    return (Capsule if kind == "capsule" else Cylinder)(sizes[0] * max(x, z), sizes[1] * y)
