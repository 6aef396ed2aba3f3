"""The host's EZSP conversation: one command at a time, and bringing the network up."""

import os
from collections import deque
from collections.abc import Callable, Generator
from typing import Any, Protocol

from hubemu_firmware.board import LOG_INFO

from ..clock import SECOND, Clock
from ..esp32.radio import Log, Radio
from . import ezsp
from .ezsp import Fields
from .wire import HOME_AUTOMATION_PROFILE, Malformed

HUB_ENDPOINT = 1

_RESPONSE_TIMEOUT = 5 * SECOND
_KEEPALIVE_EVERY = 30 * SECOND
_HOME_GATEWAY = 0x0050
_CHANNEL = 15
# A global link key for the trust centre, both keys given, and the network key sent encrypted.
_SECURITY_BITMASK = 0x0004 | 0x0100 | 0x0200 | 0x0800
_WELL_KNOWN_LINK_KEY = b"ZigBeeAlliance09"

OnResponse = Callable[[Fields], None]
_Script = Generator[tuple[str, Fields], Fields, None]


class NetworkUser(Protocol):
    def network_up(self) -> None: ...
    def network_down(self) -> None: ...
    def callback(self, name: str, fields: Fields) -> None: ...
    def radio_idle(self) -> None: ...


class _Refused(Exception):
    """The radio would not do a step of the start-up."""


class EzspHost:
    essential = True

    def __init__(self, clock: Clock, radio: Radio, log: Log, user: NetworkUser) -> None:
        self.up = False
        self.eui64 = bytes(8)
        self.codec = ezsp.codec(ezsp.VERSIONS[0])
        self._radio = radio
        self._log = log
        self._user = user
        self._timers = clock.timers("ezsp host", self._on_timer)
        self._sequence = 0
        # The first of these has been sent.
        self._commands: deque[tuple[str, Fields, OnResponse | None]] = deque()
        radio.users[ezsp.CPC_ENDPOINT] = self

    @property
    def idle(self) -> bool:
        return self.up and not self._commands

    def call(self, name: str, fields: Fields, on_response: OnResponse | None = None) -> None:
        self._commands.append((name, fields, on_response))
        if len(self._commands) == 1:
            self._send_first()

    def connected(self) -> None:
        self._run(self._start_network(), None)

    def disconnected(self) -> None:
        self.up = False
        self._commands.clear()
        self._timers.clear()
        self._user.network_down()

    def receive(self, data: bytes) -> None:
        try:
            if self._commands and self._commands[0][0] == "version":
                fields = self.codec.decode_first(data)
                sequence, control, name = data[0], data[1], "version"
            else:
                sequence, control, name, fields = self.codec.decode(data)
        except Malformed:
            return
        if control & ezsp.CALLBACK == ezsp.CALLBACK:
            self._on_callback(name, fields)
        elif self._commands and sequence == self._sequence:
            self._on_response(name, fields)

    def close(self) -> None:
        self._timers.clear()

    def save(self) -> dict[str, Any]:
        return {
            "up": self.up,
            "eui64": self.eui64,
            "version": self.codec.version,
            "sequence": self._sequence,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.up, self.eui64, self._sequence = saved["up"], saved["eui64"], saved["sequence"]
        self.codec = ezsp.codec(saved["version"])

    def _send_first(self) -> None:
        name, fields, _ = self._commands[0]
        self._sequence = (self._sequence + 1) % 256
        if name == "version":
            frame = self.codec.encode_first(self._sequence, ezsp.COMMAND, fields)
        else:
            frame = self.codec.encode(self._sequence, ezsp.COMMAND, name, fields)
        self._timers.set("response", _RESPONSE_TIMEOUT)
        self._radio.send(ezsp.CPC_ENDPOINT, frame)

    def _on_response(self, name: str, fields: Fields) -> None:
        asked, _, on_response = self._commands.popleft()
        self._timers.cancel("response")
        if name != asked:
            self._radio.fail(f"the radio answered EZSP {asked} with {name}")
            return
        if self._commands:
            self._send_first()
        if on_response is not None:
            on_response(fields)
        if self.idle:
            self._user.radio_idle()

    def _on_callback(self, name: str, fields: Fields) -> None:
        if name != "stackStatusHandler":
            self._user.callback(name, fields)
        elif fields["status"] == self.codec.status.network_up:
            self.up = True
            self._log(LOG_INFO, "zigbee", f"Network up, EZSP {self.codec.version}")
            self._radio.confirm()
            self._timers.cancel("network")
            self._timers.set("keepalive", _KEEPALIVE_EVERY, background=True)
            self._user.network_up()

    def _on_timer(self, name: str, payload: None) -> None:
        if name == "keepalive":
            # CPC notices a dead line only when something is sent.
            self._timers.set(name, _KEEPALIVE_EVERY, background=True)
            self.call("nop", {})
        else:
            self._radio.fail(f"no EZSP {name} in time")

    def _run(self, script: _Script, response: Fields | None) -> None:
        try:
            name, fields = next(script) if response is None else script.send(response)
        except StopIteration:
            if not self.up:
                self._timers.set("network", _RESPONSE_TIMEOUT)
        except _Refused as refusal:
            self._radio.fail(str(refusal))
        else:
            self.call(name, fields, lambda answer: self._run(script, answer))

    def _start_network(self) -> _Script:
        wanted = self.codec.version
        version = (yield "version", {"version": wanted})["version"]
        if version not in ezsp.VERSIONS:
            raise _Refused(f"the radio speaks EZSP {version}, and the hub {ezsp.VERSIONS}")
        if version != wanted:
            self.codec = ezsp.codec(version)
            yield "version", {"version": version}
        self.eui64 = (yield "getEui64", {})["eui64"]
        yield from self._require(
            "addEndpoint",
            endpoint=HUB_ENDPOINT,
            profile=HOME_AUTOMATION_PROFILE,
            device_type=_HOME_GATEWAY,
            version=1,
            servers=0,
            clients=0,
            clusters=b"",
        )
        yield from self._require(
            "setPolicy", policy=ezsp.TRUST_CENTER_POLICY, decision=ezsp.ALLOW_JOINS
        )
        status = (yield "networkInit", {"bitmask": 0})["status"]
        if status == self.codec.status.not_joined:
            yield from self._form_network()
        elif status != self.codec.status.ok:
            raise _Refused(f"EZSP networkInit gave status {status:#x}")

    def _form_network(self) -> _Script:
        yield from self._require(
            "setInitialSecurityState",
            bitmask=_SECURITY_BITMASK,
            link_key=_WELL_KNOWN_LINK_KEY,
            network_key=os.urandom(16),
            key_sequence=0,
            trust_center=bytes(8),
        )
        yield from self._require(
            "formNetwork",
            extended_pan=self.eui64,
            pan=int.from_bytes(self.eui64[:2], "little") % 0xFFF0,
            power=8,
            channel=_CHANNEL,
            join_method=0,
            manager=0,
            update_id=0,
            channel_mask=1 << _CHANNEL,
        )

    def _require(self, name: str, **fields: Any) -> _Script:
        status = (yield name, fields)["status"]
        if status != self.codec.status.ok:
            raise _Refused(f"EZSP {name} gave status {status:#x}")
