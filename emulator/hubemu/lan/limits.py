"""The server's limits. The defaults are those of ESPHome on an ESP32."""

from typing import NamedTuple


class Limits(NamedTuple):
    """Sizes are in bytes and times in real seconds, whatever the hub's clock does."""

    connections: int = 5
    handshake_frame: int = 128
    inbound_frame: int = 32768
    hello_timeout: float = 60.0
    ping_after: float = 60.0
    silence_timeout: float = 150.0
    batch_delay: float = 0.1
    batch_messages: int = 34
    batch_bytes: int = 1390
    queue_messages: int = 8
    queue_bytes: int = 16384
    messages_per_pass: int = 10


DEFAULT_LIMITS = Limits()
