"""The official MCP client over the vendor's unmodified adapter, beside an ordinary LAN client."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from aioesphomeapi import APIClient
from alyt_sdk.local_mcp import LanMcpTransport, effect_identity
from mcp import Client, StdioServerParameters

from tests import warm_python
from tests.interop import peers
from tests.support import META, write

# The vendor's adapter knows no other port than 6053.
pytestmark = pytest.mark.hub(host="auto")

WATCHER = Path(__file__).with_name("lamp_watcher.py")


def vendor_adapter(hub):
    args = ["-m", "alyt_sdk.local_mcp", "--host", hub.host]
    return StdioServerParameters(command=warm_python.python(), args=args, env=hub.mcp_server.env)


@asynccontextmanager
async def lamp_watcher(python, hub):
    """Yields a function that gives the next line of a second client, in a process of its own."""
    process = await asyncio.create_subprocess_exec(
        python, WATCHER, hub.host, env=os.environ | hub.mcp_server.env, stdout=subprocess.PIPE
    )

    async def next_line():
        return (await asyncio.wait_for(process.stdout.readline(), 30)).decode().strip()

    try:
        yield next_line
    finally:
        process.kill()
        await process.wait()


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error
    return result.structured_content


async def reported(client, since):
    async with asyncio.timeout(10):
        while not (events := (await call(client, "alyt.events", since=since))["events"]):
            await asyncio.sleep(0.02)
    return [(each["deviceId"], each["key"], each["value"]) for each in events]


@pytest.mark.parametrize("newest", [False, pytest.param(True, marks=pytest.mark.interop)])
@pytest.mark.parametrize(
    ("firmware", "mode", "version"),
    [
        ("current", "auto", "2026-07-28"),
        ("current", "legacy", "2025-11-25"),
        ("legacy", "auto", "2025-11-25"),
    ],
)
async def test_an_agent_switches_the_lamp(hub_factory, firmware, mode, version, newest):
    hub = hub_factory(mcp=firmware)
    python = peers.require(peers.PEER_PYTHON) if newest else sys.executable
    async with (
        lamp_watcher(python, hub) as watched,
        Client(vendor_adapter(hub), mode=mode) as agent,
    ):
        assert (await watched() != "45.3.1") is newest
        assert await watched() == "Kitchen lamp is off"
        assert agent.protocol_version == version

        first = await agent.list_tools()
        second = await agent.list_tools(cursor=first.next_cursor)
        assert second.next_cursor is None
        assert {"alyt.read", "alyt.action", "alyt.events"} < {
            tool.name for tool in first.tools + second.tools
        }

        devices = (await call(agent, "alyt.enumerate"))["devices"]
        lamp = next(each["deviceId"] for each in devices if each["name"] == "Kitchen lamp")
        reading = await call(agent, "alyt.read", deviceId=lamp)
        assert reading["fields"][0].items() >= {"key": "power", "value": False}.items()
        page = {"cursor": 0, "more": True}
        while page["more"]:
            page = await call(agent, "alyt.events", since=page["cursor"])

        epoch, effect_id = effect_identity(reading)
        action = {"deviceId": lamp, "epoch": epoch, "effectId": effect_id}
        admission = await call(agent, "alyt.action", **action, write=write("light.power", True))
        assert admission["status"] == "admitted"
        assert await reported(agent, page["cursor"]) == [(lamp, "power", True)]
        assert await watched() == "Kitchen lamp is on"
    assert len(hub.device("Kitchen lamp").commands) == 1


async def test_with_the_uart_cut_an_action_is_admitted_and_the_lamp_stays_off(hub):
    lamp = hub.device("Kitchen lamp")
    hub.uart.cut()
    async with Client(vendor_adapter(hub)) as agent:
        epoch, effect_id = effect_identity(await call(agent, "alyt.memory"))
        action = {"deviceId": lamp.id, "epoch": epoch, "effectId": effect_id}
        await call(agent, "alyt.action", **action, write=write("light.power", True))
        hub.settle()
        assert (await call(agent, "alyt.read", deviceId=lamp.id))["fields"][0]["value"] is False
    assert (lamp.state["light"]["power"], lamp.commands) == (False, [])


async def test_a_borrowed_client_carries_mcp_and_stays_usable(hub):
    client = APIClient(hub.host, hub.port, noise_psk=hub.key)
    await client.connect(login=True)
    try:
        transport = await LanMcpTransport.attach(client)
        params = {"name": "alyt.enumerate", "_meta": META}
        request = {"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params}
        assert (await transport.exchange(request))["result"]["structuredContent"]["total"] == 12
        assert await transport.exchange({"jsonrpc": "2.0", "method": "notifications/x"}) is None

        entities, _ = await client.list_entities_services()
        light = next(each for each in entities if each.name == "Hall light")
        client.light_command(light.key, state=True, device_id=light.device_id)
        assert (await client.device_info()).name == hub.name
        hub.settle()
        assert hub.device("Hall light").state["light"]["power"] is True
    finally:
        await client.disconnect()


@pytest.mark.parametrize("mcp", ["none", "current"])
@pytest.mark.parametrize("adapter", [vendor_adapter, lambda hub: hub.mcp_server])
def test_both_adapters_refuse_only_a_hub_without_the_service(hub_factory, adapter, mcp):
    server = adapter(hub_factory(mcp=mcp))
    run = subprocess.run(
        [server.command, *server.args],
        env=os.environ | server.env,
        input='{"jsonrpc":"2.0","id":1,"method":"ping"}\n',
        capture_output=True,
        text=True,
        timeout=60,
    )
    if mcp == "none":
        assert (run.returncode, run.stdout) == (1, "")
        assert "service" in run.stderr
    else:
        assert (run.returncode, json.loads(run.stdout)["result"]) == (0, {})
