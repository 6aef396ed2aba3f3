"""Thread devices are reached through CPC and the MG24, and fail apart from the other links."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub
from hubemu.thread import ipv6, spinel
from hubemu_cpc import Deframer
from tests.support import act, belief, freshness, outcome

HOME = {
    "devices": [{"name": via, "kind": "switch", "via": via} for via in ("zigbee", "wifi", "thread")]
}
pytestmark = pytest.mark.hub(home=HOME, clock="frozen")


def switched_on(hub):
    for device in hub.devices:
        act(hub, device, "switch.power", True)
    hub.settle()
    return {device.name for device in hub.devices if device.state["switch"]["power"]}


def test_each_datagram_of_a_thread_device_crosses_cpc_endpoint_12(hub):
    device, on_link, on_uart = hub.device("thread"), [], []
    device.link.trace = lambda direction, data: on_link.append(data)
    hub.uart.trace = lambda direction, data: on_uart.extend(Deframer().feed(data, 0))
    act(hub, device, "switch.power", True)
    hub.settle()
    assert {endpoint for endpoint, _, _ in on_uart} == {12}
    payloads = [payload for _, _, payload in on_uart if payload]
    assert len(payloads) == len(on_link) >= 4
    assert all(any(payload.endswith(datagram) for payload in payloads) for datagram in on_link)


def test_without_thread_only_its_devices_are_out_of_reach(hub):
    device = hub.device("thread")
    hub.thread.detach()
    assert not hub.thread.attached
    assert switched_on(hub) == {"zigbee", "wifi"}
    device.set("switch", power=True)
    hub.advance(600)
    assert [freshness(hub, each) for each in hub.devices] == [{"known"}, {"known"}, {"stale"}]
    assert belief(hub, device) == {"switch.power": False}

    hub.thread.attach()
    hub.settle()
    assert hub.thread.attached
    assert (belief(hub, device), freshness(hub, device)) == ({"switch.power": True}, {"known"})
    assert device.commands == []


def test_a_hub_boots_without_thread(hub):
    hub.thread.detach()
    hub.reboot()
    hub.settle()
    assert [freshness(hub, each) for each in hub.devices] == [{"known"}, {"known"}, {"unknown"}]


def test_without_the_radio_wifi_goes_on(hub):
    hub.uart.cut()
    assert switched_on(hub) == {"wifi"}


def test_losing_the_thread_endpoint_does_not_reset_the_radio(hub):
    def lose_thread_frames(direction, data):
        return None if data[1] == spinel.CPC_ENDPOINT else data

    zigbee_stack = hub._world.mg24._stacks[5]
    hub.uart.fault = lose_thread_frames
    effect = hub.new_effect()
    act(hub, hub.device("thread"), "switch.power", True, effect)
    hub.advance(25)
    assert outcome(hub, hub.device("thread"), effect) == "unproven"
    hub.advance(60)
    hub.uart.mend()
    hub.advance(60)
    assert hub._world.mg24._stacks[5] is zigbee_stack
    assert switched_on(hub) == {"zigbee", "wifi", "thread"}


@given(st.binary(max_size=60), st.data())
def test_a_damaged_packet_is_dropped(datagram, data):
    packet = bytearray(ipv6.encode(bytes(16), b"\xff" * 16, datagram))
    assert ipv6.decode(bytes(packet)) == (bytes(16), b"\xff" * 16, datagram)
    # The traffic class, flow label and hop limit have no checksum.
    at = data.draw(st.integers(4, len(packet) - 1).filter(lambda at: at != 7))
    packet[at] ^= 1 << data.draw(st.integers(0, 7))
    assert ipv6.decode(bytes(packet)) is None


@given(st.integers(0, 15), st.integers(0, 7), st.integers(0, 255), st.binary(max_size=60))
def test_no_spinel_frame_crashes_either_chip(transaction, command, property_id, value):
    with Hub(HOME, clock="frozen") as hub:
        frame = spinel.encode(transaction, command, property_id, value)
        host = hub._world.esp32.board.thread
        for data in (frame, value):
            hub._world.mg24._stacks[spinel.CPC_ENDPOINT].receive(data)
            host.receive(data)
            host.receive(spinel.to_message(data))
        hub.reboot()
        hub.settle()
        assert switched_on(hub) == {"zigbee", "wifi", "thread"}
