"""Vectors, shapes, meshes and their mass. Knows no scene and no engine."""
