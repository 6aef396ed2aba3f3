"""The three lists that we take from the CSA's ledger, with the field names of its REST API."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from .errors import CatalogueError

FORMAT = 1

# The ledger allows at most 256 characters, and its numbers have 32 bits.
Text = Annotated[str, Meta(max_length=1024)]
Number = Annotated[int, Meta(ge=-(2**31), lt=2**32)]


class Product(Struct, frozen=True, rename="camel"):
    vid: Number
    pid: Number
    device_type_id: Number = 0
    product_name: Text = ""
    product_label: Text = ""
    part_number: Text = ""


class Vendor(Struct, frozen=True, rename="camel"):
    vendor_id: Number = field(name="vendorID")
    vendor_name: Text = ""


class Certificate(Struct, frozen=True, rename="camel"):
    """A revoked one stays in the list, with `value` false."""

    vid: Number
    pid: Number
    software_version: Number = 0
    certification_type: Text = ""
    value: bool = False


class Lists(Struct, kw_only=True):
    products: list[Product] = field(default_factory=list, name="model")
    vendors: list[Vendor] = field(default_factory=list, name="vendorInfo")
    certificates: list[Certificate] = field(default_factory=list, name="certifiedModel")

    def extend(self, other: "Lists") -> None:
        self.products += other.products
        self.vendors += other.vendors
        self.certificates += other.certificates

    def count(self) -> int:
        return len(self.products) + len(self.vendors) + len(self.certificates)


class Ledger(Lists, kw_only=True):
    """As it is stored: every row, so that a later release can count them by its own rules."""

    format: int = FORMAT
    source: Text
    fetched: Text


class _Versioned(Struct):
    format: int


def check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise CatalogueError(f"{path} has format {version}, from a newer hubemu. Upgrade this one.")


def stored_ledger(data: bytes, path: Path) -> Ledger:
    try:
        check_format(msgspec.json.decode(data, type=_Versioned).format, path)
        return msgspec.json.decode(data, type=Ledger)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise CatalogueError(
            f"{path} is damaged ({error}). Delete it, or run `hubctl catalogue update`."
        ) from None
