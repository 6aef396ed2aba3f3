"""Claims the address that a hub listens on."""

import errno
import os
import socket
from collections.abc import Iterator

from hubemu.errors import HubError

DEFAULT_PORT = 6053

_REASONS = {
    errno.EADDRINUSE: "the port is in use",
    errno.EADDRNOTAVAIL: "this machine has no such address",
    errno.EACCES: "permission denied (ports below 1024 need privilege)",
}


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. The host "auto" is a free 127.x.y.z, by default on port 6053."""
    if not isinstance(port, int) or not 0 <= port <= 0xFFFF:
        raise HubError(f"cannot listen on {host}:{port!r}: a port is a number from 0 to 65535")
    if host == "auto":
        return _listen_on_free_loopback(port or DEFAULT_PORT)
    try:
        return _listen(host, port)
    except (socket.gaierror, ValueError):
        raise HubError(f"cannot listen on {host}:{port}: no such address or host name") from None
    except OSError as error:
        raise HubError(f"cannot listen on {host}:{port}: {_reason(error)}") from None


def _listen(host: str, port: int) -> socket.socket:
    # As bytes, a host skips the IDNA codec, which is slow to import.
    found = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    # Unless the protocol is named, asyncio leaves Nagle's algorithm on, and replies wait 40 ms.
    sock = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows this option would let two hubs share a port
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        sock.bind(address)
        sock.listen()
    except OSError:
        sock.close()
        raise
    return sock


def _listen_on_free_loopback(port: int) -> socket.socket:
    for host in _loopback_addresses():
        try:
            return _listen(host, port)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EADDRNOTAVAIL):
                raise HubError(f"cannot listen on {host}:{port}: {_reason(error)}") from None
    raise HubError(
        f"no 127.x.y.z address has port {port} free: a program listens on that port "
        "at every address, or this system needs loopback aliases (macOS)"
    )


def _loopback_addresses() -> Iterator[str]:
    # Random first, so that a new hub rarely inherits the reconnecting clients of an old one.
    for _ in range(16):
        yield "127." + ".".join(str(1 + byte % 254) for byte in os.urandom(3))
    # Where each address needs an alias, these are the ones people add.
    for last in range(2, 255):
        yield f"127.0.0.{last}"


def _reason(error: OSError) -> str:
    return _REASONS.get(error.errno or 0, error.strerror or str(error))
