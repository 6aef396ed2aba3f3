"""Turns Zigbee endpoints into capabilities, attributes into observations, writes into commands."""

from .capabilities import CAPABILITIES
from .capability_model import Invoke, Store, Toggle
from .observations import KNOWN
from .zigbee_paths import IAS_ZONE, ZONE_TYPE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .board import Attributes, Board, Plain, Report
    from .capability_model import Capability, Field
    from .inventory import Device
    from .observations import Observations

_MAINS_INTERVAL_MS = 300_000
_SLEEPY_INTERVAL_MS = 3_600_000
_JOIN_WINDOW_S = 254


class ZigbeeDriver:
    def __init__(self, board: "Board", observations: "Observations") -> None:
        self._radio = board.zigbee
        self._observations = observations
        # By device, then cluster. Some fields follow from several attributes.
        self._heard: dict[str, dict[int, Attributes]] = {}

    def permit_joining(self, wanted: bool) -> None:
        fields = (field for capability in CAPABILITIES for field in capability.fields)
        probe = _readable_attributes(fields)
        probe[IAS_ZONE].append(ZONE_TYPE)
        self._radio.permit_joining(_JOIN_WINDOW_S if wanted else 0, probe)

    def adopt(self, device: "Device", clusters: "dict[int, Attributes]") -> None:
        """Start following a device that has just joined with these attributes."""
        interval_s = device.record["intervalMs"] // 1000
        reports: dict[int, list[Report]] = {}
        for _, field in device.fields:
            path = field.zigbee
            for attribute, zcl_type in path.attributes:
                report = (attribute, zcl_type, 0 if field.momentary else interval_s)
                wanted = reports.setdefault(path.cluster, [])
                if attribute in clusters[path.cluster] and report not in wanted:
                    wanted.append(report)
        for cluster in sorted(reports):
            self._radio.subscribe(
                device.address, device.record["endpoint"], cluster, reports[cluster]
            )
        self.refresh(device)

    def forget(self, device: "Device") -> None:
        self._heard.pop(device.id, None)
        self._radio.forget(device.address)

    def refresh(self, device: "Device") -> bool:
        return self._read(device, [field for _, field in device.fields])

    def write(self, device: "Device", field: "Field", value: "Any", ticket: str) -> bool:
        path, how = field.zigbee, field.zigbee.write
        target = (device.address, device.record["endpoint"], path.cluster)
        if isinstance(how, Store):
            attribute, raw = how.encode(value, self._cluster(device, path.cluster))
            zcl_type = dict(path.attributes)[attribute]
            return self._radio.write(*target, attribute, zcl_type, raw, ticket)
        if isinstance(how, Toggle):
            return self._radio.invoke(*target, how.on if value else how.off, b"", ticket)
        assert isinstance(how, Invoke)
        payload = b"" if how.payload is None else how.payload(value)
        return self._radio.invoke(*target, how.command, payload, ticket)

    def receive(self, device: "Device", cluster: int, values: "Attributes") -> None:
        heard = self._cluster(device, cluster)
        heard.update(values)
        observations = self._observations.of(device)
        for observation in observations:
            path = observation.field.zigbee
            if path.cluster == cluster and path.decode is not None:
                for attribute, _ in path.attributes:
                    if attribute in values:
                        self._observations.report(observation, path.decode(heard))
                        break
        if self._observations.heard_from(device):
            self._read(device, [each.field for each in observations if each.freshness != KNOWN])

    def retain(self) -> "Plain":
        return self._heard

    def resume(self, retained: "Plain") -> None:
        self._heard = retained

    def _read(self, device: "Device", fields: "list[Field]") -> bool:
        # Reading a button's last gesture would look like a new press.
        wanted = _readable_attributes(field for field in fields if not field.momentary)
        endpoint = device.record["endpoint"]
        return all(
            self._radio.read(device.address, endpoint, cluster, wanted[cluster])
            for cluster in sorted(wanted)
        )

    def _cluster(self, device: "Device", cluster: int) -> "Attributes":
        return self._heard.setdefault(device.id, {}).setdefault(cluster, {})


def describe(sleepy: bool, endpoint: "Plain") -> "Plain":
    """What pairing adds to a device's record."""
    capabilities = {}
    for capability in CAPABILITIES:
        if _matches(capability, endpoint):
            keys = [field.key for field in capability.fields if _has(field, endpoint["clusters"])]
            if keys:
                capabilities[capability.name] = keys
    return {
        "endpoint": endpoint["id"],
        "intervalMs": _SLEEPY_INTERVAL_MS if sleepy else _MAINS_INTERVAL_MS,
        "capabilities": capabilities,
    }


def _matches(capability: "Capability", endpoint: "Plain") -> bool:
    clusters = endpoint["clusters"]
    return (
        (not capability.device_types or endpoint["type"] in capability.device_types)
        and (capability.cluster is None or capability.cluster in clusters)
        and capability.zone_type in (None, clusters.get(IAS_ZONE, {}).get(ZONE_TYPE))
    )


def _has(field: "Field", clusters: "dict[int, Attributes]") -> bool:
    path = field.zigbee
    return path.cluster in clusters and (
        not path.attributes or path.attributes[0][0] in clusters[path.cluster]
    )


def _readable_attributes(fields: "Iterable[Field]") -> "dict[int, list[int]]":
    clusters: dict[int, list[int]] = {}
    for field in fields:
        path = field.zigbee
        wanted = clusters.setdefault(path.cluster, [])
        for attribute in list(path.constants) + [each for each, _ in path.attributes]:
            if attribute not in wanted:
                wanted.append(attribute)
    return clusters
