"""Describes the public surface in the notation of `surface.json`."""

import inspect
import json
from pathlib import Path

import click

import rig
from rig.cli.main import cli

STORED = Path(__file__).with_name("stored")


def parameters(name):
    """As in a `def`: ["a", "b=1", "*", "c=2", "**rest"]."""
    owner, _, method = name.partition(".")
    target = getattr(getattr(rig, owner), method) if method else getattr(rig, owner)
    words, previous = [], None
    for each in inspect.signature(target).parameters.values():
        if each.name == "self":
            continue
        if previous == each.POSITIONAL_ONLY != each.kind:
            words.append("/")
        if each.kind == each.KEYWORD_ONLY and previous not in (each.KEYWORD_ONLY, each.VAR_POSITIONAL):
            words.append("*")
        words.append(str(each.replace(annotation=each.empty)))
        previous = each.kind
    return [*words, "/"] if previous == inspect.Parameter.POSITIONAL_ONLY else words


def command_parameters(name):
    """By each spelling of a flag, or by an argument's place. What is unset or false is left out."""
    command = cli if name == "rig" else cli.get_command(click.Context(cli), name.removeprefix("rig "))
    assert command, f"{name} is gone"
    described, place = {}, 0
    for each in command.params:
        info = each.to_info_dict()
        kind, default = info["type"], info["default"]
        facts = {
            "takes": "nothing" if info.get("is_flag") else _VALUES.get(kind["param_type"], "text"),
            "choices": list(kind.get("choices", ())),
            "nargs": each.nargs != 1 and each.nargs,
            "multiple": each.multiple,
            "required": each.required,
            "default": isinstance(default, str | int | float | tuple) and default != () and default,
        }
        facts = {key: value for key, value in facts.items() if value is not False and value != []}
        place += isinstance(each, click.Argument)
        names = [f"argument {place}"] if isinstance(each, click.Argument) else each.opts + each.secondary_opts
        described |= dict.fromkeys(names, json.loads(json.dumps(facts)))
    return described


_VALUES = {"Int": "integer", "IntRange": "integer", "Float": "number", "FloatRange": "number"}
_BY_ID = {"bodies", "colliders", "joints", "materials", "sources"}


def keys(value, path=""):
    """The keys of each object in a JSON output, by its path. `*` is any item, or any id."""
    if isinstance(value, list) or (isinstance(value, dict) and path.rpartition(".")[2] in _BY_ID):
        found = {}
        children = [(f"{path}.*", item) for item in (value.values() if isinstance(value, dict) else value)]
    elif isinstance(value, dict):
        found, children = {path or ".": set(value)}, [(f"{path}.{key}", item) for key, item in value.items()]
    else:
        return {}
    for where, child in children:
        for place, names in keys(child, where).items():
            found.setdefault(place, set()).update(names)
    return found
