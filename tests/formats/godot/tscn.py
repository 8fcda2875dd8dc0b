"""Builds the text of Godot scenes. A keyword `a__b` is the property `a/b`."""

import rig

SHAPES = """
[sub_resource type="BoxShape3D" id="slab"]
size = Vector3(40, 1, 40)

[sub_resource type="BoxShape3D" id="box"]

[sub_resource type="SphereShape3D" id="ball"]

[sub_resource type="CapsuleShape3D" id="capsule"]
"""
NO_DAMPING = "config_version=5\n[physics]\n3d/default_linear_damp=0.0\n3d/default_angular_damp=0.0\n"


def _lines(properties):
    def text(value):
        return str(value).lower() if isinstance(value, bool) else value

    return "".join(f"{name.replace('__', '/')} = {text(value)}\n" for name, value in properties.items())


def at(x, y, z, basis="1, 0, 0, 0, 1, 0, 0, 0, 1"):
    return f"Transform3D({basis}, {x}, {y}, {z})"


def node(path, type=None, heading="", **properties):
    """`path` starts at the root."""
    parent, _, name = path.rpartition("/")
    typed = f' type="{type}"' if type else ""
    return f'\n[node name="{name}"{typed} parent="{parent or "."}" {heading}]\n{_lines(properties)}'


def resource(type, id, **properties):
    return f'\n[sub_resource type="{type}" id="{id}"]\n{_lines(properties)}'


def external(path, id, type="PackedScene"):
    return f'\n[ext_resource type="{type}" path="{path}" id="{id}"]\n'


def instance(path, id, **properties):
    return node(path, heading=f'instance=ExtResource("{id}")', **properties)


def shape(parent, id, name="Shape", **properties):
    return node(f"{parent}/{name}", "CollisionShape3D", shape=f'SubResource("{id}")', **properties)


def body(path, type="RigidBody3D", form="ball", heading="", **properties):
    return node(path, type, heading, **properties) + shape(path, form)


def floor(**properties):
    """Its top is at y = 0."""
    return body("Floor", "StaticBody3D", "slab", transform=at(0, -0.5, 0), **properties)


def tscn(*parts, root='name="Level" type="Node3D"', **properties):
    nodes = "".join(part for part in parts if part.startswith("\n[node"))
    resources = "".join(part for part in parts if not part.startswith("\n[node"))
    return f"[gd_scene format=3]\n{resources}{SHAPES}\n[node {root}]\n{_lines(properties)}{nodes}"


def found_in(path):
    """The rule of each finding, and the text that it marks."""
    return [(each.rule, marked(each)) for each in rig.validate(path).findings]


def marked(found):
    return found.excerpt and found.excerpt.text[found.excerpt.start : found.excerpt.end]


def bounds(path, id):
    """Of a collider: the lowest corner, then the highest."""
    model = rig.resolve(path)
    return model.bounds[list(model.colliders).index(id)].ravel().tolist()


def under(path, **entities):
    return {"rigsim": 1, "scene": str(path), "entities": entities}
