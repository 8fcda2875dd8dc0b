"""`export`: a scene as glTF, as a package, or as JSON that needs none of rig's extensions."""

import os
from pathlib import Path
from typing import Any

from rig.authoring.importing import Conversion
from rig.document.document import Document
from rig.document.editing import edited_text
from rig.document.writing import write_file
from rig.errors import InvalidSceneError, RigError
from rig.formats.files import is_url, require_new
from rig.formats.gltf.export import gltf_of
from rig.formats.naming import Losses
from rig.formats.packing import asset_paths, packed
from rig.formats.plain import plain_edits
from rig.lint.linter import LintedScene, Linter, Paths, as_document, path_names
from rig.lint.settings import Settings
from rig.materials.material import BUILT_INS
from rig.model.components import MATERIAL
from rig.model.model import Model

_SUFFIXES = (".glb", ".gltf", ".rigz", ".json", ".rig")


def export(
    source: Any,
    output: str | os.PathLike[str],
    *,
    schemas: Paths = (),
    materials: Paths = (),
    force: bool = False,
) -> Conversion:
    """Writes a scene, given as a path, a dict or a `Scene`, in the format that `output` ends in.

    Raises `InvalidSceneError` if the scene has errors, and `RigError` if `output` exists without `force`.
    """
    return export_with(Settings(path_names(schemas), path_names(materials)), source, output, force)


def export_with(settings: Settings, source: Any, output: str | os.PathLike[str], force: bool) -> Conversion:
    target = Path(output)
    if target.suffix.lower() not in _SUFFIXES:
        raise RigError(f"cannot tell the format of {output}: end its name in {', '.join(_SUFFIXES)}")
    require_new(output, force, "pass --force to replace it")
    checked = Linter(settings).lint(as_document(source))
    if checked.model is None or not checked.runnable:
        raise InvalidSceneError(checked.findings)
    losses = Losses()
    data, ids = _converted(checked, checked.model, target, losses)
    write_file(output, data, overwrite=force)
    return Conversion(os.fspath(output), tuple(ids), tuple(losses))


def _converted(checked: LintedScene, model: Model, target: Path, losses: Losses) -> tuple[bytes, list[str]]:
    document, suffix = checked.document, target.suffix.lower()
    if suffix in (".glb", ".gltf"):
        writer = gltf_of(model, losses)
        tables = (model.bodies, model.colliders, model.joints)
        ids = [id for id in model.nodes if any(id in table for table in tables)]
        if not ids:
            losses.add(None, "the scene has no collider or body, so the model is empty")
        return writer.to_glb() if suffix == ".glb" else writer.to_gltf(), ids
    ids = [entity.id for entity in checked.entities]
    if document.seconds is not None:
        losses.add(None, 'the scenario is merged into its scene, which has no place for "seconds"')
    if suffix == ".rigz":
        _note_unpacked(checked, model, losses)
        package, missing = packed(document, edited_text(document, []))
        for path in missing:
            losses.add(path, "the asset is not packed: it is neither beside the scene nor under data/")
        return package, ids
    _note_left_assets(document, target, losses)
    return edited_text(document, plain_edits(model, checked.entities, checked.header, losses)).encode(), ids


def _note_unpacked(checked: LintedScene, model: Model, losses: Losses) -> None:
    for path in filter(is_url, asset_paths(checked.document)):
        if not path.startswith("data:"):
            losses.add(path, "the asset is a URL, and is not packed")
    for entity in checked.entities:
        id = entity.components.get(MATERIAL, {}).get("id")
        if id and model.context.materials.get(id) != BUILT_INS.get(id):
            losses.add(id, "the material comes from a pack, which is not packed: .json writes its values out")


def _note_left_assets(document: Document, target: Path, losses: Losses) -> None:
    if document.assets is not None or target.resolve().parent != Path(document.source.path).resolve().parent:
        for path in asset_paths(document):
            if not is_url(path):
                losses.add(path, "the asset is not copied: export to .rigz to take it along")
