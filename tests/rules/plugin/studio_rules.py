from collections.abc import Iterator

import rig

HEAVIEST = 20  # kg


@rig.rule("heavy-pickup", "warning")
def heavy_pickup(scene: rig.SceneView) -> Iterator[rig.Problem]:
    """A body with the tag `pickup` is too heavy for the player to carry.

    The carrying animation looks wrong above 20 kg. Lighten the body, or take the tag off.
    """
    for id, body in scene.model.bodies.items():
        tags = scene.components(id).get("rig.meta.tags", {}).get("tags", ())
        if "pickup" in tags and body.mass > HEAVIEST:
            message = f'pickup "{id}" weighs {body.mass:g} kg'
            yield scene.problem(message, id, "rig.sim.rigidbody", "mass", hint=f"use at most {HEAVIEST} kg")
