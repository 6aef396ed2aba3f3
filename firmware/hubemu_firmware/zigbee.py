"""Turns a Zigbee device's attributes into observations, and writes into its commands."""

from .board import DROPPED, REJECTED, UNPROVEN
from .capability_model import Invoke, Store, Toggle
from .inventory import ZIGBEE
from .observations import KNOWN
from .zigbee_matching import path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Attributes, Board, Plain, Record, Report
    from .capability_model import Field, ZigbeePath
    from .inventory import Device, Inventory
    from .observations import Observations

POLL_TIMER = "poll"

_POLLS_PER_INTERVAL = 5


class ZigbeeDriver:
    """A record's `polled` has each cluster and attribute that its device would not report."""

    def __init__(
        self, board: "Board", inventory: "Inventory", observations: "Observations"
    ) -> None:
        self._board = board
        self._inventory = inventory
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
            path = path_of(device.record, field)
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
            self._told.pop((device.id, path_of(device.record, field).cluster), None)

    def start(self) -> None:
        """Reports may have been missed while the radio was away."""
        for device in self._inventory.all(ZIGBEE):
            self.refresh(device)
            self._plan_poll(device)

    def unreported(self, device: "Device", cluster: int, attributes: "list[int]") -> None:
        polled = list(device.record.get("polled", ()))
        for wanted_cluster, attribute in self._readable(device, [f for _, f in device.fields]):
            is_refused = wanted_cluster == cluster and attribute in attributes
            if is_refused and [cluster, attribute] not in polled:
                polled.append([cluster, attribute])
        if polled:
            self._plan_poll(self._inventory.store(device.record | {"polled": polled}) or device)

    def poll(self, device: "Device") -> None:
        for cluster in sorted({cluster for cluster, _ in device.record.get("polled", ())}):
            self._read_polled(device, cluster)
        self._plan_poll(device)

    def fell_silent(self, device: "Device") -> None:
        self._observations.fell_silent(device.id)
        # So that one new attribute cannot make a field fresh that also rests on old ones.
        self._heard.pop(device.id, None)

    def refresh(self, device: "Device") -> bool:
        return self._read(device, [field for _, field in device.fields])

    def write(self, device: "Device", field: "Field", value: "Any", ticket: str) -> bool:
        path = path_of(device.record, field)
        queued = self._command(device, path, value, ticket)
        if queued and "polled" in device.record:
            self._read_polled(device, path.cluster)  # It goes after the command.
        return queued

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
            path = path_of(device.record, observation.field)
            for attribute, zcl_type, value in records if path.cluster == cluster else ():
                # A value of another type than the table's could mean anything.
                if (attribute, zcl_type) in path.attributes:
                    heard[attribute] = value
                    told.pop(attribute, None)
                    if observation not in touched:
                        touched.append(observation)
        for observation in touched:
            decode = path_of(device.record, observation.field).decode
            assert decode is not None
            try:
                value = decode(heard)
            except KeyError:
                continue
            self._observations.report(observation, value)
        polled = device.record.get("polled")
        if self._observations.heard_from(device):
            self._read(device, [each.field for each in observations if each.freshness != KNOWN])
        elif polled and not any([cluster, each[0]] in polled for each in records):
            # What a cluster does report is a sign that the rest has changed too.
            self._read_polled(device, cluster)

    def retain(self) -> "Plain":
        return self._heard

    def resume(self, retained: "Plain") -> None:
        self._heard = retained

    def _command(self, device: "Device", path: "ZigbeePath", value: "Any", ticket: str) -> bool:
        how = path.write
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

    def _read(self, device: "Device", fields: "list[Field]") -> bool:
        wanted: dict[int, set[int]] = {}
        for cluster, attribute in self._readable(device, fields):
            wanted.setdefault(cluster, set()).add(attribute)
        endpoint = device.record["endpoint"]
        return all(
            self._radio.read(device.address, endpoint, cluster, sorted(wanted[cluster]))
            for cluster in sorted(wanted)
        )

    def _readable(self, device: "Device", fields: "list[Field]") -> "list[tuple[int, int]]":
        # Reading a button's last gesture would look like a new press.
        paths = [path_of(device.record, field) for field in fields if not field.momentary]
        return [(path.cluster, attribute) for path in paths for attribute, _ in path.attributes]

    def _read_polled(self, device: "Device", cluster: int) -> None:
        attributes = [each[1] for each in device.record["polled"] if each[0] == cluster]
        if attributes:
            self._radio.read(device.address, device.record["endpoint"], cluster, attributes)

    def _plan_poll(self, device: "Device") -> None:
        if "polled" in device.record:
            delay_ms = device.record["intervalMs"] // _POLLS_PER_INTERVAL
            self._board.set_timer(POLL_TIMER + ":" + device.id, delay_ms, True)

    def _cluster(self, device: "Device", cluster: int) -> "Attributes":
        clusters = self._heard.setdefault(device.id, {})
        if cluster not in clusters:
            constants = device.record["constants"]
            clusters[cluster] = {each[1]: each[2] for each in constants if each[0] == cluster}
        return clusters[cluster]
