"""The Zigbee host that the board offers the firmware: addresses, joins, and ZCL in both ways."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import ACKNOWLEDGED, LOG_WARNING, REJECTED

from ..clock import SECOND, Clock
from ..esp32.heap import Heap
from ..esp32.radio import Log, Radio
from ..esp32.storage import Storage
from . import ezsp, zcl, zdo
from .ezsp import Fields
from .ezsp_host import HUB_ENDPOINT, EzspHost
from .interview import global_request, interview, read_requests
from .outbox import Outbox, Request
from .wire import ZDO_PROFILE, Malformed, address_of, eui64

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

_CLUSTER_COMMAND = bytes((zcl.CLUSTER_SPECIFIC,))
# Seconds before each further try at a step of pairing. `settle` waits for the first alone.
_RETRY_AFTER = (1, 5, 15, 60)


class ZigbeeHost:
    def __init__(
        self,
        clock: Clock,
        radio: Radio,
        storage: Storage,
        heap: Heap,
        log: Log,
        firmware: Callable[[], "Firmware"],
    ) -> None:
        self._storage = storage
        self._log = log
        self._firmware = firmware
        self._ezsp = EzspHost(clock, radio, log, self)
        self._outbox = Outbox(
            clock,
            self._ezsp,
            heap,
            lambda address, ticket: firmware().zigbee_may_command(address, ticket),
            lambda ticket, outcome: firmware().command_progress(ticket, outcome),
        )
        self._addresses = {
            int(name, 16): address_of(stored)
            for name in storage.names()
            if not name.strip("0123456789abcdef") and len(stored := storage.get(name) or b"") == 8
        }
        self._nodes = {address: node for node, address in self._addresses.items()}
        self._probe: dict[int, list[int]] = {}
        self._timers = clock.timers("zigbee pairing", lambda name, step: step())
        self.radio_idle = self._outbox.send_next
        self.network_down = self._outbox.radio_lost

    def permit_joining(self, seconds: int, probe: dict[int, list[int]]) -> None:
        self._probe = probe
        if self._ezsp.up:
            self._ezsp.call("permitJoining", {"seconds": seconds})

    def forget(self, address: str) -> None:
        node = self._nodes.pop(address, None)
        if node is not None:
            del self._addresses[node]
            self._storage.delete(f"{node:04x}")

    def subscribe(
        self, address: str, endpoint: int, cluster: int, reports: Sequence[tuple[int, int, int]]
    ) -> bool:
        hub = self._ezsp.eui64
        binding = (eui64(address), endpoint, cluster, zdo.UNICAST_BINDING, hub, HUB_ENDPOINT)
        records = b"".join(
            zcl.encode_reporting(zcl.Reporting(attribute, zcl_type, 0, interval_s))
            for attribute, zcl_type, interval_s in reports
        )
        requests = [
            Request(0, zdo.BIND, b"", zdo.BINDING.pack(*binding)),
            global_request(endpoint, cluster, zcl.CONFIGURE_REPORTING, records),
        ]
        if cluster == zcl.IAS_ZONE:
            # An alarm sensor tells its changes only to the equipment that has enrolled it.
            record = zcl.encode_record(zcl.CIE_ADDRESS, zcl.EUI64, int.from_bytes(hub, "little"))
            enrolment = bytes((zcl.ZONE_ENROLL_RESPONSE, zcl.SUCCESS, 0))
            requests.append(global_request(endpoint, cluster, zcl.WRITE, record))
            requests.append(Request(endpoint, cluster, _CLUSTER_COMMAND, enrolment))
        return all(self._insist(address, request) for request in requests)

    def read(self, address: str, endpoint: int, cluster: int, attributes: Sequence[int]) -> bool:
        return all(
            self._add(address, each) for each in read_requests(endpoint, cluster, attributes)
        )

    def invoke(
        self, address: str, endpoint: int, cluster: int, command: int, payload: bytes, ticket: str
    ) -> bool:
        body = bytes((command,)) + payload
        return self._add(address, Request(endpoint, cluster, _CLUSTER_COMMAND, body, None, ticket))

    def write(
        self,
        address: str,
        endpoint: int,
        cluster: int,
        attribute: int,
        zcl_type: int,
        value: int,
        ticket: str,
    ) -> bool:
        record = zcl.encode_record(attribute, zcl_type, value)
        request = global_request(endpoint, cluster, zcl.WRITE, record)
        request.ticket = ticket
        return self._add(address, request)

    def close(self) -> None:
        self._timers.clear()
        self._outbox.close()
        self._ezsp.close()

    def save(self) -> dict[str, Any]:
        return {"ezsp": self._ezsp.save(), "tag": self._outbox.last_tag}

    def restore(self, saved: dict[str, Any]) -> None:
        self._ezsp.restore(saved["ezsp"])
        self._outbox.last_tag = saved["tag"]

    def network_up(self) -> None:
        self._firmware().zigbee_up()
        self._outbox.radio_found()

    def callback(self, name: str, fields: Fields) -> None:
        if name == "incomingMessageHandler":
            try:
                self._on_message(fields)
            except Malformed as error:
                self._log(LOG_WARNING, "zigbee", f"From {fields['node']:04x}: {error}")
        elif name == "messageSentHandler":
            success = fields["status"] == self._ezsp.codec.status.ok
            self._outbox.delivered(fields["tag"], fields["node"], success)
        elif name == "trustCenterJoinHandler" and fields["update"] != ezsp.DEVICE_LEFT:
            address, node = address_of(fields["eui64"]), fields["node"]
            # Stored first, or a power cut during a rejoin would lose the device.
            if not self._storage.put(f"{node:04x}", fields["eui64"]):
                return
            self._nodes.pop(self._addresses.get(node, ""), None)
            self.forget(address)
            self._nodes[address], self._addresses[node] = node, address
            if fields["update"] == ezsp.UNSECURED_JOIN:
                self._interview(address)

    def _interview(self, address: str, failures: int = 0) -> None:
        def on_failure(why: str) -> None:
            self._log(LOG_WARNING, "zigbee", f"Interview of {address}: {why}")
            self._try_again(address, failures, partial(self._interview, address))

        on_done = partial(self._firmware().zigbee_joined, address)
        send = partial(self._add, address)
        interview(self._nodes[address], self._probe, send, on_done, on_failure)

    def _insist(self, address: str, request: Request, failures: int = 0) -> bool:
        """For a request that may safely be repeated, and without which a device stays silent."""

        def on_end(answer: bytes | None) -> None:
            if answer is None:
                self._try_again(address, failures, partial(self._insist, address, request))

        request.on_end = on_end
        queued = self._add(address, request)
        if failures and not queued:
            on_end(None)
        return queued

    def _try_again(self, address: str, failures: int, step: Callable[[int], object]) -> None:
        def if_still_known() -> None:
            if address in self._nodes:
                step(failures + 1)

        delay = _RETRY_AFTER[min(failures, len(_RETRY_AFTER) - 1)] * SECOND
        self._timers.post("retry", delay, if_still_known, background=failures > 0)

    def _add(self, address: str, request: Request) -> bool:
        node = self._nodes.get(address)
        return node is not None and self._outbox.add(address, node, request)

    def _on_message(self, fields: Fields) -> None:
        node, cluster, message = fields["node"], fields["cluster"], fields["message"]
        address = self._addresses.get(node)
        if address is None or not message:
            return
        if fields["profile"] == ZDO_PROFILE:
            if self._outbox.expected(node, cluster ^ zdo.RESPONSE, message[0]):
                self._outbox.answered(node, message, ACKNOWLEDGED)
            return
        frame = zcl.decode(message)
        if frame.control & zcl.MANUFACTURER_SPECIFIC or not frame.control & zcl.FROM_SERVER:
            return
        records, is_answer = _attributes_in(cluster, frame)
        if records:
            self._firmware().zigbee_attributes(address, fields["source_endpoint"], cluster, records)
        if is_answer and self._outbox.expected(node, cluster, frame.sequence):
            self._outbox.answered(node, message, ACKNOWLEDGED if _succeeded(frame) else REJECTED)


def _attributes_in(cluster: int, frame: zcl.Frame) -> tuple[list[tuple[int, int, Any]], bool]:
    """The values that a message tells, and whether it is an answer and not the device's news."""
    if frame.control & zcl.CLUSTER_SPECIFIC:
        if cluster == zcl.IAS_ZONE and frame.command == zcl.ZONE_STATUS_CHANGED:
            status, _ = zcl.decode_value(zcl.MAP16, frame.body, 0)
            return [(zcl.ZONE_STATUS, zcl.MAP16, status)], False
    elif frame.command == zcl.REPORT:
        return list(zcl.decode_records(frame.body)), False
    elif frame.command == zcl.READ_RESPONSE:
        return list(zcl.decode_read_results(frame.body)), True
    return [], True


def _succeeded(frame: zcl.Frame) -> bool:
    """A default response names the command first. Other responses start with their status."""
    is_default = frame.command == zcl.DEFAULT_RESPONSE and not frame.control & zcl.CLUSTER_SPECIFIC
    return frame.body[is_default:][:1] == bytes((zcl.SUCCESS,))
