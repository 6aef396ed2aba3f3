"""What a UART makes of bytes that were sent at another baud rate."""

_DATA_BITS = 8
# Of one read. The rest is lost, as in an overrun: more garbage tells no more, and is slow to make.
_MOST_BYTES = 512
_CHARACTERS = ["0" + f"{byte:08b}"[::-1] + "1" for byte in range(256)]


def misheard(data: bytes, sent_at: int, heard_at: int) -> bytes:
    """The receiver starts at each falling edge, and samples in the middle of its own bits."""
    bit = sent_at / heard_at
    levels = "1" + "".join(map(_CHARACTERS.__getitem__, data[:_MOST_BYTES]))
    heard = bytearray()
    edge = 0
    while (edge := levels.find("10", edge) + 1) > 0:
        samples = [int(edge + (index + 1.5) * bit) for index in range(_DATA_BITS)]
        # Past the last stop bit the line is idle, which is high.
        heard.append(sum((levels[at : at + 1] != "0") << n for n, at in enumerate(samples)))
        edge = int(edge + (_DATA_BITS + 1.5) * bit)
    return bytes(heard)
