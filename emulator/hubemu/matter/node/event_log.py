"""A node's recent events. The log is lost with the power, but its numbering is not."""

from typing import Any

from ...clock import MS, Clock

# For each priority, so that chatter cannot push out an alarm.
MAX_EVENTS = 64

# Number, priority, ms since boot, endpoint, cluster, event, the fabric that may see it, and TLV.
Record = tuple[int, int, int, int, int, int, int | None, bytes]


class EventLog:
    __slots__ = ("_booted", "_by_priority", "_clock", "_memory")

    def __init__(self, clock: Clock, memory: dict[str, Any]) -> None:
        self._clock = clock
        self._memory = memory
        self._booted = clock.now
        self._by_priority: dict[int, list[Record]] = {}

    @property
    def next_number(self) -> int:
        number: int = self._memory.get("next_event", 1)
        return number

    def add(self, path: tuple[int, int, int], priority: int, fabric: int | None, tlv: bytes) -> int:
        number = self.next_number
        self._memory["next_event"] = number + 1
        records = self._by_priority.setdefault(priority, [])
        uptime = (self._clock.now - self._booted) // MS
        records.append((number, priority, uptime, *path, fabric, tlv))
        del records[:-MAX_EVENTS]
        return number

    def since(self, number: int) -> list[Record]:
        if number >= self.next_number:
            return []
        lists = self._by_priority.values()
        return sorted(record for records in lists for record in records if record[0] >= number)

    def remove_endpoint(self, endpoint: int) -> None:
        for records in self._by_priority.values():
            records[:] = [record for record in records if record[3] != endpoint]

    def remove_fabric(self, fabric: int) -> None:
        for records in self._by_priority.values():
            records[:] = [record for record in records if record[6] != fabric]

    def start_afresh(self) -> None:
        self._booted = self._clock.now
        self._by_priority.clear()

    def save(self) -> dict[str, Any]:
        return {"booted": self._booted, "records": [list(record) for record in self.since(0)]}

    def restore(self, saved: dict[str, Any]) -> None:
        self._booted = saved["booted"]
        self._by_priority = {}
        for record in saved["records"]:
            self._by_priority.setdefault(record[1], []).append(tuple(record))
