"""Lint rules, grouped by subject. A rule's docstring is its manual page."""
