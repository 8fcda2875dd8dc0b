"""Entities with one known fault each."""

from tests.scenes import entity, scene, sphere

SOUND = scene(entity("ball", collider=sphere()))
RUBBER = '(id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 0.8)'
PACK = "shop/data/physical-materials"


def misspelt(id="odd", **extra):
    """Gives the warning `unknown-component`."""
    return entity(id, extra={"rig.sim.colider": {}, **extra})


def too_bouncy(id="bouncy"):
    """Gives the error `schema`."""
    return entity(id, collider=sphere(restitution=1.5))


def with_unused_field(id="spare"):
    """Gives the warning `unused-shape-field`, which has a safe fix."""
    return entity(id, collider=sphere(height=2.0))


def scenario(name, **entities):
    return {"rigsim": 1, "scene": name, "entities": entities}
