"""Runs the Khronos glTF validator (npm `gltf-validator`), found through RIG_NODE_MODULES."""

import json
import os
import subprocess
from pathlib import Path

import pytest

_SCRIPT = """
const [, validator, path] = process.argv;
require(validator)
  .validateBytes(new Uint8Array(require("fs").readFileSync(path)), {maxIssues: 0})
  .then(report => console.log(JSON.stringify(report.issues.messages)));
"""
_WARNING = 1  # 0 is an error; 2 and 3 are information and hints


def gltf_faults(path):
    """The validator's errors and warnings about a self-contained `.glb` or `.gltf` file."""
    modules = os.environ.get("RIG_NODE_MODULES")
    if not modules:
        pytest.skip("RIG_NODE_MODULES does not name a node_modules folder with gltf-validator")
    command = ["node", "-e", _SCRIPT, str(Path(modules, "gltf-validator").resolve()), str(path)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return [message for message in json.loads(done.stdout) if message["severity"] <= _WARNING]
