"""Mass properties against closed forms."""

import math

import numpy as np
import pytest
from pytest import approx

import rig
from tests.scenes import CUBE_MESH, CUP_MESH, block_mesh, box, capsule, entity, scene, sphere, turn


def body_of(*entities, unit=None):
    return rig.resolve(scene(*entities, unit=unit)).bodies["it"]


def test_a_sphere_weighs_density_times_volume():
    body = body_of(entity("it", body={}, collider=sphere(2, density=3)))
    mass = 3 * 4 / 3 * math.pi * 8
    assert body.mass == approx(mass)
    assert body.inertia == approx([0.4 * mass * 4] * 3 + [0] * 3)


def test_a_capsule_matches_its_integral():
    radius, half = 0.5, 1.0
    y = np.linspace(-half - radius, half + radius, 200_001)
    squared = radius**2 - np.maximum(np.abs(y) - half, 0) ** 2  # of each slice's radius
    along, across = (np.average(moment, weights=squared) for moment in (squared / 2, squared / 4 + y**2))
    body = body_of(entity("it", body={}, collider=capsule(radius, 2 * (half + radius))))
    assert body.inertia[:3] == approx([across, along, across], rel=1e-6)


def test_a_stretched_and_mirrored_mesh_is_its_box():
    body = body_of(
        entity("it", scale=[-1, 2, 3], body={"mass": 12}, mesh=CUBE_MESH, collider={"kind": "mesh"})
    )
    assert body.inertia == approx([4 + 9, 1 + 9, 1 + 4, 0, 0, 0], abs=1e-9)


def test_a_compound_follows_the_parallel_axis_theorem():
    body = body_of(
        entity("it", [5, 0, 0], rotation=turn("y", 70), body={"mass": 2}),
        entity("a", [1, 1, 0], parent="it", collider=sphere(0.5)),
        entity("b", [-1, -1, 0], parent="it", collider=sphere(0.5)),
        entity("aura", [9, 0, 0], parent="it", collider=sphere(3, sensor=True)),
    )
    own = 0.4 * 2 * 0.25
    assert body.center_of_mass == approx([0, 0, 0], abs=1e-12)
    assert body.inertia == approx([own + 2, own + 2, own + 4, -2, 0, 0], abs=1e-12)


def test_a_turned_part_turns_its_tensor():
    body = body_of(
        entity("it", body={"mass": 3}),
        entity("part", rotation=turn("z", 90), parent="it", collider=box(1, 2, 3)),
    )
    assert body.inertia == approx([1 + 9, 4 + 9, 1 + 4, 0, 0, 0], abs=1e-9)


def test_one_density_gives_the_others_that_of_water():
    body = body_of(
        entity("it", body={}, collider=box(density=3000)), entity("b", [4, 0, 0], parent="it", collider=box())
    )
    assert (body.mass, body.center_of_mass[0]) == approx((4000, 1))


def test_a_stated_mass_is_spread_evenly_whatever_the_densities():
    body = body_of(
        entity("it", body={"mass": 7}, collider=box(density=3000)),
        entity("b", [4, 0, 0], parent="it", collider=box(density=1)),
    )
    assert (body.mass, body.center_of_mass[0]) == approx((7, 2))


def test_a_decomposed_mesh_weighs_what_its_triangles_enclose():
    cup = entity("it", body={}, mesh=CUP_MESH, shape="decompose", collider={"kind": "mesh", "density": 100})
    assert body_of(cup).mass == approx(100 * (0.8 + 2 * 0.2 * 0.8 * 2 + 2 * 1.58 * 0.8 * 0.2))


def test_a_hull_fills_the_gap_between_two_blocks():
    mesh = block_mesh(([0, 0, 0], [1, 1, 1]), ([3, 0, 0], [4, 1, 1]))
    body = body_of(entity("it", body={}, mesh=mesh, collider={"kind": "mesh", "density": 10}))
    assert (body.mass, *body.center_of_mass) == approx((40, 2, 0.5, 0.5))


def test_a_shapeless_body_turns_like_a_ball_of_half_a_metre():
    assert body_of(entity("it", body={"mass": 5}), unit="cm").inertia[:3] == approx([0.4 * 5 * 0.25] * 3)


@pytest.mark.parametrize(("unit", "metre"), [("cm", 100), ("Millimetres", 1000), ("in", 1 / 0.0254)])
def test_units_reach_density_and_inertia(unit, metre):
    half = metre / 2
    body = body_of(entity("it", body={}, collider=box(half, half, half, density=600 / metre**3)), unit=unit)
    assert (body.mass, body.inertia[0]) == approx((600, 100))
    stated = body_of(entity("it", body={"inertia": [metre**2] * 3 + [0] * 3}), unit=unit)
    assert stated.inertia[0] == approx(1)


def test_a_material_gives_density_in_any_unit():
    body = body_of(entity("it", body={}, collider=box(50, 50, 50), material="manifold:wood"), unit="cm")
    assert body.mass == approx(600)
