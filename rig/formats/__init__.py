"""Reads every format as a Rig document, and converts models in and out."""
