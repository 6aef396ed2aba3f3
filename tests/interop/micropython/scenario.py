"""A long, seeded use of a hub that reaches every entry point of the firmware."""

import json
import math
from contextlib import suppress
from functools import partial
from itertools import product
from random import Random

from hubemu.clock import MS, SECOND
from hubemu.errors import ToolError
from hubemu.esp32.settings import Settings
from hubemu.home.description import load_home, read_new_device
from hubemu.home.kinds import KINDS, checked_value
from hubemu.home.registry import BLE_KINDS
from hubemu.lan.entity_messages import ENTITY_TYPES
from hubemu.mcp_client import McpClient, all_pages, effect_identity
from hubemu.template import Template, Unplugged, copy_of
from hubemu.world import SETTLE_PATIENCE, World
from hubemu_firmware.board import INTERNAL
from hubemu_firmware.capabilities import CAPABILITIES
from hubemu_firmware.limits import MAX_DEPTH, MAX_ID_BYTES, MAX_REQUEST_BYTES
from tests.interop.micropython.odd_nodes import OddNodes
from tests.interop.micropython.odd_zigbee import pair_odd_devices

WRAP_MS = 2**32
LEDGER_SIZE = 24
FOREIGN = "Neighbour's lamp"
ODD_NAMES = ("Küche", '"Big" \\ one', "客厅", "💡 Ünï", "İß'", "a/b <&>")
POWER_ON = {"command": "set", "capability": "light", "key": "power", "value": True}
META = (
    b'"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",'
    b'"io.modelcontextprotocol/clientCapabilities":{}}'
)
# MicroPython's own parser accepts most of these.
NOT_JSON = (
    *(b'{"a":1,}', b"[1 2]", b'{"a" 1}', b'{"a":1]', b"{1:2}", b'{"a"}', b"[1,]", b"", b"tru"),
    *(b"01", b"1.", b"-", b"+1", b"1e", b".5", b"NaN", b"Infinity", b"{}\0x", b"\xef\xbb\xbf{}"),
    *(b'"\\x"', b'"\\u00zz"', b'"\n"', b'"\\ud800"', b'"\\udc00"', b'"\\ud800\\u0041"', b'"a'),
    *(b'"\xc0\xaf"', b'"\xed\xa0\x80"', b'"\xf4\x90\x80\x80"', b'"\xff"', b'"\xe2\x82"'),
)
ODD_JSON = (
    *(b"null", b"true", b"-0", b"-0.0", b"1.0", b"1E2", b"0.5", b"1e400", b"1e-400", b"-1"),
    *(b"4294967296", b"9007199254740993", b"9" * 400, b"[]", b"{}", b'{"h":1,"s":1,"h":2}'),
    *(b'""', b'"\\ud83d\\ude00"', b'"\\u0000\\b\\f\\/\x7f"', '"é客💡"'.encode()),
    *(b'"' + "é".encode() * 60 + b'"', '{"é":1,"z":2,"💡":3,"\\uffff":4}'.encode()),
)


def describe_home():
    devices = [
        {"name": f"{ODD_NAMES[i % 6]} {kind}", "kind": kind, "room": ODD_NAMES[i % 4]}
        for i, kind in enumerate(KINDS)
    ]
    devices += [
        {"name": f"Matter {kind}", "kind": kind, "via": ("wifi", "thread")[i % 2]}
        for i, kind in enumerate(KINDS)
    ]
    devices += [{"name": f"BLE {kind}", "kind": kind, "via": "ble"} for kind in BLE_KINDS]
    # These fill pages quickly, and differ only in what an entity's object ID leaves out.
    devices += [{"name": '"' * 119 + last, "kind": "light"} for last in "éñø客💡\\"]
    tenant = "00000000-0000-4000-8000-000000000001"
    return {"devices": [*devices, {"name": FOREIGN, "kind": "light", "tenant": tenant}]}


def request(method=b'"ping"', params=b"{}", request_id=b"1"):
    return b'{"jsonrpc":"2.0","id":%s,"method":%s,"params":%s}' % (request_id, method, params)


def tool_request(tool, arguments):
    return request(b'"tools/call"', b'{"name":"%s","arguments":%s,%s}' % (tool, arguments, META))


