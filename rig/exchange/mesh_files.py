"""Reads OBJ, STL and PLY files, which hold triangles and no physics."""

import io
import logging
import re
import warnings
from pathlib import Path

from rig.exchange.files import FileFaultError, read_bytes
from rig.exchange.naming import Losses
from rig.exchange.obj_reader import read_obj
from rig.exchange.source import Piece, Placement, Source, checked_mesh
from rig.model.meshes import Mesh

MESH_SUFFIXES = (".obj", ".stl", ".ply")

# Without a handler, Python prints the tracebacks that trimesh logs about normals, which rig does not use.
logging.getLogger("trimesh").addHandler(logging.NullHandler())


def read_mesh_file(path: Path, name: str, placement: Placement, losses: Losses) -> Source:
    kind, data = path.suffix.lower()[1:], read_bytes(path)
    mesh = read_obj(data, name, losses) if kind == "obj" else _read_with_trimesh(data, kind)
    if not len(mesh.triangles):
        raise FileFaultError(f"it has no triangles: it is empty, damaged, or no {kind.upper()} file")
    return Source(name, [Piece(name, mesh, placement.frame)])


def _read_with_trimesh(data: bytes, kind: str) -> Mesh:
    import trimesh

    if kind == "ply":
        _require_every_row(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            # From memory, so that it cannot open a texture that the model names.
            found = trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True)
        vertices, faces = found.vertices.reshape(len(found.vertices), 3), found.faces.reshape(-1, 3)
    except Exception as error:  # its parsers raise whatever the damage happens to cause
        cause = "" if isinstance(error, ImportError) else f" ({error})"  # it guesses encodings last
        raise FileFaultError(f"it is damaged, or no {kind.upper()} file{cause}") from error
    return checked_mesh(vertices, faces, "its mesh")


def _require_every_row(ply: bytes) -> None:
    """The parser takes a text file that ends early for a smaller mesh."""
    header, _, body = ply.partition(b"end_header")
    if re.search(rb"format\s+ascii", header):
        stated = sum(map(int, re.findall(rb"(?m)^element\s+\S+\s+(\d{1,18})", header)))
        if (rows := body.strip().count(b"\n") + 1) < stated:
            raise FileFaultError(f"it is damaged: it has {rows:,} of the {stated:,} rows that it announces")
