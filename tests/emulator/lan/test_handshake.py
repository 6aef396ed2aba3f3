import pytest

from hubemu.errors import HubError
from hubemu.lan import messages
from hubemu.lan.frames import frame
from hubemu.lan.handshake import ClientHandshake
from hubemu.lan.noise import Handshake
from hubemu.lan.server import LanServer
from tests.emulator.lan.support import KEY, MAC, NAME, Rig, wait_until

SERVER_HELLO = b"\1test-hub\x0002a1b2c3d4e5\0"


def opening_with_weak_public_key():
    noise = Handshake(KEY, b"NoiseAPIInit\0\0", initiator=True)
    tag = noise._mix_ephemeral(bytes(32), second_message=False).encrypt(b"", noise._hash)
    return frame(b"") + frame(b"\0" + bytes(32) + tag)


@pytest.mark.parametrize(
    ("sent", "greeted", "text"),
    [
        (b"\0\0\1", False, b"Bad indicator byte"),
        (b"GET / HTTP/1.1\r\n\r\n", False, b"Bad indicator byte"),
        (b"\1\0\x81", False, b"Bad handshake packet len"),
        (frame(bytes(128)) + b"\1\0\x81", True, b"Bad handshake packet len"),
        (frame(b"") * 2, True, b"Empty handshake message"),
        (frame(b"") + frame(b"\1" + bytes(48)), True, b"Bad handshake error byte"),
        (ClientHandshake(KEY[::-1]).opening, True, b"Handshake MAC failure"),
        (frame(b"x") + ClientHandshake(KEY).opening[3:], True, b"Handshake MAC failure"),
        (frame(b"") + frame(bytes(20)), True, b"Handshake error"),
        (opening_with_weak_public_key(), True, b"Handshake error"),
    ],
    ids=range(10),
)
def test_refusals(rig, sent, greeted, text):
    wire = rig.connect()
    wire.write(sent)
    assert wire.frames_until_closed() == [SERVER_HELLO] * greeted + [b"\1" + text]
    assert (rig.server.connections, rig.backend.sessions) == (0, [])


def test_a_client_hello_with_content(rig):
    wire = rig.connect()
    wire.shake_hands(b"anything")
    assert wire.hello()["name"] == NAME


def test_unfinished_handshakes_hold_slots(rig):
    holders = [rig.connect() for _ in range(5)]
    assert rig.connect().socket.recv(1) == b""
    assert len(rig.backend.sessions) == 5
    holders[0].socket.close()
    wait_until(lambda: rig.server.connections == 4)
    assert rig.login().call(b"a") == b"re:a"


def test_a_hub_without_memory_refuses(rig):
    rig.backend.has_memory = False
    assert rig.connect().socket.recv(1) == b""
    assert rig.server.connections == 0


def test_a_silent_client_is_closed():
    with Rig(hello_timeout=0.02) as rig:
        assert rig.connect().frames_until_closed() == []


@pytest.mark.parametrize("type_id", [3, 6, 8, 9, 11, 20, 42, 149, 9999])
def test_most_messages_close_the_connection_before_hello(rig, type_id):
    wire = rig.connect()
    wire.shake_hands()
    assert wire.drain() == []
    wire.send_raw(type_id)
    assert wire.frames_until_closed() == []


def test_disconnecting_before_hello(rig):
    wire = rig.connect()
    wire.shake_hands()
    wire.send(messages.DISCONNECT_REQUEST)
    wire.expect(messages.DISCONNECT_RESPONSE)
    assert wire.read() is None


@pytest.mark.parametrize("key", [b"short", bytes(32)])
def test_the_server_rejects_a_bad_key(key):
    with pytest.raises(HubError, match="LAN key"):
        LanServer(None, None, key=key, name=NAME, mac=MAC)
