import math
import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from pytest import approx
from scipy.sparse.csgraph import dijkstra

import rig
from rig.geometry.meshes import Mesh
from rig.simulation.navmesh import Navmesh
from tests.scenes import box, entity, floor, scene


def patches(*rectangles):
    """A level navmesh of (x0, z0, x1, z1) rectangles that share no vertex numbers."""
    corners = [(x, 0, z) for x0, z0, x1, z1 in rectangles for x in (x0, x1) for z in (z0, z1)]
    indices = [4 * i + corner for i in range(len(rectangles)) for corner in (0, 1, 2, 2, 1, 3)]
    return {"mode": "triangles", "positions": [v for corner in corners for v in corner], "indices": indices}


#: A square with a hole from (-1, -1) to (1, 3).
RING = patches((-5, -5, 5, -1), (-5, 3, 5, 5), (-5, -1, -1, 3), (1, -1, 5, 3))


def run_of(mesh, *others, seconds=8, **agent):
    hero = entity(
        "hero",
        [-4, 0.905, 0],
        character={"radius": 0.3, "height": 1.8},
        agent={"navmesh": "nav", "speed": 2, **agent},
    )
    return rig.simulate(scene(floor(), entity("nav", mesh=mesh, navmesh={}), hero, *others), seconds=seconds)


def rules_of(run):
    return [found.rule for found in run.findings]


def test_it_takes_the_shorter_side_of_a_hole():
    run = run_of(RING, destination=[4, 0, 0])
    assert run.bodies["hero"].position == approx([4, 0.9, 0], abs=0.01)
    assert run.bodies["hero"].resting_since == approx((2 * math.hypot(3, 1) + 2) / 2, abs=0.04)
    assert not run.findings


def test_it_rounds_a_wall_that_stands_at_the_edge_of_the_navmesh():
    run = run_of(RING, entity("block", [0, 1, 1], collider=box(1, 1, 2)), destination=[4, 0, 0])
    assert run.bodies["hero"].position == approx([4, 0.9, 0], abs=0.01)
    assert not run.findings


def test_the_goal_wins_and_it_halts_at_its_stopping_distance():
    run = run_of(RING, entity("flag", [-4, 1, 4]), goal="flag", destination=[4, 0, 0], stoppingDistance=1.5)
    assert run.bodies["hero"].position == approx([-4, 0.9, 2.5], abs=0.01)


def test_a_simulation_lists_each_clone_that_cannot_reach_its_goal():
    agent = {"navmesh": "nav", "speed": 2, "destination": [40, 0, 0]}
    hero = entity("hero", [-4, 0.905, 0], character={"radius": 0.3, "height": 1.8}, agent=agent)
    sim = rig.Simulation(scene(floor(), entity("nav", mesh=RING, navmesh={}), hero))
    clone = sim.spawn("hero", [-4, 0.905, 2])
    sim.step()
    late = [(found.rule, found.entity, found.count) for found in sim.findings if found.time is not None]
    assert late == [("unreachable-goal", "hero", 1), ("unreachable-goal", clone, 1)]


def test_it_follows_a_goal_that_moves():
    cart = entity("cart", [-4, 0, -3], body={"bodyType": "kinematic", "velocity": [1, 0, 0]})
    assert run_of(RING, cart, goal="cart").bodies["hero"].position == approx([4, 0.9, -3], abs=0.05)


@pytest.mark.parametrize("destination", [[3, 0, 0], [0, 0, 0]])
def test_a_goal_on_another_island_or_off_the_mesh_is_reported(destination):
    run = run_of(patches((-5, -1, -1, 1), (1, -1, 5, 1)), destination=destination)
    assert rules_of(run) == ["unreachable-goal"] and run.findings[0].pointer.endswith("/destination")
    assert run.bodies["hero"].position[0] == approx(-1, abs=0.01)


def test_a_wall_that_the_navmesh_does_not_know_is_reported():
    run = run_of(
        patches((-5, -1, 5, 1)), entity("wall", [0, 1, 0], collider=box(0.2, 1, 3)), destination=[4, 0, 0]
    )
    assert rules_of(run) == ["unreachable-goal"] and '"wall"' in run.findings[0].message


def test_a_floor_above_is_reached_by_its_ramp():
    lane = [(x, y, z) for x, y in [(0, 0), (4, 0), (8, 2), (0, 2)] for z in (0, 1)]
    vertices = np.array([*lane, (8, 2, 2), (0, 2, 2), (9, 2, 0), (9, 2, 2)], float)
    triangles = [
        (0, 1, 2),
        (1, 2, 3),
        (2, 3, 4),
        (3, 4, 5),
        (4, 5, 10),
        (5, 10, 11),
        (5, 8, 11),
        (5, 8, 9),
        (5, 9, 7),
    ]
    navmesh = Navmesh(Mesh(vertices, np.array(triangles)), (0, 1, 0))
    path = navmesh.path(navmesh.nearest((0.5, 0, 0.5)), navmesh.nearest((0.5, 2, 1.5)))
    assert np.array(path) == approx(np.array([(8, 2, 1), (0.5, 2, 1.5)]), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_paths_are_as_short_as_a_visibility_graph_finds(seed):
    holes = random.Random(seed).sample([(x, z) for x in (1, 3, 5) for z in (1, 3, 5)], 6)
    mesh = patches(*((x, z, x + 1, z + 1) for x in range(7) for z in range(7) if (x, z) not in holes))
    navmesh = Navmesh(
        Mesh(np.reshape(mesh["positions"], (-1, 3)), np.reshape(mesh["indices"], (-1, 3))), (0, 1, 0)
    )
    start, goal = (0.3, 0, 0.1 + seed * 0.8), (6.6, 0, 6.5 - seed * 0.7)
    points = np.array(
        [start[::2], goal[::2], *((x + i, z + j) for x, z in holes for i in (0, 1) for j in (0, 1))]
    )
    graph = np.zeros((len(points), len(points)))
    for i, j in combinations(range(len(points)), 2):
        samples = np.linspace(points[i], points[j], 2000)[:, None]
        if not (np.abs(samples - np.add(holes, 0.5)) < 0.5 - 1e-9).all(axis=2).any():
            graph[i, j] = math.dist(points[i], points[j])
    path = [start, *navmesh.path(navmesh.nearest(start), navmesh.nearest(goal))]
    assert sum(math.dist(*leg) for leg in pairwise(path)) == approx(
        dijkstra(graph, directed=False)[0, 1], abs=1e-4
    )


@pytest.mark.parametrize(("height", "rules"), [(2, []), (9, ["unreachable-goal"])])
def test_a_goal_far_above_the_navmesh_is_out_of_reach(height, rules):
    assert rules_of(run_of(RING, destination=[-3, height, 0], seconds=1)) == rules


def test_it_takes_over_when_a_track_on_the_velocity_ends():
    aside = {"target": "hero", "propertyKey": "velocity.z", "from": 1, "to": 1, "duration": 1}
    for seconds, z in ((1, 1), (2, 0)):
        run = run_of(RING, entity("aside", tween=aside), destination=[-4, 0, 0], seconds=seconds)
        assert run.bodies["hero"].position == approx([-4, 0.9, z], abs=0.01)


def test_a_navmesh_of_one_sliver_is_reported_as_having_no_floor():
    sliver = {"mode": "triangles", "positions": [-9000, 0, -9, 9000, 0, 9, 9, 0, 0]}
    run = run_of(sliver, destination=[4, 0, 0], seconds=0.1)
    assert rules_of(run) == ["unreachable-goal"]
