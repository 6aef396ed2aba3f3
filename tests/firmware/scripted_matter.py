"""The firmware on a board whose Matter controller a test plays by hand.

It stages what no sound node does: ill-typed values, odd layouts, and answers in any order.
"""

from functools import partial
from random import Random
from types import SimpleNamespace

from hubemu.clock import MS, SECOND, Clock
from hubemu.esp32.heap import Heap
from hubemu.esp32.loader import stock_image
from hubemu.esp32.storage import Storage, mount
from hubemu.esp32.stored_flash import factory_flash
from hubemu.esp32.strict_json import StrictJson
from hubemu.mcp_client import McpClient, effect_identity
from hubemu_firmware import tlv

HOME = {"tenant": "tenant", "property": "property"}
ON_OFF, LEVEL, POWER_SOURCE, BRIDGED = 0x06, 0x08, 0x2F, 0x39
REACHABLE = 0x11


def cluster(values=None, features=0, accepted=()):
    """A server as the controller describes it, with the `values` that it would report."""
    values = values or {}
    return {"features": features, "attributes": [*values], "accepted": accepted, "values": values}


def endpoint(number, types, clusters=None, parent=0, **bridged):
    described = {"id": number, "parent": parent if number else None, "clusters": clusters or {}}
    return described | {"types": [(each, 1) for each in types], **bridged}


def lamp(number=1, on=False):
    return endpoint(number, [0x100], {ON_OFF: cluster({0: on}, accepted=[0, 1])})


def bridged_lamp(number, reachable=True, **identity):
    described = lamp(number) | identity | {"parent": 1}
    described["clusters"][BRIDGED] = cluster({REACHABLE: reachable})
    return described


def bridge(*devices):
    return [endpoint(1, [0x0E]), *devices]


def battery(level):
    return {POWER_SOURCE: cluster({0x0C: 2 * level}, features=2)}


def attribute(number, cluster_id, element, value):
    return (number, cluster_id, element, None, None, tlv.encode(value), None)


def event(number, cluster_id, element, fields, event_number=1):
    return (number, cluster_id, element, None, None, tlv.encode(fields), event_number)


class ScriptedMatter:
    """Keeps each request in `pending`, by ticket, until the test ends it."""

    def __init__(self, fabric):
        self.fabric = fabric
        self.pending = {}
        self.followed = []
        self.has_memory = True
        for name, *arguments in (
            ("commission", "code", "address"),
            ("share", "node", "seconds"),
            ("remove", "node"),
            ("read", "node", "sort", "paths", "since"),
            ("subscribe", "node", "sort", "paths", "since", "interval_s"),
            ("command", "node", "sort", "path", "tlv", "timed_ms"),
        ):
            setattr(self, name, partial(self._request, name, [*arguments, "ticket"]))

    def nodes(self):
        return sorted(self.fabric)

    def access(self, cluster, sort, element):
        return {"administer": False, "timed": False}

    def follow(self, node, attributes, events, interval_s):
        self.followed.append(node)

    def forget(self, node):
        self.fabric.discard(node)

    def cancel(self, ticket):
        del self.pending[ticket]

    def _request(self, name, names, *arguments):
        request = SimpleNamespace(name=name, **dict(zip(names, arguments, strict=True)))
        if self.has_memory:
            assert request.ticket not in self.pending
            self.pending[request.ticket] = request
        return self.has_memory


class Rig:
    """Enough of `Hub` for `tests.support`."""

    def __init__(self, image=None):
        self.image = image or stock_image()
        self.clock = Clock()
        self.flash = factory_flash()
        self.fabric = set()
        self.log = []
        self.lan_changes = []
        self._random = Random(0)
        self._nodes = 0
        self.reboot()
        self.firmware.provision(HOME, [])

    def reboot(self, retained=None):
        self.matter = ScriptedMatter(self.fabric)
        self.heap = Heap(160 * 1024, 1024 * 1024)
        timers = self.clock.timers("firmware", lambda name, _: self.firmware.on_timer(name))
        self.storage = Storage(mount(self.flash), "app")
        board = SimpleNamespace(
            settings={"mcp": "current", "ledger_size": 1024},
            json=StrictJson(),
            storage=self.storage,
            heap=self.heap,
            lan=SimpleNamespace(state_changed=self.lan_changes.append, event=lambda fields: None),
            zigbee=None,
            ble=SimpleNamespace(scan=lambda on: None),
            matter=self.matter,
            now_ms=lambda: self.clock.now // MS,
            set_timer=lambda name, ms, background: timers.set(name, ms * MS, background),
            random=self._random.randbytes,
            log=lambda level, tag, text: self.log.append(text),
            trace_outcome=lambda *facts: None,
            trace_observation=lambda *facts: None,
        )
        self.firmware = self.image.boot(board, retained)
        self._client = McpClient(partial(self.firmware.mcp_request, 1))

    def call(self, tool, /, **arguments):
        return self._client.call(tool, arguments)

    def new_effect(self):
        return effect_identity(self.call("alyt.memory"), self._random.randbytes(8))

    def advance(self, seconds):
        self.clock.run_until(self.clock.now + round(seconds * SECOND))

    @property
    def devices(self):
        listed = self.call("alyt.enumerate")["devices"]
        return [SimpleNamespace(id=each["deviceId"], **each) for each in listed]

    @property
    def request(self):
        """The oldest that is pending."""
        return next(iter(self.matter.pending.values()))

    def finish(self, *reports, outcome="acknowledged", request=None, **result):
        request = request or self.request
        del self.matter.pending[request.ticket]
        if reports:
            self.firmware.matter_reports(request.node, request.ticket, list(reports))
        self.firmware.matter_finished(request.ticket, outcome, result)

    def send(self):
        """Let the oldest command go out and be accepted. Gives it with its `fields` decoded."""
        request = self.request
        assert self.firmware.matter_may_command(request.node, request.ticket)
        self.finish((*request.path, 0, None, None, None))
        request.fields = tlv.decode(request.tlv)
        return request

    def commissioned(self):
        """End the oldest commissioning well. The result is `node`, until the next."""
        self._nodes += 1
        self.node = f"{self._nodes:016x}"
        self.fabric.add(self.node)
        self.finish(node=self.node)

    def pair(self, *endpoints, about=None, **wishes):
        job = self.firmware.matter_pair("34970112332", wishes)
        self.commissioned()
        self.describe(*endpoints, about=about)
        paired = self.firmware.matter_job(job)["devices"]
        return [SimpleNamespace(id=each["deviceId"], **each) for each in paired]

    def describe(self, *endpoints, about=None):
        """Describe the node and report all its values, as a new subscription does."""
        if not any(each["id"] == 0 for each in endpoints):
            endpoints = (endpoint(0, [0x16]), *endpoints)
        described, reports = [], []
        for each in endpoints:
            clusters = {number: dict(server) for number, server in each["clusters"].items()}
            described.append(each | {"clusters": clusters})
            for number, server in clusters.items():
                for element, value in server.pop("values").items():
                    reports.append(attribute(each["id"], number, element, value))
        self.firmware.matter_described(self.node, about or {}, described)
        self.report(*reports)

    def report(self, *reports):
        self.firmware.matter_reports(self.node, "", list(reports))
