"""Builds and edits scenes from Python, and imports and exports them."""
