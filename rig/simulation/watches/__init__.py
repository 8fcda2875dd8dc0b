"""Looks for what goes wrong in a run that no check asked about."""
