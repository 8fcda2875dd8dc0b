"""Imports OBJ, STL and PLY files, which hold triangles and no physics."""

from pathlib import Path

from rig.document.linked_files import FileFaultError, read_bytes
from rig.formats.imported_model import ImportedModel, ImportTransform, VisualMesh
from rig.formats.losses import Losses
from rig.formats.meshes.obj import read_obj
from rig.formats.meshes.ply import read_ply
from rig.formats.meshes.stl import read_stl

MESH_SUFFIXES = (".obj", ".stl", ".ply")


def read_mesh_file(path: Path, name: str, transform: ImportTransform, losses: Losses) -> ImportedModel:
    kind, data = path.suffix.upper()[1:], read_bytes(path)
    mesh = read_stl(data) if kind == "STL" else (read_obj if kind == "OBJ" else read_ply)(data, name, losses)
    if not len(mesh.triangles):
        raise FileFaultError(f"it has no triangles: it is empty, damaged, or no {kind} file")
    return ImportedModel(name, [VisualMesh(name, mesh, transform.frame)])
