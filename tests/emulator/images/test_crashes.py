import _thread
import asyncio
import sys
import threading
import time
from contextlib import suppress

import aioesphomeapi as api
import pytest

from hubemu import FirmwareCrashed, HubError
from hubemu.esp32 import watchdog
from hubemu.esp32.board import Board
from hubemu.esp32.guard import _CALLBACKS
from hubemu.firmware_image.sources import STOCK_FOLDER
from tests.edited_firmware import edited_firmware
from tests.emulator.images.support import LAMP, booted, burn, image, tool_that
from tests.emulator.zigbee_host.odd_device import HOME_AUTOMATION, OddDevice, relay
from tests.emulator.zigbee_host.rig import listed, rig_of, until
from tests.support import META, act, belief, request

pytestmark = pytest.mark.hub(LAMP, clock="frozen")

QUICK = 0.2
RUN = request("tools/call", name="test.run", arguments={}, _meta=META).decode()
TRAP = """
def _trapped(name):
    method = getattr(App, name)
    def enter(app, *arguments):
        if app.board.storage.get("trap") == name.encode():
            app.board.storage.delete("trap")
            raise ValueError("trapped")
        return method(app, *arguments)
    setattr(App, name, enter)
for _name in dir(App):
    if _name[0] != "_":
        _trapped(_name)
"""


@pytest.fixture
def hub_whose_tool(hub_factory, tmp_path):
    def make(*lines, **options):
        return hub_factory(firmware=edited_firmware(tmp_path, tool_that(*lines)), **options)

    return make


async def connected(hub):
    client = api.APIClient(hub.host, hub.port, noise_psk=hub.key)
    dropped = asyncio.Event()

    async def on_stop(_):
        dropped.set()

    await client.connect(on_stop, login=True)
    services = (await client.list_entities_services())[1]
    service = next((each for each in services if each.name == "alyt_mcp"), None)
    return client, service, dropped


