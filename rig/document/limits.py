"""Sizes past which rig stops at once with `limit-exceeded`."""

from rig.findings import Finding, finding

MAX_JSON_BYTES = 512 * 1024 * 1024
MAX_PACKAGE_ENTRIES = 10_000
MAX_NESTING = 200
MAX_ENTITIES = 1_000_000
MAX_STEPS = 10_000_000
MAX_SCENARIO_CHAIN = 50


def too_much_json() -> Finding:
    message = f"the file holds more than {MAX_JSON_BYTES // 2**20} MB of JSON"
    return finding("limit-exceeded", message, hint="split the scene, or simplify its meshes")
