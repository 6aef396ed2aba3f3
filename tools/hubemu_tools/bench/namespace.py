"""A private network that no packet can leave: loopback, and both ends of one veth pair.

matter.js and CHIP always speak mDNS, so they run nowhere else. As a program, this makes such a
network, prints a line, and holds it until its input ends.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

INTERFACE, FAR_END = "lan", "far"
IPV4, IPV6, LINK_LOCAL = "10.55.0.1", "fd55::1", "fe80::1"
FAR_LINK_LOCAL = "fe80::2"

_UNSHARED_BY = "HUBEMU_UNSHARED_BY"
_CHIP_ROOT = Path(__file__).with_name("scripts") / "chip_root.sh"


def enter_new() -> None:
    """Starts this program again in a new network, and returns only there."""
    if os.environ.pop(_UNSHARED_BY, None) != str(os.getpid()):
        os.environ[_UNSHARED_BY] = str(os.getpid())
        os.execvp("unshare", ["unshare", "-Urn", sys.executable, *sys.orig_argv[1:]])
    assert INTERFACE not in dict(socket.if_nameindex()).values(), "not a new namespace"
    _lay_out()


def beside(pid: int) -> list[str]:
    """What to put before a command, to run it in the network of that process."""
    return ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]


def in_private_root(empty_folder: Path) -> list[str]:
    """What to put before a command that uses CHIP, which insists on writing to /data."""
    return ["unshare", "-Urm", "sh", str(_CHIP_ROOT), str(empty_folder)]


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def _lay_out() -> None:
    ip("link set dev lo up")
    ip(f"link add name {INTERFACE} type veth peer name {FAR_END}")
    for link, address in (INTERFACE, LINK_LOCAL), (FAR_END, FAR_LINK_LOCAL):
        Path(f"/proc/sys/net/ipv6/conf/{link}/accept_dad").write_text("0")
        ip(f"link set dev {link} addrgenmode none")
        ip(f"address add {address}/64 dev {link} nodad")
        ip(f"link set dev {link} up")
    ip(f"address add {IPV6}/64 dev {INTERFACE} nodad")
    ip(f"address add {IPV4}/24 dev {INTERFACE}")


if __name__ == "__main__":
    enter_new()
    print("ready", flush=True)
    sys.stdin.read()
