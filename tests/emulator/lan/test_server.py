import socket

import psutil
import pytest

from hubemu.lan import messages
from hubemu.lan.calls import decode_reply
from hubemu.lan.entity_messages import ENTITY_TYPES
from hubemu.lan.frames import frame
from tests.emulator.lan.support import MCP, Rig, wait_until

SENSOR = ENTITY_TYPES["sensor"]
EVENT = ENTITY_TYPES["event"].state
LOCK_COMMAND = ENTITY_TYPES["lock"].command
ARGUMENT = {"string_": b"a"}


def subscribe(wire, first_states):
    wire.send(messages.SUBSCRIBE_STATES)
    for _ in range(first_states):
        wire.expect(SENSOR.state)
    assert wire.drain() == []
    return wire


def test_hello_is_answered_again_whatever_it_claims(rig):
    wire = rig.login()
    wire.send(messages.HELLO_REQUEST, api_version_major=9)
    assert wire.expect(messages.HELLO_RESPONSE) == {
        "api_version_major": 1,
        "api_version_minor": 14,
        "server_info": "2026.10.0",
        "name": "test-hub",
    }


@pytest.mark.parametrize(
    ("type_id", "body"),
    [
        (3, b""),
        (34, b""),
        (36, b""),
        (38, b""),
        (9999, b"junk"),
        (messages.CALL.id, b"\xff"),
        (messages.CALL.id, messages.CALL.encode({"key": 1, "args": [ARGUMENT], "call_id": 1})),
        (messages.CALL.id, messages.CALL.encode({"key": MCP, "call_id": 1})),
        (messages.CALL.id, messages.CALL.encode({"key": MCP, "args": [ARGUMENT] * 2})),
        # Read as far as it goes, this cut-off "lock" would be an unlock.
        (LOCK_COMMAND.id, LOCK_COMMAND.encode({"key": 1, "command": 1})[:-1]),
    ],
)
def test_messages_that_are_ignored(rig, type_id, body):
    wire = rig.login()
    wire.send_raw(type_id, body)
    assert wire.drain() == []
    assert rig.backend.calls == rig.backend.commands == []


def test_capabilities_are_empty(rig):
    wire = rig.login()
    wire.send_raw(149)
    assert wire.read() == (150, b"")


@pytest.mark.parametrize(
    "damage",
    [
        lambda channel: channel.seal(7, b"")[:-4] + b"oops",
        lambda channel: b"\0" + channel.seal(7, b"")[1:],
        lambda channel: b"\1\x80\x01",
        lambda channel: frame(b""),
        lambda channel: frame(channel._encrypt(b"\0\7\0")),
        lambda channel: frame(channel._encrypt(b"\0\7\0\2x")),
    ],
    ids=["tag", "indicator", "oversize", "empty", "no header", "inner length"],
)
def test_a_damaged_frame_closes_without_a_word(rig, damage):
    wire = rig.login()
    wire.write(damage(wire.channel))
    assert wire.frames_until_closed() == []


def test_the_largest_frame_is_taken(rig):
    wire = rig.login()
    wire.send_raw(7, bytes(32768 - 20))
    wire.expect(messages.PING_RESPONSE)


def test_a_call_without_an_id_runs_unanswered(rig):
    wire = rig.login()
    wire.send(messages.CALL, key=MCP, args=[ARGUMENT])
    assert wire.drain() == []
    assert rig.backend.calls == [b"a"]


def test_replies_go_to_the_caller_only_and_in_order(rig):
    caller, bystander = rig.login(), rig.login()
    caller.write(b"".join(caller.sealed_call(b"%d" % n, call_id=n) for n in range(1, 101)))
    replies = [decode_reply(body) for _, body in caller.drain()]
    assert replies == [(n, b"re:%d" % n, None) for n in range(1, 101)]
    assert bystander.drain() == []


def test_first_states_follow_the_listing_and_omit_events(rig):
    rig.backend.add_sensors(100)
    rig.backend.add("sensor", 101)
    rig.backend.add("event", 102, {"event_type": "single"})
    wire = rig.login()
    wire.write(wire.channel.seal(11, b"") + wire.channel.seal(20, b""))
    expected = [41] + [16] * 101 + [107, 19] + [25] * 100
    assert [wire.read()[0] for _ in expected] == expected
    assert wire.drain() == []


