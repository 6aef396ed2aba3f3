"""`hubctl` in a process that the system ends once it takes too much memory or CPU time."""

import os
import sys

from tests.tools.support import start

MIB = 2**20

_MEMORY_BYTES = 768 * MIB
_CPU_SECONDS = 10
_PROGRAM = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, ({_MEMORY_BYTES}, {_MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({_CPU_SECONDS}, {_CPU_SECONDS}))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
from hubemu_tools.cli import main
main()
"""


def start_capped(folder, *args, program=_PROGRAM, **variables):
    """Its state, keys and catalogue are all in `folder`."""
    own = {"HUBEMU_STATE": "state", "HUBEMU_CONFIG": "keys"}
    environment = os.environ | {name: str(folder / each) for name, each in own.items()}
    # Each of glibc's arenas would reserve 64 MiB of the address space.
    environment |= {"MALLOC_ARENA_MAX": "1", **variables}
    return start(*args, program=[sys.executable, "-c", program], cwd=folder, env=environment)
