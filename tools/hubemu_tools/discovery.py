"""Finds hubs, and any other ESPHome devices, on mDNS."""

import time
from typing import TYPE_CHECKING, Any

from hubemu.lan.mdns import SERVICE_TYPE, interface_addresses, open_zeroconf, own_addresses

if TYPE_CHECKING:
    from zeroconf import ServiceInfo

_RESOLVE_TIMEOUT_MS = 1000


def discover(seconds: float, interface: str | None = None) -> list[dict[str, Any]]:
    """Browse for a while, on the interface with that IPv4 address or else on all of them.

    Each device has `name`, `host`, `port`, `mac`, `friendly_name`, `project` and `encrypted`.
    """
    from zeroconf import ServiceBrowser, ServiceStateChange

    present: set[str] = set()

    def on_change(name: str, state_change: ServiceStateChange, **_: object) -> None:
        if state_change is ServiceStateChange.Removed:
            present.discard(name)
        else:
            present.add(name)

    addresses = own_addresses() if interface is None else interface_addresses(interface)
    with open_zeroconf(addresses) as zeroconf:
        browser = ServiceBrowser(zeroconf, SERVICE_TYPE, handlers=[on_change])
        try:
            time.sleep(seconds)
        finally:
            browser.cancel()
        records = [
            zeroconf.get_service_info(SERVICE_TYPE, name, _RESOLVE_TIMEOUT_MS)
            for name in sorted(present)
        ]
    return [_describe(record) for record in records if record and record.parsed_addresses()]


def _describe(record: "ServiceInfo") -> dict[str, Any]:
    text = record.decoded_properties
    return {
        "name": record.get_name(),
        "host": record.parsed_addresses()[0],
        "port": record.port,
        "mac": text.get("mac"),
        "friendly_name": text.get("friendly_name"),
        "project": text.get("project_name"),
        "encrypted": bool(text.get("api_encryption")),
    }