class Scenario:
    def __init__(self, image, seed):
        self.image = image
        self.random = Random(seed)
        self.home = load_home(describe_home())
        self.lamp = self.home.devices[0].id

    def run(self):
        self.start(None, boot_ms=WRAP_MS - 600_000)
        self.world.install()
        self.browse()
        self.send_bad_requests()
        self.send_costly_requests()
        self.provoke_refusals()
        self.use_clusters()
        self.live(steps=200)
        self.cross_the_wrap()
        self.lose_the_radio()
        self.serve_another_property()
        self.roll_the_epoch_over()
        self.reboot()
        self.add_move_and_remove_devices()
        pair_odd_devices(self)
        self.remove_and_rename_devices()
        for mcp in ("legacy", "none", "current"):
            self.start(copy_of(Template(self.world.save(ram=True))), mcp=mcp)
            self.firmware.services()
            self.live(steps=15)
        OddNodes(self.image, self.random).run()

    @property
    def firmware(self):
        return self.world.esp32.firmware

    def start(self, saved, **settings):
        settings = Settings(ledger_size=LEDGER_SIZE, **settings)
        self.world = World(self.home, self.image, settings, saved, self.random, Unplugged())
        self.connect()

    def connect(self):
        self.connection = self.world.esp32.accept()
        self.client = McpClient(self.exchange)

    def exchange(self, data):
        return self.firmware.mcp_request(self.connection, data)

    def call(self, tool, **arguments):
        with suppress(ToolError):
            return self.client.call(tool, arguments)

    def settle(self):
        self.world.clock.settle(SETTLE_PATIENCE)

    def advance(self, seconds):
        self.world.clock.run_until(self.world.clock.now + round(seconds * SECOND))

    def action(self, device_id=None, write=POWER_ON):
        effect = effect_identity(self.call("alyt.memory"), self.random.randbytes(8))
        return {"deviceId": device_id or self.lamp, "write": write, **effect}

    def browse(self):
        self.exchange(request(b'"tools/list"'))
        self.browse_with(self.client.request)
        for version in ("2025-06-18", "2025-11-25", "1999"):
            hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {}}
            self.legacy_request("initialize", **hello)
        self.exchange(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
        self.legacy_request("ping")
        self.browse_with(self.legacy_request)
        self.world.esp32.hang_up(self.connection)
        self.legacy_request("tools/list")
        self.connect()
        self.read_everything()

    def legacy_request(self, method, **params):
        reply = self.exchange(request(json.dumps(method).encode(), json.dumps(params).encode()))
        return json.loads(reply).get("result")

    def browse_with(self, ask):
        def listed(method, member):
            return all_pages(lambda params: ask(method, **params), member)

        listed("tools/list", "tools")
        listed("resources/templates/list", "resourceTemplates")
        for resource in listed("resources/list", "resources"):
            ask("resources/read", uri=resource["uri"])
        ask("tools/call", name="alyt.enumerate")

    def read_everything(self):
        page = self.call("alyt.enumerate")
        while "nextOffset" in page:
            page = self.call("alyt.enumerate", offset=page["nextOffset"], version=page["version"])
        page = self.call("alyt.events")
        while page["more"]:
            page = self.call("alyt.events", since=page["cursor"], epoch=page["epoch"])
        for entry in self.home.devices:
            self.call("alyt.read", deviceId=entry.id)
        self.firmware.device_info()
        for _, listing in self.firmware.entities():
            self.firmware.entity_state(listing["key"])

    def send_bad_requests(self):
        self.legacy_request("initialize", protocolVersion="", capabilities={}, clientInfo={})
        action = json.dumps(self.action()).encode()
        for text in NOT_JSON:
            self.exchange(text)
            self.exchange(tool_request(b"alyt.read", b'{"deviceId":%s}' % text))
        for text in ODD_JSON:
            self.exchange(text)
            self.exchange(request(request_id=text))
            self.exchange(request(method=text))
            self.exchange(request(b'"resources/read"', b'{"uri":%s}' % text))
            self.exchange(request(b'"tools/list"', b'{"cursor":%s}' % text))
            self.exchange(request(b'"ping"', b"{%s}" % META.replace(b'"2026-07-28"', text)))
            self.exchange(tool_request(b"alyt.memory", text))
            self.exchange(tool_request(b"alyt.enumerate", b'{"offset":%s}' % text))
            self.exchange(tool_request(b"alyt.events", b'{"since":%s}' % text))
            self.exchange(tool_request(b"alyt.action", action.replace(b"true", text)))
            self.exchange(tool_request(b"alyt.multi_action", b'{"actions":[%s]}' % text))
        for length in (MAX_ID_BYTES, MAX_ID_BYTES + 1):
            self.exchange(request(b'"tools/list"', request_id=b"7" * length))
        self.exchange(b"[%s]" % request())
        self.exchange(b' {"\\u0069d" : 1 , "jsonrpc":"2.0", "id"\t:\r\n2 ,"method":"\\u0070ing"} ')
        intact = tool_request(b"alyt.action", action)
        for _ in range(150):
            at = self.random.randrange(len(intact))
            damage = self.random.choice([b"", self.random.randbytes(1), "é".encode(), b'"', b"\\"])
            self.exchange(intact[:at] + damage + intact[at + 1 :])

    def send_costly_requests(self):
        """The shapes that make the most objects of the most bytes that a request may have."""
        nested = MAX_DEPTH - 4
        items = (b"{}", b"[]", b"0.5", b'"a"', b'{"":{}}', b"[" * nested + b"]" * nested)
        room = MAX_REQUEST_BYTES - len(tool_request(b"alyt.multi_action", b'{"actions":[]}'))
        for item in (*items, b'{"":' * nested + b"0" + b"}" * nested, b"[%s]" % items[-1]):
            many = b",".join([item] * (room // (len(item) + 1)))
            self.exchange(tool_request(b"alyt.multi_action", b'{"actions":[%s]}' % many))
        self.exchange(tool_request(b"alyt.read", b"{%s}" % self.members(room // 8)))
        self.exchange(request(b'"resources/read"', b'{"uri":"%s"}' % (b"\\u0001" * 490)))
        self.exchange(b"[" * 1500 + b"]" * 1500)
        for size in (MAX_REQUEST_BYTES, MAX_REQUEST_BYTES + 1):
            self.exchange(request().ljust(size))

    def members(self, count):
        return b",".join(b'"%x":0' % number for number in range(count))

    def provoke_refusals(self):
        act = partial(self.call, "alyt.action")
        first = self.action()
        act(**first)
        act(**first)
        self.settle()
        act(**first)
        act(**self.action("nobody"))
        act(**self.action(self.home.devices[-1].id))
        act(**self.action(write=POWER_ON | {"key": "wärme"}))
        act(**self.action(write=POWER_ON | {"command": "press"}))
        act(**self.action() | {"epoch": "0" * 16})
        for time in ("ffffffff", "0000000é", "0x00_001", "FFFFFFFF"):
            act(**first | {"effectId": f"{first['epoch']}:{time}:{'0' * 16}"})
        self.call("alyt.enumerate", version=1)
        self.call("alyt.events", epoch="another")
        for _ in range(LEDGER_SIZE // 8 + 1):
            self.call("alyt.multi_action", actions=[self.action() for _ in range(8)])
        self.advance(31)
        act(**first)
        heap = self.world.esp32.board.heap
        block = heap.allocate(INTERNAL, heap.stats(INTERNAL)["largestBlock"])
        self.call("alyt.read", deviceId=self.lamp)
        heap.free(block)

    def use_clusters(self):
        ids = {entry.name: entry.id for entry in self.home.devices}
        light, lock = {"deviceId": ids["Matter color-light"]}, {"deviceId": ids["Matter lock"]}
        for operation, arguments in (
            ("read", light),
            ("read", light | {"cluster": 6, "element": 0x99}),
            ("read", light | {"cluster": 0x3E}),
            ("subscribe", light | {"cluster": 8}),
            ("write", light | {"cluster": 8, "element": 0x11, "tlv": "047F"}),
            ("invoke", lock | {"cluster": 0x101, "element": 1}),
            ("invoke", lock | {"cluster": 0x101, "element": 1, "timedMs": 5000}),
            ("events", lock | {"since": "0"}),
            ("events", lock | {"maximumInterval": 10}),
        ):
            if operation in ("write", "invoke"):
                arguments |= effect_identity(self.call("alyt.memory"), self.random.randbytes(8))
            started = self.call("alyt.matter", operation=operation, **arguments)
            handle = {name: started[name] if started else 0 for name in ("slot", "generation")}
            self.call("alyt.matter", operation="collect", **handle)
            self.settle()
            page = self.call("alyt.matter", operation="collect", **handle)
            while page and "nextOffset" in page:
                page = self.call("alyt.matter", operation="collect", **handle)
            self.call("alyt.matter", operation="cancel", **handle)

    def live(self, steps):
        for _ in range(steps):
            entry, body, *_ = self.random.choice(self.world.fixtures)
            self.change(body)
            self.operate(entry)
            self.command_an_entity()
            self.advance(self.random.uniform(0, 3))
            self.call("alyt.read", deviceId=entry.id, refresh=self.random.random() < 0.2)
        self.settle()
        self.read_everything()

    def change(self, body):
        for capability, quantities in KINDS[body.kind].items():
            for key, quantity in quantities.items():
                if not quantity.derived:
                    value = checked_value(body.kind, capability, key, self.physical(quantity))
                    body.set(capability, key, value)

    def physical(self, quantity):
        if quantity.measured and self.random.random() < 0.2:
            return None
        if quantity.choices:
            return self.random.choice(quantity.choices)
        if isinstance(quantity.default, dict):
            return {"h": self.random.uniform(0, 360), "s": self.random.uniform(0, 100)}
        if isinstance(quantity.default, bool):
            return self.random.random() < 0.5
        return self.random.uniform(*quantity.limits)

    def operate(self, entry):
        writes = [
            {"command": field.command, "capability": capability.name, "key": field.key}
            | ({} if field.schema is None else {"value": self.allowed_by(field.schema)})
            for capability in CAPABILITIES
            for field in capability.fields
            if field.writable and capability.name in KINDS[entry.kind]
        ]
        for write in self.random.sample(writes, min(2, len(writes))):
            self.call("alyt.action", **self.action(entry.id, write))

    def allowed_by(self, schema):
        if "properties" in schema:
            return {name: self.allowed_by(each) for name, each in schema["properties"].items()}
        if "minimum" not in schema:
            return self.random.choice(schema.get("enum", (True, False)))
        number = self.random.uniform(schema["minimum"], schema["maximum"])
        return round(number, 0 if schema["type"] == "integer" else 3)

    def command_an_entity(self):
        if self.random.random() < 0.05:
            self.firmware.entity_state(0)
        kind, listing = self.random.choice(self.commandable())
        command = {
            name: self.like(default)
            for name, default in ENTITY_TYPES[kind].command.decode(b"").items()
        }
        self.firmware.entity_command(kind, command | {"key": listing["key"], "device_id": 0})
        self.firmware.entity_state(listing["key"])

    def commandable(self):
        return [each for each in self.firmware.entities() if ENTITY_TYPES[each[0]].command]

    def like(self, default):
        if isinstance(default, bool):
            return self.random.random() < 0.6
        if isinstance(default, float):
            if self.random.random() < 0.02:
                return self.random.choice((math.nan, math.inf, -1.0, 3e38))
            return self.random.random() * self.random.choice((1, 1, 1, 30, 500))
        return self.random.randrange(4) if isinstance(default, int) else default

    def cross_the_wrap(self):
        self.advance((WRAP_MS - self.call("alyt.memory")["nowMonotonicMs"]) / 1000 - 5)
        self.use_ids_across_the_next_seconds()

    def use_ids_across_the_next_seconds(self):
        used, kept, late = self.action(), self.action(), self.action()
        self.call("alyt.action", **used)
        self.advance(10)
        self.call("alyt.multi_action", actions=[used, kept, self.action()])
        self.advance(21)
        self.call("alyt.action", **late)

    def lose_the_radio(self):
        self.world.uart.link.cut()
        lost = self.action()
        self.call("alyt.action", **lost)
        self.advance(20)
        self.call("alyt.action", **lost)
        self.advance(700)
        self.read_everything()
        self.world.uart.link.mend()
        self.advance(30)

    def serve_another_property(self):
        for property_id in ("00000000-0000-4000-8000-000000000002", None):
            self.firmware.rehome(property_id)
            self.call("alyt.action", **self.action())
            self.read_everything()

    def roll_the_epoch_over(self):
        self.world.clock.jump_to((WRAP_MS - 5000) * MS, SETTLE_PATIENCE)
        self.use_ids_across_the_next_seconds()
        self.read_everything()

    def reboot(self):
        before = self.action()
        self.world.esp32.reboot()
        self.connect()
        self.call("alyt.action", **before)
        self.read_everything()
        self.live(steps=15)

    def add_move_and_remove_devices(self):
        house = self.world.house
        for via, waits in product(("zigbee", "wifi", "ble"), (True, False)):
            kind = "climate" if via == "ble" else "light"
            entry = read_new_device(house.home, {"name": "Gäst", "kind": kind, "via": via})
            self.firmware.enlist(house.add(entry).record())
            if waits:
                self.settle()
            self.firmware.endpoints(entry.id)
            for room in ("Küche", None):
                self.firmware.relocate(house.move(entry.id, room).record_as_paired())
            self.firmware.delist(house.find(entry.id).record_as_paired())
            self.settle()
            self.world.remove(house.find(entry.id))

    def remove_and_rename_devices(self):
        first, _, *others = (each for each in self.home.devices if each.name != "Matter fan")
        renamed = first._replace(name="Größte Lampe", room=None)
        self.world.house.home = self.home = self.home._replace(devices=(renamed, *others))
        self.world.install()
