"""Finds the programs that we are compared with, or says how to install them."""

import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version

from .driver import ToolCall
from .errors import MissingPeer
from .rig import SCRIPTS, Program, Rig

TYPESCRIPT_SDK = "@modelcontextprotocol/server"

ADD = ToolCall("add", {"a": 1, "b": 2}, lambda result: result["content"][0]["text"] == "3")


def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def find_node() -> str:
    node = shutil.which("node")
    if node is None:
        raise MissingPeer("Node.js is missing. Install version 20 or later, with node on the PATH")
    return node


def node_version() -> str | None:
    node = shutil.which("node")
    if node is None:
        return None
    printed = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
    return printed.strip().removeprefix("v")


def python_server(rig: Rig) -> Program:
    if not (installed_version("mcp") or "").startswith("2."):
        raise MissingPeer("The Python MCP SDK 2 is missing. Run: pip install 'mcp>=2.4,<3'")
    return Program("The Python MCP server", [sys.executable, str(SCRIPTS / "python_server.py")])


def typescript_server(rig: Rig) -> Program:
    modules = rig.places.node_modules
    if modules is None or not all((modules / name).is_dir() for name in (TYPESCRIPT_SDK, "zod")):
        raise MissingPeer(
            f"The TypeScript MCP SDK is missing. Run: npm install --prefix DIR {TYPESCRIPT_SDK}@2"
            " zod@4, and pass --node-modules DIR/node_modules"
        )
    node = find_node()
    # Node looks for a module's imports only in the folders above it.
    rig.link(modules, "node_modules")
    script = shutil.copy(SCRIPTS / "typescript_server.mjs", rig.scratch)
    return Program("The TypeScript MCP server", [node, str(script)])


def vendor_adapter(rig: Rig) -> Program:
    if not (installed_version("alyt-sdk") and installed_version("aioesphomeapi")):
        raise MissingPeer(
            "The vendor's adapter is missing. Run: pip install 'alyt-sdk[local-mcp]==8.0.0'"
        )
    host, _ = rig.shared_hub
    command = [sys.executable, "-m", "alyt_sdk.local_mcp", "--host", host]
    return Program("The vendor's adapter", command)
