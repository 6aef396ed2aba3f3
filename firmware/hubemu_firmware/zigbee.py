"""Turns a Zigbee device's attributes into observations, and writes into its commands."""

from .board import DROPPED, REJECTED, UNPROVEN
from .capability_model import Invoke, Store, Toggle
from .observations import KNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Attributes, Board, Plain, Record, Report
    from .capability_model import Field
    from .inventory import Device
    from .observations import Observations


class ZigbeeDriver:
    def __init__(self, board: "Board", observations: "Observations") -> None:
        self._radio = board.zigbee
        self._observations = observations
        # By device, then cluster. Some fields follow from several attributes.
        self._heard: dict[str, dict[int, Attributes]] = {}
        # Written, and not heard since. A setpoint goes to the mode that was set just before it.
        self._told: dict[tuple[str, int], Attributes] = {}
        self._tickets: dict[tuple[str, int, int], str] = {}  # Of each attribute's last write.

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
        for _, field in device.fields:
            self._told.pop((device.id, field.zigbee.cluster), None)
        self._radio.forget(device.address)

    def fell_silent(self, device: "Device") -> None:
        self._observations.fell_silent(device.id)
        # So that one new attribute cannot make a field fresh that also rests on old ones.
        self._heard.pop(device.id, None)

    def refresh(self, device: "Device") -> bool:
        return self._read(device, [field for _, field in device.fields])

    def write(self, device: "Device", field: "Field", value: "Any", ticket: str) -> bool:
        path, how = field.zigbee, field.zigbee.write
        target = (device.address, device.record["endpoint"], path.cluster)
        if isinstance(how, Store):
            told = self._told.setdefault((device.id, path.cluster), {})
            attribute, raw = how.encode(value, self._cluster(device, path.cluster) | told)
            zcl_type = dict(path.attributes)[attribute]
            queued = self._radio.write(*target, attribute, zcl_type, raw, ticket)
            if queued:
                told[attribute] = raw
                self._tickets[device.id, path.cluster, attribute] = ticket
            return queued
        if isinstance(how, Toggle):
            return self._radio.invoke(*target, how.on if value else how.off, b"", ticket)
        assert isinstance(how, Invoke)
        payload = b"" if how.payload is None else how.payload(value)
        return self._radio.invoke(*target, how.command, payload, ticket)

    def command_progress(self, ticket: str, outcome: str) -> None:
        if outcome in (DROPPED, REJECTED, UNPROVEN):
            for (device_id, cluster, attribute), writer in self._tickets.items():
                if writer == ticket:
                    self._told[device_id, cluster].pop(attribute, None)

    def receive(self, device: "Device", cluster: int, records: "list[Record]") -> None:
        heard = self._cluster(device, cluster)
        told = self._told.get((device.id, cluster), {})
        observations = self._observations.of(device)
        touched = []
        for observation in observations:
            path = observation.field.zigbee
            for attribute, zcl_type, value in records if path.cluster == cluster else ():
                # A value of another type than the table's could mean anything.
                if (attribute, zcl_type) in path.attributes:
                    heard[attribute] = value
                    told.pop(attribute, None)
                    if observation not in touched:
                        touched.append(observation)
        for observation in touched:
            decode = observation.field.zigbee.decode
            assert decode is not None
            try:
                value = decode(heard)
            except KeyError:
                continue
            self._observations.report(observation, value)
        if self._observations.heard_from(device):
            self._read(device, [each.field for each in observations if each.freshness != KNOWN])

    def retain(self) -> "Plain":
        return self._heard

    def resume(self, retained: "Plain") -> None:
        self._heard = retained

    def _read(self, device: "Device", fields: "list[Field]") -> bool:
        wanted: dict[int, set[int]] = {}
        for field in fields:
            # Reading a button's last gesture would look like a new press.
            for attribute, _ in () if field.momentary else field.zigbee.attributes:
                wanted.setdefault(field.zigbee.cluster, set()).add(attribute)
        endpoint = device.record["endpoint"]
        return all(
            self._radio.read(device.address, endpoint, cluster, sorted(wanted[cluster]))
            for cluster in sorted(wanted)
        )

    def _cluster(self, device: "Device", cluster: int) -> "Attributes":
        clusters = self._heard.setdefault(device.id, {})
        if cluster not in clusters:
            constants = device.record["constants"]
            clusters[cluster] = {each[1]: each[2] for each in constants if each[0] == cluster}
        return clusters[cluster]
