"""TRANSITION: for tests/sturdiness/test_leaks.py."""

from rig.engine.rapier.engine import RapierEngine

World = RapierEngine
