"""Rules of the vendor's guide that no test of a single part shows. See docs/fidelity.md."""

import json

import psutil
import pytest

from hubemu.esp32.loader import stock_image
from hubemu.matter.controller.description import DISCOVERY, describe
from hubemu.matter.im.client import Report
from hubemu.mcp_client import McpClient
from hubemu_firmware import tlv
from hubemu_tools.lan_client import LanClient
from tests.support import META, action, initialize, rpc

pytestmark = pytest.mark.hub(clock="frozen")


def listeners():
    return {each.laddr for each in psutil.Process().net_connections("inet") if not each.raddr}


def test_the_lan_api_on_loopback_is_the_only_listener(hub_factory):
    before = listeners()
    hub = hub_factory()
    with LanClient(hub.host, hub.port, hub.key) as client:
        assert McpClient(client.exchange).call("alyt.enumerate", {})["total"] == 12
        assert listeners() - before == {("127.0.0.1", hub.port)}


def test_discovery_tells_who_the_server_is(hub):
    discovered = rpc(hub, "server/discover", _meta=META)["result"]
    identity = discovered["_meta"]["io.modelcontextprotocol/serverInfo"]
    assert identity["name"] and identity["version"]
    assert identity == initialize(hub)["result"]["serverInfo"]


def test_the_contract_has_the_schemas_and_bounds_that_the_hub_keeps(hub):
    contract = stock_image().contract()
    exported = {each["name"]: json.loads(each["inputSchemaJson"]) for each in contract["tools"]}
    assert exported == {each["name"]: each["inputSchema"] for each in hub.tools}
    assert (contract["maxRequestBytes"], contract["maxResponseBytes"]) == (3072, 8192)
    assert {"initialize", "server/discover", "tools/list", "tools/call"} <= set(contract["methods"])


def test_whoever_has_the_key_may_do_everything(hub):
    door = hub.device("Front door")
    with (
        LanClient(hub.host, hub.port, hub.key) as one,
        LanClient(hub.host, hub.port, hub.key) as other,
    ):
        first, second = McpClient(one.exchange), McpClient(other.exchange)
        started = first.call("alyt.matter", {"operation": "subscribe", "deviceId": door.id})
        handle = {name: started[name] for name in ("slot", "generation")}
        assert second.call("alyt.matter", {"operation": "cancel", **handle})["state"] == "cancelled"
        for client, locked in ((first, False), (second, True)):
            client.call("alyt.action", action(hub, door, "lock.locked", locked))
            hub.settle()
            assert door.state["lock"]["locked"] is locked


def test_a_room_is_listed_only_while_a_device_is_in_it(hub):
    def rooms():
        return {each.get("roomName") for each in hub.call("alyt.enumerate")["devices"]}

    before = rooms()
    hub.move_device("Front door", "Porch")
    assert rooms() - before == {"Porch"}
    hub.remove_device("Front door")
    assert "Porch" not in json.dumps(hub.call("alyt.enumerate"))


def test_mcp_offers_no_subscription(hub):
    initialize(hub)
    uri = "alyt://tools/alyt.events"
    assert rpc(hub, "resources/subscribe", uri=uri)["error"]["code"] == -32601
    assert rpc(hub, "subscriptions/listen", _meta=META)["error"]["code"] == -32601


def test_the_controller_asks_for_and_keeps_all_ten_descriptions():
    descriptor, on_off = 0x1D, 0x06
    of_endpoint = {0: [{0: 0x100, 1: 3}], 1: [on_off], 2: [0x03], 3: [7]}
    of_cluster = {0xFFF8: [1], 0xFFF9: [2], 0xFFFA: [3], 0xFFFB: [4], 0xFFFC: 5, 0xFFFD: 6}
    assert {(None, descriptor, each) for each in of_endpoint} <= set(DISCOVERY)
    assert {(None, None, each) for each in of_cluster} <= set(DISCOVERY)

    reports = [
        Report(1, cluster, element, None, tlv=tlv.encode(value))
        for cluster, values in ((descriptor, of_endpoint), (on_off, of_cluster))
        for element, value in values.items()
    ]
    _, [endpoint] = describe(reports)
    assert [endpoint[each] for each in ("types", "clients", "parts")] == [[[0x100, 3]], [3], [7]]
    assert endpoint["clusters"] == {
        on_off: {
            "generated": [1],
            "accepted": [2],
            "events": [3],
            "attributes": [4],
            "features": 5,
            "revision": 6,
        }
    }


def test_the_catalogue_takes_none_of_the_hubs_memory(hub_factory):
    plain, product = (
        hub_factory({"devices": [{"name": "Blind", **keys}]}).call("alyt.memory")
        for keys in ({"kind": "cover"}, {"model": "IKEA E1757"})
    )
    for pool in ("internal", "psram"):
        assert product[pool]["free"] == pytest.approx(plain[pool]["free"], abs=1024)
