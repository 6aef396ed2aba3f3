"""Our DNS-SD against matter.js and CHIP, and against single packets where timing matters."""

import socket
import sys
import time
from contextlib import suppress

import pytest
from zeroconf import (
    DNSAddress,
    DNSIncoming,
    DNSOutgoing,
    DNSPointer,
    DNSQuestion,
    DNSService,
    DNSText,
)

from hubemu.matter.network.port import COMMISSIONABLE, OPERATIONAL, Record
from tests.interop.matter.namespace import FAR_END, IPV4, IPV6, LINK_LOCAL
from tests.interop.matter.nodes import eventually
from tests.interop.matter.plugs import Plug, network_on

pytestmark = pytest.mark.interop

PTR, TXT, AAAA, SRV = 12, 16, 28, 33
INTERNET, FLUSH, ANSWER = 1, 0x8000, 0x8400
UNENCRYPTED_OPCODE, SIGMA1 = 17, 0x30
ANNOUNCING_SECONDS = 3.2
NODE = "00000000000000AB-0000000000000001"
NODE_NAME = f"{NODE}.{OPERATIONAL}.local."


@pytest.fixture
def network(matter_interface, caplog):
    with network_on(matter_interface) as network:
        yield network
    assert not [each.getMessage() for each in caplog.get_records("call") if each.name == "asyncio"]


@pytest.fixture
def plug(network):
    return Plug(network)


def commissionable(instance, discriminator):
    subtypes = f"_L{discriminator}", f"_S{discriminator >> 8}", "_V65521", "_CM"
    text = {"D": str(discriminator), "CM": "1", "VP": "65521+32768"}
    return Record(COMMISSIONABLE, instance, subtypes, text)


class Neighbour:
    """Sends and hears single mDNS packets over IPv6."""

    def __init__(self, sock, index):
        self._socket, self._group = sock, ("ff02::fb", 5353, 0, index)

    def announce(self, *records):
        message = DNSOutgoing(ANSWER)
        for record in records:
            message.add_answer_at_time(record, 0)
        self.send(*message.packets())

    def send(self, packet):
        self._socket.sendto(packet, self._group)

    def hears(self, wanted):
        """The next question or record that is wanted."""
        while True:
            message = DNSIncoming(self._socket.recv(9000))
            for each in filter(wanted, message.questions + message.answers()):
                return each


@pytest.fixture
def neighbour(matter_interface):
    index = socket.if_nametoindex(FAR_END)
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sock:
        sock.settimeout(10)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        sock.bind(("ff02::fb", 5353, 0, index))
        group = socket.inet_pton(socket.AF_INET6, "ff02::fb") + index.to_bytes(4, sys.byteorder)
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group)
        yield Neighbour(sock, index)


def service(port, name=NODE_NAME):
    return DNSService(name, SRV, INTERNET | FLUSH, 120, 0, 0, port, "device.local.")


def address(host="fe80::77"):
    packed = socket.inet_pton(socket.AF_INET6, host)
    return DNSAddress("device.local.", AAAA, INTERNET | FLUSH, 120, packed)


def sightings(plug):
    """The controllers have records too."""
    return [each for each in plug.records if each.instance == NODE]


def ports_seen(plug, kind):
    records = [each for each in plug.records if each.service == kind]
    return {int(each.addresses[0].rpartition(":")[2]): each for each in records}


@pytest.mark.parametrize(("peer", "discriminator"), [("matter_js", 0x321), ("chip", 0x654)])
def test_a_controller_finds_our_devices(request, network, peer, discriminator):
    wanted, other = Plug(network), Plug(network, "00124B0000000002")
    instance = f"{discriminator:016X}"
    wanted.advertise([commissionable(instance, discriminator)])
    other.advertise([commissionable("0000000000000002", 0xF00)])
    time.sleep(ANNOUNCING_SECONDS)  # It must ask, and not just overhear the announcements.
    controller = request.getfixturevalue(peer)
    for by in {"longDiscriminator": discriminator}, {"shortDiscriminator": discriminator >> 8}:
        found = controller.discover(**by)
        assert {(each["instance"], each["discriminator"], each["port"]) for each in found} == {
            (instance, discriminator, wanted.number)
        }
        assert {LINK_LOCAL, IPV6, IPV4} >= set(found[0]["addresses"]) >= {LINK_LOCAL}


def test_matter_js_hears_a_goodbye(matter_js, plug):
    plug.advertise([commissionable("00000000000000C1", 0x111)])
    assert matter_js.discover(longDiscriminator=0x111)
    plug.advertise([])
    time.sleep(1.5)
    assert matter_js.discover(1, longDiscriminator=0x111) == []


@pytest.mark.parametrize("peer", ["matter_js", "chip"])
def test_a_controller_finds_our_node_and_calls_on_it(request, peer, plug):
    controller = request.getfixturevalue(peer)
    instance = controller.instance(0x77)
    plug.advertise([Record(OPERATIONAL, instance, (f"_I{instance[:16]}",), {})])
    time.sleep(ANNOUNCING_SECONDS)
    controller.seek(0x77)
    _, datagram = eventually(lambda: plug.datagrams)[0]
    assert datagram[UNENCRYPTED_OPCODE] == SIGMA1


