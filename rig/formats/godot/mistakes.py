"""The rules for mistakes that only a Godot scene can hold. Most are warnings of Godot's own editor."""

from rig.findings import Rule

SHAPE_WITHOUT_BODY = Rule(
    "shape-without-body",
    "warning",
    """A Godot `CollisionShape3D` or `CollisionPolygon3D` is not a direct child of a body or an area.

    Godot ignores such a shape, even if a body stands higher up in the tree, and so does rig.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Wall" type="Node3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Wall" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        ```
    """,
)

MISSING_SHAPE = Rule(
    "missing-shape",
    "warning",
    """A Godot body or area has no shape node, or a shape node has no shape.

    Nothing collides with it. If the node or its body has a script, which may supply the shape when the game
    runs, the finding is only a note. rig runs no scripts.

    Bad:
        ```tscn
        [gd_scene format=3]
        [node name="Wall" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Wall" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        ```
    """,
)

SCALED_COLLISION = Rule(
    "scaled-collision",
    "warning",
    """A Godot body, area or shape node is scaled unevenly, or a `RigidBody3D` is scaled at all.

    Godot does not support uneven scale. Round shapes go wrong under it, while boxes and meshes mostly work
    and get only a note. Godot Physics also resets the scale of a `RigidBody3D` as soon as the game runs,
    so rig does the same unless the project uses Jolt.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Floor" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        transform = Transform3D(20, 0, 0, 0, 1, 0, 0, 0, 20, 0, 0, 0)
        shape = SubResource("box")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        size = Vector3(20, 1, 20)
        [node name="Floor" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        ```
    """,
)

STATIC_ONLY_SHAPE = Rule(
    "static-only-shape",
    "warning",
    """A Godot shape that is meant for static bodies is on a `RigidBody3D` or a `CharacterBody3D`.

    A `ConcavePolygonShape3D`, a `HeightMapShape3D` and a `WorldBoundaryShape3D` have no volume, and do not
    collide with each other. rig uses the shape's hull, and leaves the checks on that body unjudged.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="WorldBoundaryShape3D" id="ground"]
        [node name="Ground" type="RigidBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("ground")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="WorldBoundaryShape3D" id="ground"]
        [node name="Ground" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("ground")
        ```
    """,
)

PLATFORM_LEFT_BEHIND = Rule(
    "platform-left-behind",
    "warning",
    """A Godot `AnimatableBody3D` with `sync_to_physics` is under a node that moves.

    Such a body tells the physics engine only of its own moves. Its mesh goes with the parent, and its
    collision stays where it was. rig leaves it there too.

    Bad:
        ```tscn
        [gd_scene format=3]
        [node name="Cart" type="RigidBody3D"]
        [node name="Deck" type="AnimatableBody3D" parent="."]
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [node name="Cart" type="RigidBody3D"]
        [node name="Deck" type="AnimatableBody3D" parent="."]
        sync_to_physics = false
        ```
    """,
)

UNCONNECTED_JOINT = Rule(
    "unconnected-joint",
    "warning",
    """The `node_a` or `node_b` of a Godot joint names no body, or both name the same one.

    Godot leaves such a joint out. If only one of the paths leads nowhere, it ties the other body to the
    world instead. rig does the same.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Sign" type="RigidBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        [node name="Nail" type="PinJoint3D" parent="."]
        node_a = NodePath("../Shape")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Sign" type="RigidBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        [node name="Nail" type="PinJoint3D" parent="."]
        node_a = NodePath("..")
        ```
    """,
)

VANISHED_NODE = Rule(
    "vanished-node",
    "warning",
    """A Godot scene adds physics under a node that is gone, or changes the physics of such a node.

    This happens when a node is renamed or removed in an instanced scene or model. Godot then puts the added
    node under the root, without its parent's transform, and drops the changes. rig does the same.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Wall" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="OldName"]
        shape = SubResource("box")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="box"]
        [node name="Wall" type="StaticBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("box")
        ```
    """,
)

CHARACTER_SHAPE = Rule(
    "character-shape",
    "note",
    """A Godot `CharacterBody3D` is not one upright capsule or sphere, so rig moves it as a capsule.

    The capsule is as tall as its shapes, and as wide as their narrower side. Areas and other bodies still
    meet the real shapes. On ledges and in narrow gaps, the character may move differently than in Godot.
    If the shapes are over a quarter wider than the capsule, the finding is `not-read` instead.

    Bad:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="BoxShape3D" id="body"]
        [node name="Player" type="CharacterBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("body")
        ```

    Good:
        ```tscn
        [gd_scene format=3]
        [sub_resource type="CapsuleShape3D" id="body"]
        [node name="Player" type="CharacterBody3D"]
        [node name="Shape" type="CollisionShape3D" parent="."]
        shape = SubResource("body")
        ```
    """,
)
