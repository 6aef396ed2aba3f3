"""What the catalogue knows of a product."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from .matter_types import CAPABILITIES_OF_TYPE

PROTOCOLS = ("zigbee", "matter")


class Key(Struct, frozen=True, omit_defaults=True):
    """The product's own range or choices, where the source gives them."""

    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()


class Part(Struct, frozen=True):
    """A gang or channel. Those of a device with a vendor's protocol may share an endpoint."""

    endpoint: int
    capabilities: dict[str, dict[str, Key]]
    name: str = ""


class Identity(Struct, frozen=True):
    """The strings of the Basic cluster. One that the source does not give is empty."""

    manufacturer: str = ""
    model: str = ""


class ZigbeeFacts(Struct, frozen=True):
    power: Literal["mains", "battery"]
    identities: tuple[Identity, ...] = ()
    parts: tuple[Part, ...] = ()
    buttons: tuple[str, ...] = ()
    unmodelled: tuple[str, ...] = ()
    vendor_protocol: bool = False
    white_label_of: str = ""


class Edition(Struct, frozen=True):
    """A certified product ID in the ledger, with the newest of its certified software versions."""

    vendor_id: int
    product_id: int
    device_type: int
    type_name: str
    vendor_name: str
    product_name: str
    product_label: str
    part_number: str
    software_version: int

    @property
    def ids(self) -> str:
        return ids_text(self.vendor_id, self.product_id)


class Model(Struct, frozen=True):
    brand: str
    model: str
    description: str
    zigbee: ZigbeeFacts | None = None
    matter: tuple[Edition, ...] = ()

    @property
    def name(self) -> str:
        """Without the brand twice, where the product's name begins with it."""
        if self.model.casefold().startswith(f"{self.brand.casefold()} "):
            return self.model
        return f"{self.brand} {self.model}"

    @property
    def protocols(self) -> tuple[str, ...]:
        return tuple(protocol for protocol in PROTOCOLS if getattr(self, protocol))

    @property
    def capabilities(self) -> dict[str, list[str]]:
        """The keys of each, over all parts and both protocols."""
        merged: dict[str, list[str]] = {}
        for capabilities in self._capability_tables():
            for capability, keys in capabilities.items():
                known = merged.setdefault(capability, [])
                known += [key for key in keys if key not in known]
        return merged

    def _capability_tables(self) -> Iterator[Mapping[str, Mapping[str, Key] | tuple[str, ...]]]:
        for part in self.zigbee.parts if self.zigbee else ():
            yield part.capabilities
        for edition in self.matter[:1]:
            yield CAPABILITIES_OF_TYPE.get(edition.device_type, {})


def ids_text(vendor_id: int, product_id: int) -> str:
    return f"0x{vendor_id:04X}:0x{product_id:04X}"
