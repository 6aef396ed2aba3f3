"""A fake hub behind a real server, and a client that sends whatever a test tells it to."""

import asyncio
import base64
import contextlib
import socket
import threading
import time

from hubemu.lan import messages
from hubemu.lan.calls import decode_reply, encode_call, service_key
from hubemu.lan.frames import FrameReader
from hubemu.lan.handshake import ClientHandshake
from hubemu.lan.listen import listen
from hubemu.lan.server import LanServer, Limits

KEY = bytes(range(1, 33))
KEY_TEXT = base64.b64encode(KEY).decode()
OTHER_KEY_TEXT = base64.b64encode(KEY[::-1]).decode()
NAME = "test-hub"
MAC = bytes.fromhex("02a1b2c3d4e5")
MCP = service_key("alyt_mcp")
PATIENCE = 20


class FakeSession:
    def __init__(self, backend):
        self.backend = backend

    def call(self, service, request):
        self.backend.calls.append(request)
        return self.backend.answer(request)

    def close(self):
        self.backend.sessions.remove(self)


class FakeBackend:
    def __init__(self):
        self.info = {
            "name": NAME,
            "mac_address": MAC.hex(":").upper(),
            "esphome_version": "2026.10.0",
            "model": "test-board",
            "friendly_name": "Test hub",
            "project_name": "hubemu.test",
            "project_version": "1.2",
            "api_encryption_supported": True,
        }
        self.service_names = ["alyt_mcp"]
        self.has_memory = True
        self.listings = []
        self.states = {}
        self.sessions = []
        self.calls = []
        self.commands = []
        self.answer = lambda request: b"re:" + request

    def add(self, entity_type, key, state=None, **listing):
        names = {"object_id": f"{entity_type}_{key}", "name": f"Entity {key}"}
        self.listings.append((entity_type, {"key": key, **names, **listing}))
        if state is not None:
            self.states[key] = (entity_type, {"key": key, **state})

    def add_sensors(self, count):
        for key in range(1, count + 1):
            self.add("sensor", key, {"state": 1.0})

    def open_session(self):
        if not self.has_memory:
            return None
        self.sessions.append(FakeSession(self))
        return self.sessions[-1]

    def device_info(self):
        return self.info

    def services(self):
        return self.service_names

    def entities(self):
        return self.listings

    def entity_state(self, key):
        return self.states.get(key)

    def entity_command(self, entity_type, command):
        self.commands.append((entity_type, command))


class Rig:
    """A server on a loop in its own thread. Any exception on that loop fails the test."""

    def __init__(self, small_buffers=False, **limits):
        self.backend = FakeBackend()
        self.errors = []
        self.loop = asyncio.SelectorEventLoop()
        self.loop.set_exception_handler(lambda _, context: self.errors.append(context["exception"]))
        self.server = LanServer(
            self.loop, self.backend, key=KEY, name=NAME, mac=MAC, limits=Limits(**limits)
        )
        listener = listen("127.0.0.1", 0)
        if small_buffers:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
        self.host, self.port = listener.getsockname()
        self.server.serve(listener)
        self._clients = contextlib.ExitStack()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, function, *args):
        async def on_loop():
            return function(*args)

        return asyncio.run_coroutine_threadsafe(on_loop(), self.loop).result(PATIENCE)

    def set_state(self, key, **state):
        """Call on the loop's thread."""
        self.backend.states[key][1].update(state)
        self.server.state_changed(key)

    def connect(self, small_buffers=False):
        wire = Wire(self.port, small_buffers)
        self._clients.enter_context(wire.socket)
        return wire

    def login(self, small_buffers=False):
        wire = self.connect(small_buffers)
        wire.shake_hands()
        wire.hello()
        return wire

    def blocked_connections(self):
        """Call on the loop's thread."""
        return sum(endpoint.connection.blocked for endpoint in self.server._sessions)

    def timers(self):
        return self.run(lambda: [timer for timer in self.loop._scheduled if not timer.cancelled()])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.server.close)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        self._clients.close()
        assert self.errors == []


class Wire:
    def __init__(self, port, small_buffers):
        self.socket = socket.socket()
        if small_buffers:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(("127.0.0.1", port))
        self.write = self.socket.sendall
        self._frames = FrameReader()

    def read_frame(self):
        """None at the end of the stream."""
        while (body := self._frames.read()) is None:
            if not (data := self.socket.recv(65536)):
                return None
            self._frames.feed(data)
        return body

    def frames_until_closed(self):
        return list(iter(self.read_frame, None))

    def shake_hands(self, client_hello=b""):
        handshake = ClientHandshake(KEY, client_hello)
        self.write(handshake.opening)
        self.read_frame()
        self.channel = handshake.finish(self.read_frame())

    def hello(self):
        self.send(messages.HELLO_REQUEST)
        return self.expect(messages.HELLO_RESPONSE)

    def send(self, message, **fields):
        self.send_raw(message.id, message.encode(fields))

    def send_raw(self, type_id, body=b""):
        self.write(self.channel.seal(type_id, body))

    def sealed_call(self, request, call_id=1):
        return self.channel.seal(messages.CALL.id, encode_call(MCP, call_id, request))

    def call(self, request):
        self.write(self.sealed_call(request))
        type_id, body = self.read()
        assert type_id == messages.REPLY.id
        return decode_reply(body)[1]

    def read(self):
        body = self.read_frame()
        return None if body is None else self.channel.open(body)

    def expect(self, message):
        type_id, body = self.read()
        assert type_id == message.id
        return message.decode(body)

    def drain(self):
        """Everything that the server sends before it answers a ping."""
        self.send(messages.PING_REQUEST)
        received = []
        while (message := self.read()) != (messages.PING_RESPONSE.id, b""):
            assert message is not None, "the server closed the connection"
            received.append(message)
        return received


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.002)
