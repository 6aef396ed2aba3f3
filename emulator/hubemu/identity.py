"""Who a hub is on the LAN."""

import base64
import os
from typing import Any

KEY_VARIABLE = "ALYT_LAN_NOISE_KEY"
MANUFACTURER = "hubemu"


class Identity:
    def __init__(self, key: bytes | None = None, mac: bytes | None = None) -> None:
        self.key = os.urandom(32) if key is None else key
        self.mac = b"\x02" + os.urandom(5) if mac is None else mac
        if (len(self.key), len(self.mac)) != (32, 6):
            raise ValueError("a key has 32 bytes and a MAC has 6")
        self.name = f"alyt-hub-{self.mac[3:].hex()}"

    @property
    def key_text(self) -> str:
        return base64.b64encode(self.key).decode()

    def device_info(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "friendly_name": "ALYT hub (emulated)",
            "mac_address": self.mac.hex(":").upper(),
            "manufacturer": MANUFACTURER,
            "model": "esp32-s3",
            # The release whose API version we speak. Clients turn features on by it.
            "esphome_version": "2026.1.0",
            "api_encryption_supported": True,
        }
