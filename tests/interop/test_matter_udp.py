"""Our UDP sockets against the kernel's, inside the private network."""

import socket
import subprocess
import sys
import threading
from ipaddress import ip_address

import psutil
import pytest

from hubemu.errors import HubError
from hubemu.loop import shared_loop
from hubemu.matter.network.port import OPERATIONAL, Record
from hubemu.matter.network.udp import check_interface
from hubemu.matter.network.udp_interface import Interface
from tests.interop import peers
from tests.interop.matter.namespace import FAR_END, FAR_LINK_LOCAL, IPV4, IPV6, LINK_LOCAL, ip
from tests.interop.matter.nodes import eventually
from tests.interop.matter.plugs import Plug, network_on

pytestmark = pytest.mark.interop


@pytest.fixture
def plug(matter_interface):
    with network_on(matter_interface) as network:
        yield Plug(network)


def socket_at(host):
    family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM)[0]
    sock = socket.socket(family, socket.SOCK_DGRAM)
    sock.settimeout(10)
    sock.bind(address)
    return sock


def send(sock, datagram, host, port):
    sock.sendto(datagram, socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0][-1])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [(IPV4, IPV4), (IPV6, IPV6), (f"{FAR_LINK_LOCAL}%{FAR_END}", f"{LINK_LOCAL}%{FAR_END}")],
)
def test_an_answer_finds_its_way_back(plug, theirs, ours):
    with socket_at(theirs) as peer:
        send(peer, b"question", ours, plug.number)
        ((address, datagram),) = eventually(lambda: plug.datagrams)
        assert address == f"udp:[{theirs.partition('%')[0]}]:{peer.getsockname()[1]}"
        assert datagram == b"question"
        plug.send(address, b"answer")
        answer, sender = peer.recvfrom(100)
    assert (answer, *sender[:2]) == (b"answer", ours.partition("%")[0], plug.number)


def test_other_interfaces_and_oversized_datagrams_are_not_heard(plug):
    for host in "127.0.0.1", "::1", f"{FAR_LINK_LOCAL}%{FAR_END}":
        with socket_at(host) as peer:
            send(peer, b"elsewhere", host, plug.number)
    with socket_at(IPV6) as peer:
        for size in 1281, 1280:
            send(peer, bytes(size), IPV6, plug.number)
    assert [len(datagram) for _, datagram in eventually(lambda: plug.datagrams)] == [1280]


def test_what_cannot_be_sent_is_lost(plug):
    with socket_at(IPV4) as peer, socket_at("::1") as elsewhere:
        port = peer.getsockname()[1]
        for address in "udp:", f"udp:[{IPV4}]:99999", f"udp:[{IPV4}]:", f"udp:[localhost]:{port}":
            plug.send(address, b"lost")
        plug.send(f"udp:[{IPV4}]:{port}", bytes(70_000))
        plug.send(f"udp:[::1]:{elsewhere.getsockname()[1]}", b"lost")
        plug.send(f"udp:[{IPV4}]:{port}", b"sent")
        assert peer.recv(100) == b"sent"
        elsewhere.settimeout(0.05)
        with pytest.raises(TimeoutError):
            elsewhere.recv(100)


def test_addresses_are_ranked_and_the_unreachable_left_out(matter_interface):
    usable = ["fe80::9", "fd55::9", "fd66::9", "10.55.0.9", "10.66.0.9"]
    useless = ["::1", "127.0.0.1", "::", "0.0.0.0", "ff02::1", "224.0.0.1", "::ffff:127.0.0.1"]
    hosts = [ip_address(each) for each in useless + usable[::-1]]
    assert list(map(str, Interface(matter_interface).usable(hosts))) == usable
    assert list(map(str, Interface(FAR_END).usable(hosts))) == ["fe80::9"]


def test_an_interface_that_cannot_be_used_is_refused(matter_interface):
    with pytest.raises(HubError, match=rf"no interface 'eth9'\. Choose from: .*{matter_interface}"):
        check_interface("eth9")
    ip("link add name unplugged type veth")
    try:
        with pytest.raises(HubError, match="'unplugged' has no address"):
            check_interface("unplugged")
    finally:
        ip("link delete unplugged")


@pytest.mark.parametrize("interface", ["lan", FAR_END, "lo"])
def test_closing_leaves_no_thread_or_socket(matter_interface, interface):
    shared_loop()
    before = set(threading.enumerate()), psutil.Process().num_fds()
    with network_on(interface) as network:
        plug = Plug(network)
        plug.advertise([Record(OPERATIONAL, "A-B", (), {})])
        plug.look_for(OPERATIONAL, None)
        network.close()
        # The world runs on for a moment.
        for late in plug, Plug(network):
            late.advertise([])
            late.look_for(OPERATIONAL, None)
            late.send(f"udp:[{IPV6}]:{plug.number}", b"late")
    shared_loop().call(lambda: None)
    assert set(threading.enumerate()) <= before[0]
    assert psutil.Process().num_fds() <= before[1]


def test_no_privilege_is_needed(matter_interface):
    script = (
        "from tests.interop.matter.plugs import *\n"
        f"with network_on({matter_interface!r}) as network: print(Plug(network).number)"
    )
    # A user namespace within ours has no rights over the network.
    command = ["unshare", "-U", sys.executable, "-c", script]
    assert int(subprocess.check_output(command, cwd=peers.ROOT, timeout=60)) > 0
