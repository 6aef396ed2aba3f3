"""Announces a hub on mDNS, as ESPHome does. zeroconf is imported on first use."""

import asyncio
import socket
import sys
import zlib
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from hubemu.errors import HubError
from hubemu.lan.backend import Fields
from hubemu.lan.noise import PROTOCOL_NAME

if TYPE_CHECKING:
    from zeroconf import ServiceInfo, Zeroconf

SERVICE_TYPE = "_esphomelib._tcp.local."

_IP_MULTICAST_ALL = 49  # Linux only, and not in the socket module
_START_TIMEOUT = 10.0


def own_addresses() -> list[str]:
    """This machine's IPv4 addresses."""
    import ifaddr

    ips = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
    return [ip for ip in ips if isinstance(ip, str)]


def interface_addresses(address: str) -> list[str]:
    """Return the address if it is this machine's, or for 0.0.0.0 all of them but loopback."""
    own = own_addresses()
    if address == "0.0.0.0":
        addresses = [ip for ip in own if not ip.startswith("127.")]
        if not addresses:
            raise HubError("mDNS needs a network, and this machine has only loopback addresses")
        return addresses
    if address not in own and not address.startswith("127."):
        raise HubError(f"mDNS needs an IPv4 address of this machine, and {address} is not one")
    return [address]


def open_zeroconf(addresses: Sequence[str | int]) -> "Zeroconf":
    """Start zeroconf on a thread of its own, for IPv4 addresses and IPv6 interface indexes."""
    from zeroconf import Zeroconf

    try:
        # Made on a thread with a running loop, it would join that loop and block it.
        with ThreadPoolExecutor(1) as loopless:
            zeroconf = loopless.submit(Zeroconf, list(addresses)).result()
    except (OSError, RuntimeError, ValueError) as error:
        raise HubError(f"cannot start mDNS on {', '.join(map(str, addresses))}: {error}") from None
    if sys.platform == "linux":
        assert zeroconf.loop is not None
        ignoring = asyncio.run_coroutine_threadsafe(_ignore_other_links(zeroconf), zeroconf.loop)
        ignoring.result(_START_TIMEOUT)
    return zeroconf


async def _ignore_other_links(zeroconf: "Zeroconf") -> None:
    """By default Linux also delivers what other programs subscribed to on other interfaces."""
    await zeroconf.async_wait_for_start()
    for reader in zeroconf.engine.readers:
        reader.sock.setsockopt(socket.IPPROTO_IP, _IP_MULTICAST_ALL, 0)


class Advertisement:
    """A hub's record, answered for from creation until `close`. Both block, briefly."""

    def __init__(self, address: str, port: int, device_info: Fields) -> None:
        addresses = interface_addresses(address)
        record = _record(addresses, port, device_info)
        self._zeroconf = open_zeroconf(addresses)
        assert self._zeroconf.loop is not None
        self._loop = self._zeroconf.loop
        # No probing for a clash: that takes a second or more, and each hub has its own name.
        registering = self._zeroconf.async_register_service(record, cooperating_responders=True)
        registered = asyncio.run_coroutine_threadsafe(registering, self._loop)
        self._announcing: Awaitable[object] = registered.result(_START_TIMEOUT)

    def close(self) -> None:
        if not self._zeroconf.done:
            # A repeat of the announcement must not follow the goodbye.
            self._loop.call_soon_threadsafe(
                lambda: asyncio.ensure_future(self._announcing).cancel()
            )
            self._zeroconf.close()


def _record(addresses: list[str], port: int, info: Fields) -> "ServiceInfo":
    from zeroconf import BadTypeInNameException, ServiceInfo

    name = info["name"]
    properties = {
        "version": info.get("esphome_version"),
        "config_hash": f"{zlib.crc32(info.get('compilation_time', '').encode()):08x}",
        "mac": info["mac_address"].replace(":", "").lower(),
        "platform": "ESP32",
        "board": info.get("model"),
        "network": "wifi",
        "friendly_name": info.get("friendly_name"),
        "project_name": info.get("project_name"),
        "project_version": info.get("project_version"),
        "api_encryption": PROTOCOL_NAME,
    }
    try:
        return ServiceInfo(
            SERVICE_TYPE,
            f"{name}.{SERVICE_TYPE}",
            port=port,
            properties={key: value for key, value in properties.items() if value},
            server=f"{name}.local.",
            parsed_addresses=addresses,
        )
    except (BadTypeInNameException, ValueError) as error:
        raise HubError(f"cannot advertise {name!r} on mDNS: {error}") from None
