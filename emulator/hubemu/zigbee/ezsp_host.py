"""The host's EZSP conversation: one command at a time, on a network that it keeps up."""

from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from hubemu_firmware.board import LOG_INFO

from ..clock import SECOND, Clock
from ..esp32.radio import Log, Radio
from . import ezsp
from .ezsp import Fields
from .ezsp_startup import (
    FEWEST_UNICASTS,
    HUB_ENDPOINT,
    LONGEST_COMMAND,
    Network,
    Refused,
    Script,
    Startup,
    Unusable,
)
from .wire import HOME_AUTOMATION_PROFILE, ZDO_PROFILE, Malformed

_RESPONSE_TIMEOUT = 5 * SECOND
_NETWORK_TIMEOUT = 10 * SECOND
_KEEPALIVE_EVERY = 30 * SECOND
_NO_ALIAS = 0xFFFF

OnResponse = Callable[[Fields], None]


class NetworkUser(Protocol):
    def network_up(self) -> None: ...
    def network_down(self) -> None: ...
    def callback(self, name: str, fields: Fields) -> None: ...
    def radio_idle(self) -> None: ...


class EzspHost:
    """`unicasts` is how many the radio follows at once."""

    essential = True

    def __init__(self, clock: Clock, radio: Radio, log: Log, user: NetworkUser) -> None:
        self.network: Network | None = None
        self.up = False
        self.eui64 = bytes(8)
        self.unicasts = FEWEST_UNICASTS
        self.codec = ezsp.codec(ezsp.VERSIONS[0])
        self._radio = radio
        self._log = log
        self._user = user
        self._timers = clock.timers("ezsp host", self._on_timer)
        self._sequence = 0
        self._is_greeted = True
        self._startup: Startup | None = None
        # The first of these has been sent.
        self._commands: deque[tuple[str, Fields, OnResponse | None]] = deque()
        radio.users[ezsp.CPC_ENDPOINT] = self

    @property
    def idle(self) -> bool:
        return self.up and not self._commands

    @property
    def backlog(self) -> int:
        return len(self._commands)

    def call(self, name: str, fields: Fields, on_response: OnResponse | None = None) -> None:
        """A command that the image lacks gets a response with nothing but a bad status."""
        self._commands.append((name, fields, on_response))
        if len(self._commands) == 1:
            self._send_first()

    def broadcast(self, audience: int, cluster: int, body: bytes) -> None:
        """A ZDO request. Its answers come as news."""
        extras = {"alias": _NO_ALIAS, "alias_sequence": 0, "radius": 0}
        self.call("sendBroadcast", addressed(audience, 0, cluster, b"\0" + body) | extras)

    def connected(self) -> None:
        if self._radio.max_message < LONGEST_COMMAND:
            self._give_up(
                f"the image takes messages of {self._radio.max_message} bytes, and Zigbee needs"
                f" {LONGEST_COMMAND}"
            )
        else:
            self._is_greeted = False
            self._startup = startup = Startup(
                self.codec, self._radio.is_real, self._radio.new_channel
            )
            self._run(startup, startup.run(), None)

    def disconnected(self) -> None:
        self.up, self._startup = False, None
        self._commands.clear()
        self._timers.clear()
        self._user.network_down()

    def receive(self, data: bytes) -> None:
        try:
            if not self._is_greeted:
                fields = self.codec.decode_first(data)
                sequence, control, name = data[0], data[1], "version"
            else:
                sequence, control, name, fields = self.codec.decode(data)
        except Malformed:
            return
        if not control & ezsp.RESPONSE:
            return
        if name == "stackStatusHandler":
            self._on_stack_status(fields["status"])
        elif name.endswith("Handler"):
            if self.up:
                self._user.callback(name, fields)
            elif self._startup is not None and self._startup.is_scanning:
                self._on_scan(self._startup, name, fields)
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
            "unicasts": self.unicasts,
            "network": self.network and list(self.network),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.up, self.eui64, self._sequence = saved["up"], saved["eui64"], saved["sequence"]
        self.unicasts = saved["unicasts"]
        self.network = saved["network"] and Network(*saved["network"])
        self.codec = ezsp.codec(saved["version"])

    def _send_first(self) -> None:
        name, fields, _ = self._commands[0]
        self._sequence = (self._sequence + 1) % 256
        if not self._is_greeted:
            frame = self.codec.encode_first(self._sequence, ezsp.COMMAND, fields)
        else:
            frame = self.codec.encode(self._sequence, ezsp.COMMAND, name, fields)
        self._timers.set("response", _RESPONSE_TIMEOUT)
        self._radio.send(ezsp.CPC_ENDPOINT, frame)

    def _on_response(self, name: str, fields: Fields) -> None:
        asked, _, on_response = self._commands.popleft()
        self._timers.cancel("response")
        self._is_greeted = True  # Only the first exchange after a reset has the short header.
        if name == "invalidCommand":
            fields = {"status": self.codec.status.invalid_call}
        elif name != asked:
            self._radio.fail(f"the radio answered EZSP {asked} with {name}")
            return
        if self._commands:
            self._send_first()
        if on_response is not None:
            on_response(fields)
        if self.idle:
            self._user.radio_idle()

    def _on_stack_status(self, status: int) -> None:
        if status == self.codec.status.network_up and self._startup is not None:
            self._run(self._startup, self._take_network(self._startup), None)
            self._startup = None
        elif status == self.codec.status.network_down and self.up:
            self._radio.fail("the Zigbee network went down")
        elif status == self.codec.status.channel_changed and self.up:
            self.call("getNetworkParameters", {}, self._take_channel)

    def _take_channel(self, parameters: Fields) -> None:
        if self.network is not None and parameters["status"] == self.codec.status.ok:
            self.network = self.network._replace(channel=parameters["channel"])

    def _on_scan(self, startup: Startup, name: str, fields: Fields) -> None:
        if name == "energyScanResultHandler":
            startup.energy[fields["channel"]] = fields["rssi"]
        elif name == "scanCompleteHandler" and fields["status"] == self.codec.status.ok:
            self._run(startup, startup.form_network(), None)

    def _take_network(self, startup: Startup) -> Script:
        self.network = startup.network_in((yield "getNetworkParameters", {}))
        self.up, self.eui64, self.unicasts = True, startup.eui64, startup.unicasts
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
        elif name == "network" and self._startup is not None and self._startup.is_scanning:
            self._run(self._startup, self._startup.form_network(), None)
        else:
            self._radio.fail(f"no EZSP {name} in time")

    def _run(self, startup: Startup, script: Script, response: Fields | None) -> None:
        try:
            name, fields = next(script) if response is None else script.send(response)
        except StopIteration:
            if not self.up:
                self._timers.set("network", _NETWORK_TIMEOUT)
        except Unusable as refusal:
            self._give_up(str(refusal))
        except Refused as refusal:
            self._radio.fail(str(refusal))
        else:
            self.codec = startup.codec
            self.call(name, fields, lambda answer: self._run(startup, script, answer))

    def _give_up(self, reason: str) -> None:
        self.disconnected()
        self._radio.do_without(ezsp.CPC_ENDPOINT, reason)


def addressed(
    node: int, endpoint: int, cluster: int, message: bytes, options: int = 0, tag: int = 0
) -> Fields:
    """The fields of a message from the hub. Endpoint 0 is the ZDO's."""
    return {
        "type": ezsp.OUTGOING_DIRECT,
        "node": node,
        "profile": HOME_AUTOMATION_PROFILE if endpoint else ZDO_PROFILE,
        "cluster": cluster,
        "source_endpoint": HUB_ENDPOINT if endpoint else 0,
        "destination_endpoint": endpoint,
        "options": options,
        "group": 0,
        "counter": 0,
        "tag": tag,
        "message": message,
    }
