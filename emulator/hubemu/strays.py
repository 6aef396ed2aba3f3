"""Undoes pairings that only one side remembers, as an owner would before pairing again.

They are left by a power cut in mid-pairing, and by an NVS that was erased or replaced.
"""

from hubemu_firmware.board import LOG_WARNING

from .ble.sensor import Sensor
from .esp32.chip import Esp32
from .esp32.storage import MATTER, Storage
from .house import Fixture, House
from .matter.controller.records import Records
from .zigbee.node import Node as ZigbeeNode


def reset_strays(house: House, esp32: Esp32) -> None:
    assert esp32.nvs is not None
    installed = esp32.firmware.installed()
    records = Records(Storage(esp32.nvs, MATTER))
    nodes = {int(node, 16) for node in records.nodes() if records.node(node)}
    authority = records.fabric()
    keys = authority and (authority["fabric"]["rcac"], authority["fabric"]["epoch_key"])
    for fixture in house.by_id.values():
        node, is_installed = fixture.node, fixture.entry.id in installed
        if isinstance(node, Sensor):
            continue  # It keeps no pairing.
        if isinstance(node, ZigbeeNode):
            is_new = node.short_address is None
            if not is_installed:
                reset_zigbee_stray(house, fixture)
        else:
            for fabric in list(node.fabrics):
                is_known = (fabric.rcac, fabric.epoch_key) == keys and fabric.node_id in nodes
                if not is_known and not node.fabrics.record(fabric.index)["outside"]:
                    node.fabrics.remove(fabric.index)
            is_new = not node.fabrics
            if not is_installed and node.fabrics.has_outsider():
                text = f"{fixture.entry.name!r} is not paired: another controller has it"
                esp32.board.log(LOG_WARNING, "pairing", text)
        if is_new and is_installed:
            esp32.firmware.delist(fixture.record())


def reset_zigbee_stray(house: House, fixture: Fixture) -> None:
    """It looks for a network again, as when its pairing button is held."""
    node = fixture.node
    if isinstance(node, ZigbeeNode) and node.short_address is not None:
        house.air.remove(node)
        node.memory["short_address"] = None
        house.air.add(node)
