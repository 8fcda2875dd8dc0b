"""Short ways to write models in tests."""

import base64
import json
import struct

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


def khr(name, translation=None, *, node=None, shape=None, **parts):
    """A node with `parts` as its KHR_physics_rigid_bodies. `shape` is short for a collider of that shape."""
    if shape is not None:
        parts["collider"] = {"geometry": {"shape": shape}, **parts.get("collider", {})}
    return physics(name, translation, node=node) | {"extensions": {"KHR_physics_rigid_bodies": parts}}


def khr_gltf(nodes, shapes=(), mesh=None, **tables):
    """`tables` go into KHR_physics_rigid_bodies."""
    extensions = {"KHR_implicit_shapes": {"shapes": list(shapes)}, "KHR_physics_rigid_bodies": tables}
    return gltf(nodes, mesh=mesh) | {"extensions": extensions}


def add_view(model, data):
    """Gives the index of a new buffer view of `data`."""
    uri = "data:;base64," + base64.b64encode(data).decode()
    model.setdefault("buffers", []).append({"byteLength": len(data), "uri": uri})
    model.setdefault("bufferViews", []).append({"buffer": len(model["buffers"]) - 1, "byteLength": len(data)})
    return len(model["bufferViews"]) - 1


def add_accessor(model, rows, kind="<f4"):
    values = np.array(rows, kind).reshape(len(rows), -1)
    accessor = {"bufferView": add_view(model, values.tobytes()), "count": len(values)}
    accessor["componentType"] = {"<f4": 5126, "<u1": 5121}[kind]
    accessor["type"] = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]]
    model.setdefault("accessors", []).append(accessor)
    return len(model["accessors"]) - 1


def animated(model, node, path, times, values, *, name="move", interpolation="LINEAR"):
    """`model`, with one more animation."""
    sampler = {"input": add_accessor(model, times), "output": add_accessor(model, values)}
    channel = {"sampler": 0, "target": {"node": node, "path": path}}
    animation = {
        "name": name,
        "samplers": [sampler | {"interpolation": interpolation}],
        "channels": [channel],
    }
    model.setdefault("animations", []).append(animation)
    return model


def glb(model):
    text = json.dumps(model).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def draco_model(mesh, **options):
    import DracoPy

    vertices, faces = (np.reshape(mesh[key], (-1, 3)) for key in ("positions", "indices"))
    model = gltf([{"name": "it", "mesh": 0}], mesh=mesh)
    view = add_view(model, DracoPy.encode(vertices.astype(float), faces, **options))
    for accessor in model["accessors"]:
        del accessor["bufferView"]
    compression = {"bufferView": view, "attributes": {"POSITION": 0}}
    model["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": compression}
    return model


def meshopt_model(mesh):
    import meshoptimizer

    vertices = np.array(mesh["positions"], "<f4").reshape(-1, 3)
    indices = np.array(mesh["indices"], "<u4")
    model = gltf([{"name": "it", "mesh": 0}], mesh=mesh)
    model["buffers"][0] = {"byteLength": 999, "extensions": {"EXT_meshopt_compression": {"fallback": True}}}
    for view, data, fields in (
        (
            0,
            meshoptimizer.encode_vertex_buffer(vertices),
            {"mode": "ATTRIBUTES", "byteStride": 12, "count": len(vertices)},
        ),
        (
            1,
            meshoptimizer.encode_index_buffer(indices),
            {"mode": "TRIANGLES", "byteStride": 2, "count": len(indices)},
        ),
    ):
        stored = model["bufferViews"][add_view(model, bytes(data))]
        model["bufferViews"][view]["extensions"] = {"EXT_meshopt_compression": stored | fields}
    return model
