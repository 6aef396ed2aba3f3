"""A running bridge, its clients, and boards that do what a test tells them to."""

import json
import os
import select
import socket
import threading
import time
import tty
from contextlib import contextmanager, suppress

from hubemu.framing import ash
from hubemu.serial_port.address import parse_tcp
from hubemu_cpc import Closed, Message, ResetRequested, Secondary
from tests.tools.support import start

PATIENCE = 30


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)
    return result


class RunningBridge:
    def __init__(self, process):
        self.process = process
        self._news = []
        self._reader = threading.Thread(target=self._read_news)
        self._reader.start()
        line = process.stdout.readline()
        if not line:
            self._reader.join()
        assert line, self.stderr()
        self.ready = json.loads(line)

    def stderr(self):
        return "".join(self._news)

    def says(self, words, times=1):
        with suppress(AssertionError):
            until(lambda: self.stderr().count(words) >= times)
        assert self.stderr().count(words) >= times, self.stderr()

    def client(self, name):
        """Returns once the bridge has noticed it."""
        came = f"{name}: a client came"
        earlier = self.stderr().count(came)
        client = Client(self.ready["endpoints"][name]["serial"])
        self.says(came, earlier + 1)
        return client

    def stop(self):
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        self._reader.join()
        return status

    def _read_news(self):
        for line in self.process.stderr:
            self._news.append(line.decode())


@contextmanager
def bridged(port, folder, *args):
    with start("cpc", "bridge", port, "--json", "--links", folder / "links", *args) as process:
        bridge = RunningBridge(process)
        try:
            yield bridge
        finally:
            bridge.stop()
    assert "Traceback" not in bridge.stderr(), bridge.stderr()


class Client:
    def __init__(self, address):
        if isinstance(address, int):
            self.fd = address
        elif address.startswith("socket://"):
            self.fd = socket.create_connection(parse_tcp(address)).detach()
        else:
            self.fd = os.open(address, os.O_RDWR | os.O_NOCTTY)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)

    def write(self, data):
        while data:
            data = data[os.write(self.fd, data) :]

    def read(self, most=65536):
        assert select.select([self.fd], [], [], PATIENCE)[0], "nothing came"
        return os.read(self.fd, most)

    def read_exactly(self, size):
        data = bytearray()
        while len(data) < size:
            data += self.read(size - len(data))
        return bytes(data)


class AshHost:
    """Just enough of a host to ask and be answered."""

    def __init__(self, client):
        self._client = client
        self._deframer = ash.Deframer()
        self._frames = []
        self._sent = self._received = 0

    def next_frame(self):
        while not self._frames:
            frames = self._deframer.feed(self._client.read())
            self._frames += (each for each in frames if each.control & 0xE0 != ash.ACK)
        return self._frames.pop(0)

    def reset(self):
        self._client.write(ash.CANCEL + ash.Frame(ash.RST).encode())
        while self.next_frame().control != ash.RSTACK:
            pass
        self._sent = self._received = 0

    def ask(self, frame):
        self._client.write(ash.Frame(self._sent % 8 << 4 | self._received % 8, frame).encode())
        self._sent += 1
        while True:
            control, answer = self.next_frame()
            assert control < ash.ACK
            if control >> 4 == self._received % 8:
                self._received += 1
                self._client.write(ash.Frame(ash.ACK | self._received % 8).encode())
                if not answer[1] & 0x18:
                    return answer


class Board:
    """Something on a pty that gives `answer(data)` to whatever it hears."""

    def __init__(self, answer=lambda data: b""):
        self.heard = b""
        self._answer = answer
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.port = os.ttyname(self._theirs)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        os.close(self._ours)
        os.close(self._theirs)

    def _run(self):
        while not self._closing.is_set():
            is_readable = select.select([self._ours], [], [], 0.005)[0]
            data = os.read(self._ours, 65536) if is_readable else b""
            with suppress(BlockingIOError):
                os.write(self._ours, self._take(data))

    def _take(self, data):
        self.heard += data
        return self._answer(data) if data else b""


class ScriptedRadio(Board):
    """A CPC radio that gives `answer(endpoint, message)`, a list, to each message."""

    def __init__(self, endpoints, answer=lambda endpoint, message: [message], **options):
        super().__init__(answer)
        self.secondary = Secondary(**{"max_queued": 65535} | options)
        self.received = []
        self.boots = 0
        self._endpoints = list(endpoints)
        self._lock = threading.Lock()
        self._boot()
        self.secondary.data_to_send()

    def do(self, name, *args):
        with self._lock:
            getattr(self.secondary, name)(*args, *[_now()] * (name not in ("pause", "resume")))

    def _boot(self):
        self.boots += 1
        self.secondary.boot(_now(), 114)
        for endpoint in self._endpoints:
            self.secondary.listen(endpoint, _now())

    def _take(self, data):
        with self._lock:
            for event in self.secondary.receive(data, _now()) + self.secondary.handle_timer(_now()):
                if isinstance(event, ResetRequested):
                    self._boot()
                elif isinstance(event, Closed):
                    self.secondary.listen(event.endpoint, _now())
                elif isinstance(event, Message):
                    self.received.append(event.data)
                    for answer in self._answer(*event):
                        self.secondary.send(event.endpoint, answer, _now())
            return self.secondary.data_to_send()


def _now():
    return time.monotonic_ns() // 1000
