"""The reference engine: Rapier, with corrections."""
