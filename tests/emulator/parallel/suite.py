"""500 tests that pass, some that fail on purpose, and one that leaks."""

import os
import socket
import threading

import pytest

from hubemu_tools.lan_client import LanClient

from . import stories

PLAN = [stories.the_vendors_adapter] + [stories.a_snapshot] * 4
PLAN += [stories.an_action, stories.a_fault, stories.a_lan_client] * 15

leaked = []


@pytest.mark.parametrize("number", range(int(os.environ.get("PASSING_TESTS", 500))))
def test_passes(hub_factory, number):
    PLAN[number % len(PLAN)](hub_factory, number)


@pytest.mark.parametrize("number", range(20))
def test_fails(hub, number):
    with LanClient(hub.host, hub.port, hub.key):
        hub.fault("flapping", "Front door")
        assert hub.device("Front door").commands, "on purpose"


def test_leaks(hub):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    leaked.extend([hub, socket.socket(), [[] for _ in range(10_000)]])
