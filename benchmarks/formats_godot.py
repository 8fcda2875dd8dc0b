"""A Godot scene for the benchmarks. `rig import` gives the same scene as JSON."""

from benchmarks.workloads import pile_places
from tests.formats.godot.tscn import at, body, resource, tscn


def godot_pile(count):
    """The text of a `.tscn` with the bodies of `pile(count)`, each with its shape as a child node."""
    places, half_width = pile_places(count)
    forms = {"sphere": "ball", "box": "box", "capsule": "small"}
    return tscn(
        resource("CapsuleShape3D", "small", radius=0.25, height=1),
        resource("BoxShape3D", "wide", size=f"Vector3({2 * half_width}, 1, {2 * half_width})"),
        body("slab", "StaticBody3D", "wide", transform=at(0, -0.5, 0)),
        *(
            body(f"b{number}", form=forms[shape], transform=at(*place))
            for number, (shape, *place) in enumerate(places)
        ),
    )
