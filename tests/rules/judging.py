"""Short ways to ask what the rules say about a scene."""

import json

from rig.formats.reading import parse_document
from rig.lint.fixing import fix_scene
from rig.lint.linter import Linter, as_document

LINTER = Linter()


def check(scene):
    return LINTER.lint(as_document(scene))


def rules(scene):
    return sorted(found.rule for found in check(scene).findings)


def errors(scene):
    return sorted(found.rule for found in check(scene).findings if found.severity == "error")


def only(rule, scene):
    """The scene's one finding of `rule`."""
    (found,) = [found for found in check(scene).findings if found.rule == rule]
    return found


def fixed(scene, unsafe=False):
    document = parse_document(json.dumps(scene).encode(), "scene.json")
    _, data = fix_scene(LINTER, LINTER.lint(document), unsafe=unsafe)
    return scene if data is None else json.loads(data)
