"""A private network that no packet can leave: loopback, and both ends of one veth pair.

`python -m tests.interop.matter.namespace COMMAND...` runs a command in a new one.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.interop import peers

INTERFACE, FAR_END = "lan", "far"
IPV4, IPV6, LINK_LOCAL = "10.55.0.1", "fd55::1", "fe80::1"
FAR_LINK_LOCAL = "fe80::2"

_VARIABLE = "HUBEMU_TEST_NAMESPACE"
_COMMAND = "python -m tests.interop.matter.namespace"


def require():
    """Give up unless this process is in the private network."""
    if _VARIABLE not in os.environ or os.environ[_VARIABLE] != _identity():
        peers.give_up(f"needs a private network: use `make interop`, or `{_COMMAND} pytest ...`")


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def _identity():
    return os.readlink("/proc/self/ns/net")


def _lay_out():
    ip("link set dev lo up")
    ip(f"link add name {INTERFACE} type veth peer name {FAR_END}")
    for link, address in (INTERFACE, LINK_LOCAL), (FAR_END, FAR_LINK_LOCAL):
        Path(f"/proc/sys/net/ipv6/conf/{link}/accept_dad").write_text("0")
        ip(f"link set dev {link} addrgenmode none")
        ip(f"address add {address}/64 dev {link} nodad")
        ip(f"link set dev {link} up")
    ip(f"address add {IPV6}/64 dev {INTERFACE} nodad")
    ip(f"address add {IPV4}/24 dev {INTERFACE}")


def _main(command):
    if os.environ.get(_VARIABLE) != f"new {os.getpid()}":
        os.environ[_VARIABLE] = f"new {os.getpid()}"
        os.execvp("unshare", ["unshare", "-Urn", sys.executable, *sys.orig_argv[1:]])
    assert INTERFACE not in dict(socket.if_nameindex()).values(), "not a new namespace"
    _lay_out()
    os.environ[_VARIABLE] = _identity()
    os.execvp(command[0], command)


if __name__ == "__main__":
    _main(sys.argv[1:] or sys.exit(f"usage: {_COMMAND} COMMAND..."))