def test_a_panic_prints_where_and_resets_the_hub(hub_whose_tool, tmp_path):
    hub = hub_whose_tool("raise RuntimeError('boom')")
    line = len((STOCK_FOLDER / "tools.py").read_text().splitlines()) + 2
    epoch = hub.new_effect()["epoch"]
    for _ in range(5):  # What a client sets off is no boot loop.
        with hub.expect_crash(), pytest.raises(FirmwareCrashed, match=f"boom .tools.py:{line} "):
            hub.call("test.run")
    assert f'panic:   File "tools.py", line {line}, in _run' in hub.console
    assert "Reset reason: panic (4)" in hub.console
    assert hub.new_effect()["epoch"] != epoch


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("{}['pin' + str(1234)]", "KeyError (its text"),
        ("int('pin' + str(1234))", "ValueError (its text"),
        ("raise TypeError('pin' + str(1234))", "TypeError (its text"),
        ("arguments['absent']", "KeyError: absent"),
        ("app.nothing", "AttributeError: 'App' object has no attribute 'nothing'"),
        ("return {'value': app}", "TypeError"),
        ("app.board.storage.put('pin' + str(1234) * 9, b'')", "NvsError"),
        ("_run(app, arguments)", "RecursionError"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_traceback_names_the_error_and_quotes_no_data(hub_whose_tool, code, error):
    hub = hub_whose_tool(code)
    with hub.expect_crash() as crashes:
        hub.call("test.run")
    assert crashes[0].error.startswith(error)
    assert "pin1234" not in hub.console


@pytest.mark.parametrize("entry", sorted(_CALLBACKS - {"matter_lapsed", "rehome", "zigbee_found"}))
@pytest.mark.one_in(3)
def test_the_house_works_again_after_a_panic_in_any_callback(hub_factory, tmp_path, entry):
    wifi = {"name": "Wi-Fi lamp", "kind": "light", "via": "wifi"}
    home = {"devices": [*LAMP["devices"], wifi, {"name": "Leak", "kind": "leak", "via": "ble"}]}
    hub = hub_factory(
        home, firmware=edited_firmware(tmp_path.parent, ("app", "", TRAP), name=entry)
    )
    *lamps, leak = hub.devices
    with hub._core.gate:
        hub._world.esp32.board.storage.put("trap", entry.encode())
    with hub.expect_crash() as crashes:
        hub.reboot()
        hub.settle()
        for lamp in lamps:
            act(hub, lamp, "light.power", True)
        leak.set("sensor.leak", wet=True)
        hub.advance(60)
        if entry == "zigbee_unreported":
            hub.zigbee.remove("Lamp")
            hub.settle()
            node = hub._world.house.by_id[lamps.pop(0).id].node
            OddDevice(
                hub._world.house.air, node, {1: (HOME_AUTOMATION, 0x010A, relay())}, binds=False
            )
            hub.zigbee.open()
            hub.settle()
        if not crashes:
            with suppress(HubError):
                hub.add_device(name="New", kind="light")
    assert [each.entry for each in crashes] == [entry]
    hub.advance(60)
    for lamp in lamps:
        assert len(lamp.commands) <= 1
        act(hub, lamp, "light.power", True)
        hub.settle()
        assert belief(hub, lamp)["light.power"] is True


def test_a_real_device_pairs_again_after_a_panic_in_its_pairing(tmp_path, monkeypatch):
    monkeypatch.setattr("hubemu.real_radio.port._SETTLING_TIME", 100_000)
    firmware = edited_firmware(tmp_path, ("app", "", TRAP))
    with rig_of(LAMP, hub_options={"firmware": firmware}) as rig:
        with rig.hub._core.gate:
            rig.hub._world.esp32.board.storage.put("trap", b"zigbee_found")
        with rig.hub.expect_crash() as crashes:
            rig.hub.zigbee.open()
            until(lambda: rig.settle() or crashes)
        assert [each.entry for each in crashes] == ["zigbee_found"]
        until(lambda: "Reset reason: panic" in rig.hub.console and rig.hub.zigbee.network)
        rig.settle()
        with rig.gate:
            rig.air.leave(rig.node("Lamp"), to_rejoin=False)
        rig.settle()
        rig.pair()
        assert list(listed(rig)) == ["hubemu light"]


@pytest.mark.parametrize(
    "code", ["1 / 0\n", "App.zigbee_up = lambda app: 1 / 0\n", "while True: pass\n"]
)
def test_a_boot_loop_ends_and_other_firmware_mends_it(hub_factory, code):
    hub = hub_factory(watchdog=QUICK)
    burn(hub, image(code))
    with hub.expect_crash() as crashes:
        assert booted(hub) is None
        hub.advance(86400)
    assert len(crashes) == 3
    with pytest.raises(HubError, match=r"crashed 3 times in a row: .*app\.py:\d+"):
        hub.call("alyt.memory")
    burn(hub, image())
    assert booted(hub) == "factory"


@pytest.mark.parametrize("entry", ["__init__", "provision", "zigbee_joined"])
def test_no_hub_is_made_from_firmware_that_cannot_pair(hub_factory, tmp_path, entry):
    folder = edited_firmware(tmp_path, ("app", "", f"App.{entry} = lambda *_: 1 / 0\n"))
    with pytest.raises(HubError, match=r"ZeroDivisionError.*app\.py:\d+"):
        hub_factory(firmware=folder)


def test_errors_of_the_emulator_and_of_hooks_are_no_panics(hub_whose_tool, monkeypatch):
    hub = hub_whose_tool("app.board.log(3, 'test', 'hello')")
    hub._world.esp32.console.listeners.append(lambda line: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        hub.call("test.run")
    with monkeypatch.context() as patch, pytest.raises(KeyError):
        patch.setattr(Board, "now_ms", lambda _: {}[0])
        hub.call("alyt.memory")
    assert hub.crashes == []


@pytest.mark.parametrize(
    "lines",
    [
        ["while True: pass"],
        ["while True:", " try:", "  while True: pass", " except BaseException: pass"],
        ["while True:", " try:", "  while True: pass", " finally: continue"],
        ["try:", " while True: pass", "except: pass"],
        ["while True: app.board.log(3, 'test', 'again')"],
        ["import time", "time.sleep(600)"],
    ],
)
def test_the_watchdog_ends_a_hang(hub_whose_tool, lines):
    hub = hub_whose_tool(*lines, watchdog=QUICK)
    with hub.expect_crash() as crashes:
        hub.call("test.run")
    assert [(each.reason, each.places[-1][2]) for each in crashes] == [("task watchdog", "_run")]
    assert "Reset reason: task watchdog (6)" in hub.console
    hub.settle()
    assert hub.call("alyt.enumerate")["total"] == 1


async def test_a_second_hub_answers_while_one_hangs(hub_whose_tool, hub_factory):
    hung, other = hub_whose_tool("while True: pass", watchdog=2), hub_factory()
    client, service, dropped = await connected(hung)
    neighbour, *_ = await connected(other)
    lines = []
    client.subscribe_logs(lambda line: lines.append(line.message), api.LogLevel.LOG_LEVEL_ERROR)
    with hung.expect_crash() as crashes:
        await client.execute_service(service, {"request": RUN})
        while hung._world.esp32.watchdog.thread is None:
            await asyncio.sleep(0.01)
        for _ in range(3):
            await neighbour.list_entities_services()
            assert other.call("alyt.enumerate")["total"] == 1
        assert not crashes
        await asyncio.wait_for(dropped.wait(), 30)
    assert b'[task_wdt]:   File "tools.py", line' in b"".join(lines)
    await neighbour.disconnect()


async def test_a_log_subscriber_can_ask_for_the_boot_log(hub):
    client, *_ = await connected(hub)
    lines = asyncio.Queue()
    client.subscribe_logs(lines.put_nowait, api.LogLevel.LOG_LEVEL_INFO, dump_config=True)
    assert b"[I][boot]: Reset reason: power-on" in (await asyncio.wait_for(lines.get(), 10)).message
    await client.disconnect()


def test_the_watchdog_rests_under_a_debugger(hub_whose_tool):
    hub = hub_whose_tool("import time", f"time.sleep({3 * QUICK})", watchdog=QUICK)
    earlier = sys.gettrace()
    sys.settrace(lambda *_: None)
    try:
        assert hub.call("test.run")["done"]
    finally:
        sys.settrace(earlier)


def test_one_thread_watches_and_it_sleeps_while_hubs_are_idle(hub_factory):
    for hub in (hub_factory(), hub_factory()):
        hub.call("alyt.memory")
    assert [each.name for each in threading.enumerate()].count("watchdog") == 1
    give_up_at = time.monotonic() + 10
    while watchdog._watcher._watchdogs:
        assert time.monotonic() < give_up_at
        time.sleep(0.02)


def test_expecting_a_crash_that_does_not_come_fails(hub):
    with pytest.raises(HubError, match="did not crash"), hub.expect_crash():
        hub.call("alyt.memory")


def test_pytest_takes_firmware_and_fails_the_test_that_did_not_expect_a_crash(pytester, tmp_path):
    pytester.makepyfile(
        """
        from contextlib import suppress
        import pytest
        from hubemu import HubError

        def crash(hub):
            with suppress(HubError):
                hub.call("test.run")

        def test_unaware(hub):
            crash(hub)

        def test_aware(hub):
            with hub.expect_crash():
                crash(hub)

        @pytest.mark.hub_crashes
        def test_marked(hub):
            crash(hub)
        """
    )
    folder = edited_firmware(tmp_path, tool_that("1 / 0"))
    result = pytester.runpytest_subprocess("--hub-firmware", folder)
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        ["*test_unaware*", '*File "tools.py", line *', "ZeroDivisionError*"]
    )


@pytest.mark.parametrize(
    "entry", ["services", "device_info", "entities", "entity_state", "entity_command"]
)
async def test_a_panic_in_a_lan_entry_point_drops_the_client(hub_factory, tmp_path, entry):
    hub = hub_factory(firmware=edited_firmware(tmp_path, ("app", "", TRAP)))
    hub._world.esp32.board.storage.put("trap", entry.encode())
    with hub.expect_crash() as crashes, suppress(api.APIConnectionError):
        client, _, dropped = await connected(hub)
        [lamp] = (await client.list_entities_services())[0]
        client.subscribe_states(lambda _: None)
        client.light_command(lamp.key, state=True, device_id=lamp.device_id)
        await asyncio.wait_for(dropped.wait(), 10)
    assert [each.entry for each in crashes] == [entry]
    client, *_ = await connected(hub)
    await client.disconnect()


def test_the_watchdog_ends_a_hang_in_a_timer_of_a_running_clock(hub_factory, tmp_path):
    edits = (
        tool_that("app.board.set_timer('hang', 10, True)"),
        (
            "app",
            "kind, _, subject = name.part",
            'while name == "hang": pass\n        kind, _, subject = name.part',
        ),
    )
    hub = hub_factory(clock="running", firmware=edited_firmware(tmp_path, *edits), watchdog=QUICK)
    restarted = threading.Event()
    hub._world.esp32.on_boot.append(restarted.set)
    with hub.expect_crash() as crashes:
        hub.call("test.run")
        assert restarted.wait(30)
    assert crashes[0].entry == "on_timer"
    assert hub.call("alyt.enumerate")["total"] == 1


@pytest.mark.hub_crashes
@pytest.mark.parametrize(
    ("code", "shown"),
    [
        *(
            (f"App.{entry} = lambda *_: 1 / 0", "ZeroDivisionError")
            for entry in ("zigbee_up", "zigbee_attributes", "installed", "provision", "retain")
        ),
        ("App.retain = lambda _: {'odd': 1}", "crashed as it was copied: KeyError"),
        ("App.retain = lambda app: {'app': app}", "more than plain data"),
        ("App.installed = lambda _: {}", "did not pair"),
    ],
)
def test_a_stored_hub_whose_firmware_crashes_starts_to_be_flashed(
    hub_factory, tmp_path, code, shown
):
    with hub_factory(state=tmp_path / "state") as hub:
        burn(hub, image(code))
    hub = hub_factory(state=tmp_path / "state")
    hub.settle()
    assert shown in hub.console
    burn(hub, image())
    assert booted(hub) == "factory"
    act(hub, hub.device("Lamp"), "light.brightness", 42)
    hub.settle()
    assert belief(hub, hub.device("Lamp"))["light.brightness"] == 42


@pytest.mark.parametrize("error", ["BaseException", "GeneratorExit", "KeyboardInterrupt"])
async def test_whatever_the_firmware_raises_is_a_panic(hub_whose_tool, error):
    hub = hub_whose_tool(f"raise {error}()")
    client, service, dropped = await connected(hub)
    with hub.expect_crash() as crashes:
        await client.execute_service(service, {"request": RUN})
        await asyncio.wait_for(dropped.wait(), 5)
    assert [crash.error for crash in crashes] == [error]
    assert hub.call("alyt.memory")


def test_ctrl_c_in_the_firmware_is_no_panic(hub_whose_tool):
    hub = hub_whose_tool("while True: pass")
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        hub.call("test.run")
    assert not hub.crashes


@pytest.mark.parametrize("entry", ["mcp_request", "services", "entities", "device_info"])
async def test_a_forgotten_return_is_a_panic(hub, entry):
    burn(hub, image(f"App.{entry} = lambda *_: None"))
    booted(hub)
    with hub.expect_crash() as crashes, suppress(api.APIConnectionError):
        client, service, dropped = await connected(hub)
        if entry == "device_info":
            await client.device_info()
        if entry == "mcp_request":
            await client.execute_service(service, {"request": RUN})
        await asyncio.wait_for(dropped.wait(), 5)
    assert crashes[0].error.startswith(f"TypeError: {entry} returned NoneType, not ")
