"""Reading the trace, a piece at a time."""

from typing import Annotated

import msgspec

from hubemu import Hub

from .base import Count, DeviceName, Json, Operation, Result, Time


class Entry(Result):
    number: int
    time: Time
    layer: str
    device: str | None
    effect: str | None
    text: str
    details: Json


class Entries(Result):
    entries: list[Entry]
    cursor: Annotated[int, msgspec.Meta(description="The `since` that gives what follows.")]
    dropped: Annotated[
        int, msgspec.Meta(description="Entries after `since`, matching or not, that are gone.")
    ]


class TraceEntries(Operation):
    """List the entries after number `since` that match, or only the `last` of them."""

    since: Count = 0
    effect: Annotated[str, msgspec.Meta(description="An effect ID, or its end.")] | None = None
    device: DeviceName | None = None
    layer: str | None = None
    last: Count | None = None
    decode: Annotated[bool, msgspec.Meta(description="Add `decoded` to a frame's details.")] = False

    def run(self, hub: Hub) -> Entries:
        trace = hub.trace
        cursor = trace.cursor
        wanted = (self.since, self.effect, self.device, self.layer, self.last)
        entries = trace.entries(*wanted, decode=self.decode)
        gone = trace.dropped
        # A running hub goes on between these three looks.
        if entries:
            cursor, gone = max(cursor, entries[-1].number), min(gone, entries[0].number - 1)
        found = [Entry(*each) for each in entries]
        return Entries(found, max(cursor, gone), max(0, gone - self.since))
