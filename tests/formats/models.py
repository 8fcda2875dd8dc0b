"""Short ways to write models in tests."""

import base64

import numpy as np


def physics(name, translation=None, *, node=None, **parts):
    """A node with `parts` as its OMI_physics_body, and `node` as its other properties."""
    place = {"translation": translation} if translation else {}
    return {"name": name, **place, "extensions": {"OMI_physics_body": parts}, **(node or {})}


def shape(kind, **sizes):
    return {"type": kind, kind: sizes}


def gltf(nodes, shapes=(), mesh=None, *, joints=(), **tables):
    """`mesh` is a `rig.geometry.mesh`, and becomes mesh 0. `tables` go into OMI_physics_body."""
    below = {child for node in nodes for child in node.get("children", ())}
    model = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [number for number in range(len(nodes)) if number not in below]}],
        "nodes": nodes,
        "extensions": {
            "OMI_physics_shape": {"shapes": list(shapes)},
            "OMI_physics_body": tables,
            "OMI_physics_joint": {"physicsJoints": list(joints)},
        },
    }
    return model | (_geometry(mesh) if mesh else {})


def _geometry(mesh):
    positions, indices = np.array(mesh["positions"], "<f4"), np.array(mesh["indices"], "<u2")
    data = positions.tobytes() + indices.tobytes()
    return {
        "buffers": [{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}],
        "bufferViews": [
            {"buffer": 0, "byteLength": positions.nbytes},
            {"buffer": 0, "byteOffset": positions.nbytes, "byteLength": indices.nbytes},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(positions) // 3},
            {"bufferView": 1, "componentType": 5123, "type": "SCALAR", "count": len(indices)},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
    }


def mesh_file(mesh, kind):
    import trimesh

    vertices, faces = (np.reshape(mesh[key], (-1, 3)) for key in ("positions", "indices"))
    return trimesh.Trimesh(vertices, faces, process=False).export(file_type=kind)
