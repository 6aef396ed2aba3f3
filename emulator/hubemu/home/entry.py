"""A home and its devices as plain data, and the hardware that an entry stands for."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .kinds import Quantities, State
from .registry import Kind

if TYPE_CHECKING:
    from ..clone import Replica

MAX_DEVICES = 2000


class DeviceEntry(NamedTuple):
    """With a `matter_type`, `kind` is that type's name, and else that of its `design`.

    Clusters and elements go by name. A real product has a `replica`, and may have neither.
    """

    id: str
    name: str
    room: str | None
    kind: str
    via: str
    tenant: str
    property: str
    state: State
    matter_type: int | None = None
    features: Mapping[str, list[str]] = {}
    clusters: Sequence[str] = ()
    elements: Mapping[str, list[str]] = {}
    attributes: Mapping[str, dict[str, Any]] = {}
    design: Kind | None = None
    replica: "Replica | None" = None


class Home(NamedTuple):
    tenant: str
    property: str
    devices: tuple[DeviceEntry, ...]


def address_of(entry: DeviceEntry) -> str:
    """Another kind, link, type or feature set under the same ID is other hardware."""
    if entry.design is not None:
        hardware = entry.kind + entry.design.shape
    else:
        features, elements = sorted(entry.features.items()), sorted(entry.elements.items())
        hardware = repr((entry.matter_type, features, entry.clusters, elements))
    if entry.replica is not None:
        hardware += entry.replica.shape
    return _radio_address(
        entry.id, hardware if entry.via == "zigbee" else f"{hardware} {entry.via}"
    )


@lru_cache(maxsize=4 * MAX_DEVICES)
def _radio_address(device_id: str, hardware: str) -> str:
    """A locally administered EUI-64."""
    return "02" + hashlib.sha256(f"{device_id} {hardware}".encode()).hexdigest()[:14]


def quantities_of(entry: DeviceEntry) -> Quantities:
    if entry.replica is not None:
        return entry.replica.quantities(entry)
    if entry.design is not None:
        return entry.design.quantities
    from ..matter.devices import blueprint_of

    return blueprint_of(entry).quantities
