"""The commands that bring a radio's Zigbee stack up, on the network that it has or on a new one."""

import os
from collections.abc import Generator
from typing import Any, NamedTuple

from . import ezsp
from .ezsp import Codec, Fields
from .wire import HOME_AUTOMATION_PROFILE, encode_ids

HUB_ENDPOINT = 1
# With its EZSP header, the longest message that Zigbee carries unfragmented.
LONGEST_COMMAND = 104
FEWEST_UNICASTS = 8

Script = Generator[tuple[str, Fields], Fields, None]

_HOME_GATEWAY = 0x0050
# Sensors look for an IAS Zone client to enrol with. The others are Power Configuration and On/Off.
_CLIENT_CLUSTERS = (0x0001, 0x0006, 0x0500)
# They lie between Wi-Fi's 1, 6 and 11, and every lamp can use them.
_GOOD_CHANNELS = (15, 20, 25)
_SCAN_DURATION = 4  # 261 ms on each, in which an access point sends two beacons.
_POWER_DBM = 8
# Link keys hashed from a secret one, both keys given, the network key sent encrypted, and frame
# counters that go on.
_SECURITY_BITMASK = 0x0084 | 0x0100 | 0x0200 | 0x0800 | 0x1000
# An image may refuse any of these, having fixed it when it was built.
_CONFIGURATION = {
    ezsp.STACK_PROFILE_CONFIG: 2,
    ezsp.SECURITY_LEVEL_CONFIG: 5,
    0x12: 7680,  # Milliseconds for which a message is held for a sleeping child.
    0x13: 8,  # A child may stay silent for 2^8 minutes.
    0x2A: 0x01,  # The stack answers ZDO requests, and the host sees them too.
}
# Tables that are only ever enlarged: addresses, sleeping children and joins under way.
_SMALLEST_TABLES = {0x05: 16, 0x11: 32, 0x19: 2}
_POLICIES = {
    ezsp.TRUST_CENTER_POLICY: ezsp.ALLOW_JOINS,
    0x05: 0x51,  # A Zigbee 3.0 device leaves again unless it gets the link key that it asks for.
    0x06: 0x60,  # No keys between devices.
}


class Refused(Exception):
    """The radio would not do a step of the start-up."""


class Unusable(Refused):
    """And no reset will change that."""


class Network(NamedTuple):
    """What anyone in range can hear of it. Its keys are never read from the radio."""

    channel: int
    pan: int
    extended_pan: bytes
    is_new: bool


class Startup:
    """`run` yields commands and is sent their responses. The attributes hold what it learns.

    If it ends in a scan, `energy` takes the results, and `form_network` goes on from there.
    """

    def __init__(self, codec: Codec, is_real: bool, channel: int | None = None) -> None:
        self.codec = codec
        self.eui64 = bytes(8)
        self.unicasts = FEWEST_UNICASTS
        self.is_new = False
        self.is_scanning = False
        self.energy: dict[int, int] = {}  # The dBm on each channel.
        self._is_real = is_real
        self._channel = channel

    def run(self) -> Script:
        yield from self._agree_on_version()
        self.eui64 = (yield from self._ask("getEui64"))["eui64"]
        yield from self._configure()
        yield from self._ask(
            "addEndpoint",
            endpoint=HUB_ENDPOINT,
            profile=HOME_AUTOMATION_PROFILE,
            device_type=_HOME_GATEWAY,
            version=1,
            servers=0,
            clients=len(_CLIENT_CLUSTERS),
            clusters=encode_ids(_CLIENT_CLUSTERS),
        )
        for policy, decision in _POLICIES.items():
            yield from self._ask("setPolicy", policy=policy, decision=decision)
        status = (yield "networkInit", {"bitmask": 0})["status"]
        # Only the radio's own word that it has no network. Any other failure may hide one.
        if status == self.codec.status.not_joined:
            yield from self._scan()
            if not self.is_scanning:
                yield from self.form_network()
        elif status != self.codec.status.ok:
            raise Refused(f"EZSP networkInit gave status {status:#x}")

    def network_in(self, parameters: Fields) -> Network:
        """From the answer to getNetworkParameters, once the stack is up."""
        if parameters["status"] != self.codec.status.ok:
            raise Refused(f"EZSP getNetworkParameters gave status {parameters['status']:#x}")
        if parameters["node_type"] != ezsp.COORDINATOR_NODE:
            raise Unusable("the radio is a member of another coordinator's network")
        channel, pan, extended_pan = map(parameters.__getitem__, Network._fields[:3])
        return Network(channel, pan, extended_pan, self.is_new)

    def _agree_on_version(self) -> Script:
        wanted = self.codec.version
        version = (yield "version", {"version": wanted})["version"]
        if version not in ezsp.VERSIONS:
            known = ", ".join(map(str, ezsp.VERSIONS))
            raise Unusable(f"the radio speaks EZSP {version}, and the hub {known}")
        if version != wanted:
            self.codec = ezsp.codec(version)
            yield "version", {"version": version}

    def _configure(self) -> Script:
        for config, value in _CONFIGURATION.items():
            yield "setConfigurationValue", {"config": config, "value": value}
        # A board also runs out of buffers, which the model does not.
        most = 32 if self._is_real else 128
        for config, value in (_SMALLEST_TABLES | {ezsp.UNICAST_COUNT_CONFIG: most}).items():
            if (yield from self._setting(config)) < value:
                yield "setConfigurationValue", {"config": config, "value": value}
        granted = yield from self._setting(ezsp.UNICAST_COUNT_CONFIG)
        self.unicasts = min(granted, most) or FEWEST_UNICASTS

    def _setting(self, config: int) -> Generator[tuple[str, Fields], Fields, int]:
        answer = yield "getConfigurationValue", {"config": config}
        return int(answer["value"]) if answer["status"] == self.codec.status.ok else 0

    def _scan(self) -> Script:
        if self._is_real and self._channel is None:
            mask = sum(1 << each for each in _GOOD_CHANNELS)
            scan = {"scan_type": ezsp.ENERGY_SCAN, "channel_mask": mask, "duration": _SCAN_DURATION}
            self.is_scanning = (yield "startScan", scan)["status"] == self.codec.status.ok

    def form_network(self) -> Script:
        self.is_scanning, self.is_new = False, True
        channel = self._channel or min(_GOOD_CHANNELS, key=lambda each: self.energy.get(each, 0))
        yield from self._ask(
            "setInitialSecurityState",
            bitmask=_SECURITY_BITMASK,
            link_key=os.urandom(16),
            network_key=os.urandom(16),
            key_sequence=0,
            trust_center=bytes(8),
        )
        # On the air, a network must not pass for an earlier one of the same board.
        extended_pan = os.urandom(8) if self._is_real else self.eui64
        yield from self._ask(
            "formNetwork",
            extended_pan=extended_pan,
            pan=int.from_bytes(extended_pan[:2], "little") % 0xFFF0,
            power=_POWER_DBM,
            channel=channel,
            join_method=0,
            manager=0,
            update_id=0,
            channel_mask=1 << channel,
        )

    def _ask(self, name: str, **fields: Any) -> Generator[tuple[str, Fields], Fields, Fields]:
        answer = yield name, fields
        if (status := answer.get("status", 0)) != self.codec.status.ok:
            raise Refused(f"EZSP {name} gave status {status:#x}")
        return answer
