"""A scene with its assets as a `.rigz` package."""

import os
import posixpath
from pathlib import Path
from urllib.parse import unquote

from rig.document.document import Document
from rig.document.limits import MAX_PACKAGE_ENTRIES
from rig.document.package import build_package
from rig.document.values import shown
from rig.errors import RigError
from rig.formats.files import FileFaultError, is_url, path_inside, read_bytes
from rig.model.components import ASSET
from rig.schema.library import dig


def asset_paths(document: Document) -> list[str]:
    paths = (dig(entry, ("components", ASSET, "path")) for entry in document.value["entities"])
    return list(dict.fromkeys(path for path in paths if isinstance(path, str) and path))


def packed(document: Document, text: str) -> tuple[bytes, list[str]]:
    """The package of `text`, which spells `document`, and the paths of the assets that were not found."""
    assets, missing = document.read_assets(), []
    try:
        for path in asset_paths(document):
            name = posixpath.normpath(path.replace("\\", "/"))
            if assets.keys().isdisjoint((name, unquote(name))) and not is_url(path):
                found = _read_asset(document, name)
                assets |= found
                missing += [] if found else [path]
    except FileFaultError as error:
        raise RigError(f"cannot pack {document.path}: {error}") from error
    if len(assets) + 2 > MAX_PACKAGE_ENTRIES:
        raise RigError(f"cannot pack {document.path}: a package holds {MAX_PACKAGE_ENTRIES:,} files at most")
    return build_package(text, assets), missing


def _read_asset(document: Document, name: str) -> dict[str, bytes]:
    """Outside a package, an asset is under data/ beside the scene, or else beside the scene."""
    folder = Path(document.source.path).parent
    for spelling in (name, unquote(name)) if document.assets is None else ():
        beside = path_inside(folder, spelling)
        for path in (path_inside(folder, f"data/{spelling}"), beside):
            if os.path.lexists(path):
                return {spelling: read_bytes(path, f"the asset {shown(name)}")}
    return {}
