"""Replies against the official JSON Schemas of the three revisions."""

import json

import pytest
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import validator_for

from tests.interop import peers
from tests.support import META, action, initialize, rpc

pytestmark = [pytest.mark.interop, pytest.mark.hub(clock="frozen")]

MODERN = "2026-07-28"
RESULT_TYPES = {
    "server/discover": "DiscoverResult",
    "ping": "EmptyResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "resources/list": "ListResourcesResult",
    "resources/read": "ReadResourceResult",
    "resources/templates/list": "ListResourceTemplatesResult",
}


class Revision:
    def __init__(self, hub, name):
        self.hub, self.name = hub, name
        self.schema = peers.outside_json(f"mcp-schema/{name}.json")
        self.section = "definitions" if name == "2025-06-18" else "$defs"
        self.error_type = "JSONRPCError" if name == "2025-06-18" else "JSONRPCErrorResponse"
        self.common = {"_meta": META} if name == MODERN else {}
        if name != MODERN:
            self.validate("InitializeResult", initialize(hub, name)["result"])

    def validate(self, type_name, instance):
        schema = self.schema | {"$ref": f"#/{self.section}/{type_name}"}
        validator_for(self.schema)(schema).validate(instance)

    def result(self, method, **params):
        reply = rpc(self.hub, method, **self.common, **params)
        self.validate("JSONRPCResponse", reply)
        self.validate(RESULT_TYPES[method], reply["result"])
        return reply["result"]


@pytest.fixture(params=["2025-06-18", "2025-11-25", MODERN])
def revision(request, hub):
    return Revision(hub, request.param)


def test_lists_and_resources(revision):
    revision.result("server/discover" if revision.name == MODERN else "ping")
    revision.result("resources/templates/list")
    for resource in revision.result("resources/list")["resources"]:
        revision.result("resources/read", uri=resource["uri"])


def test_each_tools_result_and_refusal(revision, hub):
    lamp = hub.device("Kitchen lamp")
    examples = {
        "alyt.read": {"deviceId": lamp.id, "refresh": True},
        "alyt.action": action(hub, lamp, "light.color", {"h": 1, "s": 2}),
        "alyt.multi_action": {"actions": [action(hub, lamp, "light.power", True)]},
        "alyt.matter": {"operation": "read", "deviceId": hub.device("Front door").id},
    }
    first = revision.result("tools/list")
    for tool in first["tools"] + revision.result("tools/list", cursor=first["nextCursor"])["tools"]:
        name, arguments = tool["name"], examples.get(tool["name"], {})
        Draft202012Validator.check_schema(tool["inputSchema"])
        Draft202012Validator(tool["inputSchema"]).validate(arguments)
        assert "isError" not in revision.result("tools/call", name=name, arguments=arguments)
        assert revision.result("tools/call", name=name, arguments={"wrong": 1})["isError"]


def test_errors(revision, hub):
    for method, params in (("none", {}), ("tools/call", {}), ("resources/read", {"uri": "a:b"})):
        revision.validate(revision.error_type, rpc(hub, method, **revision.common, **params))
    # The oldest revision has no valid form for an error whose id is unreadable.
    if revision.name != "2025-06-18":
        revision.validate(revision.error_type, json.loads(hub.exchange(b"[]")))
    if revision.name == MODERN:
        meta = META | {"io.modelcontextprotocol/protocolVersion": "1999-01-01"}
        revision.validate("UnsupportedProtocolVersionError", rpc(hub, "tools/list", _meta=meta))


def test_the_schemas_can_fail(revision):
    with pytest.raises(ValidationError):
        revision.validate("ListToolsResult", revision.result("resources/list"))
