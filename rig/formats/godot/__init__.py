"""Godot 4 scenes: `.tscn`, with the resources, models and project settings that they use."""
