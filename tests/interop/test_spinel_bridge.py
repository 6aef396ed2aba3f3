"""Unmodified aiospinel reads the model's properties through `hubctl cpc bridge`, on ptys."""

import pytest

from hubemu import ServedRadio, __version__
from tests.emulator.served_radio.support import HOME
from tests.interop import peers
from tests.tools.cpc.support import bridged

pytestmark = pytest.mark.interop

COMMON = {"PROTOCOL_VERSION": "0403", "INTERFACE_TYPE": "03", "HWADDR": "02000000000a1717"}


def read(image, folder, names, **settings):
    script = ("-m", "tests.interop.gecko.ask_aiospinel")
    with (
        peers.conversation(peers.RADIO_PYTHON, *script) as ask,
        ServedRadio(HOME, image=image) as radio,
        bridged(radio.port, folder) as bridge,
    ):
        return ask("read", bridge.ready["endpoints"]["spinel"]["serial"], names, settings)


def test_the_thread_stack(tmp_path):
    expected = COMMON | {"CAPS": [32], "NET_IF_UP": "01", "PHY_CHAN": "PROP_NOT_FOUND"}
    found = read("hub", tmp_path, list(expected), NET_IF_UP="01")
    assert found == expected | {"version": f"HUBEMU-NCP/{__version__}"}


def test_the_raw_radio(tmp_path):
    settings = {"PHY_ENABLED": "01", "PHY_CHAN": "0f", "MAC_15_4_PANID": "cefa"}
    expected = COMMON | settings | {"CAPS": [34, 513, 64, 65], "NET_ROLE": "PROP_NOT_FOUND"}
    expected["PHY_CHAN_SUPPORTED"] = bytes(range(11, 27)).hex()
    found = read("rcp", tmp_path, [*expected, 0xB0, 0x120B], **settings)
    assert found == expected | {"version": f"HUBEMU-RCP/{__version__}", "176": "0a", "4619": "6f"}
