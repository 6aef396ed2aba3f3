"""What the reads say, beside the firmware, the devices and the catalogue themselves."""

import json
import shutil
from pathlib import Path

import pytest
from alyt_sdk.api.rooms import rooms_list
from alyt_sdk.models import (
    HubMatterStandardClusterResponse200,
    HubMatterStandardTypeResponse200,
    IntegrationsSupportedResponse200Type1,
    IntegrationsSupportedType,
)

from hubemu.catalogue import catalogue
from hubemu.firmware_image.sources import STOCK_FOLDER
from hubemu.matter import model
from hubemu_tools.cloud import Cloud, library
from tests.ota_support import edited

from .support import client_for

pytestmark = pytest.mark.hub(clock="frozen")
JULY = "2026-07-28"


def pages(sdk, name, **given):
    page = sdk(name, **given)
    yield from page.items
    while page.next_cursor is not None:
        page = sdk(name, cursor=page.next_cursor, **given)
        yield from page.items


@pytest.mark.parametrize(
    ("mcp", "has_july", "tools"), [("current", True, 7), ("legacy", False, 7), ("none", False, 0)]
)
def test_the_contract_is_that_of_this_hub(
    hub_factory, cloud_factory, sdk_for, mcp, has_july, tools
):
    hub = hub_factory(mcp=mcp)
    sdk = sdk_for(cloud_factory(hub))
    current, legacy = sdk("local_mcp_contract_current"), sdk("local_mcp_contract_contract")
    assert (JULY in current.protocol_versions, JULY in legacy.protocol_versions) == (
        has_july,
        False,
    )
    assert len(current.tools) == len(legacy.tools) == tools
    door = sdk("endpoints_get", endpoint_id=hub.device("Front door").id).thing
    assert door.state["lock"] == {"locked": True}


def test_the_contract_follows_a_flash(stored_hub, cloud_factory, sdk_for, hubctl, tmp_path):
    hub = stored_hub(clock="running")
    assert hub.serial_port.name
    sdk, folder = sdk_for(cloud_factory(hub)), tmp_path / "firmware"
    before = sdk("local_mcp_contract_current")
    shutil.copytree(STOCK_FOLDER, folder)
    with (folder / "tools.py").open("a") as source:
        source.write('\nTOOLS[0].description = "Edited."\n')
    assert hubctl("flash", folder).status == 0
    after = sdk("local_mcp_contract_current")
    assert after.tools[0].description == "Edited." != before.tools[0].description
    assert after.source_sha_256 != before.source_sha_256
    with hub.fault("power-cut"):
        assert sdk.status("local_mcp_contract_current") == 503


def test_the_contract_follows_an_update_and_its_rollback(stored_hub, hubctl, sdk_for, tmp_path):
    hub = stored_hub(clock="frozen")
    with Cloud(hub) as cloud:
        sdk = sdk_for(cloud)

        def contracts():
            return [sdk(f"local_mcp_contract_{each}") for each in ("contract", "current")]

        before = contracts()
        folder = edited(tmp_path, "new", tools='TOOLS[0].description = "Edited."')
        assert hubctl("ota", folder, "--no-confirm", "--confirm-within", 60).status == 0
        assert [each.tools[0].description for each in contracts()] == ["Edited."] * 2
        hub.advance(61)
        assert contracts() == before


def test_the_sdk_parses_every_type_and_cluster(sdk):
    counts = sdk("hub_matter_catalogue").counts
    assert (counts.application_types, counts.utility_types, counts.total_types) == (82, 9, 91)
    for each in model.device_types():
        HubMatterStandardTypeResponse200.from_dict(library.device_type(None, None, str(each.id)))
    for each in model.clusters():
        HubMatterStandardClusterResponse200.from_dict(library.cluster(None, None, str(each.id)))

    nodes = sdk("hub_matter_standard_cluster", cluster_id="0x6").declaration
    [field] = [each for each in nodes if each.attributes["name"] == "OffWaitTime"][1:]
    assert (field.tag, nodes[field.parent].attributes["name"]) == ("field", "OnWithTimedOff")
    notice = " ".join(Path(model.__file__).with_name("NOTICE").read_text("utf-8").split())
    assert f"{library.SOURCE}, the model of Matter {library.MATTER_VERSION} " in notice


def test_a_profile_is_what_the_device_told_the_hub(hub, sdk):
    door = hub.device("Front door")
    with hub.fault("offline", door):
        endpoint = sdk("hub_matter_profile", endpoint_id=door.id).endpoint
        hub.reboot()
        assert sdk.status("hub_matter_profile", endpoint_id=door.id) == 409
    assert [each.id for each in endpoint.types] == [0x000A, 0x0011]  # A lock, with its battery.
    assert endpoint.servers == door.matter.get("Descriptor", "ServerList", endpoint=1)
    [lock] = [each for each in endpoint.generic_clusters if each.id == 0x0101]
    assert lock.attribute_ids == door.matter.get("DoorLock", "AttributeList")
    assert lock.accepted_command_ids == door.matter.get("DoorLock", "AcceptedCommandList")
    assert sdk.status("hub_matter_profile", endpoint_id=hub.device("Kitchen lamp").id) == 404


