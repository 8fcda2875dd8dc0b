"""The rules that only a run can check. Importing these modules, for their pages, loads no engine."""

from importlib import import_module
from typing import Any


def _late(name: str) -> Any:  # TRANSITION
    return import_module(f"rig.engine.collision.{name}")
