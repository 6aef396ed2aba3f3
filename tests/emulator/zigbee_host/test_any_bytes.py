"""Nothing that a board or its devices send may raise in the hub."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from hubemu import Hub
from hubemu.home.kinds import KINDS
from hubemu.zigbee import ezsp, zcl, zdo
from hubemu.zigbee.ezsp_host import addressed
from hubemu.zigbee.wire import eui64
from hubemu_firmware.zigbee_matching import probe

from .odd_device import HOME_AUTOMATION, OddDevice
from .rig import home_of, listed
from .test_real_devices import node_of

CODEC = ezsp.codec(13)
HOME = home_of(*KINDS)
WANTED = probe()
STRANGER = "0011223344556677"

extremes = st.sampled_from([0, 1, 0x7F, 0x80, 0xFE, 0xFF])
octets = st.lists(extremes, max_size=12).map(bytes) | st.binary(max_size=24)
types = st.sampled_from([0x10, 0x18, 0x19, 0x20, 0x21, 0x25, 0x29, 0x30, 0x31, 0x39, 0x41, 0x42])
devices = st.integers(0, len(KINDS))  # The last is a stranger.


def as_on_a_board(hub):
    host = hub._world.esp32.board.zigbee
    host.is_real = True
    return host


def value_of(zcl_type, data):
    if zcl_type in (zcl.OCTETS, zcl.STRING):
        return data[:6] if zcl_type == zcl.OCTETS else data[:6].decode("latin-1")
    return zcl.decode_value(zcl_type, data.ljust(8, b"\0"), 0)[0]


def read_everything(hub):
    hub.advance(200)
    for device in listed(hub).values():
        assert "fields" in hub.call("alyt.read", deviceId=device["deviceId"])


@st.composite
def messages(draw):
    """The endpoint, the cluster, and what follows the sequence number, with what precedes it."""
    if draw(st.booleans()):
        clusters = [zdo.DEVICE_ANNOUNCE, *(zdo.RESPONSE | n for n in (0, 1, 2, 4, 5, 0x21, 0x34))]
        return 0, draw(st.sampled_from(clusters)), b"", draw(octets)
    cluster = draw(st.sampled_from(sorted(WANTED)))
    attribute = draw(st.sampled_from(WANTED[cluster] or [0])).to_bytes(2, "little")
    head = draw(st.sampled_from([b"\x0a" + attribute, b"\x01" + attribute + b"\0", b"\7", b""]))
    control = draw(st.sampled_from([b"\x18", b"\x08", b"\x09", b"\0", b"\x0c"]))
    return 1, cluster, control, head + bytes([draw(types)]) + draw(octets)


steps = st.one_of(
    st.tuples(st.just("message"), devices, messages()),
    st.tuples(st.just("join"), devices, st.tuples(devices, st.integers(0, 3))),
    st.tuples(st.just("frame"), st.sampled_from(sorted(CODEC.names)), octets),
    st.tuples(st.just("time"), st.sampled_from([0.003, 0.02, 20]), st.none()),
)


@settings(max_examples=30)
@given(st.lists(steps, min_size=5, max_size=30))
def test_any_frames_from_a_board(script):
    with Hub(HOME, clock="frozen") as hub:
        host = as_on_a_board(hub)
        known = [*host.addresses.nodes.items(), (STRANGER, 0x4242)]

        def tell(name, fields):
            fields = CODEC.blank(ezsp.RESPONSE, name) | fields
            host.ezsp.receive(CODEC.encode(0, ezsp.CALLBACK, name, fields))

        for step, which, rest in script:
            if step == "time":
                hub.advance(which)
                continue
            with hub._core.gate:
                if step == "message":
                    endpoint, cluster, head, body = rest
                    message = head + bytes([host.outbox.last_tag]) + body
                    fields = addressed(known[which][1], endpoint, cluster, message)
                    tell("incomingMessageHandler", fields)
                elif step == "join":
                    who = {"eui64": eui64(known[which][0]), "node": known[rest[0]][1]}
                    tell("trustCenterJoinHandler", who | {"update": rest[1]})
                else:
                    head = bytes([host.ezsp._sequence, ezsp.RESPONSE, 1])
                    host.ezsp.receive(head + which.to_bytes(2, "little") + rest)
        read_everything(hub)


@st.composite
def endpoints(draw):
    clusters = {
        cluster: {
            attribute: (zcl_type := draw(types), value_of(zcl_type, draw(octets)))
            for attribute in WANTED[cluster]
        }
        for cluster in draw(st.sets(st.sampled_from(sorted(WANTED)), max_size=5))
    }
    return HOME_AUTOMATION, draw(st.sampled_from([0x010D, 0x010A, 0x0402, 0x0301, 0])), clusters


@settings(max_examples=30)
@given(st.dictionaries(st.integers(1, 255), endpoints(), max_size=2))
@example({})
def test_a_device_with_any_attributes_is_paired(described):
    with Hub(home_of("switch"), clock="frozen") as hub:
        hub.zigbee.remove("switch")
        hub.settle()
        OddDevice(hub._world.house.air, node_of(hub, "switch"), described)
        hub.zigbee.open()
        as_on_a_board(hub)
        read_everything(hub)
        assert listed(hub)
