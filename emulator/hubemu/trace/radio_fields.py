"""The fields of CPC and Zigbee messages, as far as they cannot hold a key or a PIN."""

from contextlib import suppress

from ..link import FROM_HUB
from ..thread import ipv6, spinel
from ..zigbee import ezsp, zcl
from ..zigbee.cluster_names import name_of
from ..zigbee.wire import HOME_AUTOMATION_PROFILE, Aps, Malformed
from .wording import HIDDEN

Fields = dict[str, str]

# Not the door lock, the alarm panel, Green Power, commissioning or key establishment.
_HARMLESS_CLUSTERS = frozenset(
    [
        *range(0x0015),
        *(0x0020, 0x0102, 0x0201, 0x0202, 0x0204, 0x0300),
        *range(0x0400, 0x0500),
        *(zcl.IAS_ZONE, 0x0702, 0x0B04),
    ]
)
_IN_HEX = ("node", "profile", "cluster", "options", "group")
_RECORD_READERS = {
    zcl.REPORT: zcl.decode_records,
    zcl.WRITE: zcl.decode_records,
    zcl.READ_RESPONSE: zcl.decode_read_results,
}
# Those that the hub sends, by cluster and number.
_COMMANDS = {
    0x0006: {0x00: "Off", 0x01: "On", 0x02: "Toggle"},
    0x0008: {0x04: "Move to level with on/off"},
    0x0101: {0x00: "Lock door", 0x01: "Unlock door"},
    0x0102: {0x00: "Up open", 0x01: "Down close", 0x02: "Stop", 0x05: "Go to lift percentage"},
    0x0300: {
        0x06: "Move to hue and saturation",
        0x07: "Move to color",
        0x0A: "Move to color temp",
        0x43: "Enhanced move to hue and saturation",
    },
}


def is_harmless_body(cluster: int, frame: zcl.Frame) -> bool:
    return cluster in _HARMLESS_CLUSTERS and not frame.control & zcl.MANUFACTURER_SPECIFIC


def cpc_fields(ezsp_version: int, direction: str, endpoint: int, data: bytes) -> Fields:
    fields = {"CPC endpoint": str(endpoint), "length": f"{len(data)} bytes"}
    if endpoint == ezsp.CPC_ENDPOINT and not ezsp.is_first(data):
        with suppress(Malformed):
            sequence, _, _, given = ezsp.codec(ezsp_version).decode(data)
            fields["EZSP sequence"] = str(sequence)
            for name, value in {} if ezsp.bears_keys(data) else given.items():
                if isinstance(value, int):
                    text = f"{value:#06x}" if name in _IN_HEX else str(value)
                    fields[name.replace("_", " ")] = text
    elif endpoint == spinel.CPC_ENDPOINT:
        frame = spinel.decode(data) if direction == FROM_HUB else next(spinel.frames_in(data), None)
        if frame is not None and frame.property == spinel.NETWORK_STREAM:
            fields |= _packet_fields(spinel.packet_in(frame.value))
    return fields


def _packet_fields(data: bytes) -> Fields:
    from ipaddress import IPv6Address

    packet = ipv6.decode(data)
    if packet is None:
        return {}
    return {
        "source": str(IPv6Address(packet.source)),
        "destination": str(IPv6Address(packet.destination)),
        "UDP": f"port {ipv6.MATTER_PORT}, {len(packet.datagram)} bytes",
    }


def zigbee_fields(aps: Aps, message: bytes) -> Fields:
    route = {"endpoints": f"{aps.source_endpoint} to {aps.destination_endpoint}"}
    if aps.profile != HOME_AUTOMATION_PROFILE:
        return {"profile": f"{aps.profile:#06x}", "cluster": f"{aps.cluster:#06x}"} | route
    fields = {"cluster": name_of(aps.cluster)} | route
    with suppress(Malformed):
        frame = zcl.decode(message)
        fields["ZCL sequence"] = str(frame.sequence)
        if frame.control & zcl.CLUSTER_SPECIFIC:
            is_usual = not frame.control & (zcl.FROM_SERVER | zcl.MANUFACTURER_SPECIFIC)
            if is_usual and (name := _COMMANDS.get(aps.cluster, {}).get(frame.command)):
                fields["command"] = name
        elif frame.command == zcl.DEFAULT_RESPONSE and len(frame.body) == 2:
            status = frame.body[1]
            return fields | {"status": "success" if status == zcl.SUCCESS else f"{status:#04x}"}
        if frame.body:
            fields |= _body_fields(aps.cluster, frame)
    return fields


def _body_fields(cluster: int, frame: zcl.Frame) -> Fields:
    if not is_harmless_body(cluster, frame):
        return {"payload": HIDDEN}
    if frame.control & zcl.CLUSTER_SPECIFIC or frame.command not in _RECORD_READERS:
        return {"payload": frame.body.hex(" ")}
    return {
        f"attribute {attribute:#06x}": value.hex(" ") if isinstance(value, bytes) else str(value)
        for attribute, _, value in _RECORD_READERS[frame.command](frame.body)
    }
