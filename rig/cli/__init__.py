"""Thin click commands over the API."""
