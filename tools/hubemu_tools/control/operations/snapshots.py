"""Snapshots travel as bytes: no caller can have the server read or write a file."""

from hubemu import Hub, Snapshot

from .base import Operation, Result
from .clock import Clock, clock_of


class Saved(Result):
    snapshot: bytes


class SnapshotSave(Operation):
    """Take a snapshot of hub and house. It is a snapshot file's bytes, in base64."""

    can_take_long = True

    def run(self, hub: Hub) -> Saved:
        return Saved(bytes(hub.snapshot()))


class SnapshotRestore(Operation):
    """Put hub and house back as they were in a snapshot."""

    max_bytes = 96 * 2**20  # Room for the largest snapshot, 64 MiB, in base64.
    can_take_long = True
    snapshot: bytes

    def run(self, hub: Hub) -> Clock:
        hub.restore(Snapshot(self.snapshot))
        return clock_of(hub)
