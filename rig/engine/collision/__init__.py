"""Sensors, rays, casts and characters, which mean the same on every engine."""
