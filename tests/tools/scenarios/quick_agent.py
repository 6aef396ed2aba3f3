"""The start of an agent that needs no MCP library, and so starts at once."""

import json
import os
import subprocess
from pathlib import Path

TASK = os.environ["HUBEMU_TASK"]
CONFIG = Path(os.environ["HUBEMU_MCP_CONFIG"])
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def connect():
    entry = json.loads(CONFIG.read_text())["mcpServers"]["alyt"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([entry["command"], *entry["args"]], **pipes)


server = connect()


def ask(method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": META}}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    return json.loads(server.stdout.readline())


def call(tool, **arguments):
    reply = ask("tools/call", name=tool, arguments=arguments)
    return reply.get("error") or json.loads(reply["result"]["content"][0]["text"])


def find(name):
    return next(e["deviceId"] for e in call("alyt.enumerate")["devices"] if e["name"] == name)


def action(name, field, value):
    capability, key = field.split(".")
    write = {"command": "set", "capability": capability, "key": key, "value": value}
    device, facts = find(name), call("alyt.memory")
    effect = f"{facts['epoch']}:{facts['nowMonotonicMs']:08x}:{os.urandom(8).hex()}"
    return {"deviceId": device, "write": write, "epoch": facts["epoch"], "effectId": effect}
