"""Reads OBJ, STL and PLY files, which hold triangles and no physics."""

from pathlib import Path

from rig.exchange.files import FileFaultError, read_bytes
from rig.exchange.naming import Losses
from rig.exchange.obj_reader import read_obj
from rig.exchange.ply_reader import read_ply
from rig.exchange.source import Piece, Placement, Source
from rig.exchange.stl_reader import read_stl

MESH_SUFFIXES = (".obj", ".stl", ".ply")


def read_mesh_file(path: Path, name: str, placement: Placement, losses: Losses) -> Source:
    kind, data = path.suffix.upper()[1:], read_bytes(path)
    mesh = read_stl(data) if kind == "STL" else (read_obj if kind == "OBJ" else read_ply)(data, name, losses)
    if not len(mesh.triangles):
        raise FileFaultError(f"it has no triangles: it is empty, damaged, or no {kind} file")
    return Source(name, [Piece(name, mesh, placement.frame)])
