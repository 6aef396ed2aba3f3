"""A node and any number of controllers on one wire."""

import marshal
from functools import cache
from random import Random

from hubemu.clock import SECOND
from hubemu.matter import model, setup_code
from hubemu.matter.attestation import make_credentials
from hubemu.matter.controller.authority import Authority
from hubemu.matter.controller.commissioner import commission, leave, open_window
from hubemu.matter.controller.remote_root import RemoteRoot
from hubemu.matter.im.client import Client
from hubemu.matter.node.node import Identity, Node
from hubemu.matter.security import case, pase, x509
from hubemu.matter.transport import Stack
from hubemu_firmware import tlv
from tests.emulator.matter.wire import Wire

DEVICE = "wifi:0011223344556677"
NODE_ID = 7


@cache
def credentials():
    return make_credentials(Random(1))


class Bench:
    def __init__(self, via="wifi", own=None, memory=None, seed=0, clock=None, plan=None):
        self.wire = Wire(clock, seed)
        self.port = self.wire.port(DEVICE)
        self.memory = {} if memory is None else memory
        self.random = Random(seed)
        self._own, self._via = own or credentials(), via
        self._plan = plan or model.compose("On/Off Light", clients=["OccupancySensing"])
        self.node = self.build()
        if memory is None:
            self.node.boot()

    def build(self):
        identity = Identity(DEVICE[5:], "Desk lamp", "light", self._via)
        node = Node(self.wire.clock, self.port, self.memory, self.random, self._own, identity)
        node.data.add_endpoint(1, self._plan)
        return node

    @property
    def passcode(self):
        return setup_code.parse(self.node.setup_code).passcode

    def power_cycle(self):
        self.node.close()
        self.memory = marshal.loads(marshal.dumps(self.memory))
        self.node = self.build()
        self.node.boot()

    def advance(self, seconds):
        self.wire.clock.run_until(self.wire.clock.now + int(seconds * SECOND))

    def admin(self, address=None):
        return Admin(self, address or f"wifi:{len(self.wire.ports)}")

    def owner(self):
        admin = self.admin()
        admin.commission(self.passcode)
        return admin

    def invited(self, owner, address=None):
        admin = self.admin(address)
        admin.commission(owner.open_window().passcode)
        return admin

    def advertised(self, service):
        return [record for record in self.port.records if record.service == service]

    def value(self, cluster, attribute):
        return self.node.data.cluster(0, cluster).get(attribute)


class Admin:
    """A controller with a fabric of its own. Its requests go over its latest `session`."""

    def __init__(self, bench, address):
        random, self.port = Random(address), bench.wire.port(address)
        self.bench = bench
        self.stack = Stack(bench.wire.clock, address, address, random, self.port.send)
        self.port.on_datagram = self.stack.receive
        self.client = Client(self.stack)
        self.authority = Authority.create(random)
        self.session = None

    def run(self, coroutine):
        return self.bench.wire.run(self.stack.tasks, coroutine)

    def commissioning(self, passcode, roots=None, **hooks):
        roots = [credentials().paa] if roots is None else roots
        parts = self.stack, self.client, self.authority
        return commission(*parts, DEVICE, passcode, NODE_ID, roots, **hooks)

    def commission(self, passcode, roots=None, **hooks):
        self.session = self.run(self.commissioning(passcode, roots, **hooks))

    def open_window(self, seconds=180):
        return self.run(open_window(self.client, self.session, self.stack.random, seconds))

    def leave(self):
        self.run(leave(self.stack, self.client, self.authority, self.session))

    def pase(self, passcode):
        self.session = self.run(pase.initiate(self.stack, DEVICE, passcode))

    def case(self, node_id=NODE_ID):
        self.session = self.run(case.initiate(self.stack, DEVICE, self.authority.fabric, node_id))

    def invoke(self, cluster, command, **fields):
        root = RemoteRoot(self.client, self.session)
        return self.run(root.invoke(model.cluster(cluster).id, command, **fields))

    def read(self, cluster, attribute):
        root = RemoteRoot(self.client, self.session)
        return self.run(root.read(model.cluster(cluster).id, attribute))[0]

    def write(self, cluster, attribute, value, endpoint=0):
        cluster = model.cluster(cluster)
        found = cluster.attribute(attribute)
        path, data = (endpoint, cluster.id, found.id), tlv.encode(found.type.to_tlv(value))
        self.run(self.client.write(self.session, path, data)).check()

    def events(self, cluster, event):
        cluster = model.cluster(cluster)
        found = cluster.event(event)
        reports = self.run(self.client.read(self.session, events=[(0, cluster.id, found.id)]))
        return [found.type.from_tlv(tlv.decode(each.tlv)) for each in reports]

    def arm(self, seconds=60, breadcrumb=0):
        fields = {"ExpiryLengthSeconds": seconds, "Breadcrumb": breadcrumb}
        self.invoke("GeneralCommissioning", "ArmFailSafe", **fields)

    def complete(self):
        self.invoke("GeneralCommissioning", "CommissioningComplete")

    def credentials(self, command, **fields):
        return self.invoke("OperationalCredentials", command, **fields)

    def request_key(self, **fields):
        response = self.credentials("CsrRequest", CsrNonce=bytes(32), **fields)
        return x509.check_csr(tlv.decode(response["NocsrElements"])[1])

    def add_root(self):
        self.credentials("AddTrustedRootCertificate", RootCaCertificate=self.authority.fabric.rcac)

    def add_noc(self, key, **changes):
        fabric = self.authority.fabric
        fields = {
            "NocValue": self.authority.issue(key, NODE_ID),
            "IpkValue": fabric.epoch_key,
            "CaseAdminSubject": fabric.node_id,
            "AdminVendorId": 0xFFF2,
        }
        return self.credentials("AddNoc", **fields | changes)["FabricIndex"]

    def join_halfway(self, passcode):
        """As far as AddNOC."""
        self.pase(passcode)
        key = self.request_key()
        self.add_root()
        return self.add_noc(key)
