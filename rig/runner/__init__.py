"""Runs scenes for a caller: one run, step by step, or many across hosts, seeds and workers."""
