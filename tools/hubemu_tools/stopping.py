"""How a command that serves until it is stopped hears that it should stop."""

import os
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue


def listen_for_stop(exit_with_stdin: bool) -> SimpleQueue[None]:
    # Unlike setting an Event, putting into this queue is safe in a signal handler.
    requests: SimpleQueue[None] = SimpleQueue()
    signals = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)
    for number in signals:
        signal.signal(number, lambda *_: requests.put(None))

    def wait_for_end_of_input() -> None:
        with suppress(OSError):
            while os.read(0, 4096):
                pass
        requests.put(None)

    if exit_with_stdin:
        threading.Thread(target=wait_for_end_of_input, daemon=True).start()
    return requests
