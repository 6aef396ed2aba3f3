"""The Python peer: the official MCP SDK on stdio, with one trivial tool."""

from mcp.server import MCPServer

server = MCPServer("peer")


# Async, since the SDK would pay for a worker thread to run a plain function.
@server.tool()
async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


if __name__ == "__main__":
    server.run()
