"""`import_model`: from a glTF, GLB, OBJ, STL or PLY file to a scene."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from rig.authoring.scene import Scene, load
from rig.document.entity import Ids
from rig.document.linked_files import FileFaultError, read_bytes
from rig.document.saving import GLTF_SUFFIXES, check_scene_target
from rig.errors import RigError
from rig.formats.gltf.file import GltfFile
from rig.formats.gltf.importing import assign_layers, read_gltf
from rig.formats.imported_entities import Entities, entities_of
from rig.formats.imported_model import ImportedModel, ImportTransform
from rig.formats.losses import Losses
from rig.formats.meshes.importing import MESH_SUFFIXES, read_mesh_file
from rig.formats.reading import disk_files
from rig.formats.shape_choice import BodyChoice, ShapeChoice, shaped
from rig.geometry.vectors import NO_ROTATION, Pose, as_vec3
from rig.lint.linter import Linter
from rig.model.components import COLLIDER, WORLD
from rig.model.model import Model
from rig.model.shape_reading import LARGEST_SIZE, SMALLEST_SIZE

#: The rotation that brings each up axis to +Y.
UP_AXES = {"y": NO_ROTATION, "z": (-math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))}


@dataclass(frozen=True, slots=True)
class Conversion:
    """What an import or an export wrote."""

    path: str
    entities: tuple[str, ...]  # the ids that were added or exported
    warnings: tuple[str, ...]  # what was approximated or dropped


def import_model(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    shape: ShapeChoice = "auto",
    body: BodyChoice | None = None,
    into: bool = False,
    at: Sequence[float] = (0.0, 0.0, 0.0),
    scale: float = 1.0,
    up: str = "y",
    force: bool = False,
) -> Conversion:
    """Writes a model as a new scene, or adds it to the scene `output` with `into`.

    `scale` is the metres in one unit of the model, and `at` is in the scene's unit. Raises `RigError`,
    and writes nothing, if the model is damaged or lacks what `shape` asks for.
    """
    _check_arguments(shape, body, at, scale, up)
    if_exists = None if into or force else "pass --into to add to it, or --force to replace it"
    check_scene_target(output, needs_suffix=True, if_exists=if_exists, force=force or into)
    scene = load(output) if into else Scene()
    linter = Linter()
    before = linter.lint(scene.to_document(), errors_only=True).model
    assert before is not None  # a scene that loads has a model
    metre = 1 / before.unit.metres
    transform = ImportTransform(as_vec3(at), UP_AXES[up], scale * metre, metre)
    losses = Losses()
    try:
        imported = shaped(
            _read(Path(model), transform, losses), shape, body, Pose(transform.position), losses
        )
        entities = _entities(imported, scene, before, into, losses)
        for id, components in entities.items():
            entity = scene.add(id)
            for key, fields in components.items():
                entity.set(key, fields)
        _require_valid(linter, scene, entities)
    except FileFaultError as error:
        raise RigError(f"cannot import {model}: {error}") from error
    except MemoryError as error:
        raise RigError(f"cannot import {model}: there is not enough memory") from error
    scene.save(output, force=force)
    return Conversion(os.fspath(output), tuple(entities), tuple(losses))


def _check_arguments(shape: str, body: str | None, at: Sequence[float], scale: float, up: str) -> None:
    choices = [("shape", shape, get_args(ShapeChoice)), ("up", up, tuple(UP_AXES))]
    for name, value, allowed in [*choices, ("body", body or "static", get_args(BodyChoice))]:
        if value not in allowed:
            raise RigError(f"there is no {name} {value!r}: use {', '.join(allowed)}")
    if not SMALLEST_SIZE <= scale <= LARGEST_SIZE:
        raise RigError(
            f"the scale must be above 0, from {SMALLEST_SIZE:g} to {LARGEST_SIZE:g}, not {scale:g}"
        )
    if len(at) != 3 or not all(abs(part) <= LARGEST_SIZE for part in at):
        raise RigError("the place must be three finite numbers")


def _read(path: Path, transform: ImportTransform, losses: Losses) -> ImportedModel:
    name = path.stem.encode(errors="replace").decode()
    if path.suffix.lower() in GLTF_SUFFIXES:
        return read_gltf(GltfFile(read_bytes(path), str(path), disk_files()), name, transform, losses)
    if path.suffix.lower() in MESH_SUFFIXES:
        return read_mesh_file(path, name, transform, losses)
    raise FileFaultError(f"rig reads {', '.join((*GLTF_SUFFIXES, *MESH_SUFFIXES))} files")


def _entities(imported: ImportedModel, scene: Scene, before: Model, into: bool, losses: Losses) -> Entities:
    layers = {node.components[COLLIDER].get("layer", 0) for node in before.having(COLLIDER)}
    assign_layers(imported.colliders, layers, losses)
    ids = Ids([*before.nodes, *(entity.id for entity in scene)])
    entities = entities_of(imported, ids, losses)
    if imported.world and not into:
        entities[ids.claim("world")] = {WORLD: imported.world}
    elif _differs(imported.world, before):
        losses.add(None, "the model's gravity and step are dropped: the scene keeps its own")
    return entities


def _differs(world: dict[str, Any], model: Model) -> bool:
    own = (*model.unit.vector(model.gravity), model.step)
    stated = (*world.get("gravity", own[:3]), world.get("stepSeconds", model.step))
    return not all(math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) for a, b in zip(own, stated, strict=True))


def _require_valid(linter: Linter, scene: Scene, added: Entities) -> None:
    """The last guard: values that are each of the right type can still make no sense together."""
    for found in linter.lint(scene.to_document(), errors_only=True).findings:
        if found.severity == "error" and (found.entity in added or found.rule == "limit-exceeded"):
            raise FileFaultError(f"the scene would be invalid: {found.message}")