def test_pages_skip_and_repeat_nothing_while_devices_go(hub, sdk):
    names, listing = (
        {each.name for each in hub.devices},
        pages(sdk, "devices.devices_list", limit=5),
    )
    first = [next(listing).name for _ in range(5)]
    hub.remove_device(first[2])
    assert sorted([*first, *(each.name for each in listing)]) == sorted([*names, hub.name])
    rooms = [each.name for each in pages(sdk, "rooms.rooms_list", limit=1)]
    assert rooms == ["Bedroom", "Hall", "Kitchen", "Living room"]


def test_a_device_is_as_the_hub_believes_it(hub, cloud, sdk):
    door = hub.device("Front door")
    with hub.fault("offline", door):
        door.set("lock", locked=False)
        device = sdk("devices.devices_get", id=door.id)
        assert (device.status, device.protocol) == ("ONLINE", "THREAD")
        assert device.thing.state["lock"] == {"locked": True}
        hub.advance(600)
        assert sdk("devices.devices_get", id=door.id).liveness.state == "offline"
    assert sdk("devices.devices_get", id=cloud.hub_id).status == "ONLINE"
    assert sdk.status("endpoints_get", endpoint_id=cloud.hub_id) == 404
    with hub.fault("power-cut"):
        assert [each.status for each in sdk("devices.devices_list").items] == ["OFFLINE"] * 13
    with hub.fault("rehomed"):
        assert sdk("devices.devices_list").items == sdk("hub_matter_hubs").items == []
        assert sdk.status("hub_matter_jobs") == sdk.status("devices.devices_get", id=door.id) == 404


@pytest.mark.parametrize("other", ["tenant", "property"])
def test_a_device_of_another_home_is_not_shown(hub, sdk, other):
    before = [each.things for each in sdk("integrations_list").items]
    elsewhere = {other: "00000000-0000-4000-8000-000000000001", "room": "Their shed"}
    theirs = hub.add_device(name="Theirs", kind="plug", via="wifi", **elsewhere)
    assert sdk.status("devices.devices_get", id=theirs.id) == 404
    assert sdk.status("hub_matter_profile", endpoint_id=theirs.id) == 404
    assert sdk.status("hub_matter_device", endpoint_id=theirs.id) == 404
    assert sdk.status("endpoints_get", endpoint_id=theirs.id) == 404
    assert [each.things for each in sdk("integrations_list").items] == before
    for name in ("rooms.rooms_list", "devices.devices_list", "hub_matter_jobs"):
        assert "Their" not in repr(sdk(name).items)


def test_the_model_search(sdk):
    zigbee = {"integration_id": sdk("integrations_list").items[0].id}
    found = list(pages(sdk, "integrations_supported", vendor="ikea", limit=40, **zigbee))
    wanted = catalogue().search(brand="IKEA", protocol="zigbee", limit=None).models
    assert [each.model for each in found] == [each.model for each in wanted] != []

    covers = zigbee | {"catalogue": "1", "search": "ikea", "type_": IntegrationsSupportedType.COVER}
    full = IntegrationsSupportedResponse200Type1.from_dict(
        json.loads(sdk.detailed("integrations_supported", **covers).content)
    )
    assert full.total == catalogue().search("ikea", capability="cover").total
    assert full.model_count == catalogue().stats()["zigbee"]["models"]
    assert full.brand_count == len(catalogue().brands("zigbee"))
    [blind] = sdk("integrations_supported", model_id="IKEA E1757", **zigbee).items
    assert "cover.position" in blind.exposes
    assert sdk.status("integrations_supported", revision=full.revision, **zigbee) == 200
    assert sdk.status("integrations_supported", revision="older", **zigbee) == 409


async def test_an_async_client_and_a_counted_fault(hub, cloud, sdk_for):
    home = {"tenant_id": cloud.tenant_id, "property_id": cloud.property_id}
    hub.fault("cloud-offline", count=2)
    assert sdk_for(cloud, "a stranger's").status("rooms.rooms_list") == 401
    async with client_for(cloud.url, cloud.token) as client:
        answers = [await rooms_list.asyncio_detailed(client=client, **home) for _ in range(3)]
    assert [each.status_code for each in answers] == [503, 503, 200]
    assert cloud.token not in repr(cloud) + repr(cloud.access)
