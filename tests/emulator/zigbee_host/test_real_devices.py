"""What devices and coordinators that are sold do, and the emulated ones do not."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.esp32.loader import stock_image
from hubemu.zigbee import ezsp, messages, zcl
from hubemu.zigbee.wire import Malformed
from tests.support import act, belief, big_home, freshness, outcome

from .odd_device import COLOR, HOME_AUTOMATION, LIGHT_LINK, ON_OFF, OddDevice, move, named, relay
from .rig import handle, home_of, listed, rig_of

pytestmark = pytest.mark.hub(home_of("switch", "climate"), clock="frozen")

EVEN_IF_OFF = b"\0\0\1\1"


def node_of(hub, name):
    return hub._world.house.by_id[hub.device(name).id].node


def swap_in(hub, endpoints, **habits):
    """The switch comes back from the shop as another product. Gives it and its `paired` event."""
    hub.zigbee.remove("switch")
    hub.settle()
    odd = OddDevice(hub._world.house.air, node_of(hub, "switch"), endpoints, **habits)
    [paired] = hub.zigbee.permit_join()
    hub.settle()
    return odd, paired


def lamp(capabilities):
    color = {0: (zcl.UINT8, 0), 1: (zcl.UINT8, 0), 3: (zcl.UINT16, 20493), 4: (zcl.UINT16, 21561)}
    color |= {7: (zcl.UINT16, 250), 0x400A: (zcl.MAP16, capabilities)}
    return relay() | {COLOR: color}


def test_each_usable_endpoint_is_a_device_of_its_own(hub):
    gangs = {number: (HOME_AUTOMATION, 0x010A, relay() | {0xFC00: {}}) for number in (11, 12)}
    others = {242: (0xA1E0, 0x61, {}), 232: (0xC216, 1, relay())}
    odd, paired = swap_in(hub, gangs | others)
    first, second = map(handle, paired["devices"])
    assert (first.id, first.name, second.name) == (hub.device("switch").id, "switch", "switch 12")
    unused = [(each["endpoint"], each["cluster"]) for each in paired["unused"]]
    assert unused == [(11, 0xFC00), (12, 0xFC00), (232, ON_OFF)]
    act(hub, second, "switch.power", True)
    odd.report(11, ON_OFF, 0, 1)
    hub.settle()
    assert odd.commands == [(12, ON_OFF, 1, b"")]
    assert (belief(hub, first), belief(hub, second)) == (
        {"switch.power": True},
        {"switch.power": False},
    )
    hub.move_device("switch", "Attic")
    hub._world.install()
    assert [listed(hub)[each.name]["roomName"] for each in (first, second)] == ["Attic"] * 2
    assert len(hub.zigbee.remove("switch 12")) == 2
    assert list(listed(hub)) == ["climate"]


@pytest.mark.parametrize(
    ("capabilities", "command", "payload", "news"),
    [
        (0x11, 0x06, bytes((169, 254)), {0: 85, 1: 254}),
        # sRGB's blue is at 0.15, 0.06, and its green at 0.3, 0.6.
        (0x18, 0x07, struct.pack("<HH", 9831, 3933), {3: 19661, 4: 39322}),
    ],
)
def test_a_lamp_without_enhanced_hue(hub, capabilities, command, payload, news):
    odd, _ = swap_in(hub, {3: (LIGHT_LINK, 0x0210, lamp(capabilities))})
    device = hub.device("switch")
    act(hub, device, "light.color", {"h": 240, "s": 100})
    for attribute, value in news.items():
        odd.report(3, COLOR, attribute, value)
    hub.settle()
    assert odd.commands == [(3, COLOR, command, payload + EVEN_IF_OFF)]
    assert belief(hub, device)["light.color"] == {"h": 120, "s": 100}


@pytest.mark.parametrize(("capabilities", "key"), [(0x10, "colorTemp"), (0x08, "color")])
def test_a_lamp_has_only_the_modes_that_it_claims(hub, capabilities, key):
    swap_in(hub, {1: (HOME_AUTOMATION, 0x010C, lamp(capabilities))})
    assert set(belief(hub, hub.device("switch"))) == {"light.power", f"light.{key}"}


@pytest.mark.parametrize("habits", [{"binds": False}, {"unreportable": [(ON_OFF, 0)]}])
def test_what_a_device_will_not_report_is_read(hub, habits):
    odd, _ = swap_in(hub, {1: (HOME_AUTOMATION, 0x010A, relay())}, **habits)
    device = hub.device("switch")
    act(hub, device, "switch.power", True)
    hub.settle()
    assert belief(hub, device) == {"switch.power": True}
    hub.reboot()
    hub.advance(1000)
    odd.store(1, ON_OFF, 0, 0)
    hub.advance(61)
    assert (belief(hub, device), freshness(hub, device)) == ({"switch.power": False}, {"known"})
    assert len(odd.heard) < 30


def test_a_report_has_the_hub_read_what_is_not_reported_beside_it(hub):
    clusters = lamp(0x11)
    odd, _ = swap_in(hub, {1: (HOME_AUTOMATION, 0x010D, clusters)}, unreportable=[(COLOR, 0)])
    odd.store(1, COLOR, 0, 127)
    odd.report(1, COLOR, 1, 254)
    hub.settle()
    assert belief(hub, hub.device("switch"))["light.color"] == {"h": 180, "s": 100}


def test_a_motion_sensor_that_is_an_alarm_zone(hub):
    zone = {1: (zcl.ENUM16, 0x000D), 2: (zcl.MAP16, 0)}
    odd, _ = swap_in(hub, {35: (HOME_AUTOMATION, 0x0402, {zcl.IAS_ZONE: zone})})
    assert odd.reporting == {}
    odd.say(35, zcl.IAS_ZONE, bytes.fromhex("0905 01 0d00 0000"))
    odd.say(35, zcl.IAS_ZONE, bytes.fromhex("0906 00 2100 00 00 0000"))
    hub.settle()
    assert belief(hub, hub.device("switch")) == {"sensor.motion.detected": True}
    assert [each[2].hex() for each in odd.heard[-2:]] == ["1105000000", "10060b0000"]


def test_the_hub_answers_what_wants_an_answer_and_reads_what_it_can(hub):
    odd, _ = swap_in(hub, {1: (HOME_AUTOMATION, 0x010A, relay())})
    odd.heard.clear()
    odd.report(1, ON_OFF, 0, 1, control=0x08, tail=bytes.fromhex("02ff 4c 0600"))
    odd.report(1, ON_OFF, 0, 1)
    odd.say(1, 0x000A, bytes.fromhex("0009 00 0000"))  # What time is it?
    hub.settle()
    assert belief(hub, hub.device("switch")) == {"switch.power": True}
    assert [each[2].hex() for each in odd.heard] == ["104d0b0a00", "18090b00c3"]


@pytest.mark.parametrize("announces", [True, False])
def test_the_hub_follows_a_device_to_its_new_short_address(hub, announces):
    device, node = hub.device("switch"), node_of(hub, "switch")
    move(hub._world.house.air, node, 0x4242)
    if announces:
        node.rejoin()
    device.set("switch", power=True)
    hub.settle()
    assert belief(hub, device) == {"switch.power": True}
    hub.reboot()
    act(hub, device, "switch.power", False)
    hub.settle()
    assert [each.value for each in device.commands] == [False]


def test_commands_do_not_go_to_whoever_took_over_a_short_address(hub_factory):
    hub = hub_factory(home_of("switch", "plug"))
    switch, plug = hub.devices
    air, taken = hub._world.house.air, node_of(hub, "switch").short_address
    switch.link.cut()
    effects = [hub.new_effect() for _ in range(2)]
    for effect in effects:
        act(hub, switch, "switch.power", True, effect)
    hub.advance(1)
    move(air, node_of(hub, "switch"), 0x4242)
    move(air, node_of(hub, "plug"), taken)
    node_of(hub, "plug").rejoin()
    hub.settle()
    assert plug.commands == []
    assert [outcome(hub, switch, each) for each in effects] == ["unproven", "dropped"]


def test_a_sleeper_that_hears_late_and_answers_late_is_acknowledged(hub):
    device, effect = hub.device("switch"), hub.new_effect()
    with hub.fault("slow", device, delay=12):
        act(hub, device, "switch.power", True, effect)
        hub.settle()
    assert outcome(hub, device, effect) == "acknowledged"


def test_an_interview_goes_on_where_it_stopped_as_soon_as_the_device_speaks(hub):
    hub.zigbee.remove("climate")
    hub.settle()
    device, sent = hub.device("climate"), []

    def doze_off(direction, data):
        sent.extend([data] if direction == "from-hub" else [])
        return None if len(sent) > 3 else data

    device.link.fault = doze_off
    cursor = hub.zigbee.open()
    hub.advance(130)
    hub.settle()
    assert len({data[2:] for data in sent[3:]}) == 1
    device.link.mend()
    node_of(hub, "climate").rejoin()
    hub.advance(1)
    steps = [each["step"] for each in hub.zigbee.progress(cursor).events]
    assert steps == ["joined", "described", "silent", "paired"]


@pytest.mark.parametrize("believed", [8, 128])
def test_no_more_unicasts_are_in_flight_than_the_radio_takes(hub_factory, monkeypatch, believed):
    hub = hub_factory(big_home(45))
    host, refusals = hub._world.esp32.board.zigbee, []
    call = host.ezsp.call

    def call_a_small_radio(name, fields, on_response=None):
        if name == "sendUnicast" and len(host.outbox._by_tag) > 8:
            refusals.append(fields)
            call(
                "nop",
                {},
                lambda _: on_response({"status": host.ezsp.codec.status.too_many_messages}),
            )
        else:
            call(name, fields, on_response)

    monkeypatch.setattr(host.ezsp, "call", call_a_small_radio)
    host.ezsp.unicasts = believed
    hub.advance(10)
    locks = [each for each in hub.devices if each.kind == "lock"]
    for device in hub.devices:
        hub.call("alyt.read", deviceId=device.id, refresh=True)
    for lock in locks:
        act(hub, lock, "lock.locked", False)
    hub.settle()
    assert bool(refusals) == (believed > 8)
    assert [len(each.commands) for each in locks] == [1] * len(locks)


def test_on_a_board_it_is_gentler_and_puts_up_with_more():
    clusters = named("Acme\0junk", "Acme Plug\x1b[2J") | relay()
    clusters |= {0x0B04: {0x050B: (zcl.INT16, 5)}, 0x0702: {}}
    with rig_of(home_of("switch")) as rig:
        with rig.gate:
            odd = OddDevice(rig.air, rig.node("switch"), {1: (260, 0x51, clusters)})
        [paired] = rig.pair()
        assert paired["devices"][0]["name"] == "Acme Plug [2J"
        assert {key[1]: each.min_interval_s for key, each in odd.reporting.items()} == {
            6: 0,
            0x0B04: 5,
        }
        assert rig.hub._world.esp32.board.zigbee.ezsp.unicasts == 32
        with rig.gate:
            move(rig.air, rig.node("switch"), 0x4242)
        for _ in range(2):  # The first finds nobody, and has the hub ask around.
            act(rig, rig.device("switch"), "switch.power", True)
            rig.settle()
        assert odd.commands == [(1, ON_OFF, 1, b"")]


def test_on_a_board_a_cluster_that_never_answers_is_left_out(monkeypatch):
    monkeypatch.setattr("hubemu.zigbee.outbox._ANSWER_TIMEOUT", 300_000)
    monkeypatch.setattr("hubemu.zigbee.retries._RETRY_AFTER", (0,))
    with rig_of(home_of("switch")) as rig:
        with rig.gate:
            endpoints = {1: (260, 0x51, relay() | {0x0702: {}})}
            OddDevice(rig.air, rig.node("switch"), endpoints, mute=[0x0702])
        [paired] = rig.hub.zigbee.permit_join(count=1)
        assert paired["devices"][0]["name"] == "Zigbee device"
        assert paired["unused"] == [{"endpoint": 1, "cluster": 0x0702}]


def test_the_start_up_configures_the_stack_before_the_network(hub):
    hub.reboot()
    hub.settle()
    notes = [each[3] for each in hub._world.clock.journal.notes if each[2] == "cpc"]
    frames = [data for way, endpoint, data in notes if (way, endpoint) == ("from-hub", 5)]
    commands = [ezsp.codec(13).decode(each)[2:] for each in frames if not ezsp.is_first(each)]
    before = commands[: [name for name, _ in commands].index("networkInit")]
    settings = {
        each["config"]: each["value"] for name, each in before if name == "setConfigurationValue"
    }
    policies = {each["policy"]: each["decision"] for name, each in before if name == "setPolicy"}
    assert settings.items() >= {0x0C: 2, 0x0D: 5, 0x12: 7680}.items()
    assert policies == {0: 0x01, 5: 0x51, 6: 0x60}
    assert not {"formNetwork", "leaveNetwork", "permitJoining"} & {name for name, _ in commands}


@given(st.sampled_from([6, 0x0500]), st.binary(min_size=3, max_size=24))
def test_any_message_is_read_or_called_malformed_and_no_reply_wants_a_reply(cluster, message):
    try:
        frame = zcl.decode(message)
        messages.attributes_in(cluster, frame)
    except Malformed:
        return
    assert set(messages.unreported([1, 2], message)) <= {1, 2}
    if reply := messages.reply_to(cluster, frame):
        assert zcl.decode(reply).control & zcl.NO_DEFAULT_RESPONSE


def test_the_exported_paths_have_the_other_ways_to_a_field():
    others = {
        (field["key"], each["name"]): (each["cluster"], each["attributes"], each.get("commands"))
        for capability in stock_image().paths()["capabilities"]
        for field in capability["fields"]
        for each in field["zigbee"].get("alternatives", ())
    }
    assert others == {
        ("color", "hue"): (COLOR, [0, 1], [0x06]),
        ("color", "xy"): (COLOR, [3, 4], [0x07]),
        ("detected", "zone"): (zcl.IAS_ZONE, [2], None),
        ("power", "mode"): (0x0202, [0], None),
        ("speed", "mode"): (0x0202, [0], None),
    }
