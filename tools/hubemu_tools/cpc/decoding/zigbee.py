"""EZSP frames, and the Zigbee messages in them."""

import struct
from contextlib import suppress

from hubemu.trace.radio_fields import is_harmless_body
from hubemu.trace.wording import words_for
from hubemu.zigbee import ezsp, zcl
from hubemu.zigbee.wire import COORDINATOR, HOME_AUTOMATION_PROFILE, ZDO_PROFILE, Aps, Malformed

from ..pcapng import LinkType
from .decoded import Decoded, Packet, frame_name

_LEGACY_HEADER_SIZE, _HEADER_SIZE = 3, 5
_LONGEST_VERSION_FRAME = 7

_CHANNEL_FRAMES = ("formNetwork", "getNetworkParameters")
_FIRST_ZDO_SECURITY_CLUSTER = 0x0040
_ZDO_RESPONSE = 0x8000

# An 802.15.4 data frame, then a network and an APS header, none of them secured.
_MAC = struct.Struct("<HBHHH")
_NETWORK = struct.Struct("<HHHBB")
_APS = struct.Struct("<BBHHBB")
_SOME_PAN = 0x0001
_BROADCAST = 0xFFFD


class EzspDecoder:
    """Learns the layouts from the version exchange. Until then it shows only headers."""

    def __init__(self) -> None:
        self.channel: int | None = None
        self._codec: ezsp.Codec | None = None

    def __call__(self, frame: bytes) -> Decoded:
        if ezsp.is_first(frame) and len(frame) <= _LONGEST_VERSION_FRAME:
            if len(frame) == _LONGEST_VERSION_FRAME and frame[1] & ezsp.RESPONSE:
                self._learn_version(frame[_LEGACY_HEADER_SIZE])
            return _decoded(frame_name(ezsp.CPC_ENDPOINT, frame), frame, len(frame))
        if not ezsp.has_long_header(frame):
            return _decoded("EZSP frame", frame, _LEGACY_HEADER_SIZE)
        if self._codec is not None:
            with suppress(Malformed):
                return self._known_frame(self._codec, frame)
        frame_id = int.from_bytes(frame[_LEGACY_HEADER_SIZE:_HEADER_SIZE], "little")
        return _decoded(f"EZSP frame {frame_id:#06x}", frame, _HEADER_SIZE)

    def _learn_version(self, version: int) -> None:
        self._codec = ezsp.codec(version) if version in ezsp.VERSIONS else None

    def _known_frame(self, codec: ezsp.Codec, frame: bytes) -> Decoded:
        _, control, name, fields = codec.decode(frame)
        text = f"EZSP {name}"
        if name in _CHANNEL_FRAMES and "channel" in fields and not fields.get("status"):
            self.channel = fields["channel"]
        if "message" in fields:
            return _message_frame(text, frame, fields, is_command=not control & ezsp.RESPONSE)
        return _decoded(text, frame, _HEADER_SIZE if ezsp.bears_keys(frame) else len(frame))


def _decoded(text: str, frame: bytes, shown: int, carried: Packet | None = None) -> Decoded:
    return Decoded(text, Packet.cut(LinkType.EZSP, frame, shown), carried)


def _message_frame(text: str, frame: bytes, fields: ezsp.Fields, is_command: bool) -> Decoded:
    aps = Aps(*(fields[name] for name in Aps._fields))
    node = fields.get("node", _BROADCAST)
    if not aps.message:
        return _decoded(f"{text} {node:#06x}", frame, len(frame))
    # Not counted from the end, since a frame may go on past its layout.
    start = frame.index(aps.message, _HEADER_SIZE)
    shown = _harmless_size(aps)
    words = words_for("zigbee", ("", b"", aps, aps.message), 0)
    text += f" {node:#06x}{words.text}"
    carried = None
    if is_command or "lqi" in fields:
        to, sender = (node, COORDINATOR) if is_command else (COORDINATOR, node)
        headers = _rebuilt_headers(aps, to, sender, fields["counter"])
        carried = Packet.cut(LinkType.IEEE_802_15_4, headers + aps.message, len(headers) + shown)
    return _decoded(text, frame, len(frame) if shown == len(aps.message) else start, carried)


def _harmless_size(aps: Aps) -> int:
    if aps.profile == ZDO_PROFILE:
        is_harmless = aps.cluster & ~_ZDO_RESPONSE < _FIRST_ZDO_SECURITY_CLUSTER
        return len(aps.message) if is_harmless else 0
    if aps.profile != HOME_AUTOMATION_PROFILE:
        return 0
    try:
        frame = zcl.decode(aps.message)
    except Malformed:
        return 0
    if is_harmless_body(aps.cluster, frame):
        return len(aps.message)
    return len(aps.message) - len(frame.body)


def _rebuilt_headers(aps: Aps, to: int, sender: int, counter: int) -> bytes:
    """EZSP leaves these to the radio. Only the addresses and the APS fields are real."""
    return (
        _MAC.pack(0x8841, counter, _SOME_PAN, to, sender)
        + _NETWORK.pack(0x0008, to, sender, 1, counter)
        + _APS.pack(
            0, aps.destination_endpoint, aps.cluster, aps.profile, aps.source_endpoint, counter
        )
    )
