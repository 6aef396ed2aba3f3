"""The MCP server that an agent starts: it joins its standard streams to a scenario's socket.

It is run as a script, and imports nothing of ours.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

_READ_SIZE = 65536


def _send_requests(connection: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, _READ_SIZE):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)


def main(path: str) -> None:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no Unix sockets.")
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(path)
    except OSError as error:
        sys.exit(f"hubctl: Cannot reach the scenario, which may have ended: {error}")
    threading.Thread(target=_send_requests, args=[connection], daemon=True).start()
    with suppress(OSError):
        while data := connection.recv(_READ_SIZE):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
