"""Faults as the vendor's transport and aioesphomeapi meet them, on real sockets."""

import asyncio
import json
import socket
import time

import pytest
from aioesphomeapi import APIClient, APIConnectionError, InvalidEncryptionKeyAPIError
from alyt_sdk.local_mcp import LanMcpTransport

from tests.support import META, action, request

pytestmark = pytest.mark.hub(clock="frozen")

PATIENCE = 10


class Client:
    def __init__(self, hub, key=None):
        self.api = APIClient(hub.host, hub.port, noise_psk=key or hub.key)
        self.stopped = asyncio.Queue()  # Gets whether the hub said goodbye.

    async def __aenter__(self):
        await self.api.connect(on_stop=self.stopped.put, login=True)
        _, (self._service, _) = await self.api.list_entities_services()
        return self

    async def __aexit__(self, *exception):
        await self.api.disconnect(force=True)

    async def ask(self, method, timeout=PATIENCE, **params):
        data = {"request": request(method, _meta=META, **params).decode()}
        reply = await self.api.execute_service(
            self._service, data, return_response=True, timeout=timeout
        )
        return json.loads(reply.response_data)["result"]

    async def had_a_goodbye(self):
        return await asyncio.wait_for(self.stopped.get(), PATIENCE)


def switching(hub):
    arguments = action(hub, hub.device("Kitchen lamp"), "light.power", True)
    return {"name": "alyt.action", "arguments": arguments}


def commands(hub):
    hub.settle()
    return len(hub.device("Kitchen lamp").commands)


@pytest.mark.parametrize(("name", "carried_out"), [("reply-lost", 1), ("request-lost", 0)])
async def test_a_lost_call_times_out_and_the_connection_lives(hub, name, carried_out):
    async with Client(hub) as client:
        hub.fault(name, count=1)
        call = switching(hub)
        with pytest.raises(TimeoutError):
            await client.ask("tools/call", timeout=0.1, **call)
        assert commands(hub) == carried_out
        again = await client.ask("tools/call", **call)
        assert again.get("isError", False) is bool(carried_out)
    assert commands(hub) == 1


async def test_a_disconnect_hits_only_the_client_whose_effect_was_admitted(hub):
    async with Client(hub) as actor, Client(hub) as reader:
        with hub.fault("disconnect"):
            call = asyncio.create_task(actor.ask("tools/call", **switching(hub)))
            assert await actor.had_a_goodbye() is False
            call.cancel()
            assert await reader.ask("tools/call", name="alyt.enumerate", arguments={})
    assert commands(hub) == 1


async def test_the_vendors_transport_reads_late_fragments(hub):
    with hub.fault("latency", delay=0.02), hub.fault("fragmented") as fragmented:
        async with Client(hub) as client:
            transport = await LanMcpTransport.attach(client.api)
            call = json.loads(request("tools/call", _meta=META, **switching(hub)))
            result = (await transport.exchange(call))["result"]
    assert result["structuredContent"]["status"] == "admitted"
    assert fragmented.hits == commands(hub) == 1


async def test_latency_keeps_order_and_holds_up_no_other_hub(hub, hub_factory):
    order = []

    async def ask(client, label):
        await client.ask("tools/list")
        order.append(label)

    async with Client(hub) as client, Client(hub_factory()) as other:
        fault, start = hub.fault("latency", delay=0.4, count=1), time.monotonic()
        late = asyncio.create_task(ask(client, "late"))
        while fault.active:
            await asyncio.sleep(0.001)
        await asyncio.gather(late, ask(client, "behind it"), ask(other, "other hub"))
        assert order == ["other hub", "late", "behind it"]
        assert time.monotonic() - start >= 0.4


async def test_a_client_that_outruns_the_latency_is_served_again(hub):
    async with Client(hub) as client:
        with hub.fault("latency", delay=0.5):
            calls = [client.ask("tools/list", timeout=1.5) for _ in range(80)]
            results = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(each) for each in results} == {dict, TimeoutError}
        assert await client.ask("tools/list")


async def test_fragments_are_put_together(hub):
    async with Client(hub) as client:
        whole = await client.ask("tools/list")
    with hub.fault("fragmented", size=64, pause=0):
        async with Client(hub) as client:
            assert await client.ask("tools/list") == whole


def test_fragments_are_writes_of_their_own(hub):
    with (
        hub.fault("fragmented", size=4, pause=0.03),
        socket.create_connection((hub.host, hub.port), PATIENCE) as client,
    ):
        client.sendall(b"\x01\x00\x00")
        sizes = [len(client.recv(1000)) for _ in range(5)]
    # A busy machine may read two at once, but not the whole greeting.
    assert max(sizes) < 25


async def test_full_slots_turn_only_new_clients_away(hub):
    async with Client(hub) as client:
        with hub.fault("slots-full") as fault:
            with pytest.raises(APIConnectionError):
                await Client(hub).__aenter__()
            assert await client.ask("tools/list")
    assert fault.hits == 1


@pytest.mark.parametrize("name", ["watchdog", "power-cut", "key-rotated"])
async def test_clients_get_no_goodbye_and_can_come_back(hub, name):
    key = hub.key
    async with Client(hub) as client:
        with hub.fault(name):
            assert await client.had_a_goodbye() is False
            if name != "watchdog":
                error = APIConnectionError if name == "power-cut" else InvalidEncryptionKeyAPIError
                with pytest.raises(error):
                    await Client(hub, key).__aenter__()
    async with Client(hub, key) as client:
        assert await client.ask("tools/list")
        hub.reboot()
        assert await client.had_a_goodbye() is True


async def test_the_latest_key_is_in_force_until_its_fault_ends(hub):
    keys = [hub.key]
    faults = [(hub.fault("key-rotated"), keys.append(hub.key))[0] for _ in range(2)]
    assert len(set(keys)) == 3
    assert list(hub.mcp_server.env.values()) == keys[2:]
    async with Client(hub) as client:
        faults[0].end()
        assert await client.ask("tools/list")
        faults[1].end()
        assert await client.had_a_goodbye() is False
    assert hub.key == keys[0]


@pytest.mark.parametrize("name", ["heap-pressure", "heap-fragmented"])
async def test_a_new_client_can_connect_and_hear_that_the_hub_is_busy(hub, name):
    async with Client(hub), Client(hub):
        hub.fault(name)
    async with Client(hub) as client:
        result = await client.ask("tools/call", **switching(hub))
    assert json.loads(result["content"][0]["text"])["error"] == "busy"


async def test_on_a_running_clock_the_power_comes_back_by_itself(hub_factory):
    hub = hub_factory(clock="running")
    fault = hub.fault("power-cut", seconds=0.05)
    async with asyncio.timeout(PATIENCE):
        while fault.active:
            await asyncio.sleep(0.01)
    async with Client(hub) as client:
        assert await client.ask("tools/list")
