"""Watches one device from the house's side, and judges what the hub says of it."""

from collections import defaultdict

from hubemu.clock import SECOND

# The longest silence after which a field may still be known, and what faults may add on the way.
_MATTER_SILENCE, _MAINS_SILENCE, _BATTERY_SILENCE = 240, 600, 7200
_BLE_SILENCE = 600
_TRANSIT = 60


class Witness:
    """Its times are the world clock's, in seconds. It does not use the hub's trace."""

    def __init__(self, hub, device):
        self.device = device
        self.on_battery = "battery" in device.state
        self.admitted = []  # The orders that it may carry out, each once and in this order.
        self._clock = hub._core.world.clock
        self._body = body = hub._core.world.house.by_id[device.id].body
        self._first_held = defaultdict(dict)
        self._last_spoke = self._now()
        self._commands_seen = self._orders_passed = 0
        zigbee_silence = _BATTERY_SILENCE if self.on_battery else _MAINS_SILENCE
        self._silence = {"zigbee": zigbee_silence, "ble": _BLE_SILENCE}.get(
            device.via, _MATTER_SILENCE
        )

        self._look(since=float("-inf"))
        device.link.trace = self._overhear
        report, catch_up = body.on_change, body.catch_up
        body.on_change = lambda: (self._look(), report())
        if device.kind == "cover":
            body.catch_up = lambda: (catch_up(), self._look())

    def check_commands(self):
        commands = self._body.commands
        while self._commands_seen < len(commands):
            _, capability, key, value, *_ = commands[self._commands_seen]
            self._commands_seen += 1
            self._match((f"{capability}.{key}", value))

    def check_field(self, row):
        """`row` is from `alyt.read` or `alyt.events`."""
        if row["freshness"] == "unknown":
            assert row.get("value") is None, f"{self.device.name}: unknown, yet {row}"
            return
        since = self._first_held[row["capability"], row["key"]].get(row["value"])
        reported = self._now() - row["ageMs"] / 1000
        assert since is not None and since <= min(self._last_spoke, reported + 0.001), (
            f"{self.device.name} never reported {row}"
        )
        silent_for = self._now() - self._last_spoke
        assert row["freshness"] == "stale" or silent_for <= self._silence + _TRANSIT, (
            f"{self.device.name} is known after {silent_for:.0f} s of silence: {row}"
        )

    def _match(self, done):
        waiting = [order.what for order in self.admitted[self._orders_passed :]]
        if done not in waiting:
            was_admitted = any(order.what == done for order in self.admitted)
            fault = "ran twice or out of order" if was_admitted else "ran without admission"
            raise AssertionError(f"{self.device.name}: {done} {fault}")
        self._orders_passed += waiting.index(done) + 1

    def _look(self, since=None):
        for capability, values in self._body.state.items():
            for key, value in values.items():
                self._first_held[capability, key].setdefault(value, since or self._now())

    def _overhear(self, direction, data):
        if direction == "to-hub":
            self._last_spoke = self._now()

    def _now(self):
        return self._clock.now / SECOND
