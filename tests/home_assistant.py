"""The connections that Home Assistant's ESPHome integration makes when a user adds a device.

As a script, it makes them to HOST, and prints the names of the hub's devices.
"""

import asyncio
import base64
import os
import sys
from contextlib import asynccontextmanager

import pytest
from aioesphomeapi import APIClient, InvalidEncryptionKeyAPIError, RequiresEncryptionAPIError


@asynccontextmanager
async def connection(host, port, key, login=False):
    client = APIClient(host, port, "", noise_psk=key)
    try:
        await client.connect(login=login)
        yield client
    finally:
        await client.disconnect(force=True)


async def ask_about(host, port, key):
    async with connection(host, port, key) as client:
        return await client.device_info()


async def add(host, port, key):
    """It tries no key, then a made-up one to learn the name, and only then asks the user."""
    with pytest.raises(RequiresEncryptionAPIError):
        await ask_about(host, port, None)
    with pytest.raises(InvalidEncryptionKeyAPIError) as refusal:
        await ask_about(host, port, base64.b64encode(b"0" * 32).decode())
    info = await ask_about(host, port, key)
    assert refusal.value.received_name == info.name
    assert refusal.value.received_mac == info.mac_address.replace(":", "").lower()
    assert not info.uses_password
    assert "." in info.project_name  # It is split into a maker and a model.
    async with connection(host, port, key, login=True) as client:
        entities, _ = await client.list_entities_services()
    assert {each.device_id for each in entities} == {each.device_id for each in info.devices}
    return [each.name for each in info.devices]


if __name__ == "__main__":
    print(*asyncio.run(add(sys.argv[1], 6053, os.environ["ALYT_LAN_NOISE_KEY"])), sep="\n")
