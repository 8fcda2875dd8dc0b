"""Who may connect: the listening address, browser origins, tokens and the hello."""

import hmac
import ipaddress
import os
import socket
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from rig.errors import RigError
from rig.materials.registry import MaterialTable
from rig.net.protocol import VERSION, Message
from rig.net.transport import RefusedError, cause_of

_MOST_TOKEN_BYTES = 512


def is_loopback(host: str) -> bool:
    """Judged by the text alone: what a name resolves to can change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_local_origin(origin: str) -> bool:
    """Whether a browser page with this `Origin` header was served over loopback."""
    try:
        parts = urlsplit(origin)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and is_loopback(parts.hostname or "")


def read_token(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MOST_TOKEN_BYTES + 1)
        token = data.decode("utf-8-sig").strip()
    except OSError as error:
        raise RigError(f"cannot read the token file {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        token = ""
    if not token or not token.isprintable() or len(data) > _MOST_TOKEN_BYTES:
        raise RigError(f"{path} holds no token: write one line of UTF-8, up to {_MOST_TOKEN_BYTES} bytes")
    return token


@dataclass(frozen=True)
class AccessPolicy:
    table: MaterialTable
    token: str | None = field(default=None, repr=False)

    def admit(self, hello: Message) -> int | None:
        """Returns the client's player index. Raises `RefusedError`, or `ValueError` if it is no hello."""
        version, player = hello.get("protocol"), hello.get("player")
        if hello.get("type") != "hello" or type(version) is not int:
            raise ValueError("the first message must be a hello")
        if version != VERSION:
            message = f"the server speaks protocol {VERSION} and the client {version}: update the older one"
            raise RefusedError(message, "protocol")
        self._check_token(hello.get("token"))
        if player is not None and type(player) is not int:
            raise ValueError("a player is an integer")
        if hello.get("materials") != self.table.hash:
            raise RefusedError("the client's materials differ from the server's", "materials")
        return player

    def _check_token(self, given: object) -> None:
        if self.token is None:
            return
        if not isinstance(given, str):
            raise RefusedError("the server needs a token", "token")
        if not hmac.compare_digest(_hashed(given), _hashed(self.token)):
            raise RefusedError("the token is wrong", "token")


def _hashed(token: str) -> bytes:
    """Hashes have one length, so comparing them does not reveal the token's."""
    return sha256(token.encode(errors="surrogatepass")).digest()


def check_address(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise RigError(f'other machines can reach "{host}", so it needs a token: add --token-file FILE')


def listen(host: str, port: int, token: str | None) -> socket.socket:
    check_address(host, token)
    host = "127.0.0.1" if host.lower() == "localhost" else host
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = cause_of(error)
    except (TypeError, UnicodeError):
        cause = "that is no host name"
    raise RigError(f"cannot listen on {host}, port {port}: {cause}; choose another --bind or --port")


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}"
