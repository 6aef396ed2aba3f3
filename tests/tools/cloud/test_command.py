import asyncio
import json
import socket
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import pytest

from hubemu import Hub, HubError
from hubemu.lan.listen import listen
from hubemu_tools.cloud import hub_line
from hubemu_tools.control.client import Control
from hubemu_tools.control.server import serving
from tests.tools.support import finish


def test_it_serves_beside_a_hub_that_is_run_again(hubctl, spawn, sdk_for, tmp_path):
    state = tmp_path / "state"
    assert "hubctl run" in hubctl("cloud").complaint()
    with Hub(state=state, clock="frozen") as hub, serving(hub, state):
        assert "hubctl cloud" in hubctl("cloud", "token", "--narrowed").complaint()
        server = spawn("cloud", "--json", "--exit-with-stdin")
        ready = server.stdout.readline().decode()
        env = hubctl("env", "--json").json()
        cloud = SimpleNamespace(
            **{name: env[f"HUBEMU_{name.upper()}"] for name in ("tenant_id", "property_id")},
            hub_id=env["HUBEMU_HUB_ID"],
            url=env["HUBEMU_CLOUD_URL"],
            token=env["HUBEMU_CLOUD_TOKEN"],
        )
        assert json.loads(ready)["url"] == cloud.url
        assert (state / "cloud.json").stat().st_mode & 0o077 == 0
        assert "Another" in finish(spawn("cloud")).complaint()

        sdk = sdk_for(cloud)
        job = sdk.start(hubctl("matter", "unbox", "Porch", "light", "--json").json()["setupCode"])
        hub.settle()
        [endpoint] = sdk.job(job).endpoint_ids
        assert sdk.status("hub_matter_get", job_id=uuid4()) == 404
        assert sdk.status("hub_matter_cancel", job_id=job.id) == 409
        for lack in (["--narrowed"], ["--unrelated"], ["--scope", "devices:read"]):
            token = hubctl("cloud", "token", *lack).out.strip()
            assert sdk_for(cloud, token).status("hub_matter_jobs") == 403
        hubctl("fault", "cloud-offline", "--count", 1)
        assert [sdk.status("hub_matter_jobs") for _ in range(2)] == [503, 200]

    assert sdk.status("hub_matter_jobs") == 503
    assert sdk_for(cloud, "a stranger's").status("hub_matter_jobs") == 401
    run_again_at = datetime.now(UTC)
    with Hub(state=state, clock="frozen") as hub, serving(hub, state):
        assert sdk("hub_matter_device", endpoint_id=endpoint).phase == "READY"
        assert sdk("devices.devices_get", id=cloud.hub_id).last_seen > run_again_at
        outcome = finish(server)
        assert (outcome.status, outcome.out, outcome.err) == (0, "", "")
        assert cloud.token not in ready
        assert "HUBEMU_CLOUD_TOKEN" not in hubctl("env").out


def test_a_connection_is_kept_until_its_hub_goes(tmp_path, monkeypatch):
    made, connection = [], Control.connection
    monkeypatch.setattr(Control, "connection", lambda it: made.append(it) or connection(it))
    monkeypatch.setattr(hub_line, "_KEPT_SECONDS", 600)
    with closing(hub_line.HubLine(tmp_path)) as line:
        for run in (1, 2):
            with Hub({"devices": []}, state=tmp_path) as hub, serving(hub, tmp_path):
                assert [line("cloud/home")["name"] for _ in range(3)] == [hub.name] * 3
                assert len(made) == run
        with pytest.raises(HubError, match="No hub is running"):
            line("cloud/home")


async def test_replies_on_a_kept_connection_are_not_held_back():
    accepted = asyncio.Queue()
    listener = listen("127.0.0.1", 0)
    async with await asyncio.start_server(lambda _, it: accepted.put_nowait(it), sock=listener):
        with socket.create_connection(listener.getsockname()), closing(await accepted.get()) as it:
            assert it.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
