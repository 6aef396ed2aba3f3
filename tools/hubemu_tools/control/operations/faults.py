"""Staging faults, and the table of those that can be staged."""

from typing import Annotated, Literal

import msgspec

from hubemu import Hub
from hubemu.faults import FAULTS, Row
from hubemu.spelling import choose

from .base import Count, DeviceName, Json, Operation, Result, Seconds, Time, as_keywords, shaped

_TYPE_NAMES = {int: "integer", float: "number", str: "string"}


class Fault(Result):
    id: int
    name: str
    device: str | None
    options: Json
    seconds: Seconds | None
    count: int | None
    started: Time
    active: bool
    hits: Annotated[int, msgspec.Meta(description="How often it has struck.")]


class Faults(Result):
    faults: list[Fault]


class FaultOption(Result):
    name: str
    type: Literal["integer", "number", "string"]
    default: float | str | None
    meaning: str
    limits: tuple[float, float] | None
    choices: list[str]


class FaultKind(Result):
    name: str
    layer: str
    summary: str
    counts: Annotated[str | None, msgspec.Meta(description="What `count` and `hits` count.")]
    options: list[FaultOption]
    device: Literal["none", "optional", "required"]


class FaultTable(Result):
    faults: list[FaultKind]


class FaultStart(Operation):
    """Stage a fault, until it is ended or its `seconds` or `count` are over."""

    name: str
    device: DeviceName | None = None
    seconds: Seconds | None = None
    count: Count | None = None
    options: Json = msgspec.field(default_factory=dict)

    def run(self, hub: Hub) -> Fault:
        options = as_keywords("options", self.options, "name", "device", "seconds", "count")
        fault = hub.fault(self.name, self.device, seconds=self.seconds, count=self.count, **options)
        return shaped(Fault, fault)


class FaultList(Operation):
    """List the faults that have not ended."""

    def run(self, hub: Hub) -> Faults:
        return Faults(shaped(list[Fault], hub.faults))


class FaultEnd(Operation):
    """End the active faults that match all that is given, and list them."""

    id: int | None = None
    name: str | None = None
    device: DeviceName | None = None

    def run(self, hub: Hub) -> Faults:
        name = None if self.name is None else choose("fault", self.name, FAULTS)
        device = None if self.device is None else hub.device(self.device).name
        matching = [
            each
            for each in hub.faults
            if self.id in (None, each.id)
            and name in (None, each.name)
            and device in (None, each.device)
        ]
        for fault in matching:
            fault.end()
        return Faults(shaped(list[Fault], matching))


class FaultKinds(Operation):
    """List the faults that can be staged, with their options."""

    def run(self, hub: Hub) -> FaultTable:
        return FaultTable([_kind(row) for row in FAULTS.values()])


def _kind(row: Row) -> FaultKind:
    options = [each._asdict() | {"type": _TYPE_NAMES[each.type]} for each in row.options]
    return msgspec.convert(row._asdict() | {"options": options}, FaultKind)
