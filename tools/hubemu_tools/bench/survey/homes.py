"""Homes that nobody has tuned to."""

from random import Random
from typing import Any

from hubemu.catalogue import catalogue
from hubemu.home.kinds import KINDS
from hubemu.home.registry import BLE_KINDS

LAMP = "Lamp"

_VIAS = ("zigbee", "wifi", "thread")
_SHARE_OF_MODELS = 0.2
_DEVICES_IN_A_ROOM = 6


def draw_home(size: int, seed: int) -> dict[str, Any]:
    """A lamp to work with, and then any kinds on any links, and real Zigbee products.

    With one seed, a smaller home has the first devices of a larger one.
    """
    random = Random(seed)
    products = catalogue().search(protocol="zigbee", limit=None).models
    models = [each.name for each in products if each.zigbee and each.zigbee.parts]
    devices = [{"name": LAMP, "kind": "color-light", "via": random.choice(_VIAS)}]
    for number in range(1, size):
        device = {"name": f"Device {number}", "room": f"Room {number // _DEVICES_IN_A_ROOM}"}
        if random.random() < _SHARE_OF_MODELS:
            device |= {"model": random.choice(models), "via": "zigbee"}
        else:
            kind = random.choice(list(KINDS))
            vias = (*_VIAS, "ble") if kind in BLE_KINDS else _VIAS
            device |= {"kind": kind, "via": random.choice(vias)}
        devices.append(device)
    return {"version": 1, "devices": devices}
