import base64
import socket
import subprocess
import sys
import threading

import pytest

from hubemu.errors import HubError
from hubemu.lan import messages
from hubemu.lan.connection import _HANDLERS
from hubemu.lan.frames import frame
from hubemu_tools import lan_client
from hubemu_tools.lan_client import (
    BadKey,
    ConnectFailed,
    LanClient,
    NoFreeSlot,
    NotSent,
    OutcomeUnknown,
    RequestTooLarge,
    WrongKey,
)
from tests.emulator.lan.support import KEY_TEXT, NAME, OTHER_KEY_TEXT, PATIENCE, Rig, wait_until


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.fixture
def client(rig):
    with LanClient(rig.host, rig.port, KEY_TEXT) as client:
        yield client


@pytest.fixture
def stall(rig):
    """Returns a function that holds up the hub's thread until the test ends."""
    released = threading.Event()
    yield lambda *_: released.wait(PATIENCE) and b"late"
    released.set()


def failure(kind, text, function, *args, **options):
    with pytest.raises(kind, match=text) as caught:
        function(*args, **options)
    assert isinstance(caught.value, HubError)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_exchanges_of_every_size(client):
    assert client.device_info["name"] == NAME
    for size in (0, 1, 127, 128, 16383, 16384, 32000):
        assert client.exchange(b"\xff" * size) == b"re:" + b"\xff" * size


def test_a_large_home():
    with Rig(small_buffers=True) as rig:
        rig.backend.add_sensors(8000)
        with LanClient(rig.host, rig.port, KEY_TEXT) as client:
            assert client.exchange(b"a") == b"re:a"


def test_close_frees_the_slot(rig, client):
    client.close()
    wait_until(lambda: rig.server.connections == 0)
    failure(NotSent, "is closed", client.exchange, b"a")


@pytest.mark.parametrize(
    "key",
    ["not base64!", "c2hvcnQ=", "é" * 44, KEY_TEXT[:-2], base64.b64encode(bytes(32)).decode()],
)
def test_bad_key_format(rig, key):
    assert key not in failure(BadKey, "LAN key must", LanClient, rig.host, rig.port, key)


def test_wrong_key(rig):
    text = failure(WrongKey, "different LAN key", LanClient, rig.host, rig.port, OTHER_KEY_TEXT)
    assert OTHER_KEY_TEXT not in text


def test_refused():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        failure(ConnectFailed, "refused", LanClient, *unlistening.getsockname(), KEY_TEXT)


def test_bad_port():
    failure(ConnectFailed, "1 to 65535", LanClient, "127.0.0.1", 0, KEY_TEXT)


def test_no_free_slot(rig):
    for _ in range(5):
        rig.login()
    failure(NoFreeSlot, "no free connection slot", LanClient, rig.host, rig.port, KEY_TEXT)


def test_no_service(rig):
    rig.backend.service_names = ["other"]
    failure(ConnectFailed, "has no alyt_mcp service", LanClient, rig.host, rig.port, KEY_TEXT)
    wait_until(lambda: rig.server.connections == 0)


def test_a_silent_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        failure(ConnectFailed, "within 0.05 s", LanClient, *address, KEY_TEXT, timeout=0.05)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (b"\0Bad indicator byte", "speaks plaintext"),
        (b"HTTP/1.1 400 Bad Request\r\n", "broke the LAN protocol"),
        (frame(b"\1hub\0") + frame(b"\1Handshake\nerror"), "refused the handshake"),
        (frame(b"\1hub\0") + frame(b"\0" + b"x" * 48), "failed authentication"),
        (frame(b"\1hub\0"), "closed the connection"),
    ],
)
def test_other_servers(answer, text):
    def serve():
        with listener.accept()[0] as sock:
            sock.recv(1000)
            sock.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve)
        server.start()
        failure(ConnectFailed, text, LanClient, *listener.getsockname(), KEY_TEXT)
        server.join()


def test_an_oversized_request_leaves_the_connection_good(client):
    failure(RequestTooLarge, "40000 bytes", client.exchange, bytes(40000))
    assert client.exchange(b"a") == b"re:a"


def test_not_sent_after_a_reboot(rig, client):
    rig.run(rig.server.disconnect_all)
    failure(NotSent, "closed the connection", client.exchange, b"a")
    assert (rig.backend.calls, rig.server.connections) == ([], 0)


def test_not_sent_after_the_hub_gave_up_pinging():
    with (
        Rig(ping_after=0.1, silence_timeout=0.5) as rig,
        LanClient(rig.host, rig.port, KEY_TEXT) as client,
    ):
        wait_until(lambda: rig.server.connections == 0)
        rig.run(lambda: None)
        failure(NotSent, "not sent", client.exchange, b"a")


def test_a_pending_ping_is_answered(rig, client, monkeypatch):
    pongs = []
    monkeypatch.setitem(_HANDLERS, messages.PING_RESPONSE.id, lambda *_: pongs.append(1))

    def ping():
        [endpoint] = rig.server._sessions
        endpoint.connection.send(messages.PING_REQUEST)
        endpoint.flush()

    rig.run(ping)
    assert client.exchange(b"a") == b"re:a"
    assert pongs == [1]


def test_an_idle_connection_is_proved_first(rig, stall, monkeypatch):
    monkeypatch.setattr(lan_client, "PROVE_AFTER_IDLE_SECONDS", -1)
    with LanClient(rig.host, rig.port, KEY_TEXT, timeout=1) as client:
        assert client.exchange(b"a") == b"re:a"
        stalled = threading.Event()
        rig.loop.call_soon_threadsafe(lambda: stall(stalled.set()))
        stalled.wait(PATIENCE)
        failure(NotSent, "did not answer", client.exchange, b"b")


def test_outcome_unknown_after_a_timeout(rig, stall):
    rig.backend.answer = stall
    with LanClient(rig.host, rig.port, KEY_TEXT, timeout=1) as client:
        failure(OutcomeUnknown, "did not answer within 1 s", client.exchange, b"a")
        failure(NotSent, "is closed", client.exchange, b"b")
    assert rig.backend.calls == [b"a"]


def test_outcome_unknown_when_the_hub_reboots_in_the_call(rig, client):
    rig.backend.answer = lambda _: rig.server.disconnect_all() or b"lost"
    failure(OutcomeUnknown, "closed the connection", client.exchange, b"a")
    assert rig.backend.calls == [b"a"]


def test_outcome_unknown_when_the_service_fails(rig, client):
    rig.backend.answer = lambda _: bytes(70000)
    failure(OutcomeUnknown, "does not fit", client.exchange, b"a")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("hubemu_tools.lan_client", "asyncio dataclasses"),
        ("hubemu.lan.server", "dataclasses" if sys.version_info < (3, 14) else ""),
        ("hubemu_tools.discovery", "ifaddr"),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aioesphomeapi", "google.protobuf", "zeroconf", *unwanted.split()} & set(loaded)
