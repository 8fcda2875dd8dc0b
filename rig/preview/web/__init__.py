"""Draws scenes in a browser, for the `.html` preview and the viewer. It needs the `view` extra."""
