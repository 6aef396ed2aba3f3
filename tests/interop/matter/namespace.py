"""The benchmark's private network, for tests.

`python -m tests.interop.matter.namespace COMMAND...` runs a command in a new one.
"""

import os
import sys

from hubemu_tools.bench.namespace import (
    FAR_END,
    FAR_LINK_LOCAL,
    INTERFACE,
    IPV4,
    IPV6,
    LINK_LOCAL,
    enter_new,
    ip,
)
from tests.interop import peers

__all__ = ["FAR_END", "FAR_LINK_LOCAL", "INTERFACE", "IPV4", "IPV6", "LINK_LOCAL", "ip", "require"]

_VARIABLE = "HUBEMU_TEST_NAMESPACE"
_COMMAND = "python -m tests.interop.matter.namespace"


def require():
    """Give up unless this process is in the private network."""
    if _VARIABLE not in os.environ or os.environ[_VARIABLE] != _identity():
        peers.give_up(f"needs a private network: use `make interop`, or `{_COMMAND} pytest ...`")


def _identity():
    return os.readlink("/proc/self/ns/net")


def _main(command):
    enter_new()
    os.environ[_VARIABLE] = _identity()
    os.execvp(command[0], command)


if __name__ == "__main__":
    _main(sys.argv[1:] or sys.exit(f"usage: {_COMMAND} COMMAND..."))
