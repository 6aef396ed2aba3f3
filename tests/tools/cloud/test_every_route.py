"""The vendor's SDK parses a success from each route, and gets each refusal from it."""

import re
from inspect import getsource, signature
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID, uuid4

import pytest

from hubemu import Hub
from hubemu_tools.cloud import Cloud
from hubemu_tools.cloud.access import SCOPES
from hubemu_tools.cloud.routes import ROUTES

from .support import Sdk, function_of, new_job, new_removal

PASSWORD = "a wi-fi password"

# By the SDK's function, its arguments beside the tenant, the property and the hub.
CALLS = {
    "local_mcp_contract_contract": lambda it: {},
    "local_mcp_contract_current": lambda it: {},
    "hub_matter_catalogue": lambda it: {},
    "hub_matter_standard_type": lambda it: {"type_id": "0x000A"},
    "hub_matter_standard_cluster": lambda it: {"cluster_id": "6"},
    "hub_matter_profile": lambda it: {"endpoint_id": it.door},
    "hub_matter_device": lambda it: {"endpoint_id": it.door},
    "hub_matter_hubs": lambda it: {},
    "hub_matter_bootstrap": lambda it: {},
    "hub_matter_start": lambda it: {"body": it.new_job},
    "hub_matter_jobs": lambda it: {},
    "hub_matter_get": lambda it: {"job_id": it.job},
    "hub_matter_cancel": lambda it: {"job_id": it.job},
    "hub_matter_refresh": lambda it: {"job_id": it.job},
    "hub_matter_removal_start": lambda it: {"body": it.new_removal},
    "hub_matter_removal_latest": lambda it: {"acquisition_job_id": it.removed},
    "hub_matter_removal_get": lambda it: {"job_id": UUID(it.new_removal["jobId"])},
    "rooms.rooms_list": lambda it: {},
    "devices.devices_list": lambda it: {},
    "devices.devices_get": lambda it: {"id": it.door},
    "endpoints_get": lambda it: {"endpoint_id": it.door},
    "integrations_list": lambda it: {},
    "integrations_supported": lambda it: {"integration_id": it.zigbee, "search": "ikea"},
}
each_route = pytest.mark.parametrize("name", CALLS)


def route_of(name):
    source = getsource(function_of(name)._get_kwargs)
    method, path = re.search(r'"method": "(\w+)",\s+"url": f?"(.*)"', source).groups()
    [route] = [
        each
        for each in ROUTES
        if (each.method, re.sub("{.*}", "", each.path))
        == (method.upper(), re.sub("{.*}", "", path))
    ]
    return route


@pytest.fixture(scope="module")
def it():
    with Hub(clock="frozen") as hub, Cloud(hub) as cloud:
        sdk = Sdk(cloud)
        code = hub.unbox_device(name="Porch light", kind="light", via="wifi").setup_code
        credentials = {"setupCode": code, "ssid": "home", "password": PASSWORD}
        it = SimpleNamespace(hub=hub, cloud=cloud, sdk=sdk, code=code)
        it.door = UUID(hub.device("Front door").id)
        it.zigbee = sdk("integrations_list").items[0].id
        it.new_job = new_job(code, credentials=credentials)
        it.job = sdk("hub_matter_start", body=it.new_job).id
        it.removed = sdk("hub_matter_device", endpoint_id=hub.device("Coffee maker").id).id
        it.new_removal = new_removal(it.removed)
        sdk("hub_matter_removal_start", body=it.new_removal)
        yield it
        sdk.client.get_httpx_client().close()


def test_the_calls_and_the_docs_cover_every_route():
    assert sorted(route_of(name)[:2] for name in CALLS) == sorted(each[:2] for each in ROUTES)
    page = (Path(__file__).parents[3] / "docs/cloud.md").read_text("utf-8")
    for route in ROUTES:
        path = route.path.removeprefix("/v1/integrations/matter")
        assert re.search(rf"^\| `{route.method} {re.escape(path)}` \|", page, re.M), path


@each_route
def test_a_success_is_parsed_and_holds_no_secret(it, name):
    response = it.sdk.detailed(name, **CALLS[name](it))
    assert response.status_code == (201 if route_of(name).method == "POST" else 200)
    assert response.parsed.to_dict()
    for secret in (it.hub.key, it.code, PASSWORD, it.cloud.token):
        assert secret not in response.content.decode()


