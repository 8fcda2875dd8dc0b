"""Sizes past which rig stops at once with `limit-exceeded`."""

MAX_JSON_BYTES = 512 * 1024 * 1024
MAX_PACKAGE_ENTRIES = 10_000
MAX_NESTING = 200
MAX_ENTITIES = 1_000_000
MAX_STEPS = 10_000_000
