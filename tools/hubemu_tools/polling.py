"""The pace of commands that follow a hub."""

import time
from collections.abc import Iterator


def polls(interval: float, seconds: float) -> Iterator[None]:
    """Yields at once, and then after each interval until the time is over."""
    deadline = time.monotonic() + seconds
    yield
    while (time_left := deadline - time.monotonic()) > 0:
        time.sleep(min(interval, time_left))
        yield
