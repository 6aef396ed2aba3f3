"""UDP in IPv6, between Matter's ports. Addresses are 16 bytes."""

from struct import Struct
from typing import NamedTuple

MATTER_PORT = 5540

_VERSION = 6
_UDP = 17
_HOP_LIMIT = 64
_UDP_HEADER_BYTES = 8
_HEADERS = Struct(">IHBB16s16sHHHH")


class Packet(NamedTuple):
    source: bytes
    destination: bytes
    datagram: bytes


def encode(source: bytes, destination: bytes, datagram: bytes) -> bytes:
    length = _UDP_HEADER_BYTES + len(datagram)
    ip = (_VERSION << 28, length, _UDP, _HOP_LIMIT, source, destination)
    checksum = _checksum(source + destination + datagram, length, MATTER_PORT)
    return _HEADERS.pack(*ip, MATTER_PORT, MATTER_PORT, length, checksum) + datagram


def decode(data: bytes) -> Packet | None:
    """None for a damaged packet, or one for another protocol or port."""
    if len(data) < _HEADERS.size:
        return None
    first, length, protocol, _, source, destination, *udp = _HEADERS.unpack_from(data)
    datagram = data[_HEADERS.size :]
    checksum = _checksum(source + destination + datagram, length, udp[0])
    is_ours = (first >> 28, protocol, length) == (_VERSION, _UDP, _UDP_HEADER_BYTES + len(datagram))
    if is_ours and udp[1:] == [MATTER_PORT, length, checksum]:
        return Packet(source, destination, datagram)
    return None


def _checksum(data: bytes, length: int, source_port: int) -> int:
    # A sum of 16-bit words with end-around carry is the whole number modulo 0xFFFF.
    words = int.from_bytes(data) << 8 * (len(data) % 2)
    return 0xFFFF - (words + _UDP + 2 * length + source_port + MATTER_PORT) % 0xFFFF
