"""The command by which an MCP client reaches a hub."""

import sys

from .identity import KEY_VARIABLE


class McpServer:
    """How to start a stdio MCP server. `env` holds the key, so it stays out of the repr."""

    def __init__(self, command: str, args: list[str], env: dict[str, str]) -> None:
        self.command = command
        self.args = args
        self.env = env

    def __repr__(self) -> str:
        return f"McpServer(command={self.command!r}, args={self.args!r})"


def raw_adapter(host: str, port: int, key: str) -> McpServer:
    # -P keeps the modules of the caller's folder from shadowing ours.
    args = ["-P", "-m", "hubemu_tools", "mcp", "--raw", "--host", host, "--port", str(port)]
    return McpServer(sys.executable, args, {KEY_VARIABLE: key})
