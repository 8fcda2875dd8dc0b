"""Welding, closedness and widths."""

import math

import numpy as np
from pytest import approx

from rig.geometry.bounds import width_along
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Sphere
from rig.geometry.tessellation import box_mesh
from rig.geometry.vectors import X_AXIS, Pose, from_rotation_vector

CUBE = box_mesh((1, 1, 1))


def unwelded(mesh, noise=0.0):
    corners = mesh.vertices[mesh.triangles].reshape(-1, 3)
    corners = corners + noise * np.arange(len(corners))[:, None]
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def test_welding_joins_vertices_within_the_tolerance():
    mesh = unwelded(CUBE, noise=1e-9)
    firsts, places = mesh.weld(1e-6)
    assert (len(firsts), len(mesh.weld(0)[0])) == (8, 36)
    assert mesh.vertices[firsts[places]] == approx(mesh.vertices, abs=2e-6)


def test_an_unused_vertex_far_away_stands_for_no_used_one():
    mesh = Mesh(np.concatenate([[(9.0, 9, 9), (-9, -9, -9)], CUBE.vertices]), CUBE.triangles + 2)
    firsts, places = mesh.weld(1e-5)
    assert (mesh.vertices[firsts[places]] == mesh.vertices).all()


def test_compacting_drops_repeated_vertices_and_triangles_without_area():
    loose = unwelded(CUBE)
    mesh = Mesh(loose.vertices, np.concatenate([[(0, 0, 1)], loose.triangles])).compacted()
    assert len(mesh.vertices) == 8
    assert (mesh.vertices[mesh.triangles] == CUBE.vertices[CUBE.triangles]).all()


def test_a_tube_is_open_although_its_normals_cancel():
    assert unwelded(CUBE).is_closed
    assert not Mesh(CUBE.vertices, CUBE.triangles[CUBE.area_normals[:, 1] == 0]).is_closed


def test_a_width_spans_all_shapes_at_their_poses():
    diamond = Pose(rotation=from_rotation_vector((0, 0, math.pi / 4)))
    placed = [(Box((1, 1, 1)), diamond), (Sphere(0.5), Pose((3, 0, 0)))]
    assert width_along(placed, X_AXIS) == approx(math.sqrt(2) + 3.5)
