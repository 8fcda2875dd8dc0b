"""Prints the results of the commands: as text, JSON, GitHub annotations, SARIF or JUnit."""
