"""OpenThread's pyspinel reads Spinel frames, and dpkt the IPv6 packets in them."""

import dpkt
from spinel.codec import SPINEL_PROP_DISPATCH, SpinelCodec
from spinel.const import SPINEL

from hubemu_tools.bench.scripts.serve import serve

COMMANDS = {
    SPINEL.CMD_PROP_VALUE_GET: "get",
    SPINEL.CMD_PROP_VALUE_SET: "set",
    SPINEL.RSP_PROP_VALUE_IS: "is",
}


def read(text):
    frame = bytes.fromhex(text)
    command, command_bytes = SpinelCodec.parse_i(frame[1:])
    property_id, property_bytes = SpinelCodec.parse_i(frame[1 + command_bytes :])
    payload = frame[1 + command_bytes + property_bytes :]
    parse = SPINEL_PROP_DISPATCH[property_id]
    value = parse(None, payload) if payload else None
    if payload and property_id == SPINEL.PROP_PROTOCOL_VERSION:
        value = [
            each for each, _ in SpinelCodec.parse_fields(payload, "ii")
        ]  # Its own handler gives nothing.
    if property_id == SPINEL.PROP_STREAM_NET:
        value = _packet(value)
    return [COMMANDS[command], parse.__name__, value.hex() if isinstance(value, bytes) else value]


def _packet(data):
    packet = dpkt.ip6.IP6(data)
    packet.udp.sum = 0  # So that dpkt works it out again.
    return {
        "intact": bytes(packet) == data,
        "ends": [packet.src.hex(), packet.dst.hex()],
        "port": packet.udp.dport,
        "datagram": packet.udp.data.hex(),
    }


serve(read)
