"""What the generated tests do with a hub. Each takes the hub's factory and the test's number."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from hubemu import HubError
from hubemu.faults import FAULTS
from hubemu_tools.lan_client import LanClient
from tests.support import META, act, action, belief, request, truth

SWITCHABLE = [
    ("Kitchen lamp", "light.power"),
    ("Coffee maker", "switch.power"),
    ("Front door", "lock.locked"),
]


def an_action(hub_factory, number):
    hub = hub_factory(seed=number, clock=("frozen", "running")[number % 2])
    _toggle_and_check(hub, number)


def a_fault(hub_factory, number):
    hub = hub_factory(seed=number, clock="frozen")
    row = list(FAULTS.values())[number % len(FAULTS)]
    device = "Thermostat" if row.name == "sensor-error" else "Front door"
    hub.fault(row.name, device if row.needs_device else None, seconds=3)
    with suppress(HubError):
        act(hub, hub.device("Hall light"), "light.power", True)
    hub.advance(25)
    assert len(hub.device("Hall light").commands) <= 1
    _toggle_and_check(hub, number)
    hub.fault(row.name, device if row.needs_device else None)  # Left for `close` to end.


def a_lan_client(hub_factory, number):
    hub = hub_factory(seed=number)
    with LanClient(hub.host, hub.port, hub.key) as client:
        _toggle_and_check(hub, number, client.exchange)
        if number % 2:
            hub.close()  # With its client still there.


def a_snapshot(hub_factory, number):
    original = hub_factory(seed=number, clock="frozen")
    snapshot = original.snapshot()
    original.restore(snapshot)
    _toggle_and_check(hub_factory(snapshot=snapshot), number)


def the_vendors_adapter(hub_factory, number):
    hub = hub_factory(seed=number, host="auto")
    assert hub.port == 6053
    command = [sys.executable, "-m", "alyt_sdk.local_mcp", "--host", hub.host]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | hub.mcp_server.env, **pipes) as adapter:

        def exchange(line):
            adapter.stdin.write(line + b"\n")
            adapter.stdin.flush()
            return adapter.stdout.readline()

        exchange(request("server/discover", id=0, _meta=META))
        with hub.fault("fragmented", pause=0):
            _toggle_and_check(hub, number, exchange)


def _toggle_and_check(hub, number, exchange=None):
    name, key = SWITCHABLE[number % len(SWITCHABLE)]
    device = hub.device(name)
    value = not truth(device)[key]
    arguments = action(hub, device, key, value)
    call = request("tools/call", name="alyt.action", arguments=arguments, _meta=META)
    reply = json.loads((exchange or hub.exchange)(call))
    assert reply["result"]["structuredContent"]["status"] == "admitted"
    hub.settle()
    assert (belief(hub, device)[key], truth(device)[key]) == (value, value)
    assert len(device.commands) == 1


STORIES = (an_action, a_fault, a_lan_client, a_snapshot, the_vendors_adapter)