@each_route
def test_each_membership_but_the_right_one_is_refused(it, name, sdk_for):
    mint, scope = it.cloud.mint_token, route_of(name).scope
    claims, _ = it.cloud.token.split(".")
    success = 201 if route_of(name).method == "POST" else 200
    for token, status in {
        "wrong": 401,
        f"{claims}.{mint(narrowed=True).split('.')[1]}": 401,
        mint(tenant=uuid4()): 403,
        mint(property=uuid4()): 403,
        mint(narrowed=True): 403,
        mint(scopes=[each for each in SCOPES if each != scope]): 403,
        mint(tenant=it.cloud.tenant_id, property=it.cloud.property_id, scopes=[scope]): success,
    }.items():
        sdk = sdk_for(it.cloud, token)
        sdk.client.raise_on_unexpected_status = True
        response = sdk.detailed(name, **CALLS[name](it))
        assert (response.status_code, response.parsed is None) == (status, status != success)


@each_route
def test_another_home_or_hub_or_a_missing_one_is_refused(it, name):
    given, route = CALLS[name](it), route_of(name)
    taken = signature(function_of(name).sync_detailed).parameters
    for key, status in {"tenant_id": 403, "property_id": 403, "hub_device_id": 404}.items():
        if key in taken or "body" in taken:
            assert it.sdk.status(name, **given, **{key: uuid4()}) == status
    for key in given.keys() - {"body", "search", "type_id", "cluster_id"}:
        assert it.sdk.status(name, **given | {key: uuid4()}) == 404

    path = route.path.format(uuid=it.door, id=6)
    unscoped = it.sdk.client.get_httpx_client().request(route.method, path, json={})
    assert (unscoped.status_code, "tenantId" in unscoped.json()["message"]) == (400, True)


@each_route
def test_it_fails_while_the_cloud_is_offline(it, name):
    with it.hub.fault("cloud-offline"):
        response = it.sdk.detailed(name, **CALLS[name](it))
        assert (response.status_code, response.parsed) == (503, None)
        assert it.hub.call("alyt.read", deviceId=str(it.door))["fields"]
    assert it.sdk(name, **CALLS[name](it))


@pytest.mark.parametrize(
    ("method", "path", "options", "status"),
    [
        ("GET", "/v1/rooms", {"headers": {"Host": "cloud.example"}}, 403),
        ("GET", "/v1/rooms", {"headers": {"Origin": "http://page.example"}}, 403),
        ("GET", "/v1/rooms", {"headers": {"Authorization": ""}}, 401),
        ("GET", "/v1/rooms", {"headers": {"Authorization": b"Bearer \xff.\xff"}}, 401),
        ("GET", "/rooms", {}, 404),
        ("GET", "/v1/devices/rollouts", {}, 404),
        ("DELETE", "/v1/rooms", {}, 405),
        ("GET", "/v1/rooms", {"params": {"limit": 0}}, 400),
        ("GET", "/v1/rooms", {"params": {"limit": 201}}, 400),
        ("GET", "/v1/rooms", {"params": {"limit": [1, 2]}}, 400),
        ("GET", "/v1/rooms", {"params": {"cursor": "é"}}, 400),
        ("GET", "/v1/rooms", {"params": {"cursor": "WzFd"}}, 400),
        ("GET", "/v1/rooms", {"params": {"cursor": "x" * 17_000}}, 413),
        ("GET", "/v1/integrations/matter/types/lock", {}, 400),
        ("GET", "/v1/integrations/matter/types/0xFFF10001", {}, 404),
        ("GET", "/v1/integrations/matter/clusters/1", {}, 404),
        ("POST", "/v1/integrations/matter/jobs", {"content": b"\xff"}, 400),
        ("POST", "/v1/integrations/matter/jobs", {"content": b'{"a":' + b"[" * 16_000}, 400),
        ("POST", "/v1/integrations/matter/jobs", {"content": b" " * 17_000}, 413),
    ],
)
def test_a_bad_request_is_told_its_fault(it, method, path, options, status):
    scope = {"tenantId": str(it.cloud.tenant_id), "propertyId": str(it.cloud.property_id)}
    options = options | {"params": scope | options.get("params", {})}
    response = it.sdk.client.get_httpx_client().request(method, path, **options)
    assert (response.status_code, list(response.json())) == (status, ["error", "message"])
