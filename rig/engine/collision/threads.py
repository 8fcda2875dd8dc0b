"""The threads on which Rapier steps a world. Results are the same on any number of them."""

import os

import rapier3d as rp

from rig.geometry.vectors import ZERO, Vec3

_POOL_SIZE = "RAYON_NUM_THREADS"


def _start_shared_pool() -> int:
    """Gives it one thread, unless the program has started it or chosen its size. Returns that size."""
    is_chosen = _POOL_SIZE in os.environ
    os.environ.setdefault(_POOL_SIZE, "1")
    size = rp.PhysicsWorld().num_threads
    if not is_chosen:
        del os.environ[_POOL_SIZE]
    return size


#: The process that has a shared pool of one thread, if any. A fork does not inherit that thread.
_OWNER = os.getpid() if _start_shared_pool() == 1 else None


def new_world(gravity: Vec3 = ZERO) -> rp.PhysicsWorld:
    """One that uses a single thread."""
    world = rp.PhysicsWorld(gravity=gravity)
    set_threads(world, 1)
    return world


def set_threads(world: rp.PhysicsWorld, count: int) -> None:
    """On the shared pool, a small step stays on the calling thread. That saves a robot a quarter of its time.

    A world's own pool is woken for every step, even if it has one thread.
    """
    world.set_num_threads(None if count == 1 and os.getpid() == _OWNER else count)
