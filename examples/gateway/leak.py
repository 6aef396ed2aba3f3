"""A leak shuts a plug. A read-only agent sees the signal, and cannot trigger the rule.

Run it with `python leak.py`. It needs `pip install 'hubemu[gateway]'`.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from hubemu import Hub


@contextmanager
def gateway(hub, key):
    """Runs `hubctl gateway` on the auth.yaml and the rules beside this file, and gives its URL."""
    environment = os.environ | {"ALYT_LAN_NOISE_KEY": hub.key, "CC_MCP_API_KEY": key}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "hubemu_tools", "gateway", "--json", "--exit-with-stdin"]
        command += ["--auth", Path(__file__).with_name("auth.yaml"), "--data", data]
        command += ["--host", hub.host, "--port", str(hub.port), "--listen", "0"]
        with subprocess.Popen(command, env=environment, **pipes) as process:
            yield json.loads(process.stdout.readline())["url"]


async def read_only_agent(url, key):
    async with (
        httpx2.AsyncClient(headers={"X-API-Key": key}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):

        async def read(tool, member):
            return (await client.call_tool(tool)).structured_content[member]

        while not (signals := await read("get_signals_feed", "signals")):
            await asyncio.sleep(0.05)
        print("The agent sees: {message} ({severity}, {room_name})".format(**signals[0]))
        (rule,) = await read("list_rules", "rules")
        try:
            await client.call_tool("trigger_rule", {"rule_id": rule["rule_id"]})
        except MCPError as error:
            print(f"The agent tries the rule: {error.code} {error.message}")
        print(f"Runs of the rule: {len(await read('get_workflow_executions', 'executions'))}")


def main():
    key = secrets.token_hex(32)
    with Hub() as hub, gateway(hub, key) as url:
        plug = hub.device("Coffee maker")
        plug.set("switch", power=True)
        hub.device("Sink leak sensor").set("sensor.leak", wet=True)
        plug.wait_for("switch", power=False)
        print(f"The sink leaks. The coffee maker's power: {plug.state['switch']['power']}")
        asyncio.run(read_only_agent(url, key))


if __name__ == "__main__":
    main()
