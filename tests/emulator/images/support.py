from hubemu.esp32.flash import otadata, partitions
from hubemu.firmware_image import Trust, format
from hubemu.firmware_image.sources import stock_sources
from hubemu_firmware.board import BOARD_VERSION

LAMP = {"devices": [{"name": "Lamp", "kind": "light"}]}


def image(code="", key=None, version="2.0", board_version=BOARD_VERSION):
    """The stock firmware with `code` at the end of app.py, signed by the user or with `key`."""
    sources = dict(stock_sources())
    sources["app"] += code.encode()
    return format.encode(sources, "test", version, board_version, key or Trust().signing_key())


def burn(hub, data, label="factory", state=None):
    """Write a partition as a programmer would. With a `state`, otadata selects it."""
    with hub._core.gate:
        flash = hub._world.esp32.flash
        table = partitions.decode(flash)
        [partition] = [each for each in table if each.label == label]
        flash.erase(partition.offset, partition.size)
        flash.write(partition.offset, data)
        if state is not None:
            records = partitions.find(table, partitions.DATA, partitions.OTADATA)
            otadata.select(flash, records, int(label[-1]), 2, state)


def booted(hub):
    """The partition that runs after a reboot."""
    hub.reboot()
    hub.settle()
    running = hub._world.esp32.running
    return running and running.partition.label


def tool_that(*lines):
    """An edit that adds the tool `test.run`."""
    body = "".join(f"    {line}\n" for line in (*lines, "return {'done': True}"))
    entry = "TOOLS += (Tool('test.run', 'Run', 'For a test.', record({}), _run),)\n"
    return "tools", "", f"def _run(app, arguments):\n{body}{entry}"
