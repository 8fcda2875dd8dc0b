"""Chooses a model's bodies and colliders, as `--shape` and `--body` ask."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from rig.document.files import FileFaultError
from rig.formats.fields import hulls_of, joined, moved, welded
from rig.formats.imported import ImportedModel, Part, Piece, SourceBody, require_few_triangles
from rig.formats.naming import Losses
from rig.geometry.frames import Frame, Stretch
from rig.geometry.hulls import coarsened, without_slivers
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Concave, Convex, MeshShape
from rig.geometry.vectors import Pose

ShapeChoice = Literal["auto", "concave", "convex", "decompose", "model", "bodies"]
BodyChoice = Literal["static", "dynamic", "kinematic", "trigger"]

#: A hull that is larger than its mesh by more than this share has filled a hollow.
_SAME_VOLUME = 0.01
_KEPT_FIELDS = {"static": (), "kinematic": ("velocity", "angularVelocityDegrees")}


def shaped(
    source: ImportedModel, shape: ShapeChoice, body: BodyChoice | None, origin: Pose, losses: Losses
) -> ImportedModel:
    """`source` with the bodies, parts and joints that the scene gets. `origin` is the model's own."""
    if not (source.pieces or source.parts or source.bodies):
        reasons = "".join(f"; {loss}" for loss in losses)
        raise FileFaultError(f"it has no triangles and no physics shapes{reasons}")
    wanted = body or _stated_type(source)
    if shape == "auto":
        shape = _best_shape(source, wanted)
    if shape == "bodies":
        if not source.bodies and not source.parts:
            raise FileFaultError("--shape bodies needs OMI_physics_body, and it has none: try --shape auto")
        if body:
            _retype_all(source, body, origin, losses)
        _join_compounds(source)
    else:
        if shape == "model" and not source.parts:
            raise FileFaultError("--shape model needs OMI_physics_shape, and it uses none: try --shape auto")
        root = _one_body(source, wanted, origin, losses)
        if shape != "model":
            source.parts = _mesh_parts(source, shape, wanted, root, losses)
        _gather(source, root, wanted, body is not None, losses)
    if shape in ("model", "bodies"):
        for piece in source.pieces:
            if not piece.is_covered:
                losses.add(piece.name, "dropped: the model gives this mesh no collider")
    source.parts = [fitting for part in source.parts if (fitting := _fitted(part, losses))]
    if not source.parts and shape != "bodies":
        raise FileFaultError("it is flat, so it has no volume to give a dynamic body: import it as static")
    return source


def _stated_type(source: ImportedModel) -> str:
    types = {body.type for body in source.bodies}
    if types <= {"static"} and source.parts and all(part.sensor for part in source.parts):
        return "trigger"
    is_one_kind = len(types) == 1 and all(part.body or part.sensor for part in source.parts)
    return types.pop() if is_one_kind else "static"


def _best_shape(source: ImportedModel, wanted: str) -> ShapeChoice:
    count = len(source.bodies) + any(part.body is None for part in source.parts)
    if count > 1 or source.joints or (source.bodies and not source.parts and not source.pieces):
        return "bodies"
    if any(wanted == "static" or not isinstance(part.shape, Concave) for part in source.parts):
        return "model"
    if source.parts and wanted == "kinematic" == _stated_type(source):
        return "model"
    return "concave" if wanted == "static" else "convex"


def _join_compounds(source: ImportedModel) -> None:
    """Puts the loose shapes of each compound trigger on one body, so that a check can name the whole."""
    loose = {part.order: part for part in source.parts if part.sensor and part.body is None}
    for group, nodes in source.compounds.items():
        if members := nodes & loose.keys():
            source.bodies.append(group)
        for node in members:
            loose.pop(node).body = group


def _one_body(source: ImportedModel, wanted: str, origin: Pose, losses: Losses) -> SourceBody:
    for joint in source.joints:
        losses.add(joint.name, "dropped: joints need --shape bodies")
    source.joints = []
    if len(source.bodies) == 1 and all(part.body or part.sensor for part in source.parts):
        return source.bodies[0]
    for body in source.bodies:
        losses.add(body.name, "merged into one body, without its own motion: --shape bodies keeps them apart")
    return SourceBody(source.name, origin, {"bodyType": "static" if wanted == "trigger" else wanted})


def _gather(source: ImportedModel, root: SourceBody, wanted: str, is_forced: bool, losses: Losses) -> None:
    """Puts every part on `root`. A root that the model lacks is left out if one part can stand for it."""
    if root not in source.bodies and len(source.parts) == 1:
        root.name, root.pose = source.parts[0].name, source.parts[0].pose
    is_needed = root in source.bodies or len(source.parts) > 1 or root.type != "static"
    source.bodies = [root] if is_needed else []
    for part in source.parts:
        part.body = root if is_needed else None
    if is_forced:
        _retype(root, source.parts, wanted, losses)


def _retype_all(source: ImportedModel, wanted: BodyChoice, origin: Pose, losses: Losses) -> None:
    loose = [part for part in source.parts if part.body is None and (wanted == "trigger" or not part.sensor)]
    if loose:
        source.bodies.append(SourceBody(source.name, origin, {"bodyType": "static"}))
    for part in loose:
        part.body = source.bodies[-1]
    for body in source.bodies:
        _retype(body, [], wanted, losses)
    if wanted == "trigger":
        _set_sensors(source.parts, True, losses)
    if wanted != "dynamic":
        for joint in source.joints:
            losses.add(joint.name, "dropped: a joint needs a dynamic body")
        source.joints = []


