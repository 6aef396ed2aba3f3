"""What the hub believes about each field, how fresh that is, and the cursor over its changes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .board import Board, Plain
    from .capability_model import Capability, Field
    from .inventory import Device, Inventory

KNOWN = "known"
STALE = "stale"
UNKNOWN = "unknown"
SILENCE_TIMER = "silence"


class Observation:
    def __init__(self, device_id: str, capability: "Capability", field: "Field") -> None:
        self.device_id = device_id
        self.capability = capability
        self.field = field
        self.value: Any = None
        self.freshness = UNKNOWN
        self.reported_ms = 0
        self.cursor = 0


class Observations:
    def __init__(
        self, board: "Board", inventory: "Inventory", on_change: "Callable[[Observation], None]"
    ) -> None:
        self._board = board
        self._inventory = inventory
        self._on_change = on_change
        self._by_device: dict[str, list[Observation]] = {}
        # In cursor order. An entry is outdated once its observation has a later cursor.
        self._changes: list[tuple[int, Observation]] = []
        self._compact_at = 0
        self._in_touch: set[str] = set()
        self.cursor = 0

    def of(self, device: "Device") -> "list[Observation]":
        observations = self._by_device.get(device.id)
        if observations is None:
            observations = self._by_device[device.id] = [
                Observation(device.id, capability, field)
                for capability, field in device.fields
                if field.schema is not None
            ]
        return observations

    def forget(self, device: "Device") -> None:
        self._in_touch.discard(device.id)
        for observation in self._by_device.pop(device.id, ()):
            observation.cursor = 0

    def stop_timing(self, device: "Device") -> None:
        """For a device that has left. A timer cannot be cancelled, only brought forward."""
        self._board.set_timer(SILENCE_TIMER + ":" + device.id, 0, False)

    def report(self, observation: Observation, value: "Any", freshness: str = KNOWN) -> None:
        """STALE is for a value that comes second-hand, from a bridge that has lost the device."""
        if value is None:
            freshness = UNKNOWN
        changed = value != observation.value or freshness != observation.freshness
        observation.value = value
        observation.freshness = freshness
        if changed or freshness != STALE:
            observation.reported_ms = self._board.now_ms()
        if changed or observation.field.momentary:
            self._move_cursor(observation)

    def heard_from(self, device: "Device") -> bool:
        """True if this ends a silence, or is the device's first word since boot."""
        name = SILENCE_TIMER + ":" + device.id
        self._board.set_timer(name, 2 * device.record["intervalMs"] + 1, True)
        returned = device.id not in self._in_touch
        self._in_touch.add(device.id)
        return returned

    def fell_silent(self, device_id: str) -> None:
        """Each field then stays stale until it is itself reported again."""
        self._in_touch.discard(device_id)
        for observation in self._by_device.get(device_id, ()):
            if observation.freshness == KNOWN:
                observation.freshness = STALE
                self._move_cursor(observation)

    def retell(self, device: "Device") -> None:
        """For a device that was hidden while clients' cursors moved on."""
        for observation in self.of(device):
            if observation.cursor and not observation.field.momentary:
                self._move_cursor(observation)

    def fields(self, device: "Device") -> "list[Plain]":
        now = self._board.now_ms()
        rows = []
        for observation in self.of(device):
            field, value = observation.field, observation.value
            if field.internal or (value is None and field.momentary):
                continue
            row: Plain = {
                "capability": observation.capability.name,
                "key": field.key,
                "freshness": observation.freshness,
                "value": value,
                "ageMs": now - observation.reported_ms,
            }
            if value is None:
                del row["value"], row["ageMs"]
            if field.unit:
                row["unit"] = field.unit
            rows.append(row)
        return rows

    def events(self, since: int) -> "Iterator[Plain]":
        now = self._board.now_ms()
        for index in range(self._first_after(since), len(self._changes)):
            cursor, observation = self._changes[index]
            device = self._inventory.get(observation.device_id)
            if cursor == observation.cursor and device and self._inventory.in_this_home(device):
                yield {
                    "cursor": cursor,
                    "deviceId": device.id,
                    "capability": observation.capability.name,
                    "key": observation.field.key,
                    "value": observation.value,
                    "freshness": observation.freshness,
                    "ageMs": now - observation.reported_ms,
                }

    def retain(self) -> "Plain":
        now = self._board.now_ms()
        devices = {
            device_id: [
                [each.value, each.freshness, now - each.reported_ms, each.cursor]
                for each in observations
            ]
            for device_id, observations in self._by_device.items()
        }
        return {"cursor": self.cursor, "devices": devices}

    def resume(self, retained: "Plain") -> None:
        now = self._board.now_ms()
        self.cursor = retained["cursor"]
        for device in self._inventory.all():
            for each, row in zip(self.of(device), retained["devices"].get(device.id, ())):
                each.value, each.freshness, age_ms, each.cursor = row
                each.reported_ms = now - age_ms
                if each.freshness == KNOWN:
                    self._in_touch.add(device.id)
                if each.cursor:
                    self._changes.append((each.cursor, each))
        self._changes.sort(key=lambda change: change[0])

    def _move_cursor(self, observation: Observation) -> None:
        if not observation.field.internal:
            self._board.trace_observation(
                observation.device_id,
                observation.capability.name,
                observation.field.key,
                observation.value,
                observation.freshness,
            )
            self.cursor += 1
            observation.cursor = self.cursor
            self._changes.append((self.cursor, observation))
            if len(self._changes) > self._compact_at:
                self._changes = [each for each in self._changes if each[0] == each[1].cursor]
                self._compact_at = 2 * len(self._changes) + 16
        self._on_change(observation)

    def _first_after(self, since: int) -> int:
        low, high = 0, len(self._changes)
        while low < high:
            middle = (low + high) // 2
            if self._changes[middle][0] <= since:
                low = middle + 1
            else:
                high = middle
        return low
