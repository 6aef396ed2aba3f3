"""The features of the servers that run beside a hub: the gateway and the cloud's stand-in."""

import json
import secrets
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlencode

from hubemu.mcp_client import MODERN_META, MODERN_VERSION, Result, tool_body
from hubemu.state_folder import StateFolder

from ...cloud.access import variables_of
from ..errors import BenchFailed, MissingPeer
from ..rig import hubctl
from .stage import Feature, Features, Stage
from .tools import all_known

_SERVER_OPTIONS = ("--json", "--exit-with-stdin")


def gateway(stage: Stage) -> Features:
    if find_spec("mcp") is None:
        raise MissingPeer("It needs the package's `gateway` extra.")
    key, auth = secrets.token_hex(16), stage.folder / "gateway" / "auth.yaml"
    auth.parent.mkdir()
    auth.write_text('api_keys: [{key: "${SURVEY_KEY}", name: survey, permissions: admin}]')
    stage.rig.environment["SURVEY_KEY"] = key
    auth.with_name("settings.yaml").write_text("calls_per_second: 100000")
    host, port = stage.address
    options = ("--auth", str(auth), "--host", host, "--port", str(port), "--listen", "0")
    with (
        stage.serving(hubctl("gateway", *options, *_SERVER_OPTIONS)) as server,
        closing(HTTPConnection("127.0.0.1", json.loads(server.read_line())["port"])) as connection,
    ):

        def call(tool: str, **arguments: Any) -> Result:
            params = {"name": tool, "arguments": arguments, "_meta": MODERN_META}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            headers = {"X-API-Key": key, "Content-Type": "application/json", "Accept": "*/*"}
            headers |= {"MCP-Protocol-Version": MODERN_VERSION, "Mcp-Method": "tools/call"}
            connection.request("POST", "/mcp", json.dumps(request), headers | {"Mcp-Name": tool})
            return tool_body(_answer(connection, tool)["result"])

        read = partial(call, "alyt_read", deviceId=stage.lamp_id)
        yield Feature("Read one device", read, lambda result: all_known(result["fields"]))
        yield Feature("`get_sensors`", partial(call, "get_sensors"), lambda got: "sensors" in got)
        yield Feature("`get_rooms`", partial(call, "get_rooms"), lambda got: "rooms" in got)


def cloud(stage: Stage) -> Features:
    home = stage.control("cloud/home")
    with (
        stage.serving(hubctl("cloud", "--state", str(stage.state), *_SERVER_OPTIONS)) as server,
        closing(HTTPConnection("127.0.0.1", json.loads(server.read_line())["port"])) as connection,
    ):
        access = StateFolder(stage.state).cloud_access()
        assert access is not None
        headers = {"Authorization": f"Bearer {variables_of(access, home)['HUBEMU_CLOUD_TOKEN']}"}
        query = urlencode({name: home[name] for name in ("tenantId", "propertyId")})

        def get(path: str) -> Result:
            connection.request("GET", f"/v1/{path}?{query}", headers=headers)
            return _answer(connection, path)

        one = partial(get, f"devices/{stage.lamp_id}")
        yield Feature("One device", one, lambda device: device["id"] == stage.lamp_id)
        yield Feature("A page of devices", partial(get, "devices"), lambda page: page["items"])
        yield Feature("Rooms", partial(get, "rooms"), lambda page: "items" in page)


def _answer(connection: HTTPConnection, asked: str) -> Result:
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise BenchFailed(f"{asked} gave HTTP status {response.status}.")
    result: Result = json.loads(content)
    return result
