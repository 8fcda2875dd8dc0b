"""Welding, closedness, widths and hulls."""

import math
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from rig.geometry.bounds import width_along
from rig.geometry.meshes import Mesh
from rig.geometry.shapes import Box, Sphere
from rig.geometry.tessellation import box_mesh
from rig.geometry.vectors import X_AXIS, Pose, axes_of, from_rotation_vector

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


def prism(sides, radius, height, seed):
    """The corners of a regular prism and points on its edges, turned and rounded as a mesh file has them."""
    angles = np.arange(sides) * math.tau / sides
    rings = [(radius * np.cos(angles), radius * np.sin(angles), np.full(sides, z)) for z in (0, 0.3, 0.6, 1)]
    points = np.concatenate([np.column_stack(ring) for ring in rings]) * (1, 1, height)
    turn = np.array(axes_of(from_rotation_vector(np.random.default_rng(seed).normal(size=3))))
    return (points @ turn).astype(np.float32).astype(np.float64)


@pytest.mark.parametrize(("radius", "height"), [(1, 1), (1, 1e-4), (1e-4, 1)], ids=["drum", "plate", "rod"])
@pytest.mark.parametrize("sides", [6, 90, 250, 600])
def test_a_hull_has_the_volume_of_its_prism(radius, height, sides):
    volume = sides / 2 * radius**2 * math.sin(math.tau / sides) * height
    for seed in range(8):
        points = prism(sides, radius, height, seed)
        hull = Mesh(points, np.repeat(np.arange(len(points)), 3).reshape(-1, 3)).hull
        # Rounding moves a point by 1e-7, which is a thousandth of the thin side.
        assert hull.is_closed and hull.signed_volume == approx(volume, rel=2e-3)


def test_the_hull_of_a_small_mesh_does_not_import_scipy():
    code = (
        "import sys, numpy; from rig.geometry.meshes import hull_of;"
        "assert hull_of(numpy.random.default_rng(0).normal(size=(300, 3))) and 'scipy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
