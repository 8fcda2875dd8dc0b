"""Loads JSON Schemas and turns violations into findings."""
