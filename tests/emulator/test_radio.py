"""The way from the ESP32 to a device, when parts of it fail."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub
from hubemu.zigbee import ezsp
from hubemu.zigbee.wire import Aps
from tests.support import EVERY_KIND, act, belief, freshness, outcome, truth

pytestmark = pytest.mark.hub(clock="frozen")


@pytest.fixture
def lamp(hub):
    return hub.device("Kitchen lamp")


def test_cutting_the_uart_stops_the_lamp_from_changing(hub, lamp):
    hub.uart.cut()
    first, second = hub.new_effect(), hub.new_effect()
    act(hub, lamp, "light.power", True, first)
    act(hub, lamp, "light.brightness", 10, second)
    hub.advance(10)
    assert (outcome(hub, lamp, first), outcome(hub, lamp, second)) == ("unproven", "queued")
    hub.settle()
    hub.uart.mend()
    hub.advance(60)
    assert lamp.commands == []
    assert lamp.state["light"]["power"] is belief(hub, lamp)["light.power"] is False
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert [each.key for each in lamp.commands] == ["power"]


@pytest.mark.parametrize("outage", [0.5, 3, 20, 45, 1000])
def test_the_hub_catches_up_by_itself_after_an_outage(hub, lamp, outage):
    hub.uart.cut()
    lamp.set("light", power=True)
    hub.advance(outage)
    assert belief(hub, lamp)["light.power"] is False
    hub.uart.mend()
    hub.advance(45)
    for device in hub.devices:
        assert belief(hub, device) == truth(device)
        assert freshness(hub, device) == {"known"}


def test_a_hub_boots_and_settles_without_its_radio(hub, lamp):
    hub.uart.cut()
    hub.reboot()
    hub.settle()
    assert freshness(hub, lamp) == {"unknown"}
    hub.uart.mend()
    hub.advance(5)
    assert freshness(hub, lamp) == {"known"}


@pytest.mark.parametrize("seed", range(5))
def test_noise_on_the_uart_loses_and_repeats_no_command(hub, lamp, seed):
    rng = random.Random(seed)

    def flip_a_bit(direction, data):
        noisy = bytearray(data)
        if rng.random() < 0.1:
            noisy[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        return bytes(noisy)

    hub.uart.fault = flip_a_bit
    for level in range(1, 60):
        act(hub, lamp, "light.brightness", level)
        hub.settle()
    assert [each.value for each in lamp.commands] == list(range(1, 60))
    assert belief(hub, lamp) == truth(lamp)


@pytest.mark.parametrize(("lost", "carried_out"), [("from-hub", 0), ("to-hub", 1)])
def test_an_unanswered_command_is_unproven_and_not_repeated(hub, lamp, lost, carried_out):
    lamp.link.fault = lambda direction, data: None if direction == lost else data
    effect = hub.new_effect()
    act(hub, lamp, "light.power", True, effect)
    hub.settle()
    assert outcome(hub, lamp, effect) == "unproven"
    lamp.link.mend()
    hub.advance(60)
    assert len(lamp.commands) == carried_out


def test_a_command_that_the_device_refuses_is_rejected(hub, lamp):
    lamp.link.fault = lambda way, data: data[:2] + b"\x7f" if way == "from-hub" else data
    effect = hub.new_effect()
    act(hub, lamp, "light.power", True, effect)
    hub.settle()
    assert (outcome(hub, lamp, effect), lamp.commands) == ("rejected", [])


@pytest.mark.hub(home=EVERY_KIND, clock="frozen")
def test_a_command_held_for_a_sleeping_device_does_not_outlive_a_reboot(hub):
    door = hub.device("lock")
    hub.advance(10)
    door.set("battery", level=90)
    hub.advance(3.01)
    act(hub, door, "lock.locked", False)
    hub.advance(0.05)
    hub.reboot()
    hub.advance(0.2)
    door.set("battery", level=80)
    act(hub, door, "lock.locked", True)
    hub.settle()
    assert [each.value for each in door.commands] == [True]


def test_an_unreachable_device_delays_no_other(hub, lamp):
    light = hub.device("Hall light")
    light.link.cut()
    for _ in range(200):
        act(hub, light, "light.power", True)
    act(hub, lamp, "light.power", True)
    hub.advance(0.05)
    assert lamp.state["light"]["power"] is True
    hub.settle()


def test_the_same_seed_gives_the_same_bytes_on_the_line(hub_factory):
    def run(seed):
        hub, line = hub_factory(seed=seed), []
        hub.uart.trace = lambda direction, data: line.append((direction, data))
        effect = hub.new_effect()
        act(hub, hub.device("Front door"), "lock.locked", False, effect)
        hub.advance(400)
        hub.reboot()
        hub.settle()
        return effect, hub.new_effect(), line

    first = run(7)
    assert first == run(7)
    assert len(first[2]) > 100
    assert first[0] != run(8)[0]


@pytest.fixture(scope="module")
def lasting_hub():
    with Hub(EVERY_KIND, clock="frozen") as hub:
        yield hub


small_bytes = st.lists(st.sampled_from([0, 1, 2, 0x10, 0x20, 0x21, 0x29, 0x39, 0x42, 0xFF])).map(
    bytes
)


@given(
    st.integers(0, 14),
    st.integers(0, 9),
    st.sampled_from([0x00, 0x01, 0x04, 0x08, 0x18, 0x19]),
    st.sampled_from([0, 1, 2, 4, 5, 6, 0x0A, 0x0B, 0x21, 0x43]),
    small_bytes | st.binary(max_size=40),
    st.booleans(),
)
def test_no_message_crashes_a_device_or_the_hub(
    lasting_hub, device, cluster, control, command, body, zdo
):
    hub = lasting_hub
    node = hub._world.fixtures[device].node
    clusters = list(node.main.profile.clusters)
    if zdo:
        aps = Aps(0, command, 0, 0, body)
    else:
        aps = Aps(
            0x104, clusters[cluster % len(clusters)], 1, 1, bytes((control, 1, command)) + body
        )
    node.receive(aps)
    hub._world.house.air.to_coordinator(node, aps)
    hub.settle()
    assert belief(hub, hub.devices[device])


@given(st.sampled_from(sorted(ezsp.codec(13).names)), st.sampled_from([0, 0x80, 0x90]), st.binary())
def test_no_ezsp_frame_crashes_either_chip(frame_id, control, body):
    with Hub(clock="frozen") as hub:
        frame = bytes((0, control, 1)) + frame_id.to_bytes(2, "little") + body
        hub._world.mg24._stacks[ezsp.CPC_ENDPOINT].receive(frame)
        hub._world.esp32.board.radio.users[ezsp.CPC_ENDPOINT].receive(frame)
        hub.advance(60)
        assert hub.call("alyt.enumerate")["total"] == 12
