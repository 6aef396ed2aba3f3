"""aiospinel as the host of a Spinel radio on a serial port."""

import asyncio

import serialx
from aiospinel import CommandID, PackedUInt21, PropertyID, SpinelProtocol, Status

from hubemu_tools.bench.scripts.serve import serve


def _numbers(data):
    while data:
        number, data = PackedUInt21.deserialize(data)
        yield int(number)


async def _session(port, names, settings):
    loop = asyncio.get_running_loop()
    _, host = await serialx.create_serial_connection(loop, SpinelProtocol, port, baudrate=115200)
    await host.wait_until_connected()
    read = {"version": await host.probe()}
    for name, value in settings.items():
        data = PropertyID[name].serialize() + bytes.fromhex(value)
        await host.send_command(CommandID.PROP_VALUE_SET, data)
    for name in names:
        wanted = PropertyID[name] if isinstance(name, str) else PackedUInt21(name)
        reply = await host.send_command(CommandID.PROP_VALUE_GET, wanted.serialize())
        answered, value = PackedUInt21.deserialize(reply.data)
        if answered != wanted:
            read[name] = Status(value[0]).name
        else:
            read[name] = list(_numbers(value)) if name == "CAPS" else value.hex()
    await host.disconnect()
    return read


def read(port, names, settings):
    return asyncio.run(_session(port, names, settings))


serve(read)
