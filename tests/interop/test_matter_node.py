"""Both sides of commissioning and the root endpoint, over a real network, without a hub."""

from concurrent.futures import Future
from contextlib import closing
from random import SystemRandom
from types import SimpleNamespace

import pytest

from hubemu.clock import Clock
from hubemu.gate import Gate
from hubemu.link import Link
from hubemu.loop import shared_loop
from hubemu.matter import model, setup_code
from hubemu.matter.attestation import load_credentials
from hubemu.matter.controller.authority import Authority
from hubemu.matter.controller.commissioner import (
    CommissioningError,
    commission,
    leave,
    open_window,
)
from hubemu.matter.im.client import Client
from hubemu.matter.network.home_network import HomeNetwork
from hubemu.matter.network.udp import UdpNetwork
from hubemu.matter.node.node import Identity, Node
from hubemu.matter.transport import Stack
from hubemu.thread.mesh import Mesh
from tests.interop.matter import namespace
from tests.interop.matter.nodes import eventually

pytestmark = pytest.mark.interop

SERIAL = "00124b0000000001"


class Home:
    """A commissioner on the home's network, in real time."""

    def __init__(self, credentials):
        self.clock, self.random, self.credentials = Clock(), SystemRandom(), credentials
        self.gate = Gate(self.clock, shared_loop(), running=True)
        self.network = HomeNetwork(self.clock, Mesh(self.clock))
        self.network.hub.thread = SimpleNamespace(attached=False)
        self.stack = Stack(self.clock, "hub", "hub", self.random, self.network.hub.send)
        self.network.hub.on_datagram = self.stack.receive
        self.client, self.authority = Client(self.stack), Authority.create(self.random)

    def add_light(self):
        port, identity = self.network.plug_in("wifi", SERIAL, Link()), (SERIAL, "Lamp", "light")
        with self.gate:
            node = Node(
                self.clock, port, {}, self.random, self.credentials, Identity(*identity, "wifi")
            )
            node.data.add_endpoint(1, model.compose("On/Off Light"))
            node.boot()
        return node, self.commission(port.address, node.setup_code)

    def run(self, coroutine):
        result = Future()

        async def watch():
            try:
                result.set_result(await coroutine)
            except Exception as error:
                result.set_exception(error)

        with self.gate:
            self.stack.tasks.spawn(watch())
        return result.result(60)

    def commission(self, address, code, roots=None):
        roots = [self.credentials.paa] if roots is None else roots
        parts, passcode = (self.stack, self.client, self.authority), setup_code.parse(code).passcode
        return self.run(commission(*parts, address, passcode, 7, roots))

    def open_window(self, session):
        return self.run(open_window(self.client, session, self.random, 180))

    def leave(self, session):
        self.run(leave(self.stack, self.client, self.authority, session))


@pytest.fixture
def home(matter_interface, attestation):
    home = Home(load_credentials(attestation))
    with closing(UdpNetwork(matter_interface, shared_loop(), home.gate)) as outside:
        with home.gate:
            home.network.connect(outside)
        yield home
    shared_loop().call(home.gate.close)
    home.gate.raise_failure()


def test_a_matter_js_device_is_refused_joined_shared_and_left(home, matter_js_device, chip):
    light = matter_js_device("light")
    address = f"udp:[{namespace.IPV6}]:{light.port}"
    with pytest.raises(CommissioningError, match="not trusted: 'CN=Matter Test PAA'"):
        home.commission(address, light.code, roots=[])
    session = home.commission(address, light.qr)
    assert [each["label"] for each in light.fabrics()] == ["hubemu"]

    home.open_window(session)
    theirs = chip.commission(setup_code.qr(home.open_window(session)))
    home.leave(session)
    assert chip.value(theirs, 0, "OperationalCredentials", "CommissionedFabrics") == 1
    chip.remove(theirs)


def test_both_controllers_join_a_node_and_leave_the_hubs_fabric_intact(home, matter_js, chip):
    node, session = home.add_light()
    second = matter_js.commission(setup_code.manual(home.open_window(session)))
    third = chip.commission(setup_code.qr(home.open_window(session)))
    for index, (controller, peer) in enumerate([(matter_js, second), (chip, third)], 2):
        assert controller.value(peer, 0, "OperationalCredentials", "CurrentFabricIndex") == index
        assert controller.problems(peer) == []
        events = controller.read(peer, events=[(0, None, None)])
        assert [each["name"].split(".")[1] for each in events if "value" in each] == [
            "StartUp",
            "BootReason",
            "AccessControlEntryChanged",
        ]
    matter_js.remove(second)
    chip.remove(third)
    assert eventually(lambda: len(node.fabrics) == 1)
    home.leave(session)
    assert len(node.fabrics) == 0
