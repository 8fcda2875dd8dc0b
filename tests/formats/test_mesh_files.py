import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.document.linked_files import FileFaultError
from rig.formats.losses import Losses
from rig.formats.meshes.ply import read_ply
from rig.formats.meshes.stl import read_stl
from tests.formats.models import mesh_file
from tests.scenes import CUBE_MESH

#: An L of area 3 that a fan from its first corner would overrun, a triangle of 1 and a square of 1.
POINTS = [(0, 0, 0), (2, 0, 0), (2, 0, 1), (1, 0, 1), (1, 0, 2), (0, 0, 2), (0, 1, 0), (1, 1, 0), (1, 0, 0)]
FACES = [(2, 3, 4, 5, 0, 1), (0, 1, 6), (0, 8, 7, 6)]
ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
FACET = (
    "facet normal 0 nan 0\n outer loop\n vertex 0 0 0\n vertex 1 0 0\n vertex 0 0 1e0\n endloop\nendfacet\n"
)
SOLID = f"solid vertex cover\n{FACET}endsolid vertex cover\n"


def ply(encoding, faces=FACES):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment made by hand\nelement vertex {len(POINTS)}\n"
        "property float x\nproperty float y\nproperty double z\nproperty uchar red\n"
        f"element face {len(faces)}\nproperty list uchar uint vertex_indices\n"
        "property int16 group\nend_header\n"
    )
    rows = [("ffdB", (*point, 255)) for point in POINTS]
    rows += [(f"B{len(face)}Ih", (len(face), *face, -1)) for face in faces]
    if order := ORDERS[encoding]:
        return header.encode() + b"".join(struct.pack(order + layout, *row) for layout, row in rows)
    return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()


def area(mesh):
    return np.linalg.norm(mesh.area_normals, axis=1).sum() / 2


@pytest.mark.parametrize("encoding", ORDERS)
def test_a_ply_may_mix_polygons_of_any_shape(encoding):
    faces = FACES + [FACES[1]] * 40 + FACES
    assert area(read_ply(ply(encoding, faces), "it", Losses())) == pytest.approx(5 + 40 + 5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ply("ascii", []), "no faces"),
        (ply("ascii", [(0, 1)]), "three corners"),
        (ply("ascii", [(0, 1, 2, 9)]), "beyond its 9"),
        (ply("ascii") + b"7", "more than"),
        (ply("ascii").replace(b"255", b"red"), "other than numbers"),
        (ply("ascii").replace(b"float y", b"float w"), "x, y and z"),
        (ply("binary_big_endian").replace(b"double", b"real"), "line 7"),
        (ply("binary_big_endian").replace(b"face 3", b"face 4000000000"), "less than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_ply_is_explained(data, message):
    with pytest.raises(FileFaultError, match=message):
        read_ply(data, "it", Losses())


def test_a_text_stl_may_have_several_solids_in_any_case():
    assert area(read_stl((SOLID + SOLID.upper().replace("\n", "\r\n")).encode())) == 1


def test_a_binary_stl_may_begin_like_a_text_one():
    assert area(read_stl(b"solid".ljust(80) + mesh_file(CUBE_MESH, "stl")[80:])) == 6


@pytest.mark.parametrize("text", [SOLID + "solid b\n" + FACET, SOLID.replace(" vertex 1 0 0\n", "")])
def test_no_part_of_a_text_stl_is_passed_over(text):
    with pytest.raises(FileFaultError, match="damaged"):
        read_stl(text.encode())


@given(st.sampled_from([*map(ply, ORDERS), SOLID.encode(), mesh_file(CUBE_MESH, "stl")]), st.data())
def test_damage_anywhere_gives_a_sound_mesh_or_a_message(data, draws):
    start = draws.draw(st.integers(0, len(data)))
    damaged = data[:start] + draws.draw(st.binary(max_size=4)) + data[start + draws.draw(st.integers(0, 9)) :]
    with suppress(FileFaultError):
        mesh = read_ply(damaged, "it", Losses()) if data.startswith(b"ply") else read_stl(damaged)
        assert np.isfinite(mesh.vertices[mesh.triangles]).all()
