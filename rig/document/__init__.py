"""Bytes to JSON values and back: files, packages, source positions and edits."""
