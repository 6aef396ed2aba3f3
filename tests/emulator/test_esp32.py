import json
import shutil
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hubemu_firmware
from hubemu import HubError
from hubemu.esp32.heap import Heap
from hubemu.esp32.loader import load_folder, stock_image
from hubemu.esp32.settings import SYSTEM_BYTES, Settings
from hubemu.esp32.strict_json import StrictJson
from hubemu.home.description import load_home
from hubemu.template import Unplugged, copy_of, prepare
from hubemu.world import World
from hubemu_tools.lan_client import LanClient, NoFreeSlot
from tests.support import EVERY_KIND, META, act, big_home, fields, refusal, request

pytestmark = pytest.mark.hub(clock="frozen")


@given(st.lists(st.integers(1, 300) | st.integers(-20, -1)))
def test_the_heap_agrees_with_a_map_of_its_bytes(steps):
    heap, used, blocks = Heap(1024, 0), [False] * 1024, []

    def longest_gap():
        return max(map(len, "".join(" x"[not byte] for byte in used).split()), default=0)

    for step in steps:
        if step > 0:
            size = step + -step % 8
            fits, address = size <= longest_gap(), heap.allocate("internal", step)
            assert (address is not None) == fits
            if fits:
                assert not any(used[address : address + size])
                used[address : address + size] = [True] * size
                blocks.append((address, size))
        elif blocks:
            address, size = blocks.pop(step % len(blocks))
            heap.free(address)
            used[address : address + size] = [False] * size
        stats = heap.stats("internal")
        assert (stats["free"], stats["largestBlock"]) == (used.count(False), longest_gap())


@given(st.lists(st.sampled_from([*'{}[]",:\\ 01-.eu', "true", '"a"', "d800", "\n", "é"])))
def test_strict_json_accepts_what_the_standard_library_does(pieces):
    text = "".join(pieces)
    pick = StrictJson().picker({"a": "span"}, 99)
    for document in (text, f'{{"a": {text}}}', f'{{"b": {text}}}'):
        try:
            value = json.loads(document)
            json.dumps(value, ensure_ascii=False).encode()
        except ValueError:
            with pytest.raises(ValueError):
                pick(document.encode())
        else:
            assert (pick(document.encode()) is not None) == isinstance(value, dict)


def free(hub, pool):
    return hub.call("alyt.memory")[pool]["free"]


def test_devices_connections_and_requests_take_memory(hub, hub_factory):
    assert free(hub_factory(big_home(100)), "psram") < free(hub, "psram") - 20_000
    idle = free(hub, "internal")
    hub.call("alyt.enumerate")
    assert hub.call("alyt.memory")["internal"]["minimumFree"] <= idle - 8192
    with LanClient(hub.host, hub.port, hub.key):
        assert free(hub, "internal") < idle
    assert free(hub, "internal") == idle


@pytest.mark.hub(internal_bytes=SYSTEM_BYTES + 10_000)
def test_exhausted_internal_ram_is_a_clean_busy(hub):
    lamp = hub.device("Kitchen lamp")
    with LanClient(hub.host, hub.port, hub.key) as client:
        assert b"busy" in client.exchange(request("tools/call", name="alyt.events", _meta=META))
        assert refusal(act, hub, lamp, "light.power", True).code == "busy"
        with pytest.raises(NoFreeSlot):
            LanClient(hub.host, hub.port, hub.key)
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert len(lamp.commands) == 1


@pytest.mark.parametrize("spare", [0, 100])
def test_exhausted_psram_is_a_clean_busy(hub, hub_factory, spare):
    psram = hub.call("alyt.memory")["psram"]
    small = hub_factory(psram_bytes=psram["total"] - psram["free"] + spare)
    lamp = small.device("Kitchen lamp")
    assert refusal(act, small, lamp, "light.power", True).code == "busy"
    assert refusal(fields, small, lamp, refresh=True).code == "busy"
    small.settle()
    assert (lamp.commands, free(small, "psram")) == ([], spare)


def test_a_home_too_large_for_psram_is_refused(hub_factory):
    with pytest.raises(HubError, match="does not fit in the hub's PSRAM"):
        hub_factory(psram_bytes=1000)


def test_each_firmware_has_a_namespace_of_its_own(tmp_path):
    folder = shutil.copytree(Path(hubemu_firmware.__file__).parent, tmp_path / "firmware")
    unchanged = load_folder(folder)
    assert unchanged is load_folder(folder)
    tools = folder / "tools.py"
    tools.write_bytes(tools.read_bytes().replace(b'"alyt.memory"', b'"alyt.heap"'))
    edited = load_folder(folder)
    assert edited.sha256 != unchanged.sha256 == stock_image().sha256
    call = request("tools/call", name="alyt.heap", _meta=META)
    for image, known in ((edited, True), (unchanged, False)):
        world = World(load_home(None), image, Settings(), None, Random(0), Unplugged())
        assert (b"psram" in world.esp32.firmware.mcp_request(1, call)) is known
        assert ("alyt.heap" in str(image.contract())) is known


def test_a_copy_goes_on_exactly_as_its_original():
    home, image = load_home(EVERY_KIND), stock_image()
    original = World(home, image, Settings(), None, Random(0), Unplugged())
    original.install()
    copy = World(home, image, Settings(), copy_of(prepare(home, image, 13)), Random(0), Unplugged())

    def future(world):
        line = []
        world.uart.link.trace = lambda way, data: line.append((world.clock.now, way, data))
        world.fixtures[0].node.link.cut()
        world.fixtures[3].body.set("switch", "power", True)
        world.clock.run_until(world.clock.now + 8000 * 10**6)
        reply = world.esp32.firmware.mcp_request(
            1, request("tools/call", name="alyt.events", arguments={"since": 30}, _meta=META)
        )
        events = json.loads(reply)["result"]["structuredContent"]["events"]
        return line, [each | {"ageMs": round(each["ageMs"], -4)} for each in events]

    assert future(copy) == future(original)
