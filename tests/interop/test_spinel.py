"""What crosses CPC endpoint 12, as pyspinel and dpkt read it."""

import pytest

from hubemu.link import FROM_HUB, TO_HUB
from hubemu.thread import spinel
from hubemu_cpc import Deframer
from tests.interop import peers

HOME = {"devices": [{"name": "Door", "kind": "lock", "via": "thread"}]}
pytestmark = [pytest.mark.interop, pytest.mark.hub(home=HOME, clock="frozen")]


def test_the_start_up_and_a_nodes_traffic(hub):
    frames, datagrams = [], []

    def tap(direction, data):
        for endpoint, control, payload in Deframer().feed(data, 0):
            if endpoint == spinel.CPC_ENDPOINT and payload and not control & 0x80:
                if direction == TO_HUB:
                    assert int.from_bytes(payload[:2], "big") == len(payload) - 2
                frames.append((direction, payload[2:] if direction == TO_HUB else payload))

    hub.uart.trace = tap
    hub.device("Door").link.trace = lambda direction, data: datagrams.append(data.hex())
    hub.reboot()
    hub.settle()
    with peers.conversation(peers.PEER_PYTHON, "-m", "tests.interop.matter.ask_pyspinel") as ask:
        read = [(direction, *ask("read", frame.hex())) for direction, frame in frames]

    control = [each for each in read if each[2] != "STREAM_NET"]
    assert [each[1:] for each in control if each[0] == FROM_HUB] == [
        ("get", "PROTOCOL_VERSION", None),
        ("set", "NET_IF_UP", 1),
        ("set", "NET_STACK_UP", 1),
        ("get", "IPV6_ML_ADDR", None),
        ("get", "NET_ROLE", None),
    ]
    told = {name: value for direction, _, name, value in control if direction == TO_HUB}
    assert (told["PROTOCOL_VERSION"], told["NET_ROLE"]) == ([4, 3], 3)

    packets = [(direction, value) for direction, _, name, value in read if name == "STREAM_NET"]
    assert sorted(packet["datagram"] for _, packet in packets) == sorted(datagrams)
    assert len(packets) > 10
    for direction, packet in packets:
        assert (packet["intact"], packet["port"]) == (True, 5540)
        assert packet["ends"][direction == TO_HUB] == told["IPV6_ML_ADDR"]
