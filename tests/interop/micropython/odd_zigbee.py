"""Zigbee devices as they are sold, which the owner lets in, names and removes."""

from hubemu.clock import SECOND
from hubemu.home.description import read_new_device
from hubemu.zigbee import zcl
from tests.emulator.zigbee_host.odd_device import BASIC, COLOR, HOME_AUTOMATION, OddDevice, relay

_XY = {3: (zcl.UINT16, 19661), 4: (zcl.UINT16, 39322), 0x400A: (zcl.MAP16, 0x08)}


def pair_odd_devices(scenario):
    world, firmware = scenario.world, scenario.firmware
    fixture = world.house.add(read_new_device(world.home, {"name": "Zwei", "kind": "light"}))
    endpoints = {number: (HOME_AUTOMATION, 0x010D, relay() | {COLOR: _XY}) for number in (2, 3)}
    OddDevice(world.house.air, fixture.node, endpoints, unreportable=[(COLOR, 4)])
    firmware.zigbee_permit(30, [fixture.record()])
    scenario.settle()
    write = {"command": "set", "capability": "light", "key": "color", "value": {"h": 9, "s": 90}}
    scenario.call(
        "alyt.action", **scenario.action() | {"deviceId": fixture.entry.id, "write": write}
    )
    world.clock.run_until(world.clock.now + 61 * SECOND)
    firmware.zigbee_drop(firmware.zigbee_node(fixture.entry.id)["address"], False)
    world.remove(fixture)

    basic = {BASIC: {4: "İ Ünï\0x", 5: "客厅"}}
    for address in ("00158d0000000001", "00158d0000000002"):
        found = firmware.zigbee_found(address, True, [{"id": 1, "type": 8, "clusters": basic}])
    firmware.zigbee_rename(found["devices"][0]["deviceId"], {"name": "Größe"})
    for address in ("00158d0000000001", "00158d0000000002"):
        firmware.zigbee_drop(address, True)
    scenario.settle()
