"""TRANSITION."""

from rig.engine.collision.parts import LiveCollider as LiveCollider
