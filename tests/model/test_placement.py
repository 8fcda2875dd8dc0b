"""Transforms, scaled shapes, instances and joint anchors."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

import rig
from rig.geometry.frames import ORIGIN
from rig.geometry.vectors import Pose
from rig.model.resolve import clone
from rig.model.transforms import local_frame
from tests.scenes import CUBE_MESH, HIDDEN_GROUP, box, capsule, entity, scene, sphere, turn


def triples(values):
    return st.lists(values, min_size=3, max_size=3)


TRANSFORMS = st.fixed_dictionaries(
    {
        "position": triples(st.floats(-5, 5)),
        "rotation": triples(st.floats(-3, 3)).map(lambda v: Rotation.from_rotvec(v).as_quat().tolist()),
    },
    optional={"scale": triples(st.floats(0.2, 3) | st.floats(-3, -0.2)), "shear": triples(st.floats(-1, 1))},
)


@given(st.lists(TRANSFORMS, min_size=1, max_size=4), triples(st.floats(-2, 2)))
def test_nested_frames_agree_with_the_matrix_product(transforms, point):
    frame, expected = ORIGIN, np.array(point)
    for transform in transforms:
        frame = frame.compose(local_frame(transform, 1.0))
    for transform in reversed(transforms):
        xy, xz, yz = transform.get("shear", (0, 0, 0))
        sheared = np.array([[1, xy, xz], [0, 1, yz], [0, 0, 1]]) @ (expected * transform.get("scale", 1))
        expected = Rotation.from_quat(transform["rotation"]).apply(sheared) + transform["position"]
    assert frame.apply(point) == approx(expected, abs=1e-7)
    assert frame.local(frame.apply(point)) == approx(point, abs=1e-5)


def test_a_parent_chain_may_be_long_and_written_backwards():
    links = [entity(f"n{i}", [0.001, 0, 0], parent=f"n{i + 1}") for i in range(5000)]
    model = rig.resolve(scene(entity("tip", parent="n0", collider=sphere()), *links, entity("n5000")))
    assert model.colliders["tip"].pose.position == approx([5, 0, 0])


def test_scale_sizes_each_kind_of_shape():
    shapes = {"sphere": sphere(1), "box": box(1, 1, 1, offset=[1, 0, 0]), "capsule": capsule(1, 4)}
    found = rig.resolve(
        scene(*(entity(id, scale=[-2, 3, 1], collider=c) for id, c in shapes.items()))
    ).colliders
    assert found["sphere"].shape.radius == 3
    assert (found["box"].shape.half_extents, found["box"].pose.position) == ((2, 3, 1), (-2, 0, 0))
    assert (found["capsule"].shape.radius, found["capsule"].shape.height) == (2, 12)


def test_a_sheared_box_is_the_hull_of_its_corners():
    model = rig.resolve(scene(entity("it", shear=[1, 0, 0], collider=box())))
    assert (model.colliders["it"].shape.kind, model.colliders["it"].shape.solid.volume) == (
        "convex",
        approx(1),
    )
    assert model.bounds[0, 1] == approx([1, 0.5, 0.5])


def test_a_mesh_is_hollow_only_when_static_and_solid():
    def user(id, x, **parts):
        return entity(id, [x, 0, 0], collider={"kind": "mesh", "mesh": "cube", **parts.pop("c", {})}, **parts)

    found = rig.resolve(
        scene(
            entity("cube", [99, 0, 0], mesh=CUBE_MESH),
            user("wall", 0),
            user("zone", 2, c={"sensor": True}),
            user("lift", 4, body={"bodyType": "kinematic"}),
            user("deck", 6, body={"bodyType": "kinematic"}, shape="concave"),
        )
    )
    assert [c.shape.kind for c in found.colliders.values()] == ["concave", "convex", "convex", "concave"]
    assert found.bounds[0, 1] == approx([0.5, 0.5, 0.5])


def test_a_concave_polygon_is_not_folded_over():
    corners = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
    mesh = {"mode": "triangles", "positions": [v for x, z in corners for v in (x, 0, z)]}
    polygon = entity("it", mesh=mesh | {"loops": list(range(6)), "loopSizes": [6]}, collider={"kind": "mesh"})
    normals = rig.resolve(scene(polygon)).colliders["it"].shape.mesh.area_normals
    assert np.abs(normals[:, 1]).sum() / 2 == approx(3)


def test_a_cad_cylinder_is_exact_and_may_stand_on_its_base():
    solid = {"rig.cad.cylinder": {"radius": 1, "height": 4, "center": False}}
    model = rig.resolve(scene(entity("it", rotation=turn("z", -90), collider={"kind": "mesh"}, extra=solid)))
    assert model.colliders["it"].shape.solid.volume == approx(4 * math.pi)
    assert model.bounds[0] == approx(np.array([[0, -1, -1], [4, 1, 1]]), abs=1e-7)


DOOR = [
    entity("kit", [50, 0, 0], extra=HIDDEN_GROUP),
    entity("post", parent="kit", collider=box(0.1, 1, 0.1)),
    entity("leaf", [1, 0, 0], parent="kit", body={}, collider=box(0.5, 1, 0.1), checks=[{"resting": True}]),
    entity("hinge", joint={"kind": "hinge", "a": "leaf", "b": "post", "anchorB": [0, 0, 0]}),
    entity("motor", actuator={"joint": "hinge"}),
]


def test_nested_instances_bring_their_bodies_joints_and_drives():
    wing = [entity("wing", extra=HIDDEN_GROUP), entity("door", [0, 0, 3], parent="wing", instance="kit")]
    model = rig.resolve(scene(*DOOR, *wing, entity("east", [10, 0, 0], instance="wing")))
    assert list(model.colliders) == ["east/door/post", "east/door/leaf"]
    assert model.bodies["east/door/leaf"].pose.position == approx([11, 0, 3])
    assert [(j.a, j.b) for j in model.joints.values()] == [("east/door/leaf", "east/door/post")]
    assert [actuator.joint for actuator in model.actuators.values()] == ["east/door/hinge"]


def test_an_instance_takes_its_world_anchor_along():
    pin = entity("pin", joint={"kind": "ball", "a": "leaf", "b": None, "anchorB": [51, 2, 0]})
    model = rig.resolve(scene(*DOOR[:3], pin, entity("one", rotation=turn("y", 90), instance="kit")))
    assert model.joints["one/pin"].anchor_b == approx([0, 2, -1])


def test_a_clone_keeps_inner_joints_and_drops_checks():
    spout = entity("spout", spawner={"prototype": "kit", "period": 1})
    model = rig.resolve(scene(*DOOR, spout, entity("one", instance="kit")))
    copy = clone(model, "kit", "spout#1", Pose((0, 5, 0)))
    assert list(model.bodies) == ["one/leaf"]
    assert copy.bodies["spout#1/leaf"].pose.position == approx([1, 5, 0])
    assert (list(copy.joints), copy.having("x.rigsim.expect")) == (["spout#1/hinge"], ())


def test_instances_that_multiply_stop_at_the_limit():
    levels = [entity(f"g{i}", extra=HIDDEN_GROUP) for i in range(31)]
    uses = [entity(f"u{i}{side}", parent=f"g{i}", instance=f"g{i + 1}") for i in range(30) for side in "ab"]
    report = rig.validate(scene(*levels, *uses, entity("top", instance="g0")))
    assert [found.rule for found in report.findings] == ["limit-exceeded"]


def joint_between(**fields):
    ends = [entity("a", [1, 2, 0], body={}, collider=sphere(0.1)), entity("b", collider=sphere(0.1))]
    return rig.resolve(scene(*ends, entity("j", joint={"a": "a", "b": "b", **fields}))).joints["j"]


def test_an_omitted_anchor_goes_where_the_other_is():
    assert joint_between(kind="hinge").anchor_b == approx([1, 2, 0])
    assert joint_between(kind="ball", anchorB=[0, 1, 0]).anchor_a == approx([0, 1, 0])
    assert joint_between(kind="spring", stiffness=1).rest_length == approx(math.sqrt(5))


def test_a_slider_starts_at_its_gap_along_the_axis():
    slider = joint_between(kind="slider")
    assert (slider.position, slider.apart) == approx((2, 1))
    assert joint_between(kind="slider", position=0.5).zero == approx(-1.5)
