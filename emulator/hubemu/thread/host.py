"""The hub's Spinel conversation. If it fails, only Thread is lost: it never resets the radio."""

from typing import Any, Protocol

from hubemu_firmware.board import LOG_INFO, LOG_WARNING

from ..clock import SECOND, Clock
from ..esp32.radio import Log, Radio
from . import ipv6, spinel
from .mesh import PREFIX, address_of, member_at

_START_AGAIN_AFTER = 5 * SECOND
# The radio works through these in order, so they need not wait for each other.
_START_UP = (
    (spinel.GET, spinel.PROTOCOL_VERSION, b""),
    (spinel.SET, spinel.INTERFACE_UP, b"\x01"),
    (spinel.SET, spinel.STACK_UP, b"\x01"),
    (spinel.GET, spinel.MESH_LOCAL_ADDRESS, b""),
    (spinel.GET, spinel.ROLE, b""),
)


class ThreadUser(Protocol):
    def thread_attached(self) -> None: ...
    def from_thread(self, sender: str, datagram: bytes) -> None: ...


class ThreadHost:
    essential = False

    def __init__(self, clock: Clock, radio: Radio, log: Log, user: ThreadUser) -> None:
        self.attached = False
        self._address = b""
        self._compatible = False
        self._radio = radio
        self._log = log
        self._user = user
        self._timers = clock.timers("spinel host", lambda name, _: self.connected())
        # On a real board this endpoint is a raw radio, which must be sent no IPv6.
        if not radio.is_real:
            radio.users[spinel.CPC_ENDPOINT] = self

    def send(self, receiver: str, datagram: bytes) -> None:
        if self.attached:
            destination = address_of(receiver, self._address[: len(PREFIX)])
            value = spinel.with_length(ipv6.encode(self._address, destination, datagram))
            self._send(spinel.UNANSWERED, spinel.SET, spinel.NETWORK_STREAM, value)

    def connected(self) -> None:
        self._timers.set("start", _START_AGAIN_AFTER, background=True)
        for transaction, request in enumerate(_START_UP, 1):
            self._send(transaction, *request)

    def disconnected(self) -> None:
        self._timers.clear()
        self._address, self._compatible = b"", False
        self._set_attached(False)

    def receive(self, data: bytes) -> None:
        for _, command, property_id, value in spinel.frames_in(data):
            if command == spinel.IS:
                self._learn(property_id, value)

    def close(self) -> None:
        self._timers.clear()
        self.attached = False

    def save(self) -> dict[str, Any]:
        return {"attached": self.attached, "address": self._address, "usable": self._compatible}

    def restore(self, saved: dict[str, Any]) -> None:
        self.attached, self._address = saved["attached"], saved["address"]
        self._compatible = saved["usable"]

    def _learn(self, property_id: int | None, value: bytes) -> None:
        if property_id == spinel.NETWORK_STREAM:
            packet = ipv6.decode(spinel.packet_in(value))
            if packet is not None and packet.destination == self._address:
                self._user.from_thread(member_at(packet.source), packet.datagram)
        elif property_id == spinel.PROTOCOL_VERSION:
            self._compatible = value[:1] == bytes(spinel.VERSION[:1])
        elif property_id == spinel.MESH_LOCAL_ADDRESS and self._compatible and len(value) >= 16:
            self._address = value[:16]
        elif property_id == spinel.ROLE and self._address and value:
            self._timers.cancel("start")
            self._set_attached(spinel.DETACHED < value[0] <= spinel.LEADER)

    def _set_attached(self, attached: bool) -> None:
        if attached != self.attached:
            self.attached = attached
            if attached:
                self._log(LOG_INFO, "thread", "Attached")
                self._user.thread_attached()
            else:
                self._log(LOG_WARNING, "thread", "Detached")

    def _send(self, transaction: int, command: int, property_id: int, value: bytes) -> None:
        frame = spinel.encode(transaction, command, property_id, value)
        self._radio.send(spinel.CPC_ENDPOINT, frame)
