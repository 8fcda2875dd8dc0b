"""Writes a run as a scene that continues it."""