def test_the_last_value_wins_and_events_do_not_wait(rig):
    rig.backend.add_sensors(2)
    subscriber, other = subscribe(rig.login(), 2), rig.login()

    def happen():
        for value in (2.0, 3.0):
            rig.set_state(1, state=value)
            rig.server.event({"key": 9, "event_type": "single"})
        rig.set_state(2, state=4.0)

    rig.run(happen)
    assert [subscriber.expect(EVENT)["key"] for _ in range(2)] == [9, 9]
    assert [subscriber.expect(SENSOR.state)["state"] for _ in range(2)] == [3.0, 4.0]
    assert subscriber.drain() == other.drain() == []


def test_a_change_waits_for_its_batch():
    with Rig(batch_delay=3600) as rig:
        rig.backend.add_sensors(1)
        wire = subscribe(rig.login(), 1)
        rig.run(rig.server.state_changed, 1)
        assert wire.drain() == []
        wire.socket.close()
        wait_until(lambda: rig.server.connections == 0)
        rig.run(rig.server.state_changed, 1)
        assert rig.timers() == []


def test_each_client_has_its_own_log_level(rig):
    wires = [rig.login() for _ in range(3)]
    for wire, level in zip(wires, (0, 2, 7), strict=True):
        wire.send(messages.SUBSCRIBE_LOGS, level=level)
        wire.drain()
    assert rig.server.log_subscribers == 2
    for level in range(1, 8):
        rig.run(rig.server.log, level, "tag", "\ud800" + "x" * 70000 * (level == 1))
    assert [len(wire.drain()) for wire in wires] == [0, 2, 7]


def test_keepalive():
    with Rig(ping_after=0.05, silence_timeout=0.5) as rig:
        wire = rig.login()
        wire.expect(messages.PING_REQUEST)
        assert wire.read() is None


def test_disconnect_all_closes_sessions_and_keeps_listening(rig):
    wire, unfinished = subscribe(rig.login(), 0), rig.connect()
    wait_until(lambda: rig.server.connections == 2)
    assert rig.server.state_subscribers == 1
    assert rig.run(lambda: rig.server.disconnect_all() or len(rig.backend.sessions)) == 0
    assert rig.server.connections == rig.server.state_subscribers == 0
    wire.expect(messages.DISCONNECT_REQUEST)
    assert wire.frames_until_closed() == unfinished.frames_until_closed() == []
    assert rig.login().call(b"a") == b"re:a"


def test_no_call_runs_after_one_that_reboots(rig):
    rig.backend.answer = lambda _: rig.server.disconnect_all() or b"lost"
    wire = rig.login()
    wire.write(wire.sealed_call(b"first") + wire.sealed_call(b"second"))
    wire.expect(messages.DISCONNECT_REQUEST)
    assert wire.read() is None
    assert rig.run(list, rig.backend.calls) == [b"first"]


def test_close_leaves_nothing_behind_even_with_a_stalled_client():
    with Rig(small_buffers=True, batch_delay=3600) as rig:
        rig.backend.add_sensors(8000)
        rig.login(small_buffers=True).send(messages.SUBSCRIBE_STATES)
        wait_until(lambda: rig.run(rig.blocked_connections))
        rig.run(rig.server.state_changed, 1)

        def close():
            rig.server.close()
            return [entry.laddr.port for entry in psutil.Process().net_connections("tcp")]

        assert rig.port not in rig.run(close)
        assert rig.timers() == rig.backend.sessions == []
        assert len(rig.loop._selector.get_map()) == 1, "only the loop's own wake-up socket"
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((rig.host, rig.port))


def test_a_backend_exception_is_reported_and_closes_only_that_connection(rig):
    victim, other = rig.login(), rig.login()
    rig.backend.answer = lambda _: 1 / 0
    victim.write(victim.sealed_call(b"a"))
    assert victim.read() is None
    assert other.drain() == []
    assert isinstance(rig.errors.pop(), ZeroDivisionError)
    assert len(rig.backend.sessions) == 1


def test_a_state_with_an_unknown_field_is_an_error(rig):
    rig.backend.add("sensor", 1, {"colour": 0})
    wire = rig.login()
    wire.send(messages.SUBSCRIBE_STATES)
    assert wire.read() is None
    wait_until(lambda: rig.errors)
    assert str(rig.errors.pop()) == "SensorStateResponse has no field 'colour'"


def test_a_failing_session_does_not_stop_a_reboot(rig):
    wires = [rig.login() for _ in range(3)]
    rig.backend.sessions[1].close = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        rig.run(rig.server.disconnect_all)
    assert [len(wire.frames_until_closed()) for wire in wires] == [1, 1, 1]
    assert rig.server.connections == 0
