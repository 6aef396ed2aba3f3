"""The Zigbee stack on the MG24: a network coordinator that the host drives through EZSP."""

from collections.abc import Callable
from typing import Any

from ..clock import MS, SECOND, Clock
from ..zigbee import ezsp, zdo
from ..zigbee.air import Air
from ..zigbee.ezsp import Fields
from ..zigbee.wire import COORDINATOR, ZDO_PROFILE, Aps, Malformed

_MESH_STACK = 2
_STACK_VERSIONS = {13: 0x7440, 14: 0x8020}
_START_TIME = 20 * MS
_FOR_EVER = 0xFF
_SHORT_ADDRESSES = 0xFFF7
_NO_INDEX = 0xFF


class Coordinator:
    """`nvm` survives resets. Everything else belongs to one run of the radio."""

    def __init__(
        self,
        clock: Clock,
        air: Air,
        nvm: dict[str, Any],
        version: int,
        send: Callable[[bytes], None],
    ) -> None:
        self._clock = clock
        self._air = air
        self._nvm = nvm
        self._send = send
        self._codec = ezsp.codec(version)
        self._status = self._codec.status
        self._timers = clock.timers("zigbee coordinator", self._on_timer)
        self._taken = set(nvm["members"].values())
        self.ram: dict[str, Any] = {
            "agreed": False,
            "up": False,
            "open": False,
            "policy": 0,
            "endpoints": [0],
            "network_key": None,
            "sequence": 0,
            "counter": 0,
        }
        air.attach(self)

    def receive(self, frame: bytes) -> None:
        if not self.ram["agreed"]:
            self._agree_on_version(frame)
        elif frame:
            self.ram["sequence"] = frame[0]
            name, response = self._execute(frame)
            self._send(self._codec.encode(frame[0], ezsp.RESPONSE, name, response))

    def admit(self, eui64: bytes) -> int | None:
        if not (self.ram["open"] and self.ram["policy"] & ezsp.ALLOW_JOINS):
            return None
        node: int | None = self._nvm["members"].get(eui64)
        if node is None:
            node = int.from_bytes(eui64[:2], "little") % _SHORT_ADDRESSES + 1
            while node in self._taken:
                node = node % _SHORT_ADDRESSES + 1
            self._taken.add(node)
            self._nvm["members"][eui64] = node
        join = {"update": ezsp.UNSECURED_JOIN, "decision": 0, "parent": COORDINATOR}
        self._callback("trustCenterJoinHandler", join | {"node": node, "eui64": eui64})
        return node

    def hear(self, node: int, eui64: bytes, aps: Aps) -> None:
        if not self.ram["up"] or aps.destination_endpoint not in self.ram["endpoints"]:
            return
        announcement = aps.profile == ZDO_PROFILE and aps.cluster == zdo.DEVICE_ANNOUNCE
        self._callback(
            "incomingMessageHandler",
            {
                "type": ezsp.INCOMING_BROADCAST if announcement else ezsp.INCOMING_UNICAST,
                "profile": aps.profile,
                "cluster": aps.cluster,
                "source_endpoint": aps.source_endpoint,
                "destination_endpoint": aps.destination_endpoint,
                "options": 0,
                "group": 0,
                "counter": self._next_counter(),
                "lqi": 255,
                "rssi": -40,
                "node": node,
                "eui64": eui64,
                "binding": _NO_INDEX,
                "address_index": _NO_INDEX,
                "timestamp": self._clock.now % 2**32,
                "message": aps.message[:255],
            },
        )

    def _agree_on_version(self, frame: bytes) -> None:
        try:
            asked = self._codec.decode_first(frame)
        except Malformed:
            return
        self.ram["agreed"] = asked["version"] == self._codec.version
        self._send(self._codec.encode_first(frame[0], ezsp.RESPONSE, self._version(asked)))

    def _execute(self, frame: bytes) -> tuple[str, Fields]:
        try:
            _, control, name, fields = self._codec.decode(frame)
        except ezsp.UnknownFrame:
            return "invalidCommand", {"status": self._status.unknown_frame}
        except Malformed:
            return "invalidCommand", {"status": self._status.truncated}
        if control & ezsp.RESPONSE or name not in _COMMANDS:
            return "invalidCommand", {"status": self._status.unknown_frame}
        return name, _COMMANDS[name](self, fields)

    def _version(self, fields: Fields) -> Fields:
        version = self._codec.version
        return {
            "version": version,
            "stack_type": _MESH_STACK,
            "stack_version": _STACK_VERSIONS[version],
        }

    def _add_endpoint(self, fields: Fields) -> Fields:
        if self.ram["up"] or fields["endpoint"] in self.ram["endpoints"]:
            return {"status": self._status.invalid_call}
        self.ram["endpoints"].append(fields["endpoint"])
        return {"status": self._status.ok}

    def _set_policy(self, fields: Fields) -> Fields:
        if fields["policy"] == ezsp.TRUST_CENTER_POLICY:
            self.ram["policy"] = fields["decision"]
        return {"status": self._status.ok}

    def _set_security(self, fields: Fields) -> Fields:
        self.ram["network_key"] = fields["network_key"]
        return {"status": self._status.ok}

    def _form_network(self, fields: Fields) -> Fields:
        if self.ram["up"] or self.ram["network_key"] is None:
            return {"status": self._status.invalid_call}
        self._nvm["network"] = fields | {"network_key": self.ram["network_key"]}
        return self._network_init(fields)

    def _network_init(self, fields: Fields) -> Fields:
        if self._nvm["network"] is None:
            return {"status": self._status.not_joined}
        if self.ram["up"]:
            return {"status": self._status.invalid_call}
        self._timers.set("start", _START_TIME)
        return {"status": self._status.ok}

    def _permit_joining(self, fields: Fields) -> Fields:
        if not self.ram["up"]:
            return {"status": self._status.invalid_call}
        self.ram["open"] = fields["seconds"] > 0
        self._timers.cancel("close")
        if self.ram["open"]:
            self._air.network_opened()
            if fields["seconds"] != _FOR_EVER:
                self._timers.set("close", fields["seconds"] * SECOND, background=True)
        return {"status": self._status.ok}

    def _send_unicast(self, fields: Fields) -> Fields:
        if not self.ram["up"] or fields["type"] != ezsp.OUTGOING_DIRECT:
            return {"status": self._status.invalid_call, "counter": 0}
        aps = Aps(*map(fields.__getitem__, Aps._fields))
        counter = self._next_counter()

        def on_end(acknowledged: bool) -> None:
            status = self._status.ok if acknowledged else self._status.delivery_failed
            sent = fields | {"status": status, "counter": counter, "message": b""}
            self._callback("messageSentHandler", sent)

        self._air.to_device(fields["node"], aps, on_end)
        return {"status": self._status.ok, "counter": counter}

    def _next_counter(self) -> int:
        counter: int = (self.ram["counter"] + 1) % 256
        self.ram["counter"] = counter
        return counter

    def _callback(self, name: str, fields: Fields) -> None:
        self._send(self._codec.encode(self.ram["sequence"], ezsp.CALLBACK, name, fields))

    def _on_timer(self, name: str, payload: None) -> None:
        if name == "start":
            self.ram["up"] = True
            self._callback("stackStatusHandler", {"status": self._status.network_up})
        else:
            self.ram["open"] = False


_COMMANDS: dict[str, Callable[[Coordinator, Fields], Fields]] = {
    "version": Coordinator._version,
    "nop": lambda coordinator, fields: {},
    "getEui64": lambda coordinator, fields: {"eui64": coordinator._nvm["eui64"]},
    "addEndpoint": Coordinator._add_endpoint,
    "setPolicy": Coordinator._set_policy,
    "setInitialSecurityState": Coordinator._set_security,
    "formNetwork": Coordinator._form_network,
    "networkInit": Coordinator._network_init,
    "permitJoining": Coordinator._permit_joining,
    "sendUnicast": Coordinator._send_unicast,
}
