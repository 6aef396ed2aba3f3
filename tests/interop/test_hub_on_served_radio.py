"""The hub's own Zigbee tests, run with its radio at the far end of a pty."""

from contextlib import ExitStack
from itertools import product

import pytest

from hubemu import Hub
from hubemu.home.kinds import KINDS
from hubemu.served_radio import ServedRadio
from tests.emulator import test_devices, test_radio
from tests.emulator.zigbee_host.conftest import _own_binding_keys  # noqa: F401
from tests.emulator.zigbee_host.old_radio import OldSecondary
from tests.emulator.zigbee_host.rig import Rig, handle, home_of, listed, rig_of, until
from tests.interop.test_zigbee_bellows import SETTINGS, pair, zigpy  # noqa: F401
from tests.support import act, belief, freshness, truth
from tests.tools.cpc.support import bridged
from tests.tools.support import ask, finish, start

pytestmark = pytest.mark.interop

RADIOS = [
    pytest.param((version, encrypted), id=f"ezsp{version}-{'encrypted' if encrypted else 'plain'}")
    for version, encrypted in product((13, 14), (False, True))
]

# All of those that need no hold on the hub's own clock.
for module, names in {
    test_devices: [
        "what_is_set_is_carried_out_and_reported_exactly",
        "what_happens_in_the_house_is_reported",
        "a_level_switches_on_and_level_zero_switches_off",
        "a_lock_has_its_command_before_its_bolt_has_moved",
        "a_plug_meters_while_it_is_on",
    ],
    test_radio: ["a_command_that_the_device_refuses_is_rejected"],
}.items():
    globals().update({f"test_{name}": getattr(module, f"test_{name}") for name in names})


class OneDeviceRig:
    """Starts once the test names its device, since pairing a whole house each time is slow."""

    def __init__(self, stack, version, encrypted):
        self._stack, self._options = stack, {"ezsp_version": version, "encrypted": encrypted}

    def device(self, kind):
        self._rig = self._stack.enter_context(rig_of(home_of(kind), **self._options))
        self._stack.enter_context(self._rig.house_on_its_own_time()).pair()
        return self._rig.device(kind)

    def __getattr__(self, name):
        return getattr(self._rig, name)


@pytest.fixture(params=RADIOS)
def hub(request):
    with ExitStack() as stack:
        yield OneDeviceRig(stack, *request.param)


@pytest.fixture
def lamp(hub):
    return hub.device("color-light")


@pytest.mark.parametrize("radio", [*RADIOS, (19, True)])
def test_every_kind_pairs_and_the_hub_believes_the_truth(radio):
    with rig_of(home_of(*KINDS), ezsp_version=radio[0], encrypted=radio[1]) as rig:
        assert len(rig.pair()) == len(KINDS)
        assert rig.hub.zigbee.network.ezsp_version == radio[0]
        assert rig.hub.radio.notices[0].endswith(", encrypted.") == radio[1]
        for device in rig.devices:
            assert belief(rig, device) == truth(device)
            assert freshness(rig, device) == {"known"}
            assert device.commands == []


@pytest.mark.parametrize("hub", RADIOS[1:3], indirect=True)
def test_noise_on_the_uart_loses_and_repeats_no_command(hub, lamp):
    test_radio.test_noise_on_the_uart_loses_and_repeats_no_command(hub, lamp, seed=1)


@pytest.mark.parametrize("protocol", [4, 6])
def test_a_network_that_zigpy_formed_is_adopted(zigpy, tmp_path, monkeypatch, protocol):  # noqa: F811
    if protocol == 4:
        monkeypatch.setattr("hubemu.mg24.chip.Secondary", OldSecondary)
    with ServedRadio(home_of("light"), ezsp_version=14) as radio:
        with bridged(radio.port, tmp_path) as bridge:
            port = bridge.ready["endpoints"]["zigbee"]["serial"]
            zigpy("start", port, str(tmp_path / "zigbee.db"), SETTINGS)
            pair(zigpy, "light")
            zigpy("stop")
        with Hub(radio=radio.port) as hub:
            rig = Rig(radio, hub)
            assert f"CPC protocol {protocol}" in hub.radio.notices[0]
            assert hub.zigbee.network[1:3] == (SETTINGS["channel"], SETTINGS["pan_id"])
            radio.device("light").set("light", power=True)
            rig.settle()
            light = handle(listed(hub)["hubemu light"])
            act(hub, light, "light.brightness", 20)
            rig.settle()
            assert belief(hub, light) == {"light.power": True, "light.brightness": 20}
            hub.zigbee.remove(light)
            rig.settle()
            assert len(rig.pair()) == 1


@pytest.mark.parametrize("radio", RADIOS[::3])
def test_the_commands_as_a_user_types_them(radio, tmp_path, monkeypatch):
    def hubctl(*arguments):
        with start(*arguments) as process:
            return finish(process)

    monkeypatch.setenv("HUBEMU_STATE", str(tmp_path / "hub"))
    (tmp_path / "home.yaml").write_text(
        "devices: [{name: Lamp, kind: light}, {name: Sink, kind: leak, via: ble}]"
    )
    security = ["--security", "unbound"] if radio[1] else []
    serve = ["cpc", "serve", tmp_path / "home.yaml", "--ezsp-version", radio[0], "--baud", 460800]
    with start(*serve, *security, "--json") as served:
        port = ask(served, b"")["serial"]
        if radio[1]:
            assert "hubctl cpc bind" in hubctl("run", "--radio", port, "--port", 0).complaint()
            assert hubctl("cpc", "bind", port, "--yes").status == 0
        with start("run", "--radio", port, "--channel", 11, "--port", 0, "--json") as running:
            assert ask(running, b"")["port"]
            network = hubctl("zigbee", "status", "--json").json()["network"]
            assert (network["ezspVersion"], network["channel"]) == (radio[0], 11)
            pairing = hubctl("zigbee", "permit-join", "--count", 1).out
            assert "Paired hubemu light" in pairing
            assert "Not used on endpoint 1: Groups (0x0004)" in pairing
            assert hubctl("zigbee", "rename", "hubemu light", "Desk").status == 0
            assert hubctl("act", "Desk", "light.brightness=37").status == 0
            until(lambda: "37" in hubctl("devices").out)
            assert hubctl("zigbee", "remove", "Desk").out.startswith("Removed Desk")
            [heard] = until(lambda: hubctl("ble", "scan", "--seconds", 0.5, "--json").json())
            assert hubctl("ble", "add", heard["address"], "Sink").out.startswith("Added Sink")
            assert "sensor.leak.wet" in hubctl("devices").out
            assert hubctl("ble", "remove", "Sink").out.startswith("Removed Sink")
            assert "real radio" in hubctl("clock", "advance", "1").complaint()