def _retype(body: SourceBody, parts: list[Part], wanted: str, losses: Losses) -> None:
    if wanted == "trigger" or all(part.sensor for part in parts):
        _set_sensors(parts, wanted == "trigger", losses)
    kind = wanted if wanted != "trigger" else "kinematic" if body.type == "kinematic" else "static"
    if kind != body.type:
        losses.add(body.name, f"{body.type} in the model, but made {wanted} as asked")
        kept = _KEPT_FIELDS.get(kind, body.fields)
        body.fields = {key: value for key, value in body.fields.items() if key in kept} | {"bodyType": kind}
        body.carrier = body.articulation = None


def _set_sensors(parts: list[Part], sensor: bool, losses: Losses) -> None:
    for part in parts:
        if part.sensor != sensor:
            losses.add(
                part.name,
                "solid, but made a trigger as asked" if sensor else "a trigger, but made solid as asked",
            )
            part.sensor, part.fields = sensor, {}


def _mesh_parts(
    source: ImportedModel, shape: str, wanted: str, root: SourceBody, losses: Losses
) -> list[Part]:
    if shape == "concave" and wanted != "static":
        raise FileFaultError(
            f"--shape concave is for static bodies, and this one is {wanted}: triangles enclose no volume,"
            " so they have no mass and no inside; use --shape convex or decompose"
        )
    pieces = source.pieces or [
        Piece(part.name, part.shape.mesh, Frame(part.pose))
        for part in source.parts
        if isinstance(part.shape, MeshShape)
    ]
    if not pieces:
        raise FileFaultError(f"--shape {shape} needs a mesh, and it has none: try --shape auto")
    require_few_triangles(sum(len(piece.mesh.triangles) for piece in pieces))
    for part in source.parts:
        losses.add(part.name, f"the model's own shape, with its material and filter, gives way to {shape}")
    if shape == "concave" and len(pieces) > 1:
        parts = list(_separate_parts(pieces, losses))
    else:
        name = root.name if len(pieces) > 1 or root in source.bodies else pieces[0].name
        mesh = _cleaned(joined([_seen_from(root.pose, piece) for piece in pieces]), name, losses)
        shapes = _shapes(mesh, shape, name, losses) if len(mesh.triangles) else []
        if len(shapes) > 1:
            root.name = name
        names = [name] if len(shapes) == 1 else [f"{name}_hull{n + 1}" for n in range(len(shapes))]
        parts = [Part(called, each, root.pose) for called, each in zip(names, shapes, strict=True)]
    if not parts:
        raise FileFaultError("none of its triangles has an area")
    return [replace(part, sensor=wanted == "trigger") for part in parts]


def _separate_parts(pieces: list[Piece], losses: Losses) -> Iterator[Part]:
    shapes: dict[tuple[Mesh, Stretch], Concave] = {}
    for name, mesh, (pose, stretch), _ in pieces:
        if (mesh, stretch) not in shapes:
            shapes[mesh, stretch] = Concave(_cleaned(mesh.stretched(stretch), name, losses))
        if len(shapes[mesh, stretch].mesh.triangles):
            yield Part(name, shapes[mesh, stretch], pose)


def _shapes(mesh: Mesh, shape: str, name: str, losses: Losses) -> list[Concave | Convex]:
    if shape == "concave":
        return [Concave(mesh)]
    if mesh.hull is None:
        losses.add(name, "flat, so it has no hull and keeps its triangles")
        return [Concave(mesh)]
    whole = without_slivers(mesh.hull)
    is_convex = mesh.solid and mesh.solid.volume > (1 - _SAME_VOLUME) * whole.signed_volume
    if shape == "convex":
        if not is_convex:
            losses.add(name, "the convex hull fills any hollows: --shape decompose keeps them open")
        return [Convex(whole)]
    hulls = [coarsened(whole)] if is_convex else hulls_of(mesh)
    if hulls != [whole]:
        losses.add(name, f"approximated by {len(hulls)} convex hull{'s' * (len(hulls) > 1)}")
    return [Convex(hull) for hull in hulls]


def _seen_from(pose: Pose, piece: Piece) -> Mesh:
    return moved(piece.mesh.stretched(piece.frame.stretch), pose.relative(piece.frame.pose))


def _cleaned(mesh: Mesh, name: str, losses: Losses) -> Mesh:
    clean = welded(mesh)
    if len(clean.triangles) < len(mesh.triangles):
        losses.add(name, "triangles without area are dropped")
    return clean


def _fitted(part: Part, losses: Losses) -> Part | None:
    """Triangles have no inside, which a sensor and a solid on a dynamic body need."""
    is_dynamic = part.body is not None and part.body.type == "dynamic"
    if not isinstance(part.shape, Concave) or not (is_dynamic or part.sensor):
        return part
    if hull := part.shape.mesh.hull:
        losses.add(
            part.name, "the trimesh became its convex hull, as triggers and dynamic bodies need a volume"
        )
        part.shape = Convex(without_slivers(hull))
    elif not part.sensor:
        losses.add(part.name, "dropped: a flat mesh cannot be part of a dynamic body")
        return None
    return part
