"""Validate, simulate and test physics scenes in the Rig JSON format.

The names below are the whole public API. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rig.authoring.entity import Entity as Entity
    from rig.authoring.exporting import export as export
    from rig.authoring.importing import Conversion as Conversion
    from rig.authoring.importing import import_model as import_model
    from rig.authoring.scene import Scene as Scene
    from rig.authoring.scene import load as load
    from rig.errors import InvalidActionError as InvalidActionError
    from rig.errors import InvalidSceneError as InvalidSceneError
    from rig.errors import RigError as RigError
    from rig.findings import Finding as Finding
    from rig.lint.validation import Report as Report
    from rig.lint.validation import load_materials as load_materials
    from rig.lint.validation import resolve as resolve
    from rig.lint.validation import validate as validate
    from rig.materials.material import Material as Material
    from rig.materials.registry import MaterialTable as MaterialTable
    from rig.model.model import Model as Model
    from rig.net.client import Client as Client
    from rig.net.errors import DisconnectedError as DisconnectedError
    from rig.net.errors import RefusedError as RefusedError
    from rig.net.joining import join as join
    from rig.runner.simulating import simulate as simulate
    from rig.runner.stepping import Simulation as Simulation
    from rig.runner.stepping import State as State
    from rig.simulation.probing import Hit as Hit
    from rig.simulation.results import BodyState as BodyState
    from rig.simulation.results import CheckResult as CheckResult
    from rig.simulation.results import Draw as Draw
    from rig.simulation.results import Event as Event
    from rig.simulation.results import JointState as JointState
    from rig.simulation.results import Run as Run

_MODULES = {
    name: module
    for module, names in {
        "authoring.exporting": "export",
        "authoring.importing": "Conversion import_model",
        "net.joining": "join",
        "authoring.scene": "Scene load",
        "authoring.entity": "Entity",
        "runner.simulating": "simulate",
        "runner.stepping": "Simulation State",
        "lint.validation": "Report load_materials resolve validate",
        "errors": "InvalidActionError InvalidSceneError RigError",
        "findings": "Finding",
        "materials.material": "Material",
        "materials.registry": "MaterialTable",
        "model.model": "Model",
        "net.client": "Client",
        "net.errors": "DisconnectedError RefusedError",
        "simulation.probing": "Hit",
        "simulation.results": "BodyState CheckResult Draw Event JointState Run",
    }.items()
    for name in names.split()
}

if not TYPE_CHECKING:  # type checkers then flag a misspelt name
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'rig' has no attribute {name!r}")
        return getattr(import_module(f"rig.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
