# mypy: ignore-errors
"""TRANSITION."""


def refit(world, changed, local):
    world.engine.update_collider(changed, local)
