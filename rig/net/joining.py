"""`join`: connects to a served scene."""

from numbers import Integral

from rig.errors import InvalidSceneError, RigError
from rig.lint.linter import Paths, path_names
from rig.materials.registry import load_materials
from rig.net.client import Client
from rig.net.link import Link


def join(url: str, *, player: int | None = None, token: str | None = None, materials: Paths = ()) -> Client:
    """Connects to `rig serve`, and returns once the scene and its state have arrived.

    Raises `RefusedError` if the token, the materials or the protocol are not the server's, and
    `DisconnectedError` if it cannot be reached.
    """
    return Client(open_link(url, player, token, materials))


def open_link(url: str, player: int | None, token: str | None, materials: Paths) -> Link:
    if player is not None and not isinstance(player, Integral):
        raise RigError(f"a player is an integer, not {player!r}")
    if token is not None and not isinstance(token, str):
        raise RigError("a token is a string")
    table = load_materials(path_names(materials))
    if not table.ok:
        raise InvalidSceneError(table.findings)
    return Link(url, table, None if player is None else int(player), token and token.strip())
