"""What both agents share: the connection, and a script in place of a language model."""

import asyncio
import json
import os
import re
import secrets
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

# Each task that the agents understand, and the method that does it.
TASKS = {
    r'switch(?:ing)? on the (?:device called )?"(.+?)"': "switch_on",
    r'"(.+?)" open right now': "is_open",
    r'lock the "(.+?)"': "lock",
    r"switch off every (\w+)": "switch_off_every",
}


def new_effect(facts):
    """The identity of one action, from the hub's epoch and time in any of its results."""
    epoch, now = facts["epoch"], facts["nowMonotonicMs"]
    return {"epoch": epoch, "effectId": f"{epoch}:{now:08x}:{secrets.token_hex(8)}"}


def action(device, capability, key, value):
    write = {"command": "set", "capability": capability, "key": key, "value": value}
    return {"deviceId": device["deviceId"], "write": write}


async def call(client, tool, **arguments):
    """The result or the refusal. Raises `MCPError` if the adapter got neither."""
    result = await client.call_tool(tool, arguments)
    return json.loads(result.content[0].text)


def main(make_agent):
    asyncio.run(_run(make_agent))


async def _run(make_agent):
    config = json.loads(Path(os.environ["HUBEMU_MCP_CONFIG"]).read_text())
    for pattern, method in TASKS.items():
        if match := re.search(pattern, os.environ["HUBEMU_TASK"], re.IGNORECASE):
            async with Client(StdioServerParameters(**config["mcpServers"]["alyt"])) as client:
                print(await getattr(make_agent(client), method)(match[1]))
            return
    sys.exit("This agent has no script for that task.")
