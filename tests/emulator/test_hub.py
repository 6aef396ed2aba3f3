import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hubemu import Hub, HubError, ProtocolError
from hubemu_tools.lan_client import LanClient, NotSent
from tests.support import act, belief, request


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_fresh_hubs_share_nothing(hub_factory):
    first = hub_factory()
    act(first, first.device("Kitchen lamp"), "light.color", {"h": 10, "s": 20})
    first.settle()
    second = hub_factory()
    lamp = second.device("Kitchen lamp")
    assert lamp.state["light"]["color"] == belief(second, lamp)["light.color"] == {"h": 0, "s": 0}
    assert lamp.commands == []
    assert first.key != second.key
    assert first.new_effect()["epoch"] != second.new_effect()["epoch"]


def test_a_seed_fixes_the_epoch_but_never_the_key(hub_factory):
    first, second = hub_factory(seed=5), hub_factory(seed=5)
    assert first.new_effect()["epoch"] == second.new_effect()["epoch"]
    assert first.key != second.key
    assert first.key not in f"{first!r} {first.mcp_server!r} {first.mcp_server.args}"


def test_a_running_clock_moves_the_house_with_no_further_call(hub):
    lamp, arrived = hub.device("Kitchen lamp"), threading.Event()
    lamp.link.trace = lambda direction, data: direction == "to-hub" and arrived.set()
    act(hub, lamp, "light.power", True)
    assert arrived.wait(10)


def test_a_clock_can_be_frozen_moved_and_let_run_again(hub):
    hub.freeze()
    frozen_at = hub.now
    time.sleep(0.02)
    hub.advance(100)
    assert hub.now == pytest.approx(frozen_at + 100, abs=1e-6)
    hub.unfreeze()
    eventually(lambda: hub.now > frozen_at + 100.01)


@pytest.mark.hub(clock="frozen", boot_ms=1234)
def test_the_counter_starts_at_boot_ms_at_each_boot(hub):
    assert hub.call("alyt.memory")["nowMonotonicMs"] == 1234
    hub.jump(10)
    assert hub.call("alyt.memory")["nowMonotonicMs"] == 11_234
    hub.reboot()
    assert (hub.call("alyt.memory")["nowMonotonicMs"], hub.now) == (1234, 10)


def test_a_reboot_drops_clients_and_keeps_address_key_and_devices(hub):
    before = hub.call("alyt.enumerate")
    with LanClient(hub.host, hub.port, hub.key) as client:
        hub.reboot()
        with pytest.raises(NotSent):
            client.exchange(request("ping"))
    with LanClient(hub.host, hub.port, hub.key) as client:
        assert b"result" in client.exchange(request("ping"))
    after = hub.call("alyt.enumerate")
    assert (after["devices"], after["version"]) == (before["devices"], before["version"])


def test_each_connection_has_its_own_legacy_session(hub):
    hello = request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={})
    with (
        LanClient(hub.host, hub.port, hub.key) as one,
        LanClient(hub.host, hub.port, hub.key) as two,
    ):
        one.exchange(hello)
        assert b'"result"' in one.exchange(request("tools/list"))
        assert b"-32602" in two.exchange(request("tools/list"))
        assert b"-32602" in hub.exchange(request("tools/list"))


def test_threads_may_share_a_hub(hub):
    light = hub.device("Hall light")

    def work(level):
        act(hub, light, "light.brightness", level)
        hub.settle()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 101)))
    assert sorted(each.value for each in light.commands) == list(range(1, 101))


def test_a_long_advance_does_not_hold_up_clients(hub):
    class Enough(Exception):
        pass

    started, served = threading.Event(), threading.Event()

    def stop_once_served(direction, data):
        started.set()
        if served.is_set():
            raise Enough

    hub.freeze()
    hub.uart.trace = stop_once_served
    with ThreadPoolExecutor(1) as pool:
        year = pool.submit(hub.advance, 365 * 86400)
        try:
            assert started.wait(10)
            with LanClient(hub.host, hub.port, hub.key) as client:
                assert b"result" in client.exchange(request("ping"))
        finally:
            served.set()
    assert isinstance(year.exception(), Enough)


