"""The rules that only a glTF file can break."""

from rig.findings import Rule

UNMARKED_COLLISION = Rule(
    "unmarked-collision",
    "note",
    """A glTF file does not say what collides, so every mesh does.

    Each mesh is then static and collides with all its triangles, and an animated one is kinematic. Once the
    file has a physics extension on some node, or a name such as `Floor-col` or `UCX_Crate`, the other meshes
    are decoration.

    Bad:
        ```gltf
        {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "Floor", "mesh": 0}],
         "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
         "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
                        "min": [0, 0, 0], "max": [1, 0, 1]}],
         "bufferViews": [{"buffer": 0, "byteLength": 36}],
         "buffers": [{"byteLength": 36,
           "uri": "data:application/gltf-buffer;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAIA/AACAPwAAAAAAAAAA"}]}
        ```

    Good:
        ```gltf
        {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "Floor-col", "mesh": 0}],
         "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
         "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
                        "min": [0, 0, 0], "max": [1, 0, 1]}],
         "bufferViews": [{"buffer": 0, "byteLength": 36}],
         "buffers": [{"byteLength": 36,
           "uri": "data:application/gltf-buffer;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAIA/AACAPwAAAAAAAAAA"}]}
        ```
    """,
)
