"""Holds frozen demo hubs until its input ends, and prints the bytes that each has added."""

import sys
from contextlib import ExitStack, suppress

import psutil

from hubemu import Hub


def add_hub(stack: ExitStack) -> None:
    hub = stack.enter_context(Hub(clock="frozen"))
    hub.call("alyt.read", deviceId=sys.argv[2])


if __name__ == "__main__":
    count = int(sys.argv[1])
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # Each hub listens on a socket.
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count + 100), hard))
    with ExitStack() as hubs:
        add_hub(hubs)  # The imports and the template are paid for once.
        before = psutil.Process().memory_info().rss
        for _ in range(count):
            add_hub(hubs)
        print((psutil.Process().memory_info().rss - before) / count, flush=True)
        sys.stdin.read()
