"""Scenarios: files that name a scene and add to it."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rig.document.document import Document
from rig.document.limits import LIMIT_EXCEEDED, MAX_SCENARIO_CHAIN
from rig.document.overlay import Overlay, merge
from rig.document.values import is_number, shown
from rig.errors import RigError
from rig.findings import Finding, Rule, pointer_to
from rig.text import nearest

INVALID_SCENARIO = Rule(
    "invalid-scenario",
    "error",
    """A scenario cannot be applied to its scene.

    A scenario has the key `rigsim`, names its `scene` by a path from its own folder, and lists under
    `entities`, by id, the components to merge in.

    Bad:
        ```json
        {"rigsim": 1, "entities": {}}
        ```
    """,
)

VERSION = 1

_KEYS = ("rigsim", "scene", "seconds", "entities", "$schema")

#: Reads a path, given the real paths of the scenarios that led to it.
Reader = Callable[[str, tuple[str, ...]], Document]


def apply_scenario(scenario: Document, read: Reader, chain: tuple[str, ...]) -> Document:
    """The scene that a freshly parsed scenario names, with the scenario merged in."""
    stated = scenario.value
    if fault := _version_fault(stated["rigsim"]):
        return _with_faults(replace(scenario, value=None), [fault])
    scenario = _with_faults(scenario, [*_key_faults(stated), *_entity_faults(stated.get("entities", {}))])
    scene = _read_scene(scenario, read, (*chain, os.path.realpath(scenario.path)))
    if isinstance(scene, Finding):
        misspelt = ["scene"] in _misspelt_keys(stated).values()  # which is reported already
        return _with_faults(replace(scenario, value=None), [] if misspelt else [scene])
    value, patches = (None, {}) if scene.value is None else merge(scene.value, _sound_changes(stated))
    return replace(
        scene,
        value=value,
        findings=scenario.findings + scene.findings,
        is_scene=True,
        seconds=float(stated["seconds"]) if _is_duration(stated.get("seconds")) else scene.seconds,
        overlays=(Overlay(scenario.source, patches), *scene.overlays),
    )


def _with_faults(scenario: Document, faults: list[Finding]) -> Document:
    return replace(scenario, findings=(*scenario.findings, *scenario.locate(faults)))


def _fault(message: str, hint: str | None, *path: str, **details: Any) -> Finding:
    return INVALID_SCENARIO.finding(message, hint=hint, pointer=pointer_to(*path), **details)


def _version_fault(version: Any) -> Finding | None:
    if is_number(version) and version == VERSION:
        return None
    if is_number(version) and version > VERSION:
        message = f"the scenario is of version {shown(version)}, and this rig reads version {VERSION}"
        return _fault(message, "upgrade rig", "rigsim")
    return _fault(
        f'"rigsim" is the scenario version, not {shown(version)}', f'write "rigsim": {VERSION}', "rigsim"
    )


def _is_duration(seconds: Any) -> bool:
    return is_number(seconds) and 0 < seconds < math.inf


def _misspelt_keys(stated: dict[str, Any]) -> dict[str, list[str]]:
    absent = [key for key in _KEYS if key not in stated]
    return {key: nearest(key, absent) for key in stated if key not in _KEYS}


def _key_faults(stated: dict[str, Any]) -> Iterator[Finding]:
    for key, meant in _misspelt_keys(stated).items():
        hint = f'did you mean "{meant[0]}"?' if meant else "its keys are rigsim, scene, seconds and entities"
        yield _fault(f"a scenario has no key {shown(key)}", hint, key, at_key=True)
    seconds = stated.get("seconds", 1)
    already_reported = isinstance(seconds, float) and not math.isfinite(seconds)
    if not _is_duration(seconds) and not already_reported:
        yield _fault(
            f'"seconds" must be a number above 0, not {shown(seconds)}',
            "it is how long the run lasts",
            "seconds",
        )


def _entity_faults(entities: Any) -> Iterator[Finding]:
    example = 'write "entities": {"ball": {"rig.sim.rigidbody": {"mass": 2}}}'
    if not isinstance(entities, dict):
        yield _fault(
            f"a scenario's entities are an object keyed by id, not {shown(entities)}", example, "entities"
        )
        return
    for id, components in entities.items():
        if not isinstance(components, dict):
            message = f"{shown(id)} must be an object of components, not {shown(components)}"
            yield _fault(message, example, "entities", id, entity=id, variant="not-an-object")
        elif "components" in components:
            message = f'a scenario has no "components" key: those of {shown(id)} go directly under its id'
            yield _fault(message, example, "entities", id, "components", entity=id, at_key=True)


def _sound_changes(stated: dict[str, Any]) -> dict[str, dict[str, Any]]:
    entities = stated.get("entities")
    return {
        id: {key: fields for key, fields in components.items() if key != "components"}
        for id, components in (entities.items() if isinstance(entities, dict) else ())
        if isinstance(components, dict)
    }


def _read_scene(scenario: Document, read: Reader, chain: tuple[str, ...]) -> Document | Finding:
    name = scenario.value.get("scene")
    relative = "the path is relative to the scenario's folder"
    if "scene" not in scenario.value:
        return _fault("the scenario names no scene", f'add "scene": "level.json"; {relative}')
    if not isinstance(name, str) or not name or "\0" in name:
        return _fault(f'"scene" must be the path of a scene, not {shown(name)}', relative, "scene")
    path = _beside(scenario.path, name)
    if os.path.realpath(path) in chain:
        return _fault(
            f"the scene {shown(name)} leads back to this scenario", "name the scene to test", "scene"
        )
    if len(chain) > MAX_SCENARIO_CHAIN:
        message = f"more than {MAX_SCENARIO_CHAIN} scenarios build on each other"
        return LIMIT_EXCEEDED.finding(message, hint="name the scene itself", pointer="/scene")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return _fault(f"the scene {shown(name)} is missing: there is no file {path}", relative, "scene")
    try:
        scene = read(path, chain)
    except RigError as error:
        return _fault(str(error), relative, "scene")
    if scene.value is not None and not scene.is_scene:
        return _fault(
            f"{shown(name)} is not a Rig scene", 'a scene has "rig" and "entities" at its top', "scene"
        )
    return scene


def _beside(scenario_path: str, name: str) -> str:
    path = str(Path(scenario_path).parent / name.replace("\\", "/"))
    tidy = os.path.normpath(path)
    return tidy if os.path.realpath(tidy) == os.path.realpath(path) else path  # ".." after a link differs
