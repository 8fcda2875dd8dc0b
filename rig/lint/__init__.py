"""The linter: which files and rules, and what becomes of the findings."""
