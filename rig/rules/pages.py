"""The pages of the findings that reading, the schemas and the material packs report."""

from rig.rules.registry import documented


@documented("invalid-json")
def invalid_json() -> None:
    """A scene is not valid JSON.

    The finding names the cause where it can: a comment, a trailing comma, a wrong encoding, a merge marker
    or a Git LFS pointer. Nothing else in the file is checked until it can be read.

    Bad:
        ```json
        {"rig": "1.10.0", "entities": [],}
        ```

    Good:
        ```json
        {"rig": "1.10.0", "entities": []}
        ```
    """


@documented("duplicate-key")
def duplicate_key() -> None:
    """An object has the same key twice.

    Most readers silently keep the last value, and some the first. It is often left by a merge.

    Bad:
        ```json
        {"rig": "1.10.0", "entities": [
          {"id": "earth", "components": {"rig.sim.world": {"stepSeconds": 0.01, "stepSeconds": 0.02}}}
        ]}
        ```

    Good:
        earth: world: {stepSeconds: 0.01}
    """


@documented("non-finite-number")
def non_finite_number() -> None:
    """A number is NaN or infinite, or is too large for the solver's 32-bit floats.

    JSON has no `NaN` or `Infinity`, though some exporters write them. A size, a position or a mass is also
    reported when it only leaves the range once scales and the unit apply.

    Bad:
        ball: position: [0, 1e39, 0], collider: {kind: sphere, radius: 0.5}

    Good:
        ball: position: [0, 1e3, 0], collider: {kind: sphere, radius: 0.5}
    """


@documented("invalid-package")
def invalid_package() -> None:
    """A `.rigz` file is not a sound package.

    A package is a ZIP with exactly one `.rig` file at its top, and its assets under `data/`. Encrypted
    entries, links and paths that lead out of the package are refused.
    """


@documented("invalid-scenario")
def invalid_scenario() -> None:
    """A scenario cannot be applied to its scene.

    A scenario has the key `rigsim`, names its `scene` by a path from its own folder, and lists under
    `entities`, by id, the components to merge in.

    Bad:
        ```json
        {"rigsim": 1, "entities": {}}
        ```
    """


@documented("limit-exceeded")
def limit_exceeded() -> None:
    """A file or a run is larger than rig accepts.

    | What | At most |
    |---|---|
    | JSON, also when unpacked from a package | 512 MB |
    | entries in a package | 10,000 |
    | levels of nesting | 200 |
    | entities, with the copies that instances make | 1,000,000 |
    | scenarios that build on each other | 50 |
    | steps in a run | 10,000,000 |
    """


@documented("encoding")
def encoding() -> None:
    """A file starts with a byte order mark, or is in UTF-16.

    rig reads it all the same, but JSON is plain UTF-8 and many other readers refuse it. Windows tools are
    the usual source. The safe fix writes the file as UTF-8.
    """


@documented("schema")
def schema() -> None:
    """A value does not fit its component's JSON Schema.

    That covers unknown and missing fields, wrong types, and values outside their range. The finding
    suggests the nearest field or value. `rig schema` prints the schemas for your editor.

    Bad:
        ball: collider: {kind: sphere, radius: 0.5, restitution: 1.5}

    Good:
        ball: collider: {kind: sphere, radius: 0.5, restitution: 1}
    """


@documented("unknown-component")
def unknown_component() -> None:
    """A component key starts with `rig.` or `x.rigsim.`, but names no known component.

    Every host skips it, so a misspelt collider is no collider. It is an error under `--strict`, and always
    for `x.rigsim.*`, where a misspelt check would pass. `--schemas DIR` makes more components known.

    Bad:
        ball: "rig.sim.colider": {kind: sphere, radius: 0.5}

    Good:
        ball: collider: {kind: sphere, radius: 0.5}
    """


@documented("unchecked-component")
def unchecked_component() -> None:
    """A component has no schema here, so its fields were not checked.

    It is another vendor's, or one that rig knows only by name. It is kept as it is. `--schemas DIR` adds a
    schema for it.

    Bad:
        chest: "x.acme.loot": {gold: 5}

    Good:
        chest: tags: {tags: [loot]}
    """


@documented("newer-version")
def newer_version() -> None:
    """The scene is written for a later version of the format than rig knows.

    Fields that were added since are reported as unknown. Update rig, or load the newer schemas with
    `--schemas DIR`.

    Bad:
        ```json
        {"rig": "1.99.0", "entities": []}
        ```

    Good:
        ```json
        {"rig": "1.2.0", "entities": []}
        ```
    """


@documented("invalid-ron")
def invalid_ron() -> None:
    """A material file is not valid RON.

    Bad:
        ```ron
        PhysicalMaterial(id: "shop:rubber" density: 1100.0, friction: 0.9, restitution: 0.8)
        ```

    Good:
        ```ron
        PhysicalMaterial(id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 0.8)
        ```
    """


@documented("invalid-material")
def invalid_material() -> None:
    """A material lacks a field, has an unknown one, or has a value out of range.

    A declaration needs an `id` of the form `<mod>:<name>`, a `density` above 0, a `friction` of at least 0
    and a `restitution` from 0 to 1.

    Bad:
        ```ron
        (id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 1.2)
        ```

    Good:
        ```ron
        (id: "shop:rubber", density: 1100.0, friction: 1.2, restitution: 0.9)
        ```
    """


@documented("duplicate-material")
def duplicate_material() -> None:
    """A material is declared twice, or has the id of a built-in one.

    To change a material that exists, name its id and the fields to change in a `*.update.ron` file.

    Bad:
        ```ron
        (id: "manifold:wood", density: 750.0, friction: 0.5, restitution: 0.3)
        ```

    Good:
        ```ron
        (id: "shop:oak", density: 750.0, friction: 0.5, restitution: 0.3)
        ```
    """
