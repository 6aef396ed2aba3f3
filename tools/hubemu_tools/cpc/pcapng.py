"""Writes a pcapng file, one whole block at a time, so that it can be read while it grows."""

import struct
from enum import IntEnum
from typing import BinaryIO


class LinkType(IntEnum):
    """Wireshark has no dissector for EZSP or Spinel, so they take numbers kept for private use."""

    OTHER = 147
    EZSP = 148
    SPINEL = 150  # Apple has taken 149.
    HCI = 201  # H4, after four bytes that give the direction
    IPV6 = 229
    IEEE_802_15_4 = 230  # with no FCS


MAGIC = b"\n\r\r\n"

_SECTION, _INTERFACE, _PACKET = int.from_bytes(MAGIC), 1, 6
_BYTE_ORDER_MARK = 0x1A2B3C4D
_COMMENT, _NAME, _FLAGS, _APPLICATION = 1, 2, 2, 4
_INBOUND, _OUTBOUND = 1, 2


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._interfaces: dict[tuple[str, LinkType], int] = {}
        header = struct.pack("<IHHq", _BYTE_ORDER_MARK, 1, 0, -1)
        self._block(_SECTION, header, {_APPLICATION: b"hubctl cpc bridge"})

    def packet(
        self,
        interface: str,
        link_type: LinkType,
        seconds: float,
        is_inbound: bool,
        shown: bytes,
        size: int,
        comment: str,
    ) -> None:
        """`shown` is the start of `size` bytes, as in a capture with a snap length."""
        if link_type == LinkType.HCI:
            shown, size = int(is_inbound).to_bytes(4) + shown, size + 4
        number = self._interface(interface, link_type)
        high, low = divmod(int(seconds * 1e6), 1 << 32)
        body = struct.pack("<5I", number, high, low, len(shown), size) + _padded(shown)
        flags = struct.pack("<I", _INBOUND if is_inbound else _OUTBOUND)
        self._block(_PACKET, body, {_COMMENT: comment.encode(), _FLAGS: flags})

    def _interface(self, name: str, link_type: LinkType) -> int:
        if (name, link_type) not in self._interfaces:
            self._interfaces[name, link_type] = len(self._interfaces)
            self._block(_INTERFACE, struct.pack("<HHI", link_type, 0, 0), {_NAME: name.encode()})
        return self._interfaces[name, link_type]

    def _block(self, kind: int, body: bytes, options: dict[int, bytes]) -> None:
        for code, value in options.items():
            body += struct.pack("<HH", code, len(value)) + _padded(value)
        size = struct.pack("<I", len(body) + 16)
        self._file.write(struct.pack("<I", kind) + size + body + bytes(4) + size)
        self._file.flush()


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
