"""`Hub(radio=...)`, with the served radio for a board."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from hubemu import Hub, HubError, SnapshotError
from hubemu.binding_keys import save_key
from hubemu.mg24.ncp.network import change_channel
from hubemu.served_radio import ServedRadio
from hubemu.zigbee import ezsp
from hubemu.zigbee.ezsp_startup import Refused, Startup
from hubemu_cpc import Deframer
from tests.support import act, belief, freshness, outcome

from .old_radio import OldSecondary
from .rig import BINDING_KEY, Rig, handle, home_of, listed, rig_of, until

LIGHT = home_of("light")


@contextmanager
def rig_on(radio, **options):
    with Hub(radio=radio.port, radio_channel=15, **options) as hub:
        yield Rig(radio, hub)


def tap(radio):
    """Gives the endpoint and payload of each frame that the host sends from now on."""
    frames, deframer = [], Deframer()

    def trace(direction, data):
        if direction == "from-hub":
            frames.extend((each[0], each[2]) for each in deframer.feed(data, 0))

    radio.uart.trace = trace
    return frames


def stored_network(radio):
    return dict(radio._world.mg24.nvm["network"])


def switch_on(rig, device):
    act(rig, device, "light.power", True)
    rig.settle()
    assert (
        rig.radio.device("light").state["light"]["power"]
        is belief(rig, device)["light.power"]
        is True
    )


@pytest.mark.parametrize(
    ("options", "said", "has_zigbee"),
    [
        ({"image": "zigbee"}, ["formed a Zigbee", "no 802.15.4 radio", "no HCI"], True),
        ({"image": "zigbee-rcp"}, ["formed a Zigbee", "border router", "no HCI"], True),
        ({"image": "hub", "protocol": 5}, ["formed a Zigbee", "border router"], True),
        ({"image": "rcp-ble"}, ["no EZSP", "`hubctl cpc bridge`"], False),
        ({"image": "hub", "rx_capability": 80}, ["messages of 80 bytes", "border router"], False),
    ],
)
def test_it_uses_what_the_image_offers_and_says_what_is_missing(options, said, has_zigbee):
    with ServedRadio(LIGHT, **options) as radio:
        frames = tap(radio)
        with rig_on(radio) as rig:
            for words, notice in zip(said, rig.hub.radio.notices[1:], strict=True):
                assert words in notice
            if has_zigbee:
                assert len(rig.pair()) == 1
            else:
                with pytest.raises(HubError, match=said[0]):
                    rig.hub.zigbee.permit_join()
            assert sum("Link up" in line for line in rig.hub.console.lines) == 1
        assert 12 not in {endpoint for endpoint, _ in frames}


def test_a_network_is_adopted_untouched_and_its_devices_are_learnt_as_they_speak():
    with ServedRadio(home_of("light", "contact")) as radio:
        with rig_on(radio) as earlier_host:
            ids = [each["devices"][0]["deviceId"] for each in earlier_host.pair()]
            earlier_host.settle()
        network, frames = stored_network(radio), tap(radio)
        with rig_on(radio) as rig:
            assert "Adopted" in rig.hub.radio.notices[1]
            assert listed(rig) == {}
            radio.device("contact").set("sensor.contact", open=True)
            rig.settle()
            [contact] = map(handle, listed(rig).values())
            assert (contact.id, belief(rig, contact)["sensor.contact.open"]) == (ids[1], True)
            rig.advance(301)
            rig.settle()
            switch_on(rig, handle(listed(rig)["hubemu light"]))
        commands = (data for endpoint, data in frames if endpoint == 5 and data)
        names = {ezsp.codec(13).decode(each)[2] for each in commands if not ezsp.is_first(each)}
        assert "networkInit" in names
        assert not [each for each in names if "Key" in each or "Security" in each or "Join" in each]
        assert stored_network(radio) == network


def test_no_key_that_a_test_hub_has_reaches_a_board_and_none_of_a_board_is_kept(tmp_path):
    with Hub(seed=1) as hub:
        keys = [hub._world.mg24.nvm["network"]["network_key"]]
        snapshot = hub.snapshot()
    with Hub(snapshot=snapshot, state=tmp_path / "hub", seed=1):
        pass
    for state in (None, None, tmp_path / "hub"):
        with rig_of(LIGHT, seed=1, hub_options={"seed": 1, "state": state}) as rig:
            rig.pair()
            keys.append(stored_network(rig.radio)["network_key"])
            told = repr((rig.hub.trace.entries(), rig.hub.console.lines, rig.hub.zigbee.network))
            assert keys[-1].hex() not in told and repr(keys[-1])[2:-1] not in told
    assert len(set(keys)) == 4
    assert keys[-1] not in (tmp_path / "hub/world.cbor").read_bytes()


def test_it_never_binds_and_names_the_key_that_it_lacks():
    with ServedRadio(LIGHT, security=True) as radio:
        with pytest.raises(HubError, match="`hubctl cpc bind` gives it one"):
            Hub(radio=radio.port)
        assert (radio.is_bound, radio.network) == (False, None)
    with ServedRadio(LIGHT, binding_key=BINDING_KEY) as radio:
        with pytest.raises(HubError, match="bound to another host"):
            Hub(radio=radio.port)
        save_key(radio.port, bytes(16))
        with pytest.raises(HubError, match="another key"):
            Hub(radio=radio.port)
        save_key(radio.port, BINDING_KEY)
        with rig_on(radio) as rig:
            rig.pair()
            switch_on(rig, rig.device("light"))


def test_nothing_is_lost_by_a_run_with_or_without_the_radio(tmp_path):
    state = tmp_path / "hub"
    with Hub(state=state, clock="frozen") as hub:
        hub.device("Kitchen lamp").set("light", power=True, brightness=7)
        hub.settle()
        emulated = listed(hub)
    with ServedRadio() as radio:  # The same devices, as a new user would try it.
        with rig_on(radio, state=state) as rig:
            assert list(listed(rig)) == ["Coffee maker"]
            until(lambda: freshness(rig, rig.hub.device("Coffee maker")) == {"known"})
            rig.pair()
            rig.hub.zigbee.rename("hubemu light", "Desk", room="Study")
            real = listed(rig)
            assert real["Desk"]["roomName"] == "Study"
        with Hub(state=state, clock="frozen") as hub:
            assert listed(hub) == emulated | real
            assert belief(hub, hub.device("Kitchen lamp"))["light.brightness"] == 7
            for refused in (hub.snapshot, lambda: hub.restore("any")):
                with pytest.raises(SnapshotError, match="real Zigbee devices"):
                    refused()
            with pytest.raises(HubError, match="this run does not use"):
                hub.zigbee.remove("Desk")
        with pytest.raises(SnapshotError, match="real Zigbee devices"):
            Hub(state=state, snapshot="any")
        with Hub({"devices": []}, state=state):
            pass
        with rig_on(radio, state=state) as rig:
            assert listed(rig).keys() == real.keys() - {"Coffee maker"}
            act(rig, handle(real["Desk"]), "light.brightness", 9)
            rig.settle()
            assert radio.device("Hall light").state["light"]["brightness"] == 9


def test_a_first_run_on_a_board_has_no_demo_and_does_not_use_it_up(tmp_path):
    with ServedRadio(LIGHT) as radio:
        for _ in range(2):
            with rig_on(radio, state=tmp_path / "hub") as rig:
                assert rig.hub.devices == []
    with Hub(state=tmp_path / "hub") as hub:
        assert "Kitchen lamp" in listed(hub)


def test_a_short_address_of_one_network_is_not_used_on_another(tmp_path):
    options = {"state": tmp_path / "hub"}
    with rig_of(LIGHT, hub_options=options) as rig:
        [device] = map(handle, rig.pair()[0]["devices"])
    with rig_of(LIGHT, hub_options=options) as rig:
        assert "not that of 1 of the hub's real Zigbee devices" in rig.hub.radio.notices[2]
        effect = rig.new_effect()
        act(rig, device, "light.power", True, effect)
        assert outcome(rig, device, effect) == "dropped"
        with pytest.raises(HubError, match="still paired"):
            rig.hub.zigbee.remove(device)
        rig.hub.zigbee.remove(device, force=True)
    with Hub(**options) as hub:
        assert hub.snapshot()


def test_a_device_that_was_reset_is_kept_and_pairs_again_under_its_name():
    with rig_of(LIGHT) as rig:
        rig.pair()
        named = rig.hub.zigbee.rename(rig.device("light"), "Desk", "Study")
        with rig.gate:
            rig.air.leave(rig.node("light"), to_rejoin=False)
        rig.settle()
        assert rig.hub.zigbee.progress().events[-1]["step"] == "left"
        assert listed(rig) == {"Desk": named}
        assert rig.pair()[0]["devices"] == [named]
        switch_on(rig, rig.device("light"))
        assert rig.hub.zigbee.remove("Desk") == [named]
        until(lambda: rig.node("light").short_address is None)


@pytest.mark.parametrize(
    ("mishap", "encrypted", "told"),
    [
        ("reset", False, "restarted (watchdog)"),
        ("reset", True, "restarted (watchdog)"),
        ("unplug", True, "was unplugged"),
        ("reboot", False, None),
    ],
)
def test_it_recovers_and_catches_up(tmp_path, mishap, encrypted, told):
    with rig_of(LIGHT, encrypted, link=tmp_path / "port") as rig:
        rig.pair()
        light, news = rig.device("light"), []
        rig.hub.radio.on_news.append(news.append)
        if mishap == "unplug":
            rig.radio.unplug()
            until(lambda: rig.hub.radio.trouble)
            assert rig.hub.zigbee.network is None
        with rig.gate:
            light.set("light", brightness=3)
            if mishap == "reset":
                rig.radio.fault("radio-reset")
        if mishap != "reset":
            (rig.radio.plug_in if mishap == "unplug" else rig.hub.reboot)()
        until(lambda: belief(rig, light)["light.brightness"] == 3 and len(news) >= 2 * bool(told))
        switch_on(rig, light)
        assert rig.hub.radio.trouble is None
        assert not told or (told in news[0] and news[-1].endswith("is back."))


def test_what_needs_the_model_or_its_time_is_refused_with_a_reason():
    home = {"devices": [{"name": via, "kind": "light", "via": via} for via in ("wifi", "zigbee")]}
    with rig_of(LIGHT, hub_options={"home": home}) as rig:
        hub = rig.hub
        assert "cannot reach 1 of" in hub.radio.notices[-1]
        for refused, reason in [
            (lambda: hub.advance(1), "real radio"),
            (lambda: hub.jump(1), "real radio"),
            (hub.freeze, "real radio"),
            (hub.snapshot, "its radio is real"),
            (lambda: hub.restore("any"), "its radio is real"),
            (lambda: hub.fault("radio-hang"), "needs the emulated radio"),
            (lambda: hub.fault("power-cut"), "needs the emulated radio"),
            (lambda: hub.fault("offline", "zigbee"), "out of a real radio's reach"),
            (lambda: hub.device("Desk lamp"), "no part of the emulated house"),
            (lambda: hub.add_device(name="New", kind="lock", via="thread"), "via wifi"),
        ]:
            with pytest.raises(HubError, match=reason):
                refused()
        for name, device in (("uart-noise", None), ("reply-lost", None), ("slow", "wifi")):
            hub.fault(name, device).end()
        act(hub, hub.device("wifi"), "light.power", True)
        hub.settle()
        assert hub.device("wifi").state["light"]["power"] is True


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "there is no such port"),
        ({"clock": "frozen"}, "real radio"),
        ({"ezsp_version": 14}, "its own EZSP version"),
        ({"radio_baud": "fast"}, "radio_baud is a whole number"),
        ({"radio_channel": 27}, "from 11 to 26"),
        ({"radio": None, "radio_channel": 11}, "need a radio"),
        ({"radio": 7}, "radio is a serial port"),
    ],
)
def test_a_wrong_start_is_explained(tmp_path, options, message):
    with pytest.raises(HubError, match=message):
        Hub(**{"radio": tmp_path / "none"} | options)


def test_a_hub_that_stops_closes_the_network():
    with ServedRadio({"devices": []}) as radio:
        with Hub(radio=radio.port, radio_channel=15) as hub:
            frames = tap(radio)
            hub.zigbee.open(254)
        commands = [ezsp.codec(13).decode(data)[2:] for at, data in frames if at == 5 and data]
    seconds = [fields["seconds"] for name, fields in commands if name == "permitJoining"]
    assert (seconds[0], seconds[-1]) == (254, 0)


def start_up(channel=15, **answers):
    """The commands that a radio gets, which gives these answers and else says that all is well."""
    codec, names = ezsp.codec(13), []
    script, answer = Startup(codec, True, channel).run(), None
    with suppress(StopIteration, Refused):
        while True:
            names.append(name := script.send(answer)[0])
            answer = codec.blank(ezsp.RESPONSE, name) | {"version": 13} | answers.get(name, {})
    return names


def test_only_a_radio_that_says_it_is_blank_gets_a_new_network():
    formed = [
        each for each in range(256) if "formNetwork" in start_up(networkInit={"status": each})
    ]
    assert formed == [0x93]
    assert start_up(version={"version": 12}) == ["version"]


def test_an_image_that_cannot_scan_still_gets_a_network():
    names = start_up(None, networkInit={"status": 0x93}, startScan={"status": 1})
    assert names[-3:] == ["startScan", "setInitialSecurityState", "formNetwork"]


@pytest.mark.parametrize(("version", "scan_ends"), [(13, True), (14, True), (13, False)])
def test_a_new_network_takes_the_quietest_channel(monkeypatch, version, scan_ends):
    monkeypatch.setattr("hubemu.mg24.ncp.scan._QUIET_CHANNELS", (20, 26))
    monkeypatch.setattr("hubemu.mg24.ncp.scan._SUPERFRAME_US", 1)
    if not scan_ends:
        monkeypatch.setattr("hubemu.mg24.ncp.scan._complete", lambda stack: None)
        monkeypatch.setattr("hubemu.zigbee.ezsp_host._NETWORK_TIMEOUT", 1_000_000)
    with ServedRadio(LIGHT, ezsp_version=version) as radio, Hub(radio=radio.port) as hub:
        assert hub.zigbee.network.channel == radio.network["channel"] == 20


def test_a_chosen_channel_is_only_for_a_blank_board():
    with ServedRadio(LIGHT) as radio:
        Hub(radio=radio.port, radio_channel=11).close()
        with Hub(radio=radio.port, radio_channel=25) as hub:
            assert "Channel 25 is not used" in hub.radio.notices[2]
            assert radio.network["channel"] == 11
            with radio._core.gate:
                change_channel(radio._world.mg24._stacks[5]._stack, 20)
            until(lambda: hub.zigbee.network.channel == 20)


def test_only_the_first_version_command_has_the_short_header():
    """As bellows sends them."""
    with ServedRadio(LIGHT, ezsp_version=14) as radio:
        frames = tap(radio)
        with rig_on(radio):
            sent = dict.fromkeys(data.hex(" ") for at, data in frames if at == 5 and data)
    assert list(sent)[:2] == ["01 00 00 0d", "02 00 01 00 00 0e"]


def test_it_finds_the_baud_rate_and_names_what_is_no_cpc_radio():
    with rig_of(LIGHT, bitrate=230_400) as rig:
        assert len(rig.pair()) == 1
    with ServedRadio(LIGHT, image="none") as radio:
        with pytest.raises(HubError, match="bootloader"):
            Hub(radio=radio.port)
        assert radio.running == "bootloader"


@pytest.mark.parametrize("encrypted", [False, True])
def test_an_image_of_cpc_protocol_4(monkeypatch, encrypted):
    monkeypatch.setattr("hubemu.mg24.chip.Secondary", OldSecondary)
    with rig_of(LIGHT, encrypted) as rig:
        assert "CPC protocol 4" in rig.hub.radio.notices[0]
        rig.pair()
        rig.radio.reset()
        until(lambda: sum("Network up" in line for line in rig.hub.console.lines) == 2)
        switch_on(rig, rig.device("light"))


def test_a_member_of_another_network_is_left_as_it_is(monkeypatch):
    with ServedRadio(LIGHT) as radio:
        Hub(radio=radio.port, radio_channel=15).close()
        network, network_in = stored_network(radio), Startup.network_in
        monkeypatch.setattr(
            Startup, "network_in", lambda self, told: network_in(self, told | {"node_type": 2})
        )
        with Hub(radio=radio.port) as hub:
            assert "another coordinator's network" in hub.radio.notices[1]
            assert hub.zigbee.network is None
        assert stored_network(radio) == network


def test_a_port_serves_one_hub_at_a_time():
    with rig_of(LIGHT) as rig, pytest.raises(HubError, match="another program is using it"):
        Hub(radio=rig.radio.port)


def test_a_hub_without_a_board_loads_none_of_this():
    program = "import sys, hubemu; hubemu.Hub().close(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    unwanted = {"serial", "hubemu.real_radio", "hubemu.zigbee_hub", "hubemu_cpc.aio"}
    assert "hubemu.hub" in loaded and not unwanted & set(loaded)
