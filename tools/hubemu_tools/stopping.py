"""How a command that serves until it is stopped hears that it should stop."""

import os
import signal
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType

from . import interrupts

_PATIENCE_SECONDS = 3


def listen_for_stop(exit_with_stdin: bool) -> SimpleQueue[None]:
    """The queue gets one request. A command that is too busy to take a signal's is interrupted."""
    # Unlike setting an Event, putting into this queue is safe in a signal handler.
    requests: SimpleQueue[None] = SimpleQueue()
    unasked = threading.Lock()
    deadline: float | None = None

    def ask() -> None:
        if unasked.acquire(blocking=False):
            requests.put(None)

    def hear(number: int, frame: FrameType | None) -> None:
        nonlocal deadline
        if deadline is None:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            ask()
            interrupts.repeat(number, _PATIENCE_SECONDS, lambda: not requests.empty())
        elif time.monotonic() >= deadline and not requests.empty():
            interrupts.interrupt(number, frame)

    # A shell starts its background jobs with SIGINT ignored, and scripts still stop them with it.
    for number in {signal.SIGINT, signal.SIGTERM, *interrupts.stop_signals()}:
        signal.signal(number, hear)

    def wait_for_end_of_input() -> None:
        with suppress(OSError):
            while os.read(0, 4096):
                pass
        ask()

    if exit_with_stdin:
        threading.Thread(target=wait_for_end_of_input, daemon=True).start()
    return requests


def is_asked_to_stop(stop_requests: SimpleQueue[None], patience: float) -> bool:
    try:
        stop_requests.get(timeout=patience)
    except Empty:
        return False
    return True
