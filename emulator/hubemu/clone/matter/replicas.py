"""A Matter product, from a clone's attributes or from the one device type that the ledger names."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ...errors import HomeError
from ...home.kinds import Quantities
from ...matter import model
from ...matter.devices.blueprint import Blueprint, blueprint_of
from ...matter.devices.layout import ROOT, Layout
from ...matter.model.observed import any_cluster
from ...matter.node import root
from ...matter.node.root.serving import cut
from ..replica import Document, Outline, Replica
from .gaps import gaps_of
from .layouts import read_attributes
from .observing import BASIC_INFORMATION, BRIDGED_INFORMATION, layout_of, server_of

if TYPE_CHECKING:
    from ...catalogue import Model
    from ...home.entry import DeviceEntry

# The rest of Basic Information is about the owner, or about the stack, which is the emulator's.
_ABOUT = """VendorName VendorId ProductName ProductId HardwareVersion HardwareVersionString
    SoftwareVersion SoftwareVersionString PartNumber ProductUrl ProductLabel ProductAppearance"""
_NODE_LABEL = 5


class MatterReplica(Replica):
    """`about` is for Basic Information. Without a `layout`, it is built as its `matter_type`."""

    layout: Layout | None = None

    def __init__(self, document: Document, text: str) -> None:
        super().__init__(document, text)
        self.links = ("thread", "wifi") if document.get("via") == "thread" else ("wifi", "thread")
        dump = read_attributes(document["attributes"])
        plan, given = server_of(BASIC_INFORMATION, dump.get(ROOT, {}).get(BASIC_INFORMATION, {}))
        told = {plan.attributes[number].name: value for number, value in given.items()}
        self.about: dict[str, Any] = {name: told[name] for name in _ABOUT.split() if name in told}
        vendor, product = told.get("VendorName", ""), told.get("ProductName", "")
        self.product = product if product.startswith(vendor) else f"{vendor} {product}".strip()
        self._left_out = [any_cluster(int(each)) for each in document.get("left_out", ())]
        if "device_type" in document:
            device_type = model.device_type(document["device_type"])
            self.matter_type, self.kind = device_type.id, device_type.name
            # A newer software version in the ledger does not make it another device.
            self.shape = f"{told.get('VendorId')}:{told.get('ProductId')}"
        else:
            self.layout = layout_of(dump)
            self.kind = self.layout.places[self.layout.main].blueprint.kind

    def quantities(self, entry: "DeviceEntry") -> Quantities:
        if self.layout is None:
            return blueprint_of(entry).quantities
        return self.layout.places[self.layout.main].blueprint.quantities

    def outline(self, entry: "DeviceEntry") -> list[Outline]:
        return [
            Outline(
                number,
                _label(each),
                [device_type.name for device_type in each.plan.types],
                [server.name for server in each.plan.servers.values()],
                each.capabilities,
            )
            for number, each in sorted(self._blueprints(entry))
            if each.plan.servers
        ]

    def not_modelled(self, entry: "DeviceEntry") -> list[str]:
        lines = gaps_of(each for _, each in self._blueprints(entry))
        if self.layout is None:
            lines.append(
                "Optional and vendor features: the ledger names only the device type, so it has"
                " that type's usual clusters"
            )
        served = root.plan(entry.via).servers
        if names := [each.name for each in self._left_out if each.id not in served]:
            lines.append(f"Left off the root endpoint: {', '.join(names)}")
        return lines

    def _blueprints(self, entry: "DeviceEntry") -> Iterable[tuple[int, Blueprint]]:
        if self.layout is None:
            return enumerate(blueprint_of(entry).walk(), 1)
        return ((number, place.blueprint) for number, place in self.layout.places.items())


def build(document: Document, text: str) -> Replica:
    return MatterReplica(document, text)


def describe_model(product: "Model") -> Document:
    if not product.matter:
        raise HomeError(f"{product.name} is not a Matter product.")
    edition = product.matter[0]
    about = {
        "VendorName": cut(edition.vendor_name, 32),
        "VendorId": edition.vendor_id,
        "ProductName": cut(edition.product_name, 32),
        "ProductId": edition.product_id,
        "SoftwareVersion": edition.software_version,
        "SoftwareVersionString": str(edition.software_version),
        "PartNumber": cut(edition.part_number, 32),
        "ProductLabel": cut(edition.product_label, 64),
    }
    attribute = model.cluster(BASIC_INFORMATION).attribute
    return {
        "protocol": "matter",
        "name": product.name[:120],
        "device_type": edition.device_type,
        "attributes": {
            f"{ROOT}/{BASIC_INFORMATION}/{attribute(name).id}": value
            for name, value in about.items()
            if value != ""
        },
    }


def _label(blueprint: Blueprint) -> str:
    information = blueprint.plan.servers.get(BRIDGED_INFORMATION)
    return "" if information is None else str(information.defaults.get(_NODE_LABEL, ""))
