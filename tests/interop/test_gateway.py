"""The gateway with the official Python client, the Inspector, the conformance suite and curl."""

import http.client
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from hubemu import Hub
from tests.interop.peers import NODE, ROOT, require
from tests.support import write
from tests.tools.support import start

PEERS = ROOT / ".peers/gateway"
KEY = "a-key-for-these-tests-only"
AUTH = "api_keys:\n  - key: ${CC_MCP_API_KEY}\n    name: agent\n    permissions: [mcp_operator]\n"
MODERN, LEGACY = "2026-07-28", "2025-11-25"
# They call diagnostic tools or list prompts and resources, and the gateway has none.
NOT_APPLICABLE = {
    "server-stateless": [
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
        "sep-2575-http-server-no-independent-requests-on-stream",
        "sep-2575-server-no-log-without-loglevel",
    ],
    "caching": [
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    ],
}


@pytest.fixture(scope="module")
def demo():
    with Hub() as hub:
        yield hub


@pytest.fixture(scope="module")
def url(demo, tmp_path_factory):
    auth = tmp_path_factory.mktemp("gateway") / "auth.yaml"
    auth.write_text(AUTH)
    environment = os.environ | {"CC_MCP_API_KEY": KEY, "ALYT_LAN_NOISE_KEY": demo.key}
    options = ["--auth", auth, "--host", demo.host, "--port", demo.port, "--listen", 0, "--json"]
    with start("gateway", *options, env=environment) as process:
        yield json.loads(process.stdout.readline())["url"]


@pytest.fixture(scope="module")
def keyless_url(url):
    """A proxy that adds the key, which the conformance suite cannot send, and changes no more."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            gateway = http.client.HTTPConnection(urlsplit(url).netloc)
            gateway.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in [*self.headers.items(), ("X-API-Key", KEY)]:
                gateway.putheader(name, value)
            gateway.endheaders(body)
            reply = gateway.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            gateway.close()

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        proxy.shutdown()


def run_peer(program, *args, folder):
    command = [require(NODE), require(PEERS / "node_modules/.bin" / program)]
    environment = {"HOME": str(folder), "MCP_INSPECTOR_SECRET_STORE": "memory"}
    return subprocess.run(
        [*command, *args], cwd=folder, env=environment, input="", capture_output=True, text=True
    )


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", LEGACY)])
async def test_the_official_python_client(demo, url, mode, version):
    lamp, door = demo.device("Hall light"), demo.device("Front door")
    lamp.set("light", power=False)
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == version
        assert len((await client.list_tools()).tools) == 23
        with pytest.raises(MCPError, match="lacks locks:unlock"):
            await client.call_tool(
                "alyt_action", {"deviceId": door.id, "write": write("lock.locked", False)}
            )
        acted = await client.call_tool(
            "alyt_action", {"deviceId": lamp.id, "write": write("light.power", True)}
        )
        assert acted.structured_content["status"] == "admitted"
        assert (await client.call_tool("alyt_read", {"deviceId": "none"})).is_error
    demo.settle()
    assert (lamp.state["light"]["power"], door.commands) == (True, [])


async def test_the_official_python_client_is_told_of_a_wrong_key(url):
    with pytest.raises(ExceptionGroup) as caught:
        async with (
            httpx2.AsyncClient(headers={"X-API-Key": "wrong"}, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)),
        ):
            pass
    assert caught.group_contains(MCPError, match="The key is missing or wrong")


@pytest.mark.parametrize(
    "params", ['"method":"tools/list"', '"method":"tools/call","params":{"name":"get_rooms"}']
)
def test_a_bare_post_with_no_handshake_as_curl_sends_it(url, params):
    headers = {"X-API-Key": KEY, "Content-Type": "application/json", "Accept": "*/*"}
    body = f'{{"jsonrpc":"2.0",{params},"id":1}}'
    reply = httpx2.post(
        url.replace("127.0.0.1", "localhost"), content=body, headers=headers, trust_env=False
    )
    assert reply.json()["result"].keys() & {"tools", "structuredContent"}


@pytest.mark.interop
@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_inspector(url, era, tmp_path):
    def inspect(*args):
        common = ["--cli", url, "--header", f"X-API-Key: {KEY}", "--protocol-era", era]
        return run_peer("mcp-inspector", *common, "--method", *args, folder=tmp_path)

    listed = inspect("tools/list", "--strict")
    assert (listed.returncode, listed.stderr) == (0, "")
    assert len(json.loads(listed.stdout)["tools"]) == 23
    called = inspect("tools/call", "--tool-name", "get_sensors", "--tool-arg", "sensor_type=leak")
    assert json.loads(called.stdout)["structuredContent"]["sensors"][0]["room_name"] == "Kitchen"
    denied = inspect("tools/call", "--tool-name", "trigger_rule", "--tool-arg", "rule_id=1")
    assert denied.returncode != 0
    assert "lacks rules:execute" in denied.stderr


@pytest.mark.interop
@pytest.mark.parametrize(
    ("version", "scenario"),
    [
        (MODERN, "server-stateless"),
        (MODERN, "http-header-validation"),
        (MODERN, "tools-list"),
        (MODERN, "dns-rebinding-protection"),
        (MODERN, "server-sse-multiple-streams"),
        (MODERN, "caching"),
        (LEGACY, "server-initialize"),
        (LEGACY, "ping"),
        (LEGACY, "tools-list"),
        (LEGACY, "dns-rebinding-protection"),
    ],
)
def test_conformance(keyless_url, version, scenario, tmp_path):
    options = ["--url", keyless_url, "--scenario", scenario, "--spec-version", version]
    run = run_peer("conformance", "server", *options, "--output-dir", tmp_path, folder=tmp_path)
    checks = json.loads(next(tmp_path.rglob("checks.json")).read_text())
    failed = [check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert sorted(failed) == sorted(NOT_APPLICABLE.get(scenario, [])), run.stdout
    assert any(check["status"] == "SUCCESS" for check in checks)
