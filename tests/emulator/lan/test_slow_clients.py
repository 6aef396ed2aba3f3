"""Clients that stop reading or never stop writing."""

import socket
import threading
import time
import tracemalloc

import pytest

from hubemu.lan import messages
from hubemu.lan.entity_messages import ENTITY_TYPES
from tests.emulator.lan.support import PATIENCE, Rig, wait_until

SENSOR = ENTITY_TYPES["sensor"]
ENTITIES = 8000


@pytest.fixture
def rig():
    with Rig(small_buffers=True, batch_delay=0) as rig:
        rig.backend.add_sensors(ENTITIES)
        yield rig


@pytest.fixture
def stalled(rig):
    """A subscriber that stopped reading in the middle of its first states."""
    wire = rig.login(small_buffers=True)
    wire.send(messages.SUBSCRIBE_LOGS, level=7)
    wire.send(messages.SUBSCRIBE_STATES)

    def is_stalled():
        # The kernel takes a little more after its delayed acknowledgement.
        unread = len(wire.socket.recv(1 << 20, socket.MSG_PEEK))
        time.sleep(0.25)
        is_full = unread == len(wire.socket.recv(1 << 20, socket.MSG_PEEK))
        return is_full and rig.run(rig.blocked_connections)

    wait_until(lambda: rig.run(rig.blocked_connections) and is_stalled())
    return wire


@pytest.fixture
def memory_peak():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_others_are_served_in_full(rig, stalled):
    healthy = rig.login()
    healthy.send(messages.LIST_REQUEST)
    assert len(list(iter(healthy.read, (messages.LIST_DONE.id, b"")))) == 1 + ENTITIES
    assert healthy.call(b"a") == b"re:a"


def test_states_wait_while_logs_and_replies_are_dropped(rig, stalled):
    for value in range(2, 50):
        rig.run(lambda value=value: rig.set_state(ENTITIES, state=value))
        rig.run(rig.server.log, 1, "tag", "dropped")
    stalled.write(stalled.sealed_call(b"runs all the same"))
    wait_until(lambda: rig.backend.calls)
    rig.run(lambda: None)
    states = [stalled.expect(SENSOR.state) for _ in range(ENTITIES)]
    assert (states[-1]["key"], states[-1]["state"]) == (ENTITIES, 49)
    assert stalled.drain() == []
    assert stalled.call(b"a") == b"re:a"


@pytest.mark.parametrize(("size", "fitting"), [(1, 8), (6000, 2)])
def test_the_send_queue_overflows(rig, stalled, size, fitting):
    event = {"key": 1, "event_type": "x" * size}
    for _ in range(fitting):
        rig.run(rig.server.event, event)
    assert rig.server.connections == 1
    rig.run(rig.server.event, event)
    assert rig.server.connections == 0


def test_queued_events_arrive_once_the_client_reads(rig, stalled):
    for _ in range(8):
        rig.run(rig.server.event, {"key": 1, "event_type": "single"})
    received = [stalled.read()[0] for _ in range(ENTITIES + 8)]
    assert received.count(ENTITY_TYPES["event"].state.id) == 8


def test_a_flood_that_never_reads_costs_bounded_memory(rig, memory_peak):
    rig.backend.calls = Counter()
    rig.backend.answer = lambda _: bytes(8192)
    flooder, healthy = rig.login(small_buffers=True), rig.login()
    for _ in range(40):  # 4 MB in, and 32 MB of replies
        flooder.write(b"".join(flooder.sealed_call(bytes(1000)) for _ in range(100)))
        assert healthy.drain() == []
    wait_until(lambda: rig.backend.calls.count == 4000)
    assert memory_peak() < 1 << 20
    assert rig.server.connections == 2


def test_a_flood_is_read_only_as_fast_as_it_is_handled(rig):
    flooder, healthy = rig.login(), rig.login()
    buffered, busy = [], []

    def answer(_):
        buffered.append(max(each.connection._frames.buffered for each in rig.server._sessions))
        busy.append(rig.server.busy)
        return b""

    rig.backend.answer = answer
    flood = b"".join(flooder.sealed_call(b"flood", call_id=0) for _ in range(10000))
    released = threading.Event()
    rig.loop.call_soon_threadsafe(released.wait, PATIENCE)
    flooder.write(flood[:20000])
    healthy.write(healthy.sealed_call(b"healthy"))
    released.set()
    flooder.write(flood[20000:])
    assert flooder.drain() == []
    assert rig.backend.calls.index(b"healthy") <= 20
    assert max(buffered) < 20000
    assert any(busy)
    wait_until(lambda: not rig.server.busy)


class Counter:
    """Stands in for a list that would itself grow with the flood."""

    count = 0

    def append(self, _):
        self.count += 1
