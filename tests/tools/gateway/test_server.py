"""The gateway's threads and sockets."""

import json
import socket
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest

from hubemu_tools.gateway import server
from hubemu_tools.gateway.keyring import Keyring
from tests.tools.gateway.rig import OWNER, tool_call


@contextmanager
def serving(rig):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        server.serving(
            rig.gateway, Keyring({"key": OWNER}), listener, rig.files.data, lambda: None
        ),
    ):
        yield listener.getsockname()


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"POST /mcp HTTP/1.1\r\nHost: local",
        b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_client_that_never_finishes_its_request_is_dropped(rig, monkeypatch, sent, is_first):
    monkeypatch.setattr(server, "REQUEST_SECONDS", 0.1)
    with (
        serving(rig) as address,
        closing(HTTPConnection(*address, 30)) as client,
        suppress(ConnectionError),  # On a busy computer it is dropped sooner. Never is a timeout.
    ):
        client.connect()
        if not is_first:
            client.request("GET", "/mcp")
            client.getresponse().read()
        client.sock.sendall(sent)
        assert client.sock.recv(1) == b""


def test_a_client_that_waits_for_the_hub_is_not_dropped(rig, monkeypatch):
    has_arrived = threading.Event()
    drop = server._ImpatientHttp._drop_if_unfinished
    connections = []

    def slow(line, exchange):
        if b"alyt.memory" in line:
            connections[0].loop.call_soon_threadsafe(drop, connections[0])
            has_arrived.set()
        return exchange(line)

    monkeypatch.setattr(server, "REQUEST_SECONDS", 0)
    monkeypatch.setattr(
        server._ImpatientHttp, "_drop_if_unfinished", lambda self: connections.append(self)
    )
    rig.through = slow
    headers = {"X-API-Key": "key", "Content-Type": "application/json", "Accept": "*/*"}
    with serving(rig) as address, closing(HTTPConnection(*address, 30)) as client:
        client.request("POST", "/mcp", json.dumps(tool_call("alyt_memory", {})), headers)
        assert "result" in json.load(client.getresponse())
    assert has_arrived.is_set()
