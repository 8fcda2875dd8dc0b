"""Joints and their drives inside Rapier."""
