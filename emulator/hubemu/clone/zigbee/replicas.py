"""A product as the house builds it: a kind for each endpoint."""

import struct
from typing import TYPE_CHECKING, Any

import msgspec

from hubemu_firmware.zigbee_matching import has_own_function

from ...home.kinds import KINDS, Quantities
from ...home.registry import Kind
from ...zigbee import zcl, zdo
from ...zigbee.cluster_names import name_of
from ...zigbee.clusters import Attribute, Cluster, Profile, fixed
from ...zigbee.interview import STANDARD_PROFILES
from ...zigbee.node import Hardware
from ..replica import Document, Outline, Replica, shape_of
from .actuators import add_actuators
from .anatomy import Anatomy
from .gaps import gaps_of, seen_by_hub
from .product import BASIC, POWER_SOURCE, Endpoint, Product, Value, Values, printable
from .sensors import add_sensors
from .values import fitted, is_standard, is_writable, standard_type

if TYPE_CHECKING:
    from ...home.entry import DeviceEntry
    from ...zigbee.application import Application

_MAINS, _BATTERY = 1, 3
_WAITED_FOR = {"light", "switch", "cover", "lock", "fan"}
_KINDS_BY_CAPABILITY = {
    capability: kind for kind in reversed(KINDS) for capability in KINDS[kind]
} | {"energy": "meter", "sensor.co": "co", "battery": "device"}


class ZigbeeReplica(Replica):
    """Its main endpoint is the first that the hub has a use for, since that takes its ID."""

    links = ("zigbee",)

    def __init__(self, document: Document, text: str) -> None:
        super().__init__(document, text)
        self._product = product = msgspec.json.decode(text, type=Product)
        self.product = printable(product.product)
        descriptor = _checked(product.descriptor)
        self._found = {
            number: _anatomy(each, descriptor) for number, each in sorted(product.endpoints.items())
        }
        kinds = {number: _kind(each) for number, each in self._found.items()}
        self._seen = {
            number: seen_by_hub(number, each, descriptor.sleeps)
            for number, each in self._found.items()
        }
        main = min(
            [number for number in kinds if has_own_function(self._seen[number])]
            or [number for number in kinds if self._seen[number]]
            or [number for number in kinds if kinds[number].quantities]
            or kinds
        )
        is_alert = any(_WAITED_FOR & each.quantities.keys() for each in kinds.values())
        self.design = kinds.pop(main)
        self.hardware = Hardware(descriptor, is_alert, main, kinds)
        self.kind = self.design.name
        if product.is_model:  # New words in the catalogue do not make it another device.
            self.shape = shape_of(msgspec.json.encode([descriptor, product.endpoints]))

    def quantities(self, entry: "DeviceEntry") -> Quantities:
        assert self.design is not None
        return self.design.quantities

    def outline(self, entry: "DeviceEntry") -> list[Outline]:
        return [
            Outline(
                number,
                printable(each.label),
                [f"type {each.device_type:#06x} of profile {each.profile:#06x}"],
                [*map(name_of, each.servers), *(f"client of {name_of(c)}" for c in each.clients)],
                list(self._seen[number]),
            )
            for number, each in sorted(self._product.endpoints.items())
        ]

    def not_modelled(self, entry: "DeviceEntry") -> list[str]:
        return gaps_of(self._product, self._found, self._seen)


def _checked(descriptor: zdo.NodeDescriptor) -> zdo.NodeDescriptor:
    try:
        zdo.encode_node_descriptor(descriptor)
    except struct.error:
        raise ValueError from None
    if descriptor.role not in (zdo.ROUTER_ROLE, zdo.END_DEVICE_ROLE):
        raise ValueError
    return descriptor


def _anatomy(endpoint: Endpoint, descriptor: zdo.NodeDescriptor) -> Anatomy:
    for values in (*endpoint.servers.values(), *endpoint.clients.values()):
        for typed in filter(None, values.values()):
            if repr(fitted(*typed)) != repr(typed[1]):
                raise ValueError
    found = Anatomy(endpoint, on_battery=descriptor.sleeps or not descriptor.on_mains)
    if endpoint.profile in STANDARD_PROFILES:
        add_actuators(found)
        add_sensors(found)
        if not found.was_seen(BASIC, POWER_SOURCE):
            source = _MAINS if descriptor.on_mains else _BATTERY
            found.show(BASIC, POWER_SOURCE, fixed(zcl.ENUM8, source))
    return found


def _kind(found: Anatomy) -> Kind:
    endpoint, quantities = found.endpoint, found.quantities
    servers = {
        number: _cluster(number, values, found.clusters.get(number, Cluster({})))
        for number, values in endpoint.servers.items()
    }
    clients = {number: _client(number, values) for number, values in endpoint.clients.items()}
    profile = Profile(endpoint.device_type, servers, clients, endpoint.profile)
    return Kind(_kind_name(quantities), quantities, found.body_maker(), profile, None)


def _kind_name(quantities: Quantities) -> str:
    """That of the nearest built-in kind."""
    if quantities.get("light", {}).keys() & {"color", "colorTemp"}:
        return "color-light"
    if quantities.keys() >= KINDS["plug"].keys():
        return "plug"
    return _KINDS_BY_CAPABILITY[next(iter(quantities), "battery")]


def _cluster(number: int, values: Values, modelled: Cluster) -> Cluster:
    held = {each: _held(number, each, *typed) for each, typed in values.items() if typed}
    vendors = frozenset(each for each in held if standard_type(number, each) is None)
    takes_vendors = vendors or not is_standard(number)
    attributes = {**held, **modelled.attributes}
    return Cluster(attributes, modelled.commands, vendors if takes_vendors else None)


def _client(number: int, values: Values) -> Cluster:
    return Cluster({each: fixed(*typed) for each, typed in values.items() if typed})


def _held(cluster: int, attribute: int, zcl_type: int, value: Value) -> Attribute:
    """It keeps what is written, and does nothing else."""

    def read(app: "Application") -> Any:
        return app.memory.get("written", {}).get(cluster, {}).get(attribute, value)

    def write(app: "Application", new: Any) -> None:
        app.memory.setdefault("written", {}).setdefault(cluster, {})[attribute] = new
        app.reporter.changed()

    takes_writes = zcl_type != zcl.STRING and is_writable(cluster, attribute)
    return Attribute(zcl_type, read, write if takes_writes else None, reportable=cluster != BASIC)
