"""TRANSITION: use rig.formats.shape_choice."""

from rig.formats.shape_choice import BodyChoice, ShapeChoice

__all__ = ["BodyChoice", "ShapeChoice"]
