"""Keeps the garbage collector's pauses short in a process that holds many hubs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OLDEST = 2


@contextmanager
def short_collections() -> Iterator[None]:
    """A full collection stops every hub, and would walk through all their traces each time.

    So what survives one is frozen. Some of that becomes garbage later, as at a restore, so all is
    looked at again whenever the process has doubled.
    """
    blocks = sys.getallocatedblocks()
    is_thawed = False

    def follow(phase: str, collection: dict[str, int]) -> None:
        nonlocal blocks, is_thawed
        if collection["generation"] != _OLDEST:
            return
        if phase == "stop":
            gc.freeze()
            if is_thawed:
                blocks = sys.getallocatedblocks()
        elif is_thawed := sys.getallocatedblocks() > 2 * blocks:
            gc.unfreeze()

    gc.callbacks.append(follow)
    try:
        yield
    finally:
        gc.callbacks.remove(follow)
