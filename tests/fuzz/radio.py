"""CPC, and what its endpoints carry: EZSP with ZCL and ZDO, HCI with BTHome, and Spinel."""

from contextlib import closing, suppress
from functools import cache
from unittest.mock import patch

from hubemu.ble import bthome, hci
from hubemu.clock import MS, Clock
from hubemu.link import FROM_HUB, TO_HUB
from hubemu.mg24.raw_radio import RawRadio
from hubemu.thread import spinel
from hubemu.uart import CpcPort
from hubemu.zigbee import ezsp, zcl
from hubemu.zigbee.air import Air
from hubemu.zigbee.wire import HOME_AUTOMATION_PROFILE, LONGEST_MESSAGE, Aps, Malformed
from hubemu_cpc import CpcError, Deframer, encode_frame
from hubemu_cpc._frames import MAX_FRAME, MAX_PAYLOAD
from hubemu_firmware import bthome as bthome_decoder
from hubemu_tools.cpc.decoding.bluetooth import decode_hci
from hubemu_tools.cpc.decoding.thread import decode_spinel
from hubemu_tools.cpc.decoding.zigbee import EzspDecoder
from tests.cpc.helpers import ECHO, Pair, encrypted
from tests.cpc.test_hostile_bytes import react

from .inputs import in_pieces, pick, script, steps
from .worlds import advance, check_trace_can_tell, switched_on, world_of

_RAW, _FRAMED, _IN_SEQUENCE, _LET_IT_RUN = range(4)
_ZIGBEE = ("color-light zigbee", "climate zigbee")
_KINDS = ("color-light", "plug", "cover", "lock", "thermostat", "fan", "motion", "button")
_EVERY_CLUSTER = tuple(f"{kind} zigbee" for kind in _KINDS)
_BLE = ("climate ble", "button ble", "motion ble", "air-quality ble")
_THREAD = ("light thread",)
_EZSP_VERSIONS = (13, 14)


def cpc(data):
    """No frame in any state makes an end raise or hoard, and the link comes up again."""
    pair = _cpc_pair(data[0] if data else 0)
    for selector, body in steps(data[1:]):
        how, end = selector & 3, pick((pair.primary, pair.secondary), selector >> 2)
        endpoint, control = body[:2].ljust(2, b"\0")
        if how == _LET_IT_RUN:
            for _ in range(endpoint % 64):
                _carry_on(pair)
            continue
        if how == _IN_SEQUENCE and endpoint in end._channels:
            control = end._channels[endpoint].ack << 4 | control & 0x0F
        if how != _RAW:
            payload = body[2 : 2 + MAX_PAYLOAD]
            body = encode_frame(endpoint, control, payload)
            cut_up = in_pieces(lambda piece, at=Deframer(): at.feed(piece, 0), body, 5)  # noqa: B008
            assert cut_up == [(endpoint, control, payload)]
        for event in end.receive(body, pair.now):
            react(end, event, pair.now)
        assert len(end._deframer._partial) < MAX_FRAME
    pair.settle()
    pair.now += 1_000_000
    pair.start().connect()


def cpc_seeds():
    for variety in range(4):
        pair = _cpc_pair(variety)
        carried = []
        for to_secondary, sender in enumerate((pair.secondary, pair.primary)):
            pair.lines[sender] = lambda data, to=to_secondary << 2, carried=carried: (
                carried.append((to, data)) or [data]
            )
        for turn in range(40):
            _carry_on(pair)
            for to, data in carried:
                for endpoint, control, payload in Deframer().feed(data, 0):
                    frame = (_FRAMED | to, bytes([endpoint, control]) + payload)
                    yield bytes([variety]) + script((_LET_IT_RUN, bytes([turn])), frame)
            carried.clear()


def ezsp_frames(data):
    """The radio answers each command with its sequence number, and the hub takes any answer."""
    version = pick(_EZSP_VERSIONS, data[0] if data else 0)
    with world_of(_ZIGBEE, version) as world:
        _exchange(world, ezsp.CPC_ENDPOINT, data[1:], EzspDecoder())
    for _, frame in steps(data[1:]):
        assert len(ezsp.masked(frame)) == len(frame)
        with suppress(Malformed):
            codec = ezsp.codec(version)
            decoded = codec.decode(frame)
            assert codec.decode(codec.encode(*decoded)) == decoded


def ezsp_seeds():
    for number, version in enumerate(_EZSP_VERSIONS):
        codec = ezsp.codec(version)
        for name in codec.names.values():
            controls = enumerate((0, ezsp.RESPONSE))
            blanks = [(to, codec.encode(1, c, name, codec.blank(c, name))) for to, c in controls]
            yield bytes([number]) + script(*blanks)
        for seed in _overheard(_ZIGBEE, ezsp.CPC_ENDPOINT, version):
            yield bytes([number]) + seed


