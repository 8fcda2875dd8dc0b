"""`export`: a scene as glTF, as a package, or as JSON that needs none of rig's extensions."""

import os
from pathlib import Path
from typing import get_args

from rig.authoring.importing import Conversion
from rig.document.atomic_writing import check_writable, write_file
from rig.document.document import Document
from rig.document.linked_files import is_url
from rig.document.package import asset_paths
from rig.document.recognition import JSON_SUFFIXES, PACKAGE_SUFFIX
from rig.document.saving import GLTF_SUFFIXES, check_not_read, write_scene
from rig.errors import RigError
from rig.formats.gltf.exporting import Physics, gltf_of
from rig.formats.losses import Losses
from rig.formats.plain_json import plain_edits
from rig.lint.carrying import carried_over
from rig.lint.linter import LintedScene, Linter, Packages, Paths, SceneSource, as_document, settings_for
from rig.lint.settings import Settings
from rig.materials.material import BUILT_INS
from rig.model.components import MATERIAL
from rig.model.model import Model

_SUFFIXES = (*GLTF_SUFFIXES, PACKAGE_SUFFIX, *JSON_SUFFIXES)


def export(
    source: SceneSource,
    output: str | os.PathLike[str],
    *,
    schemas: Paths = (),
    materials: Paths = (),
    force: bool = False,
    physics: Physics = "omi",
    packages: Packages | None = None,
    xacro: bool = False,
) -> Conversion:
    """Writes a scene, given as a path, a dict or a `Scene`, in the format that `output` ends in.

    `physics` chooses the extensions of a glTF file.
    Raises `InvalidSceneError` if the scene has errors, and `RigError` if `output` exists without `force`.
    """
    return export_with(settings_for(schemas, materials, packages, xacro), source, output, force, physics)


def export_with(
    settings: Settings, source: SceneSource, output: str | os.PathLike[str], force: bool, physics: Physics
) -> Conversion:
    target = Path(output)
    if target.suffix.lower() not in _SUFFIXES:
        raise RigError(f"cannot tell the format of {output}: end its name in {', '.join(_SUFFIXES)}")
    is_gltf = target.suffix.lower() in GLTF_SUFFIXES
    if physics not in get_args(Physics):
        raise RigError(f"there is no physics {physics!r}: use {', '.join(get_args(Physics))}")
    if physics != "omi" and not is_gltf:
        raise RigError(f"--physics is for glTF, and {output} does not end in .glb or .gltf")
    check_writable(output, None if force else "pass --force to replace it")
    document, losses = as_document(source, settings.read_options), Losses()
    linted = Linter(settings).lint(document if is_gltf else carried_over(document, losses))
    check_not_read(output, linted.document)
    _note_tolerated(linted, losses)
    if is_gltf:
        ids = _write_gltf(linted, target, force, physics, losses)
    else:
        ids = _write_scene(linted, target, force, losses)
    return Conversion(os.fspath(output), tuple(ids), tuple(losses))


def _note_tolerated(linted: LintedScene, losses: Losses) -> None:
    """A run of the source's format steps over some errors, which a Rig scene may not have."""
    dialect = linted.document.dialect
    for found in linted.rule_faults:
        if dialect and found.rule in dialect.tolerated:
            losses.add(None, f"this fault is carried over, and is an error in a Rig scene: {found.message}")


def _write_gltf(
    linted: LintedScene, target: Path, force: bool, physics: Physics, losses: Losses
) -> list[str]:
    model = linted.valid_model()
    writer = gltf_of(model, physics, losses)
    tables = (model.bodies, model.colliders, model.joints)
    ids = [id for id in model.nodes if any(id in table for table in tables)]
    if not ids:
        losses.add(None, "the scene has no collider or body, so the model is empty")
    write_file(
        target, writer.to_glb() if target.suffix.lower() == ".glb" else writer.to_gltf(), overwrite=force
    )
    return ids


def _write_scene(linted: LintedScene, target: Path, force: bool, losses: Losses) -> list[str]:
    document, model = linted.document, linted.valid_model()
    if document.seconds is not None:
        losses.add(None, 'the scenario is merged into its scene, which has no place for "seconds"')
    edits = []
    if target.suffix.lower() == PACKAGE_SUFFIX:
        _note_unpacked(linted, model, losses)
    else:
        _note_left_assets(document, target, losses)
        edits = plain_edits(model, linted.entities, linted.header, losses)
    for path in write_scene(
        target, document, edits, overwrite=force, force=force, keep_form=False
    ).missing_assets:
        losses.add(path, "the asset is not packed: it is neither beside the scene nor under data/")
    return [entity.id for entity in linted.entities]


def _note_unpacked(linted: LintedScene, model: Model, losses: Losses) -> None:
    for path in filter(is_url, asset_paths(linted.document.value)):
        if not path.startswith("data:"):
            losses.add(path, "the asset is a URL, and is not packed")
    for entity in linted.entities:
        id = entity.components.get(MATERIAL, {}).get("id")
        if id and model.context.materials.get(id) != BUILT_INS.get(id):
            losses.add(id, "the material comes from a pack, which is not packed: .json writes its values out")


def _note_left_assets(document: Document, target: Path, losses: Losses) -> None:
    if document.assets is not None or target.resolve().parent != Path(document.source.path).resolve().parent:
        for path in asset_paths(document.value):
            if not is_url(path):
                losses.add(path, "the asset is not copied: export to .rigz to take it along")
