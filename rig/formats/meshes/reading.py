"""Gives the triangles of a mesh file of any format."""

from pathlib import PurePath

from rig.document.linked_files import FileFaultError
from rig.formats.losses import Losses
from rig.formats.meshes.dae import read_dae
from rig.formats.meshes.obj import read_obj
from rig.formats.meshes.ply import read_ply
from rig.formats.meshes.stl import read_stl
from rig.geometry.meshes import Mesh
from rig.text import listed

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".dae")


def read_mesh(data: bytes, name: str, losses: Losses | None = None, upright: bool = False) -> Mesh:
    """The mesh in the file `name`, whose suffix gives its format. Raises `FileFaultError`.

    Only a DAE file states a unit and an up axis. Its mesh comes in metres, and along the file's own axes,
    which is how robot tools take it; `upright` turns its up axis to +Y. No other file is opened.
    """
    path, losses = PurePath(name), losses or Losses()
    if not data:
        raise FileFaultError("it has no triangles: it is empty")
    match path.suffix.lower():
        case ".obj":
            mesh = read_obj(data, path.stem, losses)
        case ".stl":
            mesh = read_stl(data)
        case ".ply":
            mesh = read_ply(data, path.stem, losses)
        case ".dae":
            mesh = read_dae(data, path.stem, losses, upright)
        case _:
            raise FileFaultError(f"its format is not read: the mesh formats are {listed(MESH_SUFFIXES)}")
    if not len(mesh.triangles):
        raise FileFaultError(f"it has no triangles: it is damaged, or no {path.suffix[1:].upper()} file")
    return mesh
