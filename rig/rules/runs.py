"""The pages of the findings that only a run shows."""

from rig.rules.registry import documented


@documented("exploded", during_run=True)
def exploded() -> None:
    """A body's position or velocity stopped being a finite number.

    The run ends there, and every check that is still open fails. Look for a speed, a force, a gravity or a
    stiffness that is many powers of ten too large, often from a wrong unit.

    Bad:
        rock: body: {gravityScale: 3e38}, collider: {kind: sphere, radius: 0.5}

    Good:
        rock: body: {gravityScale: 3}, collider: {kind: sphere, radius: 0.5}
    """


@documented("run-failed", during_run=True)
def run_failed() -> None:
    """A run could not be finished: the solver gave up, or the process or worker that held it died.

    The other runs of the command go on, and none of this run's open checks passes. Replay it alone, with its
    `--seed` and `--host`. Unless the scene has extreme values or the machine ran out of memory, it is a bug
    in rig.
    """


@documented("energy-gain", during_run=True)
def energy_gain() -> None:
    """The scene gained energy, with no drive, action or kinematic body to explain it.

    The usual causes are bodies that start inside each other, and joints whose anchors start apart. A gain
    counts when it exceeds a quarter of the most kinetic energy so far, plus what would lift the gaining
    bodies by 2 cm and move them at 0.5 m/s. It is reported once a run, for the body that gained most.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.1, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """


@documented("fell-through", during_run=True)
def fell_through() -> None:
    """A body crossed a solid that it should have hit.

    Either it moved farther in one step than the two are thick, or something far heavier forced it through.
    Set `continuous` on fast bodies, thicken the solid, or take a shorter step. With more than 32 bodies
    awake, only the fastest, the deepest and those that drop out of the world are examined.

    Bad:
        world: world: {gravity: [0, 0, 0]}
        pane: position: [5.1, 0, 0], body: {}, collider: {kind: box, halfExtents: [0.01, 1, 1]}
        bullet: body: {velocity: [300, 0, 0]}, collider: {kind: sphere, radius: 0.05}

    Good:
        world: world: {gravity: [0, 0, 0]}
        pane: position: [5.1, 0, 0], body: {}, collider: {kind: box, halfExtents: [0.01, 1, 1]}
        bullet: body: {velocity: [300, 0, 0], continuous: true}, collider: {kind: sphere, radius: 0.05}
    """


@documented("left-world", during_run=True)
def left_world() -> None:
    """A body dropped below every static shape, and is still falling at the end of the run.

    It rolled off an edge, missed the ground, or has no collider or mask that the ground can stop. Below is
    the way that the world's gravity points, so a balloon has not left. Nor has a body that hangs from a
    joint, and a scene with no static solid has no world to leave.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        ball: position: [6, 1, 0], body: {}, collider: {kind: sphere, radius: 0.5}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        ball: position: [4, 1, 0], body: {}, collider: {kind: sphere, radius: 0.5}
    """


@documented("sinking", during_run=True)
def sinking() -> None:
    """A body stayed inside another shape for half a second, by over a tenth of the smaller one's half size.

    A far heavier body presses on it, a kinematic body squeezes it, or it does not fit where it is. Bring the
    masses closer, give it room, or take a shorter step.

    Bad:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        roof: position: [0, 1.7, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.35, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}

    Good:
        floor: position: [0, -1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        roof: position: [0, 2.1, 0], collider: {kind: box, halfExtents: [5, 1, 5]}
        crate: position: [0, 0.5, 0], body: {}, collider: {kind: box, halfExtents: [0.5, 0.5, 0.5]}
    """


@documented("joint-separated", during_run=True)
def joint_separated() -> None:
    """The two ends of a joint came apart by over a tenth of the smaller body's size, for 0.1 s.

    The joint carries more than the solver can hold: the masses are very unequal, a kinematic body pulls it
    too far, or another joint or a solid keeps it from closing. To let it give way, state `breakForce`.

    Bad:
        hook: position: [0, 2, 0], body: {bodyType: kinematic, velocity: [0, 1, 0]}
        weight: position: [0, 1, 0], body: {}, collider: {kind: sphere, radius: 0.1}
        upper: joint: {kind: distance, a: weight, b: hook}
        lower: joint: {kind: distance, a: weight, b: null}

    Good:
        hook: position: [0, 2, 0], body: {bodyType: kinematic, velocity: [0, 1, 0]}
        weight: position: [0, 1, 0], body: {}, collider: {kind: sphere, radius: 0.1}
        upper: joint: {kind: distance, a: weight, b: hook}
    """
