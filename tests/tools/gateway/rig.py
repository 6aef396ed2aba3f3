"""A gateway on a frozen hub, over the real LAN API, with a clock that the test moves."""

import asyncio
import json
from contextlib import ExitStack, asynccontextmanager
from datetime import datetime

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from hubemu import ToolError
from hubemu.mcp_client import tool_body
from hubemu_tools.adapter.links import LanLink
from hubemu_tools.gateway.files import Files
from hubemu_tools.gateway.gateway import AUDIT_LOG, open_gateway
from hubemu_tools.gateway.keyring import read_keyring
from hubemu_tools.gateway.permissions import TOKENS, Caller
from hubemu_tools.gateway.web import App
from tests.support import META

HOME = {
    "devices": [
        {"name": "Leak", "room": "Kitchen", "kind": "leak"},
        {"name": "Plug", "room": "Kitchen", "kind": "plug", "via": "wifi"},
        {"name": "Lamp", "room": "Hall", "kind": "light"},
        {"name": "Motion", "room": "Hall", "kind": "motion"},
        {"name": "Button", "room": "Hall", "kind": "button"},
        {"name": "Switch", "kind": "switch"},
        {"name": "Climate", "room": "Bedroom", "kind": "climate"},
        {"name": "Door", "kind": "lock", "via": "wifi", "state": {"lock": {"locked": True}}},
    ]
}
KEYS = {
    "mcp_readonly": "[mcp_readonly]",
    "mcp_operator": "[mcp_operator]",
    "rules:write_via_mcp": "[rules:write_via_mcp]",
    "admin": "[admin]",
    "all_but_unlock": "[mcp_operator, matter:act, rules:import, rules:execute]",
}
VOICE_TOKEN = "the-voice-token"
OWNER = Caller("owner", frozenset(TOKENS))

WET = {"device": "Leak", "field": "sensor.leak.wet", "is": True}
UNLOCK = {"act": "Door", "field": "lock.locked", "value": False}


def power(device, value, capability="switch"):
    return {"act": device, "field": f"{capability}.power", "value": value}


def key_of(name):
    return f"secret-key-of-{name}"


class Rig:
    def __init__(self, hub, folder):
        self.hub = hub
        self.now = datetime.fromisoformat("2027-03-01T12:00+01:00").timestamp()
        self.files = Files.beside(folder / "auth.yaml")
        self.through = lambda line, exchange: exchange(line)
        self._stack = ExitStack()
        self.configure()
        self.restart()

    def locate(self):
        return self.hub.host, self.hub.port, self.hub.key

    def configure(self, **settings):
        self.files.settings.write_text(json.dumps({"timezone": "Europe/Rome"} | settings))

    def restart(self, down_for=0):
        self.close()
        self.now += down_for
        opening = open_gateway(self.files, lambda: _TappedLink(self), lambda: self.now)
        self.gateway = self._stack.enter_context(opening)

    def close(self):
        self._stack.close()

    def run(self, seconds=0, turns=2):
        """Let time pass, and then the house and the engine take their turns."""
        if seconds:
            self.now += seconds
            self.hub.advance(seconds)
        for _ in range(turns):
            self.hub.settle()
            self.gateway.engine.tick()
        self.hub.settle()

    def set(self, device, capability, **values):
        self.hub.device(device).set(capability, **values)
        self.run()

    def commands(self, device):
        self.hub.settle()
        return len(self.hub.device(device).commands)

    def call(self, tool, caller=OWNER, /, **arguments):
        result = asyncio.run(self.gateway.calls.call(caller, tool, arguments))
        if result.get("isError"):
            raise ToolError(tool_body(result))
        return tool_body(result)

    def add(self, *steps, name="Rule", when=(), by=OWNER, **more):
        bundle = {"name": name, "triggers": when or [], "steps": list(steps)} | more
        rule_id = self.call("import_rule_bundle", by, bundle=bundle, mode="commit")["rule_id"]
        self.run()
        return rule_id

    def trigger(self, rule_id):
        started = self.call("trigger_rule", rule_id=rule_id)
        self.run()
        return started["execution_id"]

    def runs(self):
        return self.call("get_workflow_executions", limit=200)["executions"][::-1]

    def statuses(self):
        return [run["status"] for run in self.runs()]

    def messages(self, status=None):
        tool, member = ("get_event_logs", "events") if status else ("get_signals_feed", "signals")
        found = self.call(tool, **{"status": status} if status else {})[member]
        return [each["message"] for each in reversed(found)]

    def audit(self):
        return list(map(json.loads, (self.files.data / AUDIT_LOG).read_text().splitlines()))

    def serve(self):
        entries = [
            f"  - key: ${{KEY{n}}}\n    name: {name}\n    permissions: {permissions}\n"
            for n, (name, permissions) in enumerate(KEYS.items())
        ]
        self.files.auth.write_text("api_keys:\n" + "".join(entries))
        keyring = read_keyring(self.files.auth, {f"KEY{n}": key_of(k) for n, k in enumerate(KEYS)})
        app = App(self.gateway, keyring, VOICE_TOKEN)

        @asynccontextmanager
        async def lifespan(_):
            async with app.mcp.sessions.run():
                yield

        outer = Starlette(routes=[Mount("", app)], lifespan=lifespan)
        client = TestClient(outer, "http://localhost:8000", client=("127.0.0.1", 50000))
        return Web(self._stack.enter_context(client))


class _TappedLink(LanLink):
    def __init__(self, rig):
        super().__init__(rig)
        self._rig = rig

    def exchange(self, request):
        return self._rig.through(request, super().exchange)


def tool_call(tool, arguments, id=7, **more):
    params = {"name": tool, "arguments": arguments} | more
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


class Web:
    def __init__(self, client):
        self.client = client

    def post(self, key, message, **headers):
        return self.client.post("/mcp", json=message, headers={"X-API-Key": key_of(key)} | headers)

    def call(self, key, tool, /, **arguments):
        return self.post(key, tool_call(tool, arguments))

    def call_modern(self, key, tool, /, **arguments):
        headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call"}
        return self.post(
            key, tool_call(tool, arguments, _meta=META), **headers | {"Mcp-Name": tool}
        )

    def voice(self, tool, /, **arguments):
        call = {"id": "c1", "name": tool, "args": arguments}
        return self.client.post("/voice/call", json=call, headers={"X-API-Key": VOICE_TOKEN})

    def declarations(self):
        reply = self.client.get("/voice/tools", headers={"X-API-Key": VOICE_TOKEN})
        return reply.json()["functionDeclarations"]


def output(response):
    assert response.status_code == 200, response.text
    return tool_body(response.json()["result"])
