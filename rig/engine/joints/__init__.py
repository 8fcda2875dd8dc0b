"""Joints and their drives inside the solver."""
