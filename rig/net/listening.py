"""The server's socket, and its URL."""

import ipaddress
import socket

from rig.errors import RigError
from rig.net.access import is_loopback
from rig.net.sockets import cause_of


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
