"""Draws scenes in a browser. These modules need the `view` extra."""