def zcl_frames(data):
    """Devices and the hub take any ZCL or ZDO message, and the values that decode round-trip."""
    with world_of(_EVERY_CLUSTER) as world:
        for selector, body in steps(data):
            node = pick(world.fixtures, selector >> 1).node
            endpoint, *cluster = body[:3].ljust(3, b"\0")
            profile = HOME_AUTOMATION_PROFILE if endpoint else 0
            message = body[3 : 3 + LONGEST_MESSAGE]
            aps = Aps(profile, int.from_bytes(cluster), endpoint, endpoint, message)
            node.send(aps) if selector & 1 else node.receive(aps)
            advance(world, 0.1)
            with suppress(Malformed):
                for record in zcl.decode_records(zcl.decode(message).body):
                    if record[2] is not None and record[1] != zcl.STRING:
                        assert list(zcl.decode_records(zcl.encode_record(*record))) == [record]


def zcl_seeds():
    seeds = {}
    to_device, to_coordinator = Air.to_device, Air.to_coordinator

    def note(node, to_hub, aps):
        number = [each.node for each in world.fixtures].index(node)
        body = bytes([aps.source_endpoint]) + aps.cluster.to_bytes(2) + aps.message
        seeds[to_hub, body[:4], body[5:6]] = script((number << 1 | to_hub, body))

    def down(air, address, aps, on_end):
        [node] = [each.node for each in world.fixtures if each.node.short_address == address]
        note(node, 0, aps)
        to_device(air, address, aps, on_end)

    def up(air, node, aps, *more, **options):
        note(node, 1, aps)
        to_coordinator(air, node, aps, *more, **options)

    with (
        closing(switched_on(_EVERY_CLUSTER)) as world,
        patch.multiple(Air, to_device=down, to_coordinator=up),
    ):
        world.install()
    yield from seeds.values()
    for number, fixture in enumerate(world.fixtures):
        for cluster in fixture.node.main.profile.clusters:
            command = b"\1" + cluster.to_bytes(2) + zcl.encode(zcl.CLUSTER_SPECIFIC, 1, 0, bytes(6))
            yield script((number << 1, command), (number << 1 | 1, command))


def hci_packets(data):
    with world_of(_BLE) as world:
        _exchange(world, hci.CPC_ENDPOINT, data, decode_hci)


def hci_seeds():
    return _overheard(_BLE, hci.CPC_ENDPOINT)


def adverts(data):
    """Any advert gives objects that are in it, and values that the hub can serve."""
    with world_of(_BLE) as world:
        for selector, advert in steps(data):
            objects = bthome_decoder.objects_in(advert) or {}
            assert all(bytes([id]) + value in advert for id, value in objects.items())
            bthome_decoder.values_in(objects)
            world.house.ble_air.broadcast(pick(world.fixtures, selector).node, advert[:31], False)
            advance(world, 0.1)


def advert_seeds():
    with world_of(_BLE) as world:
        objects = [bthome.objects_of(each.body, "double") for each in world.fixtures]
    return [script((number, bthome.advert(77, each))) for number, each in enumerate(objects)]


def spinel_frames(data):
    """Both images of the radio, and the hub, take any frame. A raw radio answers in frames."""
    with world_of(_THREAD) as world:
        _exchange(world, spinel.CPC_ENDPOINT, data, decode_spinel)
    clock, answers = Clock(), []
    radio = RawRadio(clock, "02000000000a1717", answers.append, lambda: False)
    for _, frame in steps(data):
        radio.receive(frame)
        clock.run_until(clock.now + 500 * MS)
    assert all(int.from_bytes(each[:2]) == len(each) - 2 for each in answers)


def spinel_seeds():
    yield from _overheard(_THREAD, spinel.CPC_ENDPOINT)
    for command in (spinel.GET, spinel.SET, spinel.INSERT, spinel.REMOVE):
        for first in range(0, 0x80, 16):
            frames = (spinel.encode(1, command, first + n, b"\1\0\1") for n in range(16))
            yield script(*((0, frame) for frame in frames))


def _cpc_pair(variety):
    protocol = pick((5, 6), variety >> 1)
    pair = encrypted(protocol, rekey_after=8) if variety & 1 else Pair()
    pair.secondary.boot(0)
    pair.primary.start(0)
    return pair


def _carry_on(pair):
    if not pair.step():
        with suppress(CpcError):
            if pair.primary.is_connected(ECHO):
                pair.primary.send(ECHO, b"data", pair.now)
            else:
                pair.primary.connect(ECHO, pair.now)


def _exchange(world, endpoint, data, decode_for_bridge):
    """Each frame goes over CPC, to the hub if its selector is odd."""
    ports = world.esp32.board.radio._port, world.mg24._port
    for selector, frame in steps(data):
        if frame:
            pick(ports, selector).send(endpoint, frame)
            advance(world, 0.05)
            direction = pick((FROM_HUB, TO_HUB), selector)
            check_trace_can_tell(direction, endpoint, frame, world.settings.ezsp_version)
            packet = decode_for_bridge(frame).packet
            assert len(packet.shown) <= packet.size


@cache
def _overheard(devices, endpoint, *ezsp_version):
    """What the chips say on an endpoint while they start and pair, a few frames to a seed."""
    frames, send = {}, CpcPort.send

    def note(port, to, frame):
        if to == endpoint:
            frames[frame[1:7], len(frame)] = (port._sends == TO_HUB, frame)
        send(port, to, frame)

    with patch.object(CpcPort, "send", note):
        world = switched_on(devices, None, *ezsp_version)
        world.install()
        world.close()
    heard = list(frames.values())
    return [script(*heard[at : at + 3]) for at in range(0, len(heard), 3)]
