"""How a serial port on TCP is named."""

import re

from ..errors import HubError

_TCP = r"(?:tcp|socket)://(?:\[([^\]]+)\]|([^:/\[\]]*)):([0-9]{1,5})/?"


def parse_tcp(url: str) -> tuple[str, int]:
    """With no host, it is loopback."""
    match = re.fullmatch(_TCP, url) if isinstance(url, str) else None
    if match is None or int(match[3]) > 0xFFFF:
        raise HubError(f"A serial port on TCP is tcp://HOST:PORT or tcp://:PORT, not {url!r}.")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def socket_url(host: str, port: int) -> str:
    """As pyserial, and so esptool, takes it."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"socket://[{host}]:{port}" if ":" in host else f"socket://{host}:{port}"
