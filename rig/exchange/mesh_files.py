"""Reads OBJ, STL and PLY files, which hold triangles and no physics."""

import io
import re
import warnings
from pathlib import Path

from rig.exchange.files import FileFaultError, read_bytes
from rig.exchange.source import Piece, Placement, Source, checked_mesh

MESH_SUFFIXES = (".obj", ".stl", ".ply")


def read_mesh_file(path: Path, name: str, placement: Placement) -> Source:
    kind, data = path.suffix.lower()[1:], read_bytes(path)
    if kind == "obj":
        data = _plain_obj(data)
    import trimesh

    try:
        with warnings.catch_warnings(action="ignore"):
            # From memory, so that it cannot open the material and texture files that the model names.
            found = trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True)
    except Exception as error:  # its parsers raise whatever the damage happens to cause
        raise FileFaultError(f"it is damaged, or no {kind.upper()} file ({error})") from error
    if not len(found.faces):
        raise FileFaultError(f"it has no triangles: it is empty, damaged, or no {kind.upper()} file")
    mesh = checked_mesh(found.vertices, found.faces, "its mesh")
    return Source(name, [Piece(name, mesh, placement.frame)])


def _plain_obj(data: bytes) -> bytes:
    """Comments and names may be in any encoding, and only numbers matter here."""
    return re.sub(rb"[\x80-\xff]", b"_", data.removeprefix(b"\xef\xbb\xbf"))
