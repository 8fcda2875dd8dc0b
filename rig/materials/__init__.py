"""Physical materials: the RON reader, the registry and the data hash."""
