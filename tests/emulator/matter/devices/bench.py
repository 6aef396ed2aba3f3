"""One furnished node, and a controller that has commissioned it over the test wire."""

from contextlib import nullcontext
from functools import cache
from random import Random

from hubemu.home.bodies import make_body
from hubemu.home.description import load_home
from hubemu.home.entry import address_of, quantities_of
from hubemu.matter import model, setup_code
from hubemu.matter.attestation import make_credentials
from hubemu.matter.controller.authority import Authority
from hubemu.matter.controller.commissioner import commission
from hubemu.matter.devices import furnish
from hubemu.matter.im.client import Client
from hubemu.matter.im.status import name_of
from hubemu.matter.node.node import Identity, Node
from hubemu.matter.transport import Stack
from hubemu.matter_device import MatterDevice
from hubemu_firmware import tlv
from tests.emulator.matter.wire import Wire

_USUAL_FIELDS = {"OptionsMask": 0, "OptionsOverride": 0, "TransitionTime": 0}


@cache
def _factory():
    return make_credentials(Random(1)), Authority.create(Random(2))


class Bench:
    def __init__(self, **keys):
        [entry] = load_home({"devices": [{"name": "Device", "via": "wifi", **keys}]}).devices
        credentials, authority = _factory()
        self.wire = wire = Wire()
        self.clock, serial = wire.clock, address_of(entry)
        self.body = make_body(wire.clock, serial, entry.name, entry.kind, quantities_of(entry))
        identity = Identity(serial, entry.name, entry.kind, entry.via)
        self.node = Node(wire.clock, wire.port("wifi:1"), {}, Random(3), credentials, identity)
        furnishing = furnish(self.node, entry, self.body)
        self.matter = MatterDevice("Device", lambda: furnishing, nullcontext(), lambda us: us / 1e6)
        self.node.boot()
        port = wire.port("wifi:2")
        self._stack = Stack(wire.clock, "controller", "controller", Random(4), port.send)
        port.on_datagram = self._stack.receive
        self.client = Client(self._stack)
        passcode = setup_code.parse(self.node.setup_code).passcode
        self.session = self.run(
            commission(
                self._stack, self.client, authority, "wifi:1", passcode, 7, [credentials.paa]
            )
        )
        self.controller_id = authority.fabric.node_id
        self._next_event = 0

    @property
    def commands(self):
        return [command[1:4] for command in self.body.commands]

    def run(self, coroutine):
        return self.wire.run(self._stack.tasks, coroutine)

    def read(self, cluster, *attributes, endpoint=1):
        found = model.cluster(cluster)
        paths = [(endpoint, found.id, found.attribute(each).id) for each in attributes]
        values = [value_of(each) for each in self.run(self.client.read(self.session, paths))]
        return values[0] if len(values) == 1 else values

    def write(self, cluster, attribute, value, raw=False):
        """The name of the status. A `raw` value is sent whatever the attribute's type."""
        found = model.cluster(cluster)
        element = found.attribute(attribute)
        data = tlv.encode(value if raw else element.type.to_tlv(value))
        report = self.run(self.client.write(self.session, (1, found.id, element.id), data))
        return name_of(report.status)

    def invoke(self, cluster, command, endpoint=1, timed=None, **fields):
        """The response's fields, or else the name of the status."""
        found = model.cluster(cluster)
        element = found.command(command)
        usual = {key: each for key, each in _USUAL_FIELDS.items() if key in element.type.by_name}
        data = tlv.encode(element.type.to_tlv(element.type.from_user(usual | fields)))
        timed_ms = 1000 * (element.timed if timed is None else timed)
        path = endpoint, found.id, element.id
        report = self.run(self.client.invoke(self.session, path, data, timed_ms))
        if report.tlv is None:
            return name_of(report.status)
        return element.response.type.from_tlv(tlv.decode(report.tlv))

    def events(self):
        """Those of endpoint 1 since the last call, each as its name and its fields."""
        request = self.client.read(self.session, events=[(1, None, None)], since=self._next_event)
        events = []
        for report in self.run(request):
            self._next_event = report.event_number + 1
            event = model.cluster(report.cluster).event(report.element)
            events.append((event.name, event.type.from_tlv(tlv.decode(report.tlv))))
        return events

    def watch(self, cluster):
        """A list that grows by the name and value of each attribute that is reported."""
        found, seen = model.cluster(cluster), []
        self.run(self.client.subscribe(self.session, [(1, found.id, None)]))
        self.client.on_reports = lambda subscription, reports: seen.extend(
            (found.attribute(each.element).name, value_of(each)) for each in reports
        )
        return seen


def value_of(report):
    if report.tlv is None:
        return name_of(report.status)
    attribute = model.cluster(report.cluster).attribute(report.element)
    return attribute.type.from_tlv(tlv.decode(report.tlv))
