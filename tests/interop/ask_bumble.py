"""Runs beside bumble and bthome-ble, neither of which it changes."""

import asyncio
import logging

from bthome_ble import BTHomeBluetoothDeviceData
from bthome_ble.const import MEAS_TYPES
from bumble import hci
from bumble.controller import Controller
from bumble.core import AdvertisingData
from bumble.device import Device
from bumble.host import Host
from bumble.link import LocalLink
from bumble.transport import open_transport
from bumble.transport.common import AsyncPipeSink
from habluetooth import BluetoothServiceInfoBleak

from hubemu_tools.bench.scripts.serve import serve

BTHOME = "0000fcd2-0000-1000-8000-00805f9b34fb"
ADDRESS = hci.Address("F0:F1:F2:F3:F4:F5")
loop = asyncio.new_event_loop()
adverts = asyncio.Queue()
held = {}
logging.getLogger("bthome_ble").setLevel(logging.ERROR)  # Some payloads are out of order.


def decode(payload):
    """What bthome-ble makes of service data."""
    service_data = {BTHOME: bytes.fromhex(payload)}
    info = BluetoothServiceInfoBleak(
        "", "A4:C1:38:8D:18:B2", -60, {}, service_data, [], "", None, None, False, 1e9, None
    )
    update = BTHomeBluetoothDeviceData().update(info)
    values = update.entity_values | update.binary_entity_values
    found = {key.key: each.native_value for key, each in values.items()}
    found |= {key.key: each.event_type for key, each in update.events.items()}
    return {key: each for key, each in found.items() if isinstance(each, int | float | str)}


def sizes():
    variable = ("string", "raw", "command")
    return [
        [key, row.data_length] for key, row in MEAS_TYPES.items() if row.data_format not in variable
    ]


def scan(port, legacy):
    async def start():
        held["transport"] = transport = await open_transport(f"serial:{port}")
        device = Device.with_hci("Scanner", ADDRESS, transport.source, transport.sink)
        device.on("advertisement", adverts.put_nowait)
        await device.power_on()
        await device.start_scanning(legacy=legacy)
        return [hci.HCI_Command.command_name(each) for each in device.host.supported_commands]

    return loop.run_until_complete(start())


def next_advert():
    advert = loop.run_until_complete(asyncio.wait_for(adverts.get(), 30))
    uuid, payload = advert.data.get(AdvertisingData.SERVICE_DATA_16_BIT_UUID)
    assert uuid.to_hex_str() == "FCD2" and advert.address.is_static and not advert.is_connectable
    return advert.address.to_string(False), decode(payload.hex())


class Sink:
    def on_packet(self, packet):
        held["events"].append(packet.hex())


def start_controller(advert):
    """bumble's own controller, with a bumble device that advertises beside it."""

    async def start():
        link, held["events"] = LocalLink(), []
        held["controller"] = Controller("hub", host_sink=Sink(), link=link)
        other = Controller("sensor", link=link)
        device = Device(address=ADDRESS, host=Host(other, AsyncPipeSink(other)))
        await device.power_on()
        await device.start_advertising(
            advertising_data=bytes.fromhex(advert),
            advertising_interval_min=20,
            advertising_interval_max=20,
        )

    loop.run_until_complete(start())


def tell_controller(packets):
    async def exchange():
        for packet in packets:
            held["controller"].on_packet(bytes.fromhex(packet))
        await asyncio.sleep(0.02)

    loop.run_until_complete(exchange())
    events, held["events"] = held["events"], []
    return events


serve(decode, sizes, scan, next_advert, start_controller, tell_controller)
