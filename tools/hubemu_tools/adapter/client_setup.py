"""The configuration by which each MCP client starts a stdio server."""

import json
from typing import NamedTuple

_SERVER_NAME = "alyt"


class Client(NamedTuple):
    where: str
    section: str = "mcpServers"
    names_transport: bool = False
    is_toml: bool = False


CLIENTS = {
    "claude-desktop": Client("claude_desktop_config.json (Settings, Developer, Edit Config)"),
    "claude-code": Client(".mcp.json in your project", names_transport=True),
    "codex": Client("~/.codex/config.toml", "mcp_servers", is_toml=True),
    "cursor": Client("~/.cursor/mcp.json, or .cursor/mcp.json in your project"),
    "gemini": Client("~/.gemini/settings.json"),
    "vscode": Client(".vscode/mcp.json in your workspace", "servers", names_transport=True),
}


def setup_text(name: str, command: str, args: list[str]) -> str:
    client = CLIENTS[name]
    transport = {"type": "stdio"} if client.names_transport else {}
    server = {**transport, "command": command, "args": args}
    if not client.is_toml:
        return json.dumps({client.section: {_SERVER_NAME: server}}, indent=2, ensure_ascii=False)
    # JSON's strings, and lists of them, are TOML too.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in server.items()]
    return "\n".join([f"[{client.section}.{_SERVER_NAME}]", *lines])
