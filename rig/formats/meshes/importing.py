"""Imports mesh files, which hold triangles and no physics."""

from pathlib import Path

from rig.document.linked_files import read_bytes
from rig.formats.imported_model import ImportedModel, ImportTransform, VisualMesh
from rig.formats.losses import Losses
from rig.formats.meshes.reading import read_mesh
from rig.geometry.vectors import NO_ROTATION


def read_mesh_file(path: Path, name: str, transform: ImportTransform, losses: Losses) -> ImportedModel:
    # An up axis that the user names replaces the file's.
    mesh = read_mesh(read_bytes(path), name + path.suffix, losses, transform.rotation == NO_ROTATION)
    return ImportedModel(name, [VisualMesh(name, mesh, transform.frame)])
