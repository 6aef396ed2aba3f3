"""Runs in the peers' environment: the clients of the bridge, as others wrote them."""

import asyncio
import dataclasses
import random

import aiospinel
import bellows.ash
import zigpy.serial
from bellows.ezsp import EZSP
from bumble import hci

from hubemu_tools.bench.scripts.serve import serve


class Careless:
    """A transport that damages a share of what is written to it."""

    def __init__(self, transport, damage):
        self._transport, self._damage = transport, damage

    def write(self, data):
        self._transport.write(self._damage(data))

    def __getattr__(self, name):
        return getattr(self._transport, name)


class Host:
    def __init__(self):
        self.frames, self.resets, self.errors = asyncio.Queue(), asyncio.Queue(), []
        self.data_received = self.frames.put_nowait
        self.reset_received = self.resets.put_nowait
        self.error_received = self.errors.append

    def connection_made(self, transport):
        pass

    def connection_lost(self, error):
        pass


def ash_echoes(port, messages, damaged_share):
    """What comes back when bellows' ASH sends these, over a line that flips bits both ways."""
    chance, flips = random.Random(1), []

    def damage(data):
        if host.resets.empty() or chance.random() >= damaged_share:
            return data
        flips.append(at := chance.randrange(len(data)))
        return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]

    class Protocol(bellows.ash.AshProtocol):
        def connection_made(self, transport):
            super().connection_made(Careless(transport, damage))

        def data_received(self, data):
            super().data_received(damage(data))

    async def run():
        loop = asyncio.get_running_loop()
        transport, ash = await zigpy.serial.create_serial_connection(
            loop, lambda: Protocol(host), url=port, baudrate=115200
        )
        await asyncio.sleep(0.1)
        ash.send_reset()
        while host.resets.empty():
            await asyncio.sleep(0.01)
        for message in messages:
            await ash.send_data(bytes.fromhex(message))
        echoes = [bytes(await host.frames.get()).hex() for _ in messages]
        transport.close()
        return {"echoes": echoes, "flips": len(flips), "errors": host.errors}

    host = Host()
    return asyncio.run(run())


def ezsp_session(port):
    async def run():
        ezsp = EZSP({"path": port, "baudrate": 115200, "flow_control": None})
        await ezsp.connect(use_thread=False)
        [eui64] = await ezsp.getEui64()
        await ezsp.write_config({})
        await ezsp.disconnect()
        return {"version": ezsp.ezsp_version, "eui64": str(eui64)}

    return asyncio.run(run())


def hdlc_encoded(frames):
    return [aiospinel.HDLCLiteFrame(bytes.fromhex(each)).serialize().hex() for each in frames]


def spinel_session(port):
    async def run():
        transport, spinel = await zigpy.serial.create_serial_connection(
            asyncio.get_running_loop(), aiospinel.SpinelProtocol, url=port, baudrate=460800
        )
        await spinel.wait_until_connected()
        statuses = []
        spinel.add_property_listener(aiospinel.PropertyID.LAST_STATUS, statuses.append)
        await spinel.reset(aiospinel.ResetReason.STACK)
        answer = await spinel.send_command(
            aiospinel.CommandID.PROP_VALUE_GET, aiospinel.PropertyID.NCP_VERSION.serialize()
        )
        transport.close()
        return {"statuses": [each.hex() for each in statuses], "version": answer.data[1:].decode()}

    return asyncio.run(run())


def hci_fields(kind, code):
    """The name of a command or an event, and those of its parameters."""
    classes = {
        "command": hci.HCI_Command.command_classes,
        "event": hci.HCI_Event.event_classes,
        "le": hci.HCI_LE_Meta_Event.subevent_classes,
    }
    found = classes[kind].get(code)
    if found is None:
        return []
    parts = (found, getattr(found, "return_parameters_class", None))
    fields = (dataclasses.fields(each) for each in parts if dataclasses.is_dataclass(each))
    return [field.name for each in fields for field in each]


serve(ash_echoes, ezsp_session, hdlc_encoded, spinel_session, hci_fields)
