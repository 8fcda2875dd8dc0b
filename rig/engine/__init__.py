"""The only importer of rapier3d. Speaks in entity ids and SI units."""
