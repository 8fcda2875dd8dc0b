"""Decides the checks of `x.rigsim.expect` as a stage runs."""
