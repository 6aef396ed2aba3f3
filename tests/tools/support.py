"""Processes, links and a proxy for the tests of `hubctl`."""

import json
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from typing import NamedTuple

from hubemu_tools.adapter.links import EmbeddedLink
from tests import warm_python
from tests.support import META, request

HUBCTL = [sys.executable, "-m", "hubemu_tools"]
OTHER_KEY = "QUFB" * 10 + "QUE="
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert (self.status, self.out.count("\n")) == (0, 1), self
        return json.loads(self.out)

    def complaint(self):
        assert self.status != 0
        assert self.err.count("\n") == 1, self.err
        return self.err


@contextmanager
def start(*args, program=None, **options):
    """Tests of how a process starts or is limited give `program=HUBCTL`, or a `preexec_fn`."""
    is_warm = program is None and "preexec_fn" not in options
    program = [warm_python.python(), *HUBCTL[1:]] if is_warm else program or HUBCTL
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*program, *map(str, args)], **pipes, **options) as process:
        if is_warm:
            process.kill = lambda: warm_python.kill(process)
        try:
            yield process
        finally:
            process.kill()


def finish(process, stdin=b""):
    out, err = process.communicate(stdin, timeout=60)
    return Outcome(process.returncode, out.decode(), err.decode())


def ask(process, line):
    process.stdin.write(line + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def tool_call(name, arguments):
    return request("tools/call", name=name, arguments=arguments, _meta=META)


def body(reply):
    return json.loads(reply["result"]["content"][0]["text"])


class Tap(EmbeddedLink):
    """Records requests, and lets a test stand between the adapter and the hub."""

    def __init__(self, hub):
        super().__init__(hub)
        self.requests = []
        self.through = lambda line, hub_exchange: hub_exchange(line)

    def exchange(self, line):
        self.requests.append(line)
        return self.through(line, super().exchange)

    def close(self):
        pass

    def last_params(self):
        return json.loads(self.requests[-1])["params"]


class LossyProxy:
    """Forwards TCP to a hub, and hangs up in place of the reply to the device's first command."""

    def __init__(self, hub, device):
        self.connections = 0
        self._hub = hub
        self._device = device
        self._has_lost = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        self._listener.close()

    def _ready(self, *sockets):
        while not self._closing.is_set():
            yield from select.select(sockets, [], [], 0.02)[0]

    def _serve(self):
        for _ in self._ready(self._listener):
            self.connections += 1
            address = (self._hub.host, self._hub.port)
            with self._listener.accept()[0] as client, socket.create_connection(address) as hub:
                for source in self._ready(client, hub):
                    data = source.recv(65536)
                    if not data or (source is hub and self._loses_this()):
                        break
                    (client if source is hub else hub).sendall(data)

    def _loses_this(self):
        self._hub.settle()
        if self._has_lost or not self._device.commands:
            return False
        self._has_lost = True
        return True