def test_an_error_in_the_background_reaches_the_test():
    hub, raised = Hub(), threading.Event()

    def broken(direction, data):
        if not raised.is_set():
            raised.set()
            raise ZeroDivisionError

    hub.uart.trace = broken
    hub.device("Kitchen lamp").set("light", power=True)
    assert raised.wait(10)
    with pytest.raises(HubError, match="ZeroDivisionError"):
        hub.close()


def test_closing_and_failing_to_start_leak_nothing():
    Hub().close()
    process = psutil.Process()
    before = (process.num_fds(), threading.active_count())
    for _ in range(20):
        with Hub() as hub, LanClient(hub.host, hub.port, hub.key):
            with pytest.raises(HubError, match="in use"):
                Hub(port=hub.port)
            with pytest.raises(HubError):
                Hub({"devices": 5})
    assert process.num_fds() <= before[0]
    assert threading.active_count() <= before[1]
    hub.close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((hub.host, hub.port))
    with pytest.raises(HubError, match="closed"):
        hub.settle()


async def test_async_with():
    async with Hub(host="auto") as hub:
        assert (hub.host.startswith("127."), hub.port) == (True, 6053)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clock": "paused"}, "'running' or 'frozen'"),
        ({"boot_ms": 2**32}, "boot_ms"),
        ({"mcp": "old"}, "current, legacy, none"),
        ({"ezsp_version": 8}, "ezsp_version"),
        ({"port": "6053"}, "'6053': a port is a number"),
        ({"home": 5}, "a path or a dict"),
        ({"key": "secret"}, "32 bytes"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(HubError, match=message) as caught:
        Hub(**options)
    assert "secret" not in str(caught.value)


def test_wrong_calls_are_explained(hub):
    with pytest.raises(HubError, match="Did you mean 'Kitchen lamp'"):
        hub.device("Kitchen lmap")
    assert hub.device("kitchen LAMP") is hub.device(hub.device("Kitchen lamp").id)
    with pytest.raises(ProtocolError, match="no tool"):
        hub.call("alyt.nothing")
    with pytest.raises(HubError, match="not JSON"):
        hub.call("alyt.read", deviceId=hub.device("Kitchen lamp"))
    for seconds in (-1, float("nan"), float("inf"), 1e15, "1"):
        with pytest.raises(HubError, match="moves forward"):
            hub.advance(seconds)


def test_the_plugin_loads_only_itself_in_an_unrelated_run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest("import sys\ndef pytest_unconfigure(): print('\\n', *sys.modules)")
    pytester.makepyfile("def test_nothing(): pass")
    without = pytester.runpytest_subprocess().outlines[-1].split()
    loaded = pytester.runpytest_subprocess("-p", "hubemu").outlines[-1].split()
    ours = {"hubemu", "hubemu.errors", "hubemu.hub_console", "hubemu.plugin"}
    ours |= {"hubemu_tools", "hubemu_tools.cloud", "hubemu_tools.cloud.fixtures"}
    assert set(loaded) - set(without) == ours


def test_fixtures_and_markers_work_in_a_users_project(pytester):
    pytester.makepyfile("""
        import pytest, hubemu

        pytestmark = pytest.mark.hub({"devices": []}, clock="frozen", boot_ms=1)
        seen = []

        @pytest.mark.hub(boot_ms=2)
        def test_closest_marker_wins(hub, hub_factory):
            assert (hub.devices, hub.call("alyt.memory")["nowMonotonicMs"]) == ([], 2)
            assert len(hub_factory(None).devices) == 12
            seen.append(hub)

        @pytest.mark.asyncio
        async def test_the_hub_before_was_closed(hub):
            hub.settle()
            with pytest.raises(hubemu.HubError, match="closed"):
                seen[0].settle()
    """)
    pytester.runpytest_subprocess("--strict-markers").assert_outcomes(passed=2)


@pytest.mark.parametrize("name", [[1], {}, None, 1])
def test_a_device_is_named_by_text(hub, name):
    with pytest.raises(HubError, match="by its name or ID"):
        hub.device(name)
