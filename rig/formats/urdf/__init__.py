"""URDF robots, with their SRDF, meshes and xacro macros."""
