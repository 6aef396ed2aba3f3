"""A hub with a device of every kind, whose UART is tapped from power-on."""

from functools import partial
from random import Random

from hubemu.esp32.loader import stock_image
from hubemu.esp32.settings import Settings
from hubemu.home.description import load_home
from hubemu.home.kinds import KINDS, checked_value
from hubemu.link import FROM_HUB, TO_HUB
from hubemu.mcp_client import McpClient, effect_identity
from hubemu.template import Unplugged
from hubemu.world import SETTLE_PATIENCE, World
from hubemu.zigbee import ezsp
from hubemu_cpc import Deframer


class House:
    """Each device is named after its kind. `frames` has each EZSP frame, after its direction."""

    def __init__(self, ezsp_version=13):
        home = load_home({"devices": [{"name": kind, "kind": kind} for kind in KINDS]})
        settings = Settings(ezsp_version=ezsp_version)
        self._random = Random(1)
        self.world = World(home, stock_image(), settings, None, self._random, Unplugged())
        self.devices = {fixture.entry.kind: fixture for fixture in self.world.fixtures}
        self.frames = []
        self._deframers = {FROM_HUB: Deframer(), TO_HUB: Deframer()}
        self.world.uart.link.trace = self._tap
        self.world.install()
        esp32 = self.world.esp32
        self._client = McpClient(partial(esp32.firmware.mcp_request, esp32.new_connection()))

    def act(self, kind, capability, key, value=None):
        write = {"command": "press", "capability": capability, "key": key}
        if value is not None:
            write |= {"command": "set", "value": value}
        effect = effect_identity(self._client.call("alyt.memory", {}), self._random.randbytes(8))
        target = {"deviceId": self.devices[kind].entry.id, "write": write}
        self._client.call("alyt.action", target | effect)
        self.settle()

    def set(self, kind, capability, key, value):
        self.devices[kind].body.set(capability, key, checked_value(kind, capability, key, value))
        self.settle()

    def belief(self, kind, capability, key):
        result = self._client.call("alyt.read", {"deviceId": self.devices[kind].entry.id})
        fields = {(field["capability"], field["key"]): field for field in result["fields"]}
        return fields[capability, key].get("value")

    def settle(self):
        self.world.clock.settle(SETTLE_PATIENCE)

    def _tap(self, direction, data):
        for endpoint, control, payload in self._deframers[direction].feed(data, 0):
            if endpoint == ezsp.CPC_ENDPOINT and payload and not control & 0x80:
                self.frames.append((direction, payload))
