"""Scenes in the browser. These modules need the `view` extra."""
