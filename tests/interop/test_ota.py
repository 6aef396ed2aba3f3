"""An update driven by aioesphomeapi, from nothing but docs/ota.md."""

import asyncio
import json
from base64 import b64encode
from contextlib import asynccontextmanager

from aioesphomeapi import APIClient

from tests.ota_support import image_of, title_on
from tests.support import META, request


@asynccontextmanager
async def connected(hub):
    client, stopped = APIClient(hub.host, hub.port, noise_psk=hub.key), asyncio.Queue()
    await client.connect(on_stop=stopped.put, login=True)
    services = {each.name: each for each in (await client.list_entities_services())[1]}

    async def call(name, text):
        reply = await client.execute_service(
            services[name], {"request": text}, return_response=True
        )
        return json.loads(reply.response_data)

    try:
        yield call, stopped
    finally:
        await client.disconnect(force=True)


def operation(name, **arguments):
    return "hubemu_ota", json.dumps({"operation": name, **arguments})


async def test_an_outside_client_updates_and_confirms(hub, tmp_path):
    image = image_of(tmp_path, "new")
    async with connected(hub) as (call, stopped):
        step = (await call(*operation("begin", size=image.size)))["chunkBytes"]
        for offset in range(0, image.size, step):
            data = b64encode(image.data[offset : offset + step]).decode()
            await call(*operation("write", offset=offset, data=data))
        sha256 = (await call(*operation("finish")))["sha256"]
        had_a_goodbye = await asyncio.wait_for(stopped.get(), 10)
        assert had_a_goodbye
    async with connected(hub) as (call, _):
        listing = await call("alyt_mcp", request("tools/list", _meta=META).decode())
        assert listing["result"]["tools"][0]["title"] == "new"
        assert (await call(*operation("status")))["pending"]
        assert not (await call(*operation("confirm", sha256=sha256)))["pending"]
    hub.reboot()
    assert title_on(hub) == "new"
