"""Weeks in a busy home, in which the millisecond counter wraps and the epoch changes."""

import gc
import sys
from random import Random
from statistics import linear_regression
from time import process_time
from typing import NamedTuple

import psutil
import pytest

from hubemu import Hub, ToolError
from hubemu.mcp_client import McpClient, effect_identity
from hubemu_tools.lan_client import LanClient
from tests.emulator.history.homes import CHANGES, LEVERS, VIAS
from tests.support import write

DAY = 86_400
WRAP_MS = 2**32
HOME = {
    "devices": [
        *({"name": f"{via} {kind}", "kind": kind, "via": via} for kind in CHANGES for via in VIAS),
        *({"name": f"ble {kind}", "kind": kind, "via": "ble"} for kind in ("climate", "contact")),
    ]
}

_CHANGES_FOR_EACH_ACTION = 2
_TIME_TO_REST = 30  # A cover takes 20 s.
_TIME_TO_RECOVER = 3700  # A sleeping device repeats its values every hour.
_SPARE_BLOCKS_PER_ACTION = 0.1
_SPARE_BYTES_PER_ACTION = 100
_SPARE_BLOCKS = 1000  # The console and some caches take long to fill.
_SPARE_BYTES = 2 * 2**20


class Holdings(NamedTuple):
    blocks: int  # Unlike the collector's list, this counts numbers and text too.
    resident_bytes: int


class Household:
    def __init__(self, hub, seed):
        self._hub = hub
        self._random = Random(seed)
        self._devices = hub.devices
        self._actuators = [each for each in hub.devices if each.kind in LEVERS]

    def live(self, seconds, actions):
        """An agent connects and acts, people change things, a device drops out and a guest's
        lamp comes and goes."""
        hub, random = self._hub, self._random
        end = hub.now + seconds
        hub.remove_device(hub.add_device(name="Guest", kind="light", via=random.choice(VIAS)))
        with hub.fault("offline", random.choice(self._devices)):
            hub.advance(600)
        hub.advance(_TIME_TO_RECOVER)
        gap = (end - _TIME_TO_REST - hub.now) / actions
        with LanClient(hub.host, hub.port, hub.key) as connection:
            agent = McpClient(connection.exchange)
            for _ in range(actions):
                for device in random.choices(self._devices, k=_CHANGES_FOR_EACH_ACTION):
                    capability, key, values = random.choice(CHANGES[device.kind])
                    device.set(capability, **{key: random.choice(values)})
                self._act(agent, gap)
        hub.advance(end - hub.now)

    def check_beliefs(self):
        for device in self._devices:
            fields = self._hub.call("alyt.read", deviceId=device.id)["fields"]
            belief = {(f["capability"], f["key"]): (f.get("value"), f["freshness"]) for f in fields}
            for capability, values in device.state.items():
                for key, truth in values.items():
                    found = belief[capability, key]
                    assert found == (truth, "known"), f"{device.name}: {key} is {truth}: {found}"

    def cross(self):
        """With ten seconds to go. Gives a result from before the moment, and one from after."""
        hub = self._hub
        lamp = next(each for each in self._actuators if each.kind == "light")
        used, late, too_late = (hub.new_effect() for _ in range(3))

        def act(effect):
            return hub.call(
                "alyt.action", deviceId=lamp.id, write=write("light.power", True), **effect
            )

        def refusal(effect):
            with pytest.raises(ToolError) as refused:
                act(effect)
            return refused.value.code

        before = act(used)
        hub.advance(20)
        assert refusal(used) == "effect_replayed"
        after = act(late)
        ahead = after | {"nowMonotonicMs": after["nowMonotonicMs"] + 1000}
        assert refusal(effect_identity(ahead, bytes(8))) == "effect_expired"
        hub.advance(11)
        assert refusal(too_late) in ("effect_expired", "wrong_epoch")
        assert [each.effect for each in lamp.commands] == [used["effectId"], late["effectId"]]
        return before, after

    def forget_commands(self):
        """Each device keeps its last 10,000, which a month does not reach."""
        for fixture in self._hub._world.fixtures:
            fixture.body.commands.clear()
            if fixture.furnishing is not None:
                fixture.furnishing.invocations.clear()

    def _act(self, agent, gap):
        device = self._random.choice(self._actuators)
        lever = LEVERS[device.kind]
        reading = agent.call("alyt.read", {"deviceId": device.id})
        effect = effect_identity(reading, self._random.randbytes(8))
        change = write(lever.name, self._random.choice(lever.values))
        agent.call("alyt.action", {"deviceId": device.id, "write": change, **effect})
        self._hub.advance(gap)
        causes = [command.effect for command in device.commands]
        assert causes.count(effect["effectId"]) == 1, f"{device.name} did not obey once"


def run_month(days, actions, day_seconds=DAY, home=HOME, seed=1, say=print):
    """Gives the problems with memory. A wrong belief or effect fails an assertion."""
    wrap_day, epoch_day = days // 3, days * 2 // 3
    boot_ms = (epoch_day - wrap_day) * day_seconds * 1000
    with Hub(home, seed=seed, clock="frozen", boot_ms=boot_ms) as hub:
        household = Household(hub, seed)
        # As if it had been up for weeks, so that each moment comes ten seconds into a day.
        start = WRAP_MS / 1000 - epoch_day * day_seconds - 10
        hub.jump(start - _TIME_TO_RECOVER - hub.now)
        hub.advance(_TIME_TO_RECOVER)
        say("| Day | nowMonotonicMs | CPU | Live blocks | RSS |\n|---|---|---|---|---|")
        holdings = []
        for day in range(days):
            began = process_time()
            if day in (wrap_day, epoch_day):
                before, after = household.cross()
                assert (after["nowMonotonicMs"] < before["nowMonotonicMs"]) == (day == wrap_day)
                assert (after["epoch"] != before["epoch"]) == (day == epoch_day)
            household.live(start + (day + 1) * day_seconds - hub.now, actions)
            household.check_beliefs()
            household.forget_commands()
            holdings.append(held := _holdings())
            say(
                f"| {day + 1} | {hub.peek('alyt.memory')['nowMonotonicMs']:,}"
                f" | {process_time() - began:.1f} s | {held.blocks:,}"
                f" | {held.resident_bytes / 2**20:.1f} MiB |"
            )
    return judge(holdings, actions)


def judge(holdings, actions):
    """By the trend of the second half, when the trace and the caches are full."""
    later = holdings[len(holdings) // 2 :]
    days = len(later) - 1
    spare = Holdings(
        _SPARE_BLOCKS + _SPARE_BLOCKS_PER_ACTION * actions * days,
        _SPARE_BYTES + _SPARE_BYTES_PER_ACTION * actions * days,
    )
    problems = []
    for name, series, most in zip(Holdings._fields, zip(*later, strict=True), spare, strict=True):
        growth = linear_regression(range(len(series)), series).slope * days
        if growth > most:
            problems.append(f"{name} grew by {growth:,.0f} in {days} days, over {most:,.0f}")
    return problems


def _holdings():
    while gc.collect():
        pass
    return Holdings(sys.getallocatedblocks(), psutil.Process().memory_info().rss)
