"""The checksum of Espressif's images and loader blocks."""


def checksum(data: bytes) -> int:
    """The XOR of the bytes and 0xEF. Folding one big integer is 30 times as fast as a loop."""
    value, size = int.from_bytes(data), len(data)
    while size > 1:
        size = (size + 1) // 2
        value = (value >> 8 * size) ^ (value & ((1 << 8 * size) - 1))
    return value ^ 0xEF
