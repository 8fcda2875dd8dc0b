"""Short ways to write scenes in tests."""

import math

G = 9.81
WEIGHTLESS = [0, 0, 0]

_COMPONENTS = {
    "body": "rig.sim.rigidbody",
    "collider": "rig.sim.collider",
    "joint": "rig.sim.joint",
    "actuator": "rig.sim.actuator",
    "articulation": "rig.sim.articulation",
    "character": "rig.sim.character",
    "agent": "rig.sim.agent",
    "navmesh": "rig.sim.navmesh",
    "domain": "rig.sim.domain",
    "world": "rig.sim.world",
    "mesh": "rig.geometry.mesh",
    "clip": "rig.anim.clip",
    "track": "rig.anim.track",
    "tween": "rig.anim.tween",
    "spawner": "rig.play.spawner",
}
_SINGLE_FIELDS = {
    "position": ("rig.spatial.transform", "position"),
    "rotation": ("rig.spatial.transform", "rotation"),
    "scale": ("rig.spatial.transform", "scale"),
    "shear": ("rig.spatial.transform", "shear"),
    "parent": ("rig.spatial.relationship", "parent"),
    "instance": ("rig.spatial.instance", "source"),
    "tags": ("rig.meta.tags", "tags"),
    "shape": ("x.rigsim.shape", "type"),
    "material": ("x.rigsim.material", "id"),
    "layers": ("x.rigsim.layers", "layers"),
    "exclude": ("x.rigsim.exclude", "bodies"),
    "actions": ("x.rigsim.actions", "actions"),
    "checks": ("x.rigsim.expect", "checks"),
}

#: As `extra`, makes an entity the root of a template.
HIDDEN_GROUP = {"rig.spatial.group": {}, "rig.render.visibility": {"visible": False}}


def entity(id, position=None, *, extra=None, **parts):
    """`parts` are components or single fields by their short names; `extra` takes full component keys."""
    components = {}
    if position is not None:
        parts = {"position": list(position), **parts}
    for name, value in parts.items():
        if name in _COMPONENTS:
            components[_COMPONENTS[name]] = value
        else:
            component, field = _SINGLE_FIELDS[name]
            components.setdefault(component, {})[field] = value
    return {"id": id, "components": components | (extra or {})}


def scene(*entities, gravity=None, unit=None):
    document = {"rig": "1.10.0"}
    if unit:
        document["document"] = {"defaultUnit": unit}
    document["entities"] = list(entities)
    if gravity is not None:
        document["entities"].append(entity("world", world={"gravity": gravity}))
    return document


def sphere(radius=0.5, **fields):
    return dict(kind="sphere", radius=radius, **fields)


def box(x=0.5, y=0.5, z=0.5, **fields):
    return dict(kind="box", halfExtents=[x, y, z], **fields)


def capsule(radius=0.25, height=1.0, **fields):
    return dict(kind="capsule", radius=radius, height=height, **fields)


def floor(**fields):
    """A static slab, 100 wide, whose top is at y = 0."""
    return entity("floor", [0, -1, 0], collider=box(50, 1, 50, **fields))


def turn(axis, degrees):
    """The quaternion of a turn about "x", "y" or "z"."""
    quaternion = [0.0, 0.0, 0.0, math.cos(math.radians(degrees / 2))]
    quaternion["xyz".index(axis)] = math.sin(math.radians(degrees / 2))
    return quaternion


def block_mesh(*blocks):
    """A mesh of closed blocks that face outwards, each given as (lowest corner, highest corner)."""
    quads = [(0, 4, 6, 2), (1, 3, 7, 5), (0, 1, 5, 4), (2, 6, 7, 3), (0, 2, 3, 1), (4, 5, 7, 6)]
    positions, indices = [], []
    for ends in blocks:
        first = len(positions) // 3
        positions += [ends[corner >> axis & 1][axis] for corner in range(8) for axis in range(3)]
        indices += [first + corner for a, b, c, d in quads for corner in (a, b, c, a, c, d)]
    return {"mode": "triangles", "positions": positions, "indices": indices}


CUBE_MESH = block_mesh(([-0.5] * 3, [0.5] * 3))
#: 2 wide and open at the top, with its inner floor at y = 0.2 and its rim at y = 1.
CUP_MESH = block_mesh(
    ([-1, 0, -1], [1, 0.2, 1]),
    ([-1, 0.2, -1], [-0.8, 1, 1]),
    ([0.8, 0.2, -1], [1, 1, 1]),
    ([-0.79, 0.2, -1], [0.79, 1, -0.8]),
    ([-0.79, 0.2, 0.8], [0.79, 1, 1]),
)
