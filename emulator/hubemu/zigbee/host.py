"""The Zigbee host that the board offers the firmware: ZCL in both ways, by IEEE address."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import ACKNOWLEDGED, LOG_WARNING, REJECTED

from ..clock import Clock
from ..esp32.heap import Heap
from ..esp32.radio import Log, Radio
from ..esp32.storage import Storage
from . import ezsp, messages, zcl, zdo
from .addresses import Addresses, mark_of, real_addresses
from .ezsp import Fields
from .ezsp_host import EzspHost, addressed
from .ezsp_startup import HUB_ENDPOINT
from .interview import global_request, read_requests
from .joining import Joining
from .outbox import Outbox, Request
from .retries import Retries
from .wire import ZDO_PROFILE, Malformed, eui64

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

_CLUSTER_COMMAND = bytes((zcl.CLUSTER_SPECIFIC,))
# What real equipment measures never stands still, and would fill the air with reports.
_MEASURING = {0x0400, 0x0402, 0x0405, 0x040D, 0x042A, 0x0702, 0x0B04}
_BETWEEN_MEASUREMENTS_S = 5
_LONGEST_BACKLOG = 16
_DISCOVER_ROUTE = 0x0100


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
        self.clock = clock
        self.log = log
        self.firmware = firmware
        self.is_real = radio.is_real
        self.ezsp = EzspHost(clock, radio, log, self)
        self.outbox = Outbox(
            clock,
            self.ezsp,
            heap,
            lambda address, ticket: firmware().zigbee_may_command(address, ticket),
            lambda ticket, outcome: firmware().command_progress(ticket, outcome),
        )
        self.addresses = Addresses(storage, None if self.is_real else "")
        self.retries = Retries(clock)
        self.radio_idle = self.outbox.send_next
        self._storage = storage

    @cached_property
    def joining(self) -> Joining:
        return Joining(self)

    def permit_joining(self, seconds: int, probe: dict[int, list[int]]) -> None:
        self.joining.permit(seconds, probe)

    def forget(self, address: str) -> None:
        self.joining.abandon(address)
        self.addresses.forget(address)

    def forget_real(self, address: str) -> None:
        """On whichever real network it is, as that may not be the one in use."""
        for name, each in real_addresses(self._storage).items():
            if each == address:
                self._storage.delete(name)

    def subscribe(
        self, address: str, endpoint: int, cluster: int, reports: Sequence[tuple[int, int, int]]
    ) -> bool:
        hub = self.ezsp.eui64
        binding = (eui64(address), endpoint, cluster, zdo.UNICAST_BINDING, hub, HUB_ENDPOINT)
        bind = Request(0, zdo.BIND, b"", zdo.BINDING.pack(*binding))
        if cluster == zcl.IAS_ZONE:
            # An alarm sensor has no reports. It tells the equipment that has enrolled it.
            record = zcl.encode_record(zcl.CIE_ADDRESS, zcl.EUI64, int.from_bytes(hub, "little"))
            write = global_request(endpoint, cluster, zcl.WRITE, record)
            enrol = Request(endpoint, cluster, _CLUSTER_COMMAND, messages.ENROLMENT)
            return all(self._insist(address, each) for each in (bind, write, enrol))
        asked = [attribute for attribute, _, _ in reports]
        shortest = _BETWEEN_MEASUREMENTS_S if self.is_real and cluster in _MEASURING else 0
        records = b"".join(
            zcl.encode_reporting(zcl.Reporting(attribute, zcl_type, shortest, interval_s))
            for attribute, zcl_type, interval_s in reports
        )
        configure = global_request(endpoint, cluster, zcl.CONFIGURE_REPORTING, records)

        def tell(refused: list[int]) -> None:
            if refused:
                self.firmware().zigbee_unreported(address, endpoint, cluster, refused)

        def bound(answer: bytes) -> None:
            tell([] if answer[1:2] == bytes((zdo.SUCCESS,)) else asked)

        return self._insist(address, bind, bound) and self._insist(
            address, configure, lambda answer: tell(messages.unreported(asked, answer))
        )

    def read(self, address: str, endpoint: int, cluster: int, attributes: Sequence[int]) -> bool:
        return all(self.add(address, each) for each in read_requests(endpoint, cluster, attributes))

    def invoke(
        self, address: str, endpoint: int, cluster: int, command: int, payload: bytes, ticket: str
    ) -> bool:
        body = bytes((command,)) + payload
        return self.add(address, Request(endpoint, cluster, _CLUSTER_COMMAND, body, None, ticket))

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
        return self.add(address, request)

    def add(self, address: str, request: Request) -> bool:
        node = self.addresses.nodes.get(address)
        if node is not None:
            return self.outbox.add(address, node, request)
        self.outbox.give_up(request)
        return True

    def close(self) -> None:
        self.retries.close()
        self.outbox.close()
        self.ezsp.close()

    def save(self) -> dict[str, Any]:
        return {"ezsp": self.ezsp.save(), "tag": self.outbox.last_tag}

    def restore(self, saved: dict[str, Any]) -> None:
        self.ezsp.restore(saved["ezsp"])
        self.outbox.last_tag = saved["tag"]

    def network_up(self) -> None:
        assert self.ezsp.network is not None
        # Another board may have been plugged in.
        if self.is_real and self.addresses.mark != (mark := mark_of(self.ezsp.network)):
            for node, address in self.addresses.by_node.items():
                self.joining.abandon(address)
                self.outbox.drop(node)
            self.addresses = Addresses(self._storage, mark)
        self.firmware().zigbee_up()
        self.outbox.radio_found()

    def network_down(self) -> None:
        self.joining.closes_at = 0
        self.outbox.radio_lost()

    def callback(self, name: str, fields: Fields) -> None:
        if name == "incomingMessageHandler":
            self._on_message(fields)
        elif name == "messageSentHandler":
            success = fields["status"] == self.ezsp.codec.status.ok
            self.outbox.delivered(fields["tag"], fields["node"], success)
            if self.is_real and not success and fields["node"] in self.addresses.by_node:
                self.joining.search(self.addresses.by_node[fields["node"]])
        elif name == "trustCenterJoinHandler":
            self.joining.trust_center_news(fields)

    def _insist(
        self,
        address: str,
        request: Request,
        on_answer: Callable[[bytes], None] | None = None,
        failures: int = 0,
    ) -> bool:
        """For a request that may safely be repeated, and without which a device stays silent."""

        def on_end(answer: bytes | None) -> None:
            if address not in self.addresses.nodes:
                return
            if answer is None:
                again = partial(self._insist, address, request, on_answer, failures + 1)
                self.retries.later(address, failures, again)
            elif on_answer is not None:
                on_answer(answer)

        request.on_end = on_end
        queued = self.add(address, request)
        if failures and not queued:
            on_end(None)
        return queued

    def _on_message(self, fields: Fields) -> None:
        node, cluster, message = fields["node"], fields["cluster"], fields["message"]
        try:
            if not message:
                return
            if fields["profile"] == ZDO_PROFILE:
                self.joining.zdo_news(node, cluster, message)
                if self.outbox.expected(node, cluster ^ zdo.RESPONSE, message[0]):
                    self.outbox.answered(node, message, ACKNOWLEDGED)
                elif cluster == zdo.DEVICE_ANNOUNCE and node in self.addresses.by_node:
                    self.retries.wake(self.addresses.by_node[node])
            elif (address := self.addresses.by_node.get(node)) is not None:
                self._on_zcl(address, fields)
            else:
                self.joining.identify(node, partial(self._on_message, fields))
        except Malformed as error:
            self.log(LOG_WARNING, "zigbee", f"From {node:04x}: {error}")

    def _on_zcl(self, address: str, fields: Fields) -> None:
        node, endpoint, cluster = fields["node"], fields["source_endpoint"], fields["cluster"]
        frame = zcl.decode(fields["message"])
        records, is_answer = messages.attributes_in(cluster, frame)
        if records:
            self.firmware().zigbee_attributes(address, endpoint, cluster, records)
        if not is_answer:
            self.retries.wake(address)
            reply = messages.reply_to(cluster, frame)
            is_for_us = endpoint and fields["type"] == ezsp.INCOMING_UNICAST
            if reply and is_for_us and self.ezsp.backlog < _LONGEST_BACKLOG:
                reply_fields = addressed(node, endpoint, cluster, reply, _DISCOVER_ROUTE)
                self.ezsp.call("sendUnicast", reply_fields)
        elif self.outbox.expected(node, cluster, frame.sequence):
            outcome = ACKNOWLEDGED if messages.succeeded(frame) else REJECTED
            self.outbox.answered(node, fields["message"], outcome)
