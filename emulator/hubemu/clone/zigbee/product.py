"""The stored description of a Zigbee product."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...zigbee.zdo import NodeDescriptor
from ..replica import Document

MAX_ENDPOINTS = 64
MAX_CLUSTERS = 32  # Of each direction, on one endpoint.
MAX_ATTRIBUTES = 1024

BASIC, MANUFACTURER, MODEL, POWER_SOURCE = 0x0000, 0x0004, 0x0005, 0x0007

Id = Annotated[int, Meta(ge=0, le=0xFFFF)]
Value = int | float | str
# By attribute, its ZCL type and value, or None if the device is known not to have it.
Values = Annotated[dict[Id, tuple[int, Value] | None], Meta(max_length=MAX_ATTRIBUTES)]
Clusters = Annotated[dict[Id, Values], Meta(max_length=MAX_CLUSTERS)]


class Endpoint(Struct, omit_defaults=True):
    profile: Id
    device_type: Id
    servers: Clusters = {}
    clients: Clusters = {}
    label: str = ""
    # What a model can do, where no attribute tells that.
    modes: tuple[str, ...] = ()
    gestures: tuple[str, ...] = ()


class Product(Struct, omit_defaults=True):
    protocol: str
    name: str
    descriptor: NodeDescriptor
    endpoints: Annotated[
        dict[Annotated[int, Meta(ge=1, le=254)], Endpoint],
        Meta(min_length=1, max_length=MAX_ENDPOINTS),
    ]
    product: str = ""
    is_model: bool = False
    gaps: tuple[str, ...] = ()  # Those that only its source could tell.

    def as_document(self) -> Document:
        document: Document = msgspec.json.decode(msgspec.json.encode(self))
        return document


def printable(text: str) -> str:
    """Some devices pad their strings with NULs, and what follows those is rubbish."""
    return " ".join("".join(c if c.isprintable() else " " for c in text.split("\0")[0]).split())