def test_we_find_a_device_and_hear_of_its_restart(matter_js, matter_js_device, plug):
    light = matter_js_device("light", discriminator=0x333)
    time.sleep(0.5)
    assert not ports_seen(plug, COMMISSIONABLE), "nobody asked"
    plug.look_for(COMMISSIONABLE, None)
    record = eventually(lambda: ports_seen(plug, COMMISSIONABLE).get(light.port))
    assert record.text.items() >= {"D": str(0x333), "CM": "1"}.items()
    assert record.addresses[0].startswith("udp:[fe80::")

    node = matter_js.commission(light.code)
    instance = eventually(lambda: ports_seen(plug, OPERATIONAL).get(light.port)).instance
    assert instance.endswith(f"-{light.fabrics()[0]['nodeId']:016X}")
    matter_js.forget(node)
    for port in light.port, 5541:
        light.kill()
        time.sleep(2.2)
        plug.records.clear()
        light.start(port)
        assert eventually(lambda: ports_seen(plug, OPERATIONAL).get(light.port), 5)
    newest = [each for each in plug.records if each.instance == instance][-1]
    assert newest.addresses[0].endswith(":5541")

    with network_on(FAR_END) as network:
        newcomer = Plug(network)
        newcomer.look_for(OPERATIONAL, instance)
        assert eventually(lambda: ports_seen(newcomer, OPERATIONAL), 5)[5541].instance == instance


def test_a_change_is_passed_on_at_once_and_a_repeat_is_held_back(plug, neighbour):
    for port in 5540, 5541:
        neighbour.announce(service(port), address())
        expected = Record(OPERATIONAL, NODE, (), {}, (f"udp:[fe80::77]:{port}",))
        eventually(lambda wanted=expected: sightings(plug)[-1:] == [wanted], 1)
    for index in range(10):
        # The pointers keep zeroconf from dropping the packets as duplicates.
        other = DNSPointer("_other._udp.local.", PTR, INTERNET, 120, f"{index}._other._udp.local.")
        neighbour.announce(service(5541), address(), other)
        time.sleep(0.05)
    assert len(sightings(plug)) == 2
    eventually(lambda: len(sightings(plug)) == 3, 3)


def test_what_an_answer_lacks_is_asked_for(plug, neighbour):
    plug.look_for(OPERATIONAL, None)
    neighbour.hears(lambda each: isinstance(each, DNSQuestion) and each.type == PTR)
    neighbour.announce(DNSPointer(f"{OPERATIONAL}.local.", PTR, INTERNET, 120, NODE_NAME))
    neighbour.hears(lambda each: each == DNSQuestion(NODE_NAME, SRV, INTERNET))
    neighbour.announce(service(5540))
    neighbour.hears(lambda each: each == DNSQuestion("device.local.", AAAA, INTERNET))
    neighbour.announce(address("::1"), address("fd66::7"), address())
    (record,) = eventually(lambda: sightings(plug))
    assert record.addresses == ("udp:[fe80::77]:5540", "udp:[fd66::7]:5540")


def test_bad_packets_and_our_own_records_are_not_passed_on(plug, neighbour):
    plug.advertise([Record(OPERATIONAL, "00000000000000AB-0000000000000002", (), {})])
    neighbour.send(b"\0\0\x84\0\0\0\xff\xff\0\0\0\0\xc0\x0c")
    for instance in "é" * 31, "a.b", "_sub":
        name = f"{instance}.{OPERATIONAL}.local."
        neighbour.announce(DNSPointer(f"{OPERATIONAL}.local.", PTR, INTERNET, 120, name))
    text = DNSText(NODE_NAME, TXT, INTERNET, 120, b"\x03T=\xff\x01=\x40cut")
    neighbour.announce(service(5540), text, address())
    eventually(lambda: sightings(plug))
    time.sleep(0.2)
    assert [each.instance for each in plug.records if each.instance[:16] == NODE[:16]] == [NODE]


def test_closing_says_goodbye_to_subtypes_too(network, plug, neighbour):
    subtype = f"_L7._sub.{COMMISSIONABLE}.local."
    plug.advertise([commissionable("00000000000000C2", 7)])
    assert neighbour.hears(lambda each: each.name == subtype).ttl > 0
    network.close()
    assert neighbour.hears(lambda each: each.name == subtype and each.ttl == 0)


def test_queries_are_answered_on_our_interface_alone(plug):
    plug.advertise([Record(OPERATIONAL, NODE, (), {})])
    query = DNSOutgoing(0)
    query.add_question(DNSQuestion(NODE_NAME, SRV, INTERNET))

    def answers(host):
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sock:
            sock.settimeout(0.5)
            sock.sendto(*query.packets(), (host, 5353))
            with suppress(TimeoutError):
                return DNSIncoming(sock.recv(9000)).answers()

    assert answers("::1") is answers("::ffff:127.0.0.1") is None
    assert answers(f"::ffff:{IPV4}")[0].port == plug.number
