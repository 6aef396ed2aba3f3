"""The hub itself: how to reach it, its tools, and restarting it."""

from typing import Annotated

import msgspec

from hubemu import Hub, HubError

from ...capabilities import writable_fields
from .base import Count, Json, Operation, Result
from .clock import Clock, clock_of


class McpServer(Result):
    """A stdio adapter that changes nothing in transit. Give it ALYT_LAN_NOISE_KEY."""

    command: str
    args: list[str]


class About(Result):
    name: str
    host: str
    port: int
    seed: int
    mcp_server: McpServer


class ToolResult(Result):
    result: Json


class EffectIdentity(Result):
    epoch: str
    effect_id: str


class Reply(Result):
    reply: str


class Tools(Result):
    tools: Annotated[list[Json], msgspec.Meta(description="As in `tools/list`.")]
    writes: Annotated[
        list[Json], msgspec.Meta(description="The keys that the stock `alyt.action` can write.")
    ]


class Client(Result):
    name: Annotated[str, msgspec.Meta(description="What it called itself in its hello.")]
    address: str
    seconds: Annotated[float, msgspec.Meta(description="Real seconds since it connected.")]
    calls: int
    follows_states: bool
    follows_logs: bool


class Clients(Result):
    clients: list[Client]


class Lines(Result):
    lines: list[str]
    cursor: Annotated[int, msgspec.Meta(description="The `since` that gives what follows.")]


class HubInfo(Operation):
    """How to reach the LAN API, all but the key."""

    def run(self, hub: Hub) -> About:
        server = hub.mcp_server
        return About(hub.name, hub.host, hub.port, hub.seed, McpServer(server.command, server.args))


class HubCall(Operation):
    """Call an MCP tool from inside the hub, with no LAN in between."""

    tool: str
    arguments: Json = msgspec.field(default_factory=dict)

    def run(self, hub: Hub) -> ToolResult:
        return ToolResult(hub.call(self.tool, **self.arguments))


class HubNewEffect(Operation):
    """Make the arguments that one action needs, valid for 30 seconds."""

    def run(self, hub: Hub) -> EffectIdentity:
        return msgspec.convert(hub.new_effect(), EffectIdentity)


class HubExchange(Operation):
    """Pass JSON-RPC text in and out, as on one LAN connection."""

    request: Annotated[str, msgspec.Meta(description="It need not be valid JSON.")]

    def run(self, hub: Hub) -> Reply:
        return Reply(hub.exchange(self.request.encode(errors="surrogatepass")).decode())


class HubTools(Operation):
    """List the MCP tools with their schemas, unseen by faults and the trace."""

    def run(self, hub: Hub) -> Tools:
        told = ("capability", "key", "command", "schema", "unit")
        writes = [{n: each[n] for n in told if n in each} for each in writable_fields().values()]
        return Tools(hub.tools, writes)


class HubClients(Operation):
    """List the clients of the LAN API."""

    def run(self, hub: Hub) -> Clients:
        return Clients([Client(*each) for each in hub.clients])


class HubConsole(Operation):
    """Get the lines that the hub has printed since a cursor."""

    since: Count = 0

    def run(self, hub: Hub) -> Lines:
        return Lines(*hub.console.after(self.since))


class HubReboot(Operation):
    """Restart the ESP32, which drops its clients and starts a new epoch."""

    def run(self, hub: Hub) -> Clock:
        if any(fault.name == "power-cut" for fault in hub.faults):
            raise HubError("The hub has no power. It boots when the fault power-cut ends.")
        hub.reboot()
        return clock_of(hub)


class HubSave(Operation):
    """Write the hub's own state folder now."""

    def run(self, hub: Hub) -> Clock:
        hub.save()
        return clock_of(hub)
