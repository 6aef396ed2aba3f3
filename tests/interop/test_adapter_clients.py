"""The official MCP client over our adapter, and the vendor's models over our contract."""

import json
import subprocess

import pytest
from alyt_sdk.models.local_mcp_contract_contract_response_200 import (
    LocalMcpContractContractResponse200,
)
from alyt_sdk.models.local_mcp_contract_current_response_200 import (
    LocalMcpContractCurrentResponse200,
)
from mcp import Client, StdioServerParameters

from tests.support import write
from tests.tools.support import HUBCTL
from tests.warm_python import python

both_eras = pytest.mark.parametrize(
    ("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")]
)


def adapter(*options):
    return StdioServerParameters(command=python(), args=[*HUBCTL[1:], "mcp", *map(str, options)])


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content


async def switch_the_lamp_as_a_model_would(client):
    listing = await client.list_tools()
    assert listing.next_cursor is None
    assert {"alyt_enumerate", "alyt_memory"} <= {tool.name for tool in listing.tools}
    lamp = (await call(client, "alyt_enumerate"))["devices"][0]["deviceId"]
    await call(client, "alyt_action", deviceId=lamp, write=write("light.power", "true"))
    while not (await call(client, "alyt_read", deviceId=lamp))["fields"][0]["value"]:
        pass
    assert (await client.call_tool("alyt_read", {"deviceId": "x"})).is_error
    resource = (await client.list_resources()).resources[0]
    assert (await client.read_resource(resource.uri)).contents


@pytest.mark.parametrize(
    ("firmware", "mode", "version"),
    [
        ("current", "auto", "2026-07-28"),
        ("current", "legacy", "2025-11-25"),
        ("legacy", "auto", "2025-11-25"),
    ],
)
async def test_over_the_lan(hub_factory, tmp_path, firmware, mode, version):
    hub = hub_factory(state=tmp_path, mcp=firmware)
    async with Client(adapter("--state", tmp_path), mode=mode) as client:
        assert client.protocol_version == version
        hub.reboot()
        hub.settle()
        await switch_the_lamp_as_a_model_would(client)
    assert hub.device("Kitchen lamp").state["light"]["power"] is True


@both_eras
async def test_embedded(mode, version):
    async with Client(adapter("--embedded"), mode=mode) as client:
        assert client.protocol_version == version
        await switch_the_lamp_as_a_model_would(client)


@both_eras
@pytest.mark.parametrize("by", ["state folder", "mcp_server"])
async def test_raw(hub_factory, tmp_path, by, mode, version):
    hub = hub_factory(state=tmp_path)
    lamp = hub.device("Kitchen lamp")
    server = adapter("--raw", "--state", tmp_path)
    if by == "mcp_server":
        server = StdioServerParameters(**vars(hub.mcp_server))
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == version
        listing = await client.list_tools()
        assert (listing.tools[0].name, bool(listing.next_cursor)) == ("alyt.enumerate", True)
        action = {"deviceId": lamp.id, "write": write("light.power", True)}
        assert (await client.call_tool("alyt.action", action)).is_error
        await call(client, "alyt.action", **action, **hub.new_effect())
    hub.settle()
    assert len(lamp.commands) == 1


@pytest.mark.parametrize(
    ("options", "model", "newest"),
    [
        ([], LocalMcpContractCurrentResponse200, "2026-07-28"),
        (["--legacy"], LocalMcpContractContractResponse200, "2025-11-25"),
    ],
)
def test_the_vendors_models_parse_the_contract(options, model, newest):
    contract = json.loads(subprocess.check_output([*HUBCTL, "contract", *options]))
    assert model.from_dict(contract).to_dict() == contract
    assert max(contract["protocolVersions"]) == newest
