"""The version, apart from the public API so that any layer can import it."""

__version__ = "0.1.0"
