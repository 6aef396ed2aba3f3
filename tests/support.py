"""Shorthand for talking to a hub in tests."""

import json
from collections import Counter

import pytest

from hubemu import ToolError
from hubemu.home.kinds import KINDS

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
OTHER_HOME = "00000000-0000-4000-8000-000000000001"
EVERY_KIND = {"devices": [{"name": kind, "kind": kind} for kind in KINDS]}


def big_home(count, name="Device {}"):
    kinds = list(KINDS)
    return {
        "devices": [
            {"name": name.format(i), "room": name.format(i // 5), "kind": kinds[i % len(kinds)]}
            for i in range(count)
        ]
    }


def request(method, id=1, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode()


def rpc(hub, method, **params):
    return json.loads(hub.exchange(request(method, **params)))


def initialize(hub, version="2025-11-25"):
    client = {"name": "test", "version": "1"}
    return rpc(hub, "initialize", protocolVersion=version, capabilities={}, clientInfo=client)


def write(name, value=None):
    capability, _, key = name.rpartition(".")
    if value is None:
        return {"command": "press", "capability": capability, "key": key}
    return {"command": "set", "capability": capability, "key": key, "value": value}


def action(hub, device, name, value=None, effect=None):
    return {"deviceId": device.id, "write": write(name, value), **(effect or hub.new_effect())}


def act(hub, device, name, value=None, effect=None):
    return hub.call("alyt.action", **action(hub, device, name, value, effect))


def refusal(function, *args, **kwargs):
    with pytest.raises(ToolError) as caught:
        function(*args, **kwargs)
    return caught.value


def outcome(hub, device, effect):
    """What became of an effect, as a replay of it tells."""
    replay = refusal(act, hub, device, "light.power", True, effect)
    assert replay.code == "effect_replayed"
    return replay.details["outcome"]


def fields(hub, device, **options):
    rows = hub.call("alyt.read", deviceId=device.id, **options)["fields"]
    return {f"{row['capability']}.{row['key']}": row for row in rows}


def belief(hub, device):
    return {name: row.get("value") for name, row in fields(hub, device).items()}


def freshness(hub, device):
    return {row["freshness"] for row in fields(hub, device).values()}


def truth(device):
    return {
        f"{capability}.{key}": value
        for capability, values in device.state.items()
        for key, value in values.items()
        if (key, value) != ("gesture", None)
    }


def events(hub, since=0):
    found = []
    while True:
        page = hub.call("alyt.events", since=since)
        found += page["events"]
        since = page["cursor"]
        if not page["more"]:
            return found, since


class Trouble:
    """A link's fault. It loses a share of the datagrams, repeats as many and holds as many back."""

    def __init__(self, random, share):
        self.share = share
        self.counts = Counter()
        self._random = random
        self._held = {}

    def __call__(self, direction, datagram):
        draw = self._random.random()
        fates = ("lost", "repeated", "held back")
        fate = next((each for at, each in enumerate(fates, 1) if draw < at * self.share), None)
        if fate:
            self.counts[fate] += 1
        if fate == "held back":
            self._held.setdefault(direction, []).append(datagram)
        if fate in ("lost", "held back"):
            return []
        return [datagram] * (2 if fate else 1) + self._held.pop(direction, [])
