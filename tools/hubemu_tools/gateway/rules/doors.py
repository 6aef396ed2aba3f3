"""Says whether something can unlock a door, directly or by way of a rule."""

from collections.abc import Iterable
from typing import Any

from ...adapter.jsonrpc import Json
from ..home import PRESENCE, Inventory
from ..storage.records import Rule, Run
from .bundle import tests_in, write_of

_LOCKING = {"command": "set", "capability": "lock", "key": "locked", "value": True}


def is_locking(write: Any) -> bool:
    return bool(write == _LOCKING) and write["value"] is True


class Doors:
    """Each answer is the reason why it can, or None.

    Whoever operates a device that an unlocking rule watches can make that rule run. So operating
    it counts as unlocking, and so on back through the rules that operate it.
    """

    def __init__(self, inventory: Inventory, rules: Iterable[Rule], runs: Iterable[Run]) -> None:
        self.inventory = inventory
        self._watchers: dict[str, str] = {}
        others = [rule.bundle for rule in rules if rule.may_unlock and rule.bundle["enabled"]]
        others += [{"name": run.rule_name, "steps": run.steps} for run in runs if run.may_unlock]
        operators: dict[str, list[Json]] = {}
        for bundle in others:
            for device_id in self._ids(bundle["steps"], "act"):
                operators.setdefault(device_id, []).append(bundle)
        unlocking = [bundle for bundle in others if self.by_steps(bundle["steps"])]
        visited = set()
        while unlocking:
            if id(bundle := unlocking.pop()) not in visited:
                visited.add(id(bundle))
                for device_id in self._watched_ids(list(tests_in(bundle))):
                    self._watchers.setdefault(device_id, bundle["name"])
                    unlocking += operators.pop(device_id, ())

    def by_write(self, device: Json | None, write: Any) -> str | None:
        """Of all that a lock can be told, only locking is taken to be harmless."""
        if is_locking(write):
            return self._by_rule(device)
        if isinstance(write, dict) and str(write.get("capability")).strip().lower() == "lock":
            return "This unlocks a door."
        return self.by_any_effect(device)

    def by_any_effect(self, device: Json | None) -> str | None:
        if device is not None and "lock" in device["capabilities"]:
            return f"{device['name']} is a lock."
        return self._by_rule(device)

    def by_steps(self, steps: list[Json]) -> str | None:
        for step in steps:
            if "act" in step and (
                why := self.by_write(self.inventory.find(step["act"]), write_of(step))
            ):
                return f"A step operates {step['act']}. {why}"
        return None

    def _by_rule(self, device: Json | None) -> str | None:
        if device is None or device["deviceId"] not in self._watchers:
            return None
        rule = self._watchers[device["deviceId"]]
        return f"The rule {rule!r} watches {device['name']}, and can unlock a door."

    def _watched_ids(self, tests: list[Json]) -> set[str]:
        rooms = (self.inventory.in_room(test["room"]) for test in tests if "room" in test)
        sensors = (each for room in rooms for each in room if PRESENCE in each["capabilities"])
        return self._ids(tests, "device") | {each["deviceId"] for each in sensors}

    def _ids(self, parts: Iterable[Json], key: str) -> set[str]:
        devices = (self.inventory.find(part[key]) for part in parts if key in part)
        return {device["deviceId"] for device in devices if device}
