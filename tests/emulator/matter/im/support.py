"""A client and a server on a test network, with a session between them."""

from hubemu.matter import model
from hubemu.matter.im import wire
from hubemu.matter.im.client import Client
from hubemu.matter.im.server import Server
from hubemu.matter.node.data_model import DataModel
from hubemu.matter.transport import Session
from hubemu_firmware.tlv import Members, decode, encode
from tests.emulator.matter.secure.support import plug_in
from tests.emulator.matter.wire import Wire

HUB_NODE, DEVICE_NODE = 0x70, 0x71
LIGHT, LOCK = 1, 3

ON_OFF = (LIGHT, 0x06, 0)
ON_TIME = (LIGHT, 0x06, 0x4001)
LEVEL = (LIGHT, 0x08, 0)
ON_LEVEL = (LIGHT, 0x08, 0x11)
LABELS = (LIGHT, 0x41, 0)
BINDINGS = (LIGHT, 0x1E, 0)
NODE_LABEL = (0, 0x28, 5)
ACL = (0, 0x1F, 0)
PARTS = (0, 0x1D, 3)
TOGGLE = (LIGHT, 0x06, 2)
MOVE_TO_LEVEL = (LIGHT, 0x08, 0)
VIEW_GROUP = (LIGHT, 0x04, 1)
UNLOCK = (LOCK, 0x101, 1)
ALARM = (LOCK, 0x101, 0)
EVERYTHING = (None, None, None)


def light_plan():
    return model.compose("Dimmable Light", clusters=["UserLabel"], clients=["OccupancySensing"])


def grant(privilege, subjects=(HUB_NODE,), targets=None, fabric=1, auth_mode=2):
    return {
        "Privilege": privilege,
        "AuthMode": auth_mode,
        "Subjects": subjects and list(subjects),
        "Targets": targets,
        "FabricIndex": fabric,
    }


def target(cluster=None, endpoint=None, device_type=None):
    return {"Cluster": cluster, "Endpoint": endpoint, "DeviceType": device_type}


def labels(count):
    return [{"Label": f"label {n}", "Value": f"value number {n}"} for n in range(count)]


def labels_tlv(count):
    return [{0: each["Label"], 1: each["Value"]} for each in labels(count)]


def path_list(path, first_tag=2, *more):
    pairs = [(tag, part) for tag, part in enumerate(path, first_tag) if part is not None]
    return Members([*pairs, *more])


def values(reports):
    return {report.path: decode(report.tlv) for report in reports}


class Rig:
    def __init__(self, seed=0, trouble=0.0, clock=None, memory=None, connected=True):
        self.wire = Wire(clock, seed, trouble)
        self.clock = self.wire.clock
        self.hub = plug_in(self.wire, "hub")
        self.device = plug_in(self.wire, "device")
        self.memory = {} if memory is None else memory
        self.data = data = DataModel(self.clock, self.memory, self.device.random)
        data.add_endpoint(0, model.compose("Root Node"))
        data.add_endpoint(LIGHT, light_plan())
        data.add_endpoint(LOCK, model.compose("Door Lock"))
        data.acl = lambda: data.cluster(0, "AccessControl").get("Acl")
        self.server = Server(self.device, data)
        self.client = Client(self.hub)

        self.ran, self.heard, self.lapsed = [], [], []
        self.client.on_reports = lambda it, reports: self.heard.append((it.name, reports))
        self.client.on_lapse = lambda it: self.lapsed.append(it.name)
        for endpoint, cluster, command in TOGGLE, MOVE_TO_LEVEL, UNLOCK:
            server = data.cluster(endpoint, cluster)
            server.on_command(command, lambda fields, caller: self.ran.append(fields))
        if connected:
            self.allow(grant(5), grant(5, fabric=2))
            self.session, self.far = self.connect()

    def connect(self, fabric=1, node=HUB_NODE, cats=()):
        """With node 0, it is a PASE session."""
        keys = self.hub.random.randbytes(48)
        ours, theirs = self.hub.sessions.new_id(), self.device.sessions.new_id()
        peer = node and DEVICE_NODE
        near = Session(ours, theirs, "device", keys, True, 1, local_node=node, peer_node=peer)
        far = Session(theirs, ours, "hub", keys, False, 1, local_node=peer, peer_node=node)
        far.fabric_index, far.peer_cats = fabric, cats
        self.hub.add(near)
        self.device.add(far)
        return near, far

    def allow(self, *entries):
        self.set(ACL, list(entries))

    def get(self, path):
        return self.data.cluster(*path[:2]).get(path[2])

    def set(self, path, value):
        self.data.cluster(*path[:2]).set(path[2], value)

    def alarm(self):
        return self.data.cluster(*ALARM[:2]).emit("DoorLockAlarm", {"AlarmCode": 0})

    def run(self, coroutine):
        return self.wire.run(self.hub.tasks, coroutine)

    def advance(self, microseconds):
        self.clock.run_until(self.clock.now + int(microseconds))

    def read(self, *paths, session=None, **options):
        return self.run(self.client.read(session or self.session, paths, **options))

    def write(self, path, value, session=None, **options):
        return self.run(self.client.write(session or self.session, path, encode(value), **options))

    def invoke(self, path, fields=None, session=None, **options):
        tlv = encode(fields or {})
        return self.run(self.client.invoke(session or self.session, path, tlv, **options))

    def subscribe(self, *paths, session=None, **options):
        return self.run(self.client.subscribe(session or self.session, paths, **options))

    def talk(self, *messages, session=None):
        """Send messages on one exchange, each an opcode and fields. Gives the answers likewise."""

        async def converse():
            answers = []
            with self.hub.open(session or self.session, wire.PROTOCOL) as exchange:
                for opcode, fields in messages:
                    exchange.send(opcode, fields if type(fields) is bytes else encode(fields))
                    answer = await exchange.receive()
                    answers.append((answer.opcode, decode(answer.payload)))
            return answers

        return self.run(converse())

    def refusal(self, *messages):
        opcode, fields = self.talk(*messages)[-1]
        assert opcode == wire.STATUS_RESPONSE
        return fields[0]

    def impersonate(self, opcode, *answers):
        """Replace the server by one that gives these answers, each after a message of ours."""
        asked = []

        async def answer(exchange, message):
            for answer_opcode, fields in answers:
                asked.append((message.opcode, message.payload))
                payload = fields if type(fields) is bytes else encode(fields)
                exchange.send(answer_opcode, payload)
                message = await exchange.receive()
            asked.append((message.opcode, message.payload))

        self.device.listen(wire.PROTOCOL, opcode, answer)
        return asked
