"""Validate, simulate and test physics scenes in the Rig JSON format."""

__version__ = "0.1.0"
